"""A visit shows the patient's signs in that specialty, and a pathway ends once their disease is on the shortlist."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from rarediag.errors import UserError
from rarediag.model.history import History
from rarediag.model.phenotypes.ranking import MEAN_SIGNS, Ranking, rivals, weights_of
from rarediag.model.phenotypes.reporting import Reporting
from rarediag.model.phenotypes.terms import NO_TERM, without_repeats
from rarediag.model.policy import Policy, certain
from rarediag.model.scenario import Patients, Scenario, Visit
from rarediag.model.sets import members

# A simulated patient's signs. These give as many distinct signs, in as many specialties, as published patients have.
MOST_SIGNS = 40
_MEAN_DRAWS = 1.15 * MEAN_SIGNS  # some repeat a sign
_SHAPE = 2  # of the Gamma rate behind the Poisson number of draws
_TRIES = 3  # for each sign, of which one in the patient's leading specialty is preferred

_MANY_SIGNS = 5  # in one specialty, for an agent's features


class Diseases(NamedTuple):
    ids: list[str]
    names: list[str]
    papers: list[list[str]]  # from which each was annotated
    source: np.ndarray  # its own row among the sources of `Reporting`
    prior: np.ndarray  # its weight before any sign is known
    weight: np.ndarray  # and among the patients who present as this scenario's do


class Outlook(NamedTuple):
    """What a history says of a patient."""

    expected: np.ndarray  # (patients, n): the share of their signs that each specialist should find, or 0 once seen
    certainty: np.ndarray  # (patients,): the chance of the likeliest disease


class PhenotypeScenario(Scenario):
    """`Patients.signs` and `History.found` are rows of terms, padded with `NO_TERM`.

    A patient presents with the signs `presenting` or, if there are none, with the first of their own.
    """

    last_rule = False
    has_hazards = False

    def __init__(
        self,
        specialists: Sequence[str],
        finders: np.ndarray,
        catalogue: Diseases,
        reporting: Reporting,
        presenting: Sequence[int],
        shortlist: int,
        notes: Sequence[str],
    ) -> None:
        names = [f"{name} ({disease})" for disease, name in zip(catalogue.ids, catalogue.names, strict=True)]
        super().__init__(specialists, [1] * len(specialists), names, catalogue.weight.tolist())
        self.catalogue, self.reporting, self.terms = catalogue, reporting, reporting.terms
        self.finders = finders  # (terms,): the set of specialists who can find each
        self.presenting, self.shortlist, self.notes = list(presenting), shortlist, tuple(notes)

    def hazard(self, *_: object, **__: object) -> NoReturn:
        raise UserError("this needs each visit's chance of a diagnosis, which a scenario from `build` does not have")

    hazards = hazard

    @property
    def has_signs(self) -> bool:
        return True

    def draw_patients(self, count: int, rng: np.random.Generator) -> Patients:
        disease = self.draw_diseases(count, rng)
        return self.patients(disease, self.draw_signs(disease, rng))

    def draw_signs(self, disease: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A real patient's signs gather in fewer specialties than their disease's, so each gets a leading one."""
        sizes = 1 + rng.negative_binomial(_SHAPE, _SHAPE / (_SHAPE + _MEAN_DRAWS - 1), len(disease))
        patient, place = np.nonzero(np.arange(MOST_SIGNS) < sizes[:, None])
        drawn = self.reporting.draw(np.concatenate([disease, disease[patient].repeat(_TRIES)]), rng)
        leading, tries = self.finders[drawn[patient]], drawn[len(disease) :].reshape(-1, _TRIES)
        preferred = ((self.finders[tries] & leading[:, None]) != 0).argmax(axis=1)
        signs = np.full((len(disease), MOST_SIGNS), NO_TERM, dtype=np.int32)
        signs[patient, place] = tries[np.arange(len(tries)), preferred]
        return signs

    def patients(self, disease: np.ndarray, signs: np.ndarray) -> Patients:
        """Patients with these signs, and those with which everyone presents."""
        shared = np.array([self.presenting], dtype=np.int32).repeat(len(disease), axis=0)
        return Patients(disease, without_repeats(np.hstack([shared, signs])))

    def start(self, patients: Patients) -> History:
        self.ranking.prepare(patients.signs)  # all at once is far quicker than visit by visit
        is_known = np.arange(patients.signs.shape[1]) < max(len(self.presenting), 1)
        return History.before_any_visit(self.n, np.where(is_known, patients.signs, NO_TERM))

    def blank(self, count: int = 1) -> History:
        return self.start(self.patients(np.zeros(count), np.full((count, MOST_SIGNS), NO_TERM, dtype=np.int32)))

    def visit(self, patients: Patients, history: History, referral: np.ndarray, rng: np.random.Generator) -> Visit:
        cost = self.costs[referral]
        after = history.after(referral, cost, np.maximum(history.found, self.findable(patients.signs, referral)))
        diagnosed = self.ranks(after, patients.disease) <= self.shortlist
        ended = diagnosed | (after.seen == self.everyone)
        return Visit(after, referral, cost, ended, ended ^ diagnosed)

    def demand(self) -> np.ndarray:
        return self.prevalence @ self.shares

    @cached_property
    def own_policy(self) -> Policy:
        return MostFindings(self)

    def sign_features(self, history: History) -> np.ndarray:
        """Two for each specialist: the signs expected of them, relative to the most expected, and the signs found.

        Then three for the patient: that most, the chance of the likeliest disease, and all the signs found.
        """
        expected, certainty = self.outlook(history)
        most = expected.max(axis=1)
        found = np.minimum(self.found_by_specialty(history.found) / _MANY_SIGNS, 1)
        total = np.minimum((history.found >= 0).sum(axis=1) / (2 * MEAN_SIGNS), 1)
        columns = [expected / np.maximum(most, 1e-30)[:, None], found, np.minimum(most, 1), certainty, total]
        return np.column_stack(columns).astype(np.float32)

    def findable(self, signs: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        return np.where(self.finders[signs] >> specialist[:, None] & 1, signs, NO_TERM)

    def sign_names(self, found: np.ndarray) -> list[list[str]]:
        return [[self.terms.names[term] for term in row if term >= 0] for row in found.tolist()]

    @cached_property
    def shares(self) -> np.ndarray:
        """The share of each disease's reported signs that each specialist can find: (diseases, n)."""
        return self.reporting.shares(members(self.finders, self.n)).astype(np.float32)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.reporting, self.catalogue.prior, self.shares)

    def scores(self, history: History) -> Iterator[tuple[slice, np.ndarray]]:
        """Some rows of `history` at a time, with their scores from `Ranking`."""
        with_signs = np.bitwise_or.reduce(np.where(history.found >= 0, self.finders[history.found], 0), axis=1)
        return self.ranking.blocks(history.found, members(history.seen & ~with_signs, self.n))

    def rivals(self, history: History, disease: np.ndarray) -> np.ndarray:
        """How many diseases are likelier than each patient's own, and how many others are as likely: (2, patients)."""
        return np.hstack([rivals(scores, disease[rows]) for rows, scores in self.scores(history)])

    def ranks(self, history: History, disease: np.ndarray) -> np.ndarray:
        """Diseases that tie share the middle of their places."""
        above, tied = self.rivals(history, disease)
        return 1 + above + tied / 2

    def outlook(self, history: History) -> Outlook:
        sums = np.vstack([weights_of(scores) @ self._shares_and_ones for _, scores in self.scores(history)])
        expected, total = sums[:, : self.n], sums[:, -1]
        expected = np.where(members(history.seen, self.n), 0, expected / total[:, None])
        return Outlook(expected, 1 / total)

    @cached_property
    def _shares_and_ones(self) -> np.ndarray:
        """Columns of ones pad it to a multiple of eight, which multiplies faster."""
        return np.pad(self.shares, [(0, 0), (0, 8 - self.n % 8)], constant_values=1)

    def found_by_specialty(self, found: np.ndarray) -> np.ndarray:
        """How many of each patient's signs lie in each specialty: (patients, n)."""
        patient, place = np.nonzero(found >= 0)
        sign, specialty = np.nonzero(members(self.finders[found[patient, place]], self.n))
        return np.bincount(patient[sign] * self.n + specialty, minlength=len(found) * self.n).reshape(-1, self.n)


class MostFindings(Policy):
    """Refer to whoever is expected to find most, given the chance of each disease."""

    reads_signs = True

    def __init__(self, scenario: PhenotypeScenario) -> None:
        self._scenario = scenario

    def referrals(self, history: History) -> np.ndarray:
        n, expected = self._scenario.n, self._scenario.outlook(history).expected
        return certain(np.where(members(history.seen, n), -1, expected).argmax(axis=1), n)
