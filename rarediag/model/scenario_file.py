"""Read and write scenario files. docs/scenarios.md describes the format."""

import json
from collections.abc import Iterable
from pathlib import Path

from rarediag.errors import UserError, unknown
from rarediag.files import store
from rarediag.files.yaml_file import Document, Place
from rarediag.model.findings import Sign
from rarediag.model.rules import Disease, Rule, RuleScenario
from rarediag.model.scenario_form import FORMAT, MAX_RULES, DiseaseForm, ScenarioForm
from rarediag.names import name_key

MAX_BYTES = 20_000_000


def read_scenario(path: Path, draw: str | None = None) -> RuleScenario:
    """`draw` overrides the file's."""
    is_our_copy = path.name == "scenario.yaml" and path.with_name(store.CONFIG).exists()  # its quotes take more room
    try:
        if path.stat().st_size > MAX_BYTES and not is_our_copy:
            raise UserError(f"a scenario file may hold at most {MAX_BYTES // 10**6} MB")
        return parse_scenario(path.read_bytes(), draw)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def parse_scenario(content: bytes, draw: str | None = None) -> RuleScenario:
    document = Document(content)
    form = document.read_as(ScenarioForm)
    if sum(len(disease.rules) for disease in form.diseases) > MAX_RULES:
        document.refuse(["diseases"], f"a scenario may have at most {MAX_RULES:,} rules")
    specialists = _Roster(document, "specialist", {("specialists", i): name for i, name in enumerate(form.specialists)})
    signs = _Roster(document, "sign", {("signs", name): name for name in form.signs})

    costs = [[1.0]] * len(form.specialists)
    for position, values in zip(specialists.positions(form.costs, ["costs"]), form.costs.values(), strict=True):
        costs[position] = values

    findable = []
    for name, finders in form.signs.items():
        if not finders:
            document.refuse(["signs", name], f"nobody can find the sign {name!r}; list the specialists who can")
        findable.append(Sign(name, specialists.set_of(finders, ["signs", name])))

    diseases: dict[str, Disease] = {}
    for i, disease in enumerate(form.diseases):
        if disease.name in diseases:
            document.refuse(["diseases", i], f"two diseases are named {disease.name!r}")
        diseases[disease.name] = _disease(document, ["diseases", i], disease, specialists, signs)

    return RuleScenario(
        form.specialists,
        costs,
        list(diseases.values()),
        draw or form.draw,
        form.notes,
        signs=findable,
        background=form.background,
        adherence=form.adherence,
        last_rule=form.last_rule,
    )


class _Roster:
    """The specialists, or the signs, that the file declares."""

    def __init__(self, document: Document, kind: str, declared: dict[tuple, str]) -> None:
        self._document, self._kind, self._names = document, kind, list(declared.values())
        self._as_typed = {name: position for position, name in enumerate(self._names)}  # the usual case, and faster
        self._by_key: dict[str, int] = {}
        for position, (place, name) in enumerate(declared.items()):
            if self._by_key.setdefault(name_key(name), position) != position:
                document.refuse(place, f"{kind} {name!r} is listed twice")

    def positions(self, names: list[str] | dict, place: Place) -> list[int]:
        """Of the names in the list, or the keys of the mapping, at `place`."""
        found: list[int] = []
        for i, name in enumerate(names):
            position = self._as_typed[name] if name in self._as_typed else self._by_key.get(name_key(name))
            if position is None or position in found:
                problem = self._unknown(name) if position is None else f"{self._kind} {name!r} is named twice"
                self._document.refuse([*place, name if isinstance(names, dict) else i], problem)
            found.append(position)
        return found

    def set_of(self, names: list[str], place: Place) -> int:
        return sum(1 << position for position in self.positions(names, place))

    def _unknown(self, name: str) -> str:
        if self._names:
            return unknown(self._kind, name, self._names)
        return f"nobody can find the sign {name!r}; list it and its finders under the scenario's `signs`"


def _disease(document: Document, place: Place, form: DiseaseForm, specialists: _Roster, signs: _Roster) -> Disease:
    rules = []
    for i, rule in enumerate(form.rules):
        if not rule.seen:
            document.refuse([*place, "rules", i], "a rule must name at least one specialist in `seen`")
        rules.append(Rule(specialists.set_of(rule.seen, [*place, "rules", i, "seen"]), rule.chance))
    shown = zip(signs.positions(form.signs, [*place, "signs"]), form.signs.values(), strict=True)
    return Disease(form.name, form.prevalence, tuple(rules), tuple(shown))


def scenario_text(scenario: RuleScenario) -> str:
    """The scenario as a file, in the oldest format that holds it. JSON is YAML too, and much faster to write."""

    def named(specialists: int) -> list[str]:
        return [name for i, name in enumerate(scenario.specialists) if specialists >> i & 1]

    def disease_keys(disease: Disease) -> dict[str, object]:
        keys: dict[str, object] = {"name": disease.name, "prevalence": disease.prevalence}
        if disease.signs:
            keys["signs"] = {scenario.signs.names[sign]: chance for sign, chance in disease.signs}
        return keys | {"rules": [{"seen": named(rule.seen), "chance": rule.chance} for rule in disease.rules]}

    costs = [values.tolist() if len(values) > 1 else values.item() for values in scenario.visit_costs.listed]
    newer = {
        "signs": {sign.name: named(sign.finders) for sign in scenario.signs.entries},
        "background": scenario.background,
        "adherence": scenario.adherence,
        "last_rule": scenario.last_rule,
    }
    defaults = ScenarioForm.model_construct()
    newer = {key: value for key, value in newer.items() if value != getattr(defaults, key)}
    fits_format_1 = not newer and not any(isinstance(cost, list) for cost in costs)
    lines = [
        f"format: {1 if fits_format_1 else FORMAT}",
        *(_listed("notes", scenario.notes) if scenario.notes else []),
        f"specialists: {_flow(scenario.specialists)}",
        f"costs: {_flow(dict(zip(scenario.specialists, costs, strict=True)))}",
        f"draw: {scenario.draw}",
        *(f"{key}: {_flow(value)}" for key, value in newer.items()),
        *_listed("diseases", map(disease_keys, scenario.entries)),
    ]
    return "\n".join(lines) + "\n"


def _listed(key: str, values: Iterable[object]) -> list[str]:
    return [f"{key}:", *(f"  - {_flow(value)}" for value in values)]


def _flow(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
