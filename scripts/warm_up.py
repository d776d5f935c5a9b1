"""Compile the numba kernels and build the font cache now, so that a user's first command is as fast as the next."""

import contextlib
import io
import tempfile
from pathlib import Path

from rarediag.cli import main

COMMANDS = [
    "solve env=doctors5",
    "solve env=doctors5 env.draw=once",
    *(
        f"train env=doctors5 algo={algo} steps=1200 evaluation.points=2"
        for algo in ("qrdqn", "dqn", "ppo", "c51", "reinforce")
    ),
    "train env=chain algo=qlearning steps=100",
    "build ontology=hp.obo annotations=signs.hpoa specialties=map.yaml out=built",
    "recommend env=built signs=[HP:0000001]",
]
FILES = {
    "hp.obo": "[Term]\nid: HP:0000001\nname: sign\n",
    "signs.hpoa": "database_id,disease_name,qualifier,hpo_id,frequency,aspect\nORPHA:1,disease,,HP:0000001,,P\n",
    "map.yaml": "{one: [sign], other: [sign]}",
}

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
    for name, content in FILES.items():
        Path(name).write_text(content)
    for command in COMMANDS:
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            failed = main(command.split())
        if failed:
            raise SystemExit(errors.getvalue())
