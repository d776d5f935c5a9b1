"""What `recommend` answers, as its JSON has it. docs/formats.md explains each key."""

from rarediag.evaluation.assessment import Cost
from rarediag.result import Result, optional


class Opinion(Result):
    """What an agent itself makes of a referral."""

    probability: float | None = optional()
    mean: float | None = optional()
    std: float | None = optional()


class Referral(Result):
    specialist: str
    chance: float  # of a diagnosis at that visit
    remaining: Cost
    then: list[str]  # if nothing more is found
    agent: Opinion | None = optional()
    # On a fitted scenario:
    patients: int | None = optional()
    supported: bool | None = optional()
    network_mean: float | None = optional()
    # On a scenario of real diseases:
    chance_error: float | None = optional()
    expected_share: float | None = optional()  # of the patient's signs, which this specialist should find
    look_for: list[str] | None = optional()


class LikelyDisease(Result):
    disease: str
    probability: float
    # On a scenario of real diseases, and the last three only for its shortlist:
    id: str | None = optional()
    signs_for: list[str] | None = optional()
    unexplained: list[str] | None = optional()  # present, and unusual in this disease
    missing: list[str] | None = optional()  # absent, and known in this disease


class Prospects(Result):
    """Whether a patient's shortlist is worth more consultations."""

    shortlist: int
    probability: float  # that their disease is on it
    gain: float  # the chance that it is not, and that more consultations put it there
    gain_error: float
    more_visits_help: bool


class Advice(Result):
    """What `recommend` answers."""

    ranked_by: str
    better: str | None = None  # a specialist who beats an agent's first choice
    objective: str | None = optional()
    proven: bool | None = optional()
    seen: list[str]
    signs: list[str]
    absent: list[str]
    passed_over: list[str] | None = optional()  # a phenopacket's terms that could not be used
    spent: float | None
    tail: float
    prospects: Prospects | None = optional()
    next: list[Referral]
    diseases: list[LikelyDisease]
    verdict: str | None = optional()  # of a fitted scenario
    by_plan: bool | None = optional()  # whether its plan, and not the planner, chose the first of `next`
    notice: str
