"""Read and write scenario files. docs/scenarios.md describes the format."""

import json
from pathlib import Path

from yaml import Node

from rarediag.errors import UserError, unknown
from rarediag.model.rules import DRAWS, Disease, Rule, RuleScenario
from rarediag.model.scenario import MAX_DISEASES
from rarediag.model.sets import MAX_SPECIALISTS, set_of
from rarediag.model.yaml_fields import compose, fields, items, number, pairs, refuse, text
from rarediag.names import name_key

FORMAT = 1
MAX_BYTES = 20_000_000
MAX_RULES = 500_000
SMALLEST, LARGEST = 1e-30, 1e30  # weights and costs, so that sums of their squares stay finite


def read_scenario(path: Path, draw: str | None = None) -> RuleScenario:
    """`draw` overrides the file's."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"a scenario file may hold at most {MAX_BYTES // 10**6} MB")
        return parse_scenario(path.read_bytes(), draw)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def scenario_text(scenario: RuleScenario) -> str:
    """The scenario as a file. JSON's lists and objects are YAML too, and much faster to write."""

    def flow(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def rule_fields(rule: Rule) -> dict[str, object]:
        return {
            "seen": [name for i, name in enumerate(scenario.specialists) if rule.seen >> i & 1],
            "chance": rule.chance,
        }

    diseases = (
        {"name": d.name, "prevalence": d.prevalence, "rules": [rule_fields(rule) for rule in d.rules]}
        for d in scenario.entries
    )
    lines = [
        f"format: {FORMAT}",
        *(["notes:", *(f"  - {flow(note)}" for note in scenario.notes)] if scenario.notes else []),
        f"specialists: {flow(scenario.specialists)}",
        f"costs: {flow(dict(zip(scenario.specialists, scenario.costs.tolist(), strict=True)))}",
        f"draw: {scenario.draw}",
        "diseases:",
        *(f"  - {flow(disease)}" for disease in diseases),
    ]
    return "\n".join(lines) + "\n"


def parse_scenario(content: bytes, draw: str | None = None) -> RuleScenario:
    top = fields(compose(content), "the scenario", ["specialists", "diseases"], ["costs", "draw", "format", "notes"])
    if "format" in top and number(top["format"], "format") != FORMAT:
        refuse(top["format"], f"this version of rarediag reads format {FORMAT}; upgrade it to open the file")
    written_draw = text(top["draw"], "draw").casefold() if "draw" in top else DRAWS[0]
    if written_draw not in DRAWS:
        refuse(top["draw"], unknown("draw", written_draw, DRAWS))

    roster = _Roster(_bounded(top["specialists"], "specialists", MAX_SPECIALISTS))
    costs: dict[int, float] = {}
    for name, cost in pairs(top["costs"], "costs") if "costs" in top else []:
        if roster.find(name) in costs:
            refuse(name, f"the cost of {name.value!r} is given twice")
        costs[roster.find(name)] = _positive(cost, "a cost")

    diseases: dict[str, Disease] = {}
    rule_count = 0
    for node in _bounded(top["diseases"], "diseases", MAX_DISEASES):
        disease = _read_disease(node, roster)
        if diseases.setdefault(disease.name, disease) is not disease:
            refuse(node, f"two diseases are named {disease.name!r}")
        if (rule_count := rule_count + len(disease.rules)) > MAX_RULES:
            refuse(node, f"a scenario may have at most {MAX_RULES:,} rules")
    all_costs = [costs.get(i, 1.0) for i in range(len(roster.names))]
    notes = [text(note, "a note") for note in items(top["notes"], "notes")] if "notes" in top else []
    return RuleScenario(roster.names, all_costs, list(diseases.values()), draw or written_draw, notes)


class _Roster:
    """The specialists of the file being read."""

    def __init__(self, nodes: list[Node]) -> None:
        self.names = [text(node, "a specialist's name") for node in nodes]
        self._positions: dict[str, int] = {}
        for i, name in enumerate(self.names):
            if self._positions.setdefault(name_key(name), i) != i:
                refuse(nodes[i], f"specialist {name!r} is listed twice")

    def find(self, node: Node) -> int:
        name = text(node, "a specialist's name")
        if (position := self._positions.get(name_key(name))) is None:
            refuse(node, unknown("specialist", name, self.names))
        return position


def _read_disease(node: Node, roster: _Roster) -> Disease:
    entry = fields(node, "a disease", ["name", "prevalence"], ["rules"])
    rules = items(entry["rules"], "rules") if "rules" in entry else []
    return Disease(
        text(entry["name"], "a disease's name"),
        _positive(entry["prevalence"], "a prevalence"),
        tuple(_read_rule(rule, roster) for rule in rules),
    )


def _read_rule(node: Node, roster: _Roster) -> Rule:
    entry = fields(node, "a rule", ["seen", "chance"])
    seen = set_of(roster.find(name) for name in items(entry["seen"], "seen"))
    if not seen:
        refuse(node, "a rule must name at least one specialist in `seen`")
    chance = number(entry["chance"], "a chance")
    if not 0 <= chance <= 1:
        hint = f"; for {chance:g}% write {chance / 100:g}" if 1 < chance <= 100 else ""
        refuse(entry["chance"], f"a chance must be between 0 and 1, not {chance:g}{hint}")
    return Rule(seen, chance)


def _bounded(node: Node, what: str, limit: int) -> list[Node]:
    entries = items(node, what)
    if not 1 <= len(entries) <= limit:
        refuse(node, f"a scenario takes 1 to {limit:,} {what}, and this one has {len(entries):,}")
    return entries


def _positive(node: Node, what: str) -> float:
    value = number(node, what)
    if value <= 0:
        refuse(node, f"{what} must be positive, not {value:g}")
    if not SMALLEST <= value <= LARGEST:
        refuse(node, f"{what} must be between {SMALLEST:g} and {LARGEST:g}, not {value:g}")
    return value
