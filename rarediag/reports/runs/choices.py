"""The curves that a user picks for the figures, and the names that they give to settings and scenarios."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rarediag.errors import UserError
from rarediag.runs.results import Results

_RESERVED = "wandering"  # a curve of its own in the figures


def chosen(results: Results, curves: Sequence[str], labels: Mapping[str, str]) -> tuple[Results, list[str]]:
    """The results under the user's names, and the settings to draw under those names. An empty list means all."""
    scenarios = [study.name for study in results.studies]
    algorithms = [group.algo for group in results.groups]
    wanted = {_plain(name): label for name, label in labels.items()}
    known = {_plain(name) for name in [*results.labels, *algorithms, *scenarios]}
    if strays := [name for name in labels if _plain(name) not in known]:
        raise _unknown("labels", strays[0], [*results.labels, *algorithms, *scenarios])

    settings = {label: _renamed(label, wanted) for label in results.labels}
    places = {name: wanted.get(_plain(name), name) for name in scenarios}
    for names in [*settings.values(), _RESERVED], places.values():
        if twice := [name for name, uses in Counter(names).items() if uses > 1]:
            raise UserError(f"labels: two things would be called {twice[0]!r}; give each a name of its own")
    drawn = dict.fromkeys(label for name in curves for label in _matching(name, settings))
    return results.renamed(settings, places), list(drawn)


def _renamed(label: str, wanted: Mapping[str, str]) -> str:
    """By its whole label, or else by its algorithm alone."""
    algorithm, space, rest = label.partition(" ")
    by_algorithm = wanted.get(_plain(algorithm), algorithm) + space + rest
    return wanted.get(_plain(label), by_algorithm)


def _matching(name: str, settings: Mapping[str, str]) -> list[str]:
    """The setting with this label, old or new, or else all whose label has these words, such as `ppo` or `α=1`."""
    exact = [new for old, new in settings.items() if _plain(name) in (_plain(old), _plain(new))]
    if exact:
        return exact
    words = set(_plain(name).split())
    found = [new for old, new in settings.items() if words <= set(_plain(old).split())]
    if not words or not found:
        raise _unknown("curves", name, settings)
    return found


def _plain(name: str) -> str:
    """As it may be typed: in any letter case, with alpha for α, and with or without `algo.`."""
    return " ".join(name.casefold().replace("α", "alpha").replace("η", "eta").replace("algo.", "").split())


def _unknown(key: str, name: str, known: Iterable[str]) -> UserError:
    return UserError(f"{key}: unknown name {name!r}; choose from {', '.join(map(repr, dict.fromkeys(known)))}")
