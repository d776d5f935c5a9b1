"""`recommend` on a scenario of real diseases."""

from pathlib import Path

from rarediag.api.calling.inputs import agent_of
from rarediag.api.results.recommended import PAGE, Recommended
from rarediag.config.commands import RecommendSettings
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective
from rarediag.evaluation.recommendation import Advice, Prospects
from rarediag.files import store
from rarediag.knowledge.phenopackets import Findings, read_phenopacket
from rarediag.model import Scenario
from rarediag.model.phenotypes.patient import OnePatient
from rarediag.model.phenotypes.scenario import PhenotypeScenario
from rarediag.model.translation import Translated
from rarediag.planning import shortlist
from rarediag.reports.blocks import Block, Notes, Text
from rarediag.reports.patients import shortlist_tables
from rarediag.reports.policies import words
from rarediag.runs.folder import Settings

_NO_RISK = "On this scenario alpha= and cvar= do not change the planner's ranking."


def recommend_by_signs(
    config: RecommendSettings, scenario: Scenario, run: Path | None, objective: Objective
) -> Recommended:
    if not isinstance(scenario, PhenotypeScenario):
        raise UserError(
            "patient= needs a scenario of real diseases; make one with `rarediag build`, and give it as env="
        )
    findings = _findings(config, scenario)
    patient = OnePatient(scenario, scenario.indices(config.seen), findings.present, findings.absent)
    options = _options(patient, run, objective)
    prospects = shortlist.prospects(patient, options)
    passed_over = [f"Passed over: {reason}." for reason in findings.unknown]
    advice = Advice(
        ranked_by=Settings.read(run).label if run else "planner",
        objective=None if run else "expected findings",
        proven=None if run else False,
        seen=scenario.names(patient.seen),
        signs=[scenario.terms.names[term] for term in patient.presenting],
        absent=[scenario.terms.names[term] for term in patient.absent],
        passed_over=passed_over,
        spent=config.spent,
        tail=objective.tail,
        prospects=prospects,
        next=[option.referral for option in options],
        diseases=shortlist.likely_diseases(patient),
        notice=" ".join([*scenario.notes, words.NOT_ADVICE]),
    )
    folder = _write(config, advice, prospects, options) if config.out or config.figure else None
    unheeded = [] if run or objective.is_mean else [_NO_RISK]
    return Recommended.of(advice, [Notes([*unheeded, *passed_over]), *_described(advice, prospects)], folder)


def _findings(config: RecommendSettings, scenario: PhenotypeScenario) -> Findings:
    """Those of the phenopacket, and then those typed."""
    terms = scenario.terms
    present, absent = (terms.find_all(texts) for texts in (config.signs, config.absent))
    if config.patient is None:
        return Findings(present, absent, [])
    path = Path(config.patient).expanduser()
    try:
        stored = read_phenopacket(path).findings(terms)
    except UserError as error:
        raise UserError(f"{path} {error}") from None
    if not stored.present and not present:
        raise UserError(f"{path} has {stored.lack}")
    still_absent = terms.not_implied(stored.absent, present)
    return Findings([*stored.present, *present], [*still_absent, *absent], stored.unknown)


def _options(patient: OnePatient, run: Path | None, objective: Objective) -> list[shortlist.SampledOption]:
    now, tail = patient.blank(), objective.tail
    if len(patient.seen) == patient.n:
        return []
    if not run:
        return shortlist.options(patient, patient.own_policy, patient.outlook(now).expected[0], tail)
    agent, own = agent_of(run, patient, objective=objective)
    if own is patient:
        return shortlist.options(patient, agent, agent.scores(now)[0], tail)
    translated = Translated(agent, own, patient)  # an agent that reads no sign
    preferences = agent.scores(translated.translate(now))[0, own.indices(patient.specialists)]
    return shortlist.options(patient, translated, preferences, tail)


def _write(
    config: RecommendSettings, advice: Advice, prospects: Prospects, options: list[shortlist.SampledOption]
) -> Path:
    from rarediag.reports.templating import render

    page = render(
        "patient",
        findings=shortlist_tables.findings(advice),
        passed_over=advice.passed_over,
        shortlist=shortlist_tables.shortlist_table(advice, prospects),
        outlook=shortlist_tables.outlook(advice, prospects),
        next=shortlist_tables.next_table(advice),
        notes=[advice.notice],
    )
    with store.new_folder(config.out, "recommend") as folder:
        if config.figure and options:
            from rarediag.reports.policies.outcome_figures import distributions_figure

            panels = {option.referral.specialist: (option.remaining, None) for option in options}
            store.write(folder / "distributions.png", distributions_figure("Simulated patients like this one", panels))
        store.write(folder / PAGE, page)
        store.write_record(folder / store.SUMMARY, advice.record())
    return folder


def _described(advice: Advice, prospects: Prospects) -> list[Block]:
    return [
        Text(shortlist_tables.findings(advice)),
        shortlist_tables.shortlist_table(advice, prospects),
        Text([shortlist_tables.outlook(advice, prospects)]),
        *([shortlist_tables.next_table(advice)] if advice.next else []),
        Text([advice.notice]),
    ]
