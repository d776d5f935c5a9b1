"""Compile the numba kernels and build the font cache now, so that a user's first command is as fast as the next."""

import contextlib
import io
import tempfile

from rarediag.cli import main

COMMANDS = [
    "solve env=doctors5",
    "solve env=doctors5 env.draw=once",
    "train env=doctors5 steps=1200 evaluation.points=2",
]

for command in COMMANDS:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            failed = main([*command.split(), f"out={folder}"])
        if failed:
            raise SystemExit(errors.getvalue())
