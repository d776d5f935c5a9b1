"""A sweep's folder: its list of jobs, and how jobs in other processes or on other machines are watched and stopped."""

import re
import secrets
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rarediag.errors import DamagedFile, UserError
from rarediag.files import store
from rarediag.nested import typed
from rarediag.runs.folder import MANIFEST, Settings

ERROR = "error.txt"  # in the folder of a job that failed

# How the keys start whose defaults depend on the algorithm or the environment.
FOLLOWING_KEYS = ("algo.", "evaluation.", "steps", "n_envs")


def varying_keys(jobs: Sequence[Settings]) -> list[str]:
    """The keys that were swept. A default that follows the algorithm or the environment does not count."""
    values: dict[tuple[str, object], set[str]] = {}
    for job in jobs:
        for key, value in job.flat().items():
            scope = (job.algo.name, job.env.name) if key.startswith(FOLLOWING_KEYS) else None
            values.setdefault((key, scope), set()).add(typed(value))
    keys = dict.fromkeys(key for (key, _), seen in values.items() if len(seen) > 1)
    return sorted(keys, key=lambda key: key == "seed")


def named_jobs(jobs: Sequence[Settings], keys: Sequence[str], taken: Collection[str] = ()) -> dict[str, Settings]:
    """Distinct jobs, by folder names such as `algo-ppo_seed-3`, which show `keys`."""
    keys = keys or ["seed"]
    named: dict[str, Settings] = {}
    used = {name.casefold() for name in taken}  # some file systems ignore letter case
    for job in {job.identity: job for job in jobs}.values():
        flat = job.flat() | {"env": Path(job.env.name).stem}
        name = "_".join(f"{key.removeprefix('algo.')}-{typed(flat[key])}" for key in keys if flat.get(key) is not None)
        name = re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("-")[:150] or "job"
        while name.casefold() in used:
            name += f"_{len(used)}"
        used.add(name.casefold())
        named[name] = job
    return named


def companions_of(jobs: dict[str, Settings]) -> dict[str, list[str]]:
    """The jobs to train, each with those that need no training of their own: a frontier's other objectives."""
    alike: dict[str, list[str]] = {}
    for name, job in jobs.items():
        training = job.model_dump_json(exclude={"alpha", "cvar"}) if job.learns_frontier else name
        alike.setdefault(training, []).append(name)
    return {first: others for first, *others in alike.values()}


def read_jobs(folder: Path) -> dict[str, Settings]:
    path = folder / MANIFEST
    try:
        jobs = {name: Settings.stored(job, path) for name, job in store.read_record(path)["jobs"].items()}
    except (DamagedFile, KeyError, AttributeError):
        raise DamagedFile(path, "repeat the sweep's train command, which writes it again") from None
    if any(not re.fullmatch(r"\w[\w.-]*", name) for name in jobs):
        raise UserError(f"{path} names a job outside its folder")
    return jobs


@dataclass(frozen=True)
class Launch:
    """One attempt at a sweep's unfinished jobs. They post to its `board`, a folder, and stop once that is gone."""

    board: Path

    @classmethod
    def open(cls, folder: Path) -> "Launch":
        for stale in folder.glob(".launch-*"):  # stops any job that outlived an earlier command
            cls(stale).close()
        board = folder.absolute() / f".launch-{secrets.token_hex(4)}"
        board.mkdir()
        return cls(board)

    @property
    def is_open(self) -> bool:
        return self.board.exists()

    def close(self) -> None:
        with suppress(OSError):  # renamed first, so that no job can write while it is emptied
            shutil.rmtree(self.board.rename(self.board.with_name(f"{self.board.name}-closed")), ignore_errors=True)

    def post(self, job: str, steps: int) -> bool:
        """Record a job's progress, and say whether it should go on."""
        with suppress(OSError):
            (self.board / job).touch()
            with (self.board / job).open("r+") as file:  # never emptied, so a reader always finds a number
                file.write(f"{steps:20}")
        return self.is_open

    def steps(self) -> dict[str, int]:
        """The progress of the jobs that have started."""
        progress = {}
        with suppress(OSError):
            for path in self.board.iterdir():
                progress[path.name] = int(path.read_text() or 0)
        return progress


def error_of(job_folder: Path) -> str | None:
    with suppress(FileNotFoundError):
        return (job_folder / ERROR).read_text(encoding="utf-8").partition("\n")[0]
    return None
