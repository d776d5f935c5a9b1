"""Which runs are alike: those on one scenario, and those of one setting. And a name for each that tells it apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rarediag.algorithms import for_kind, risk_parameter
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.model.files import SCENARIO_FILES, damaged_copy, load_scenario, stored_form
from rarediag.nested import typed
from rarediag.runs.finding import Job
from rarediag.runs.folder import START, WINDOW, Settings
from rarediag.runs.integrity import check_old_scenario

AIM_KEYS = ("alpha", "cvar", "algo.risk", "algo.eta")  # `Settings.label` says these in its own way

Makeup = dict[str, str]


def makeup_of(settings: Settings) -> Makeup:
    """The keys that make a setting, as typed. A report smooths the curves anew, so the window is not among them."""
    flat = {key: value for key, value in settings.flat().items() if not _is_of_env(key) and key not in ("seed", WINDOW)}
    if flat.get("algo.risk", "mean") != "mean":
        flat["algo.eta"] = risk_parameter(flat["algo.risk"], flat["algo.eta"])
    if not settings.algorithm.is_shipped:
        flat["algo.agent"] = settings.algorithm.agent
    return {key: typed(value) for key, value in flat.items()}


def default_of(key: str, settings: Settings) -> Any:
    """In its kind of environment. A user's algorithm gives None: it may have had other defaults in another run."""
    if not key.startswith("algo."):
        return for_kind(Settings.declared()[key].default, settings.kind)
    algorithm = settings.algorithm
    return for_kind(algorithm.settings.get(key.removeprefix("algo.")), settings.kind) if algorithm.is_shipped else None


def is_budget(key: str) -> bool:
    """Whether it says how long and how closely a run is followed, which may well differ from scenario to scenario."""
    return key in ("steps", "n_envs") or key.startswith("evaluation.")


def scenario_names(jobs: Sequence[Job]) -> list[str]:
    """For each finished job, a name that it shares with exactly those whose scenario has the same content."""
    known: dict[str, str] = {}
    contents = [_content(job, known) for job in jobs]
    first_of_name: dict[str, tuple[str, Job]] = {}
    spellings: dict[str, list[str]] = {}
    for job, content in zip(jobs, contents, strict=True):
        names = _spellings(job.settings)
        other_content, other = first_of_name.setdefault(names[-1], (content, job))
        if other_content != content:
            raise UserError(
                f"{other.folder} and {job.folder} ran on different scenarios that are both called {names[-1]}; "
                "report them apart"
            )
        spellings.setdefault(content, names)
    uses = Counter(name for names in spellings.values() for name in set(names))
    shortest = {key: next((name for name in names if uses[name] == 1), names[-1]) for key, names in spellings.items()}
    return [shortest[content] for content in contents]


def _content(job: Job, known: dict[str, str]) -> str:
    """`known` spares loading a file twice. It is loaded because another release may have written it otherwise."""
    if job.settings.kind != "pathways":
        return _spellings(job.settings)[-1]
    copies = [job.folder / name for name in SCENARIO_FILES if (job.folder / name).exists()]
    if not copies:
        raise damaged_copy(job.folder / SCENARIO_FILES[-1])
    if (written := store.checksum(copies[0].read_bytes())) not in known:
        check_old_scenario(job.folder)
        known[written] = store.checksum(stored_form(load_scenario(job.folder))[1])
    return known[written]


def _spellings(settings: Settings) -> list[str]:
    """Names for its scenario, from the shortest to the one that says all that the user typed."""
    env = {key.removeprefix("env."): value for key, value in settings.flat().items() if _is_of_env(key)}
    details = [f"{key}={typed(env[key])}" for key in sorted(env.keys() - {"env", "id"}) if env[key] not in (None, [])]
    short = Path(settings.env_label).name or settings.env_label
    return [short, " ".join([short, *details]), " ".join([settings.env_label, *details])]


def _is_of_env(key: str) -> bool:
    return key.partition(".")[0] == "env"


def with_named_starts(jobs: Sequence[Job]) -> list[Settings]:
    """The finished jobs' settings, with one `init` for each policy that some went on from, whatever path led to it."""
    names: dict[str, str] = {}
    settings = []
    for job in jobs:
        if (path := job.settings.init) is None:
            settings.append(job.settings)
            continue
        content = store.read_record(job.folder / store.CONFIG)["files"][START]
        name = names.setdefault(content, f"{path}#{content}" if path in names.values() else path)
        settings.append(job.settings.but(init=name))
    return settings


def setting_labels(placed: Sequence[tuple[str, Settings]]) -> list[str]:
    """A label for each job, given with its scenario's name. On one scenario, equal labels mean equal makeups.

    A label carries over to other scenarios where only the budget differs, or defaults that follow the environment.
    """
    makeups = [makeup_of(settings) for _, settings in placed]
    shared = _varying((None, {"init": makeup["init"]}) for makeup in makeups)  # keys that every label must tell
    shared += _varying(
        ((scenario, makeup["algo"]), {key: value for key, value in makeup.items() if is_budget(key)})
        for (scenario, _), makeup in zip(placed, makeups, strict=True)
    )
    by_algorithm = defaultdict(list)
    for position, makeup in enumerate(makeups):
        by_algorithm[makeup["algo"]].append(position)

    labels: dict[int, str] = {}
    for positions in by_algorithm.values():
        jobs = [(placed[position][1], makeups[position]) for position in positions]
        labels |= dict(zip(positions, _labels_of_one_algorithm(jobs, shared), strict=True))
    return [labels[position] for position in range(len(placed))]


def _labels_of_one_algorithm(jobs: Sequence[tuple[Settings, Makeup]], shared: list[str]) -> list[str]:
    rounded_alike = _varying((settings.label, {key: own.get(key) for key in AIM_KEYS}) for settings, own in jobs)
    parts = [[settings.label] for settings, _ in jobs]
    keys = dict.fromkeys(key for _, makeup in jobs for key in makeup if key not in AIM_KEYS and not is_budget(key))
    varying = [key for key in keys if len({makeup.get(key) for _, makeup in jobs}) > 1]
    for key in dict.fromkeys([*rounded_alike, *varying, *shared]):
        for words, value in zip(parts, _told(key, jobs), strict=True):
            if value is not None:
                words.append(f"{key.removeprefix('algo.')}={value}")
    return [" ".join(words) for words in parts]


def _told(key: str, jobs: Sequence[tuple[Settings, Makeup]]) -> list[str | None]:
    """What each label says of a key. A switch or a word that stands at its default goes without saying."""
    values = [makeup.get(key, "null") for _, makeup in jobs]
    defaults = [default_of(key, settings) for settings, _ in jobs]
    unless_default = [None if own == typed(usual) else own for own, usual in zip(values, defaults, strict=True)]
    goes_without_saying = isinstance(defaults[0], bool | str | None) and all(each == defaults[0] for each in defaults)
    follows_the_environment = len(set(unless_default)) < len(set(values))
    return unless_default if goes_without_saying or follows_the_environment else [*values]


def _varying(scoped: Iterable[tuple[object, Mapping[str, object]]]) -> list[str]:
    """The keys that take several values within some scope."""
    values = defaultdict(set)
    for scope, keys in scoped:
        for key, value in keys.items():
            values[key, scope].add(value)
    return list(dict.fromkeys(key for (key, _), seen in values.items() if len(seen) > 1))
