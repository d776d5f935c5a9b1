"""Bind a folder to a sweep. A later command may add jobs to it, and changes none that it holds."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from rarediag.errors import DamagedFile, UserError
from rarediag.files import store
from rarediag.runs.binding import Copies, bind, copies_in, refuse_changes, require_copies, shared_copies, spelled_like
from rarediag.runs.folder import MANIFEST, START, Settings, is_finished
from rarediag.runs.integrity import check_results
from rarediag.runs.sweep import FOLLOWING_KEYS, named_jobs, read_jobs, varying_keys

# New values of these keys, or of any that is swept, are new jobs. For another key they would be a change of mind.
_GROWING = {"seed", "algo", "alpha", "cvar", "algo.risk", "algo.eta"}

Jobs = dict[str, Settings]  # by their folders' names


class Inputs(Protocol):
    """What follows for a job from the files that the command has loaded."""

    def copies(self, job: Settings) -> Copies: ...

    def has_default_steps(self, job: Settings) -> bool: ...


def bind_sweep(folder: Path, asked: Sequence[Settings], inputs: Inputs) -> Jobs:
    """Give each job that is asked for its folder, and return them. Nothing is written unless all of them can join."""
    stored, is_listed = _stored_jobs(folder)
    begun = {folder / name: job for name, job in stored.items() if (folder / name / store.CONFIG).exists()}
    _refuse_other_classes(folder, stored, asked)
    _refuse_edited_files(begun, asked, inputs)

    respelled = _with_stored_paths(begun, asked, inputs)
    copies = {_paths(job): inputs.copies(original) for job, original in zip(respelled, asked, strict=True)}
    asked = [_with_stored_window(job, stored) for job in respelled]
    names = {job.identity: name for name, job in stored.items()}
    new = [job for job in asked if job.identity not in names]
    _refuse_changes(folder, list(stored.values()), asked, new, inputs)

    added = named_jobs(new, varying_keys([*stored.values(), *asked]), taken=stored)
    names |= {job.identity: name for name, job in added.items()}
    every = stored | added
    wanted = [names[job.identity] for job in asked]
    jobs = {name: every[name] for name in wanted}
    for name in jobs.keys() & stored.keys():
        if is_finished(folder / name):
            check_results(folder / name)
    if added or not is_listed:
        listed = jobs if len(jobs) == len(every) else every  # in the order of a sweep that was run whole
        store.write_record(folder / MANIFEST, {"jobs": {name: job.record() for name, job in listed.items()}})
    for name, job in jobs.items():
        (folder / name).mkdir(exist_ok=True)
        bind(folder / name, job, copies[_paths(job)])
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
        raise UserError(f"{folder} already holds a result of its own; give the sweep another out=")
    store.require_empty(folder)
    return {}, False


def _paths(job: Settings) -> tuple[str | None, ...]:
    """The keys that name what it starts from."""
    return job.env.name, job.env.draw, job.init


def _with_stored_paths(begun: dict[Path, Settings], asked: Sequence[Settings], inputs: Inputs) -> list[Settings]:
    """A scenario or a policy that the sweep has met under another path keeps that one."""
    homes = {_paths(job): home for home, job in begun.items()}
    held = cache(lambda home: copies_in(home, begun[home]))

    def respelled(job: Settings) -> Settings:
        if _paths(job) in homes:
            return job
        shared = {home: shared_copies(inputs.copies(job), held(home)) for home in homes.values()}
        for home in sorted(shared, key=lambda home: len(shared[home])):  # the closest match has the last word
            job = spelled_like(begun[home], job, shared[home])
        return job

    return [respelled(job) for job in asked]


def _with_stored_window(job: Settings, stored: Jobs) -> Settings:
    """Format 1 stored its default window as a number, and new jobs must smooth as the old ones do."""
    alike = next((each for each in stored.values() if each.kind == job.kind), None)
    if alike is None or job.evaluation.window is not None:
        return job
    return job.but(evaluation=job.evaluation.but(window=alike.evaluation.window))


def _refuse_changes(
    folder: Path, before: Sequence[Settings], asked: Sequence[Settings], new: Sequence[Settings], inputs: Inputs
) -> None:
    """Each new job must agree with the nearest of those that are there, in every key that does not grow."""
    if not before:
        return
    growing = _GROWING.union(varying_keys(before), varying_keys(asked))
    if "env" in growing:
        growing |= {key for job in (*before, *new) for key in job.flat() if key.startswith("env.")}
    repeated = {job.identity for job in asked}
    by_algorithm = {(job.algo.name, job.env.name): job for job in before}
    by_env = {job.env.name: job for job in before}

    for job in new:
        neighbour = by_env.get(job.env.name)
        free: tuple[str, ...]  # the starts of the keys that may follow a new algorithm or scenario
        if sibling := by_algorithm.get((job.algo.name, job.env.name)):
            nearest, free = sibling, ()
        elif neighbour is None or neighbour.identity in repeated:  # one command sets both, as a preset's variants do
            nearest, free = neighbour or before[0], FOLLOWING_KEYS
        elif inputs.has_default_steps(job) and inputs.has_default_steps(neighbour):
            nearest, free = neighbour, ("algo.", "steps")
        else:
            nearest, free = neighbour, ("algo.",)
        refuse_changes(folder, _fixed(nearest, growing, free), _fixed(job, growing, free))


def _fixed(job: Settings, growing: set[str], free: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in job.flat().items() if key not in growing and not key.startswith(free)}


def _refuse_other_classes(folder: Path, stored: Jobs, asked: Sequence[Settings]) -> None:
    """A user's YAML file may have come to name another."""
    agents = {job.algo.name: job.algorithm.agent for job in asked}
    for job in stored.values():
        agent = agents.get(job.algo.name, job.algorithm.agent)
        if agent != job.algorithm.agent:
            raise UserError(f"{folder} was started with {job.algo.name} as {job.algorithm.agent}, not {agent}")


def _refuse_edited_files(begun: dict[Path, Settings], asked: Sequence[Settings], inputs: Inputs) -> None:
    """A scenario file or a policy to start from may have changed under the same path."""
    by_scenario = {(job.env.name, job.env.draw): home for home, job in begun.items()}
    by_init = {job.init: home for home, job in begun.items()}
    for job in {_paths(job): job for job in asked}.values():
        for name, content in inputs.copies(job).items():
            home = by_init.get(job.init) if name == START else by_scenario.get((job.env.name, job.env.draw))
            if home:
                require_copies(home, job, {name: content})
