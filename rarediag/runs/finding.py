"""Find the training jobs in folders of runs and sweeps, at any depth."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rarediag.errors import UserError
from rarediag.files import store
from rarediag.runs.folder import MANIFEST, POLICY, VERSIONS, Settings, is_finished
from rarediag.runs.sweep import read_jobs

_OF_TUNING = "trials.json"  # marks a search, whose runs were picked by their results


class Job(NamedTuple):
    name: str
    folder: Path
    settings: Settings
    origin: str  # its sweep, or the run itself


def is_sweep(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def is_run(folder: Path) -> bool:
    """Other commands, and other programs, write a config.yaml too."""
    return (folder / store.CONFIG).exists() and any((folder / name).exists() for name in (VERSIONS, POLICY))


def find_jobs(sources: Sequence[Path]) -> list[Job]:
    """Each folder once. Jobs are named by their path within the source or, of several sources, by their whole path."""
    jobs: dict[Path, Job] = {}
    for source in sources:
        if not source.is_dir():
            raise UserError(f"no run at {source}")
        root = source if len(sources) == 1 else None
        found = [job for home in _homes(source, set()) for job in _jobs_of(home, root)]
        if not found:
            raise UserError(f"{source} does not hold a training run or a sweep, and nor does any folder in it")
        for job in found:
            jobs.setdefault(job.folder.resolve(), job)
    return list(jobs.values())


def _homes(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """The folders of sweeps and of single runs. Links are followed, but not round a loop."""
    if folder.resolve() in visited or (folder / _OF_TUNING).exists():
        return
    visited.add(folder.resolve())
    if is_sweep(folder) or is_run(folder):
        yield folder
        return
    for inner in sorted(folder.iterdir()):
        if inner.is_dir() and not inner.name.startswith("."):
            yield from _homes(inner, visited)


def _jobs_of(home: Path, root: Path | None) -> Iterator[Job]:
    def name(folder: Path) -> str:
        if folder == root:
            return folder.resolve().name
        return (folder.relative_to(root) if root else folder).as_posix()

    if not is_sweep(home):
        yield Job(name(home), home, Settings.read(home), name(home))
        return
    for job, listed in read_jobs(home).items():
        folder = home / job
        yield Job(name(folder), folder, Settings.read(folder) if is_finished(folder) else listed, name(home))
