"""What `fit` finds, as summary.json stores it. docs/formats.md explains each key."""

from typing import Literal

from rarediag.result import Result, optional

Finding = Literal["gain", "cannot_tell", "no_gain", "too_few"]


class Interval(Result):
    estimate: float
    low: float
    high: float


class Mean(Result):
    mean: float


class OpeningPlan(Mean):
    opening: list[str]
    network_mean: float | None = optional()  # of the whole order, in the scenario's costs
    proven: bool | None = optional()


class Means(Result):
    current_practice: Mean
    plan: Mean
    gain: Interval


class Judged(Result):
    opening: list[str]
    patients: int
    gain: Interval  # in what is minimised


class EValue(Result):
    estimate: float
    low: float


class Judgement(Means):
    """The plan for some patients. The means that it inherits are in distinct specialists."""

    patients: int
    finding: Finding
    verdict: str = ""
    plan: OpeningPlan
    visits: Means
    days: Means | None = optional()
    money: Means | None = optional()
    e_value: EValue | None = optional()
    openings: list[Judged]  # the highest lower limit first

    @property
    def measures(self) -> dict[str, Means]:
        named = {"specialists": self, "visits": self.visits, "days": self.days, "money": self.money}
        return {name: means for name, means in named.items() if means}


class Subgroup(Judgement):
    name: str


class Subgroups(Result):
    column: str
    groups: list[Subgroup]
    others: int  # patients in groups too small to show


class Adjustment(Result):
    used: list[str]
    set_aside: dict[str, str]


class Recorder(Result):
    specialist: str
    share: float  # of the diagnoses
    excluded: bool


class OrderStep(Result):
    specialist: str
    patients: int  # 0 if fewer than min_count
    supported: bool
    in_opening: bool


class Support(Result):
    horizon: int  # specialists are counted up to this one
    steps: list[OrderStep]


class Curve(Result):
    """Kaplan–Meier's share diagnosed by each time, with its 95% band."""

    measure: str
    label: str
    times: list[float]
    at_risk: list[int]
    diagnosed: list[float]
    low: list[float]
    high: list[float]


class Beginning(Result):
    specialists: list[str]
    patients: int  # who began so
    diagnosed: int | None  # right after it; None if that is too few to show
    wait: float | None  # the median days before its last visit


class Fit(Judgement):
    diagnosed: int
    censored: int
    specialists: int
    diseases: int
    order: list[str]
    minimise: str
    randomised: bool
    min_count: int
    cautions: list[str] = []  # noqa: RUF012 (pydantic copies it)
    covariates: Adjustment
    by: Subgroups | None = optional()
    recorders: list[Recorder]
    log: Support
    flow: dict[str, int]
    curves: list[Curve]
    pathways: list[Beginning]
