"""Bind a folder to a sweep. A later command may add jobs to it, and changes none that it holds."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rarediag.errors import DamagedFile, UserError
from rarediag.files import store
from rarediag.runs.folder import MANIFEST, Copies, Settings, bind, is_finished, refuse_changes, require_copies
from rarediag.runs.integrity import check_results
from rarediag.runs.sweep import follows_algorithm, named_jobs, read_jobs, varying_keys

# New values of these keys, or of any that is swept, are new jobs. For another key they would be a change of mind.
_GROWING = {"seed", "algo", "alpha", "cvar", "algo.risk", "algo.eta"}

Jobs = dict[str, Settings]  # by their folders' names


def bind_sweep(folder: Path, asked: Sequence[Settings], copies: Callable[[Settings], Copies]) -> Jobs:
    """Give each job that is asked for its folder, and return them. Nothing is written unless all of them can join."""
    stored, is_listed = _stored_jobs(folder)
    asked = [_with_stored_window(job, stored) for job in asked]
    names = {_identity(job): name for name, job in stored.items()}
    new = [job for job in asked if _identity(job) not in names]
    _refuse_changes(folder, stored, asked, new)
    _refuse_other_inputs(folder, stored, asked, copies)

    added = named_jobs(new, varying_keys([*stored.values(), *asked]), taken=stored)
    names |= {_identity(job): name for name, job in added.items()}
    every = stored | added
    jobs = {name: every[name] for name in (names[_identity(job)] for job in asked)}
    for name in jobs.keys() & stored.keys():
        if is_finished(folder / name):
            check_results(folder / name)
    if added or not is_listed:
        listed = jobs if len(jobs) == len(every) else every  # in the order of a sweep that was run whole
        store.write_record(folder / MANIFEST, {"jobs": {name: job.record() for name, job in listed.items()}})
    for name, job in jobs.items():
        (folder / name).mkdir(exist_ok=True)
        bind(folder / name, job, copies(job))
    return jobs


def _stored_jobs(folder: Path) -> tuple[Jobs, bool]:
    """And whether the folder's list of them is whole."""
    if (folder / MANIFEST).exists():
        try:
            return read_jobs(folder), True
        except DamagedFile:  # each job's folder holds its settings too
            if paths := sorted(folder.glob(f"*/{store.CONFIG}")):
                return {path.parent.name: Settings.read(path.parent) for path in paths}, False
    if (folder / store.CONFIG).exists():
        raise UserError(f"{folder} holds no sweep; give another out=, and `report` merges the two")
    store.require_empty(folder)
    return {}, False


def _identity(job: Settings) -> str:
    return job.model_dump_json()


def _with_stored_window(job: Settings, stored: Jobs) -> Settings:
    """Format 1 stored its default window as a number, and new jobs must smooth as the old ones do."""
    alike = next((each for each in stored.values() if each.kind == job.kind), None)
    if alike is None or job.evaluation.window is not None:
        return job
    return job.but(evaluation=job.evaluation.but(window=alike.evaluation.window))


def _refuse_changes(folder: Path, stored: Jobs, asked: Sequence[Settings], new: Sequence[Settings]) -> None:
    """Each new job must agree with those that are there, in every key that does not grow."""
    before = list(stored.values())
    growing = _GROWING.union(varying_keys(before), varying_keys(asked))
    if "env" in growing:
        growing |= {key for job in (*before, *new) for key in job.flat() if key.startswith("env.")}
    siblings = {(job.algo.name, job.env.name): job for job in before}

    def fixed(job: Settings, has_sibling: bool) -> dict[str, Any]:
        values = {key: value for key, value in job.flat().items() if key not in growing}
        return {key: value for key, value in values.items() if has_sibling or not follows_algorithm(key)}

    for job in new if before else ():
        sibling = siblings.get((job.algo.name, job.env.name))
        refuse_changes(folder, [fixed(sibling or before[0], bool(sibling))], [fixed(job, bool(sibling))])


def _refuse_other_inputs(
    folder: Path, stored: Jobs, asked: Sequence[Settings], copies: Callable[[Settings], Copies]
) -> None:
    """A scenario file, a policy to start from or a user's class may have changed under the same name."""
    agents = {job.algo.name: job.algorithm.agent for job in asked}
    for job in stored.values():
        if (agent := agents.get(job.algo.name, job.algorithm.agent)) != job.algorithm.agent:
            raise UserError(f"{folder} was started with {job.algo.name} as {job.algorithm.agent}, not {agent}")
    begun = {_inputs(job): name for name, job in stored.items() if (folder / name / store.CONFIG).exists()}
    for inputs, job in {_inputs(job): job for job in asked}.items():
        if inputs in begun:
            require_copies(folder / begun[inputs], job, copies(job))


def _inputs(job: Settings) -> tuple[str | None, ...]:
    return job.env.name, job.env.draw, job.init
