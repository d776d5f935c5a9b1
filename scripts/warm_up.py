"""Compile the numba kernels and build the font cache now, so that a user's first command is as fast as the next."""

import contextlib
import io
import tempfile

from rarediag.cli import main

COMMANDS = [
    "solve env=doctors5",
    "solve env=doctors5 env.draw=once",
    *(
        f"train env=doctors5 algo={algo} steps=1200 evaluation.points=2"
        for algo in ("qrdqn", "ppo", "c51", "reinforce")
    ),
    "train env=chain algo=qlearning steps=100",
]

for command in COMMANDS:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            failed = main([*command.split(), f"out={folder}"])
        if failed:
            raise SystemExit(errors.getvalue())
