"""Real patients under each policy. Figures are averages over diseases, so that a large case series counts once."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rarediag.knowledge.cases import Cases
from rarediag.model import History, Policy
from rarediag.model.patients import pathways_of
from rarediag.model.phenotypes.scenario import PhenotypeScenario
from rarediag.result import Result, optional
from rarediag.stats import FEWEST_FOR_BOOTSTRAP, bootstrap_interval

PLANNER = "planner"


class DiseaseMean(Result):
    """With a 95% bootstrap interval over diseases, unless they are too few."""

    estimate: float
    low: float | None = None
    high: float | None = None


class Referrals(Result):
    by_1: DiseaseMean  # the share shortlisted by the first visit
    by_3: DiseaseMean
    ever: DiseaseMean
    consultations: DiseaseMean  # a patient who is never shortlisted sees everyone
    more_than_planner: DiseaseMean | None = optional()


class CaseGroup(Result):
    cases: int
    diseases: int
    first: DiseaseMean  # given all their signs, the share whose disease comes first
    in_ten: DiseaseMean
    claimed: DiseaseMean  # the probability given to the first disease, which `first` should bear out
    policies: dict[str, Referrals]


class Replayed(Result):
    """What `evaluate cases=` answers."""

    used: int
    unused: dict[str, int]  # by the reason
    unknown_terms: int  # passed over, in the cases used
    shortlist: int
    uncited: CaseGroup | None
    cited: CaseGroup | None
    notes: list[str]


class Replay:
    """The first of `policies` is the one under study, and one of them is the `PLANNER`."""

    def __init__(self, scenario: PhenotypeScenario, cases: Cases, policies: Mapping[str, Policy]) -> None:
        self._scenario, self._cases, self._patients = scenario, cases, cases.patients(scenario)
        self._cited = np.array([case.cited for case in cases.used])
        self._pathways = {
            name: pathways_of(scenario, policy, self._patients, np.random.default_rng(0))
            for name, policy in policies.items()
        }
        self._whole = History.before_any_visit(scenario.n, self._patients.signs)
        self._whole.seen[:] = scenario.everyone

    def summary(self) -> Replayed:
        return Replayed(
            used=len(self._cases.used),
            unused=self._cases.reasons,
            unknown_terms=sum(case.unknown_terms for case in self._cases.used),
            shortlist=self._scenario.shortlist,
            uncited=self._group(~self._cited),
            cited=self._group(self._cited),
            notes=list(self._scenario.notes),
        )

    def columns(self) -> dict[str, Any]:
        """A row for each case."""
        visits = {name: np.where(each.diagnosed, each.length, np.nan).tolist() for name, each in self._pathways.items()}
        return {
            "case": [case.id for case in self._cases.used],
            "disease": [self._scenario.catalogue.ids[case.disease] for case in self._cases.used],
            "cited": self._cited.tolist(),
            "rank": self._scenario.ranks(self._whole, self._patients.disease).tolist(),
            "consultations": next(iter(visits.values())),
            "first_probability": self._claimed.round(4).tolist(),
            **visits,
        }

    @cached_property
    def _claimed(self) -> np.ndarray:
        return self._scenario.outlook(self._whole).certainty

    def _group(self, rows: np.ndarray) -> CaseGroup | None:
        if not rows.any():
            return None
        diseases, disease = np.unique(self._patients.disease[rows], return_inverse=True)

        def mean(values: np.ndarray) -> DiseaseMean:
            return _estimate(np.bincount(disease, values[rows]) / np.bincount(disease))

        planned = self._pathways[PLANNER].length
        policies = {
            name: Referrals(
                by_1=mean(each.diagnosed & (each.length <= 1)),
                by_3=mean(each.diagnosed & (each.length <= 3)),
                ever=mean(each.diagnosed),
                consultations=mean(each.length),
                more_than_planner=None if name == PLANNER else mean(each.length - planned),
            )
            for name, each in self._pathways.items()
        }
        above, tied = self._scenario.rivals(self._whole, self._patients.disease)
        return CaseGroup(
            cases=rows.sum(),
            diseases=len(diseases),
            first=mean(chance_within(1, above, tied)),
            in_ten=mean(chance_within(10, above, tied)),
            claimed=mean(self._claimed),
            policies=policies,
        )


def chance_within(places: int, above: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """That a disease takes one of the first `places`, if its ties are broken at random."""
    return np.clip((places - above) / (tied + 1), 0, 1)


def _estimate(by_disease: np.ndarray) -> DiseaseMean:
    if len(by_disease) < FEWEST_FOR_BOOTSTRAP:
        return DiseaseMean(estimate=by_disease.mean())
    low, high = bootstrap_interval(by_disease)
    return DiseaseMean(estimate=by_disease.mean(), low=low, high=high)
