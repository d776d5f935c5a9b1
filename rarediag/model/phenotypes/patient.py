"""One real patient: what their findings say, and what may lie ahead."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse

from rarediag.errors import UserError
from rarediag.model.history import History
from rarediag.model.phenotypes.ranking import information
from rarediag.model.phenotypes.reporting import highest_frequencies
from rarediag.model.phenotypes.scenario import PhenotypeScenario
from rarediag.model.phenotypes.terms import NO_TERM
from rarediag.model.scenario import Patients
from rarediag.model.sets import set_of

# Among published patients, a sign that was looked for is reported absent about half as often if the disease always
# shows it as if it seldom does.
ABSENCE = 0.5
MOST_TO_LOOK_FOR = 4
_RARE_ENOUGH = 4.0  # the information of a sign that one disease in fifty lists; a rarer one is worth no more


class OnePatient(PhenotypeScenario):
    """A scenario whose patients all have this one's findings and visits. Their costs start from now."""

    def __init__(
        self, whole: PhenotypeScenario, seen: Sequence[int], present: Sequence[int], absent: Sequence[int]
    ) -> None:
        terms = whole.terms
        implied = terms.not_implied(whole.presenting, present)
        present = list(dict.fromkeys([*implied, *present]))
        super().__init__(
            whole.specialists, whole.finders, whole.catalogue, whole.reporting, present, whole.shortlist, whole.notes
        )
        self.seen, self.absent = list(seen), list(dict.fromkeys(absent))
        for term in self.absent:
            if kinds := terms.implied_by(term, present):
                kind = "" if kinds[0] == term else f", since {terms.names[kinds[0]]!r} is a kind of it"
                raise UserError(f"the sign {terms.names[term]!r} is given as both present and absent{kind}")
        ((_, scores),) = self.scores(self.blank())
        weights = np.exp(scores[0].astype(np.float64) - scores.max())
        self.prevalence = weights / weights.sum()

    def draw_patients(self, count: int, rng: np.random.Generator) -> Patients:
        """Their diseases are spread evenly over the chances, which makes a small sample steadier."""
        disease = self.cumulative_prevalence.searchsorted((np.arange(count) + 0.5) / count, side="right")
        signs = self.draw_signs(disease, rng)
        is_ruled_out = self._ruled_out | ((self.finders & set_of(self.seen)) != 0)
        return self.patients(disease, np.where(is_ruled_out[signs], NO_TERM, signs))

    def start(self, patients: Patients) -> History:
        self.ranking.prepare(patients.signs)
        is_known = np.arange(patients.signs.shape[1]) < len(self.presenting)
        history = History.before_any_visit(self.n, np.where(is_known, patients.signs, NO_TERM))
        history.visits[:, : len(self.seen)], history.seen[:] = self.seen, set_of(self.seen)
        return history

    def scores(self, history: History) -> Iterator[tuple[slice, np.ndarray]]:
        for rows, scores in super().scores(history):
            yield rows, scores + self._absence if self.absent else scores

    def signs_for(self, disease: int) -> list[int]:
        """The patient's signs that a disease is known to show, if more vaguely or precisely. The strongest is first.

        What it only borrows from its kin raises its chance too, but is no reason to give a clinician.
        """
        ratios, is_known = self._ratios[:, disease], self._is_known[:, disease]
        return [self.presenting[i] for i in np.argsort(-ratios, kind="stable") if is_known[i] and ratios[i] > 1]

    def unexplained_by(self, disease: int) -> list[int]:
        """Those that it is not known to show, and that lower its chance."""
        is_against = (self._ratios[:, disease] < 1) & ~self._is_known[:, disease]
        return list(compress(self.presenting, is_against))

    def missing_for(self, disease: int) -> list[int]:
        """The absent signs that it is known to show, the most frequent first."""
        frequencies = self._absent_frequencies[:, disease]
        return [self.absent[i] for i in np.argsort(-frequencies, kind="stable") if frequencies[i] > 0]

    def to_look_for(self, specialist: int) -> list[int]:
        """The signs of that specialty that are likeliest in this patient, and rarest among diseases at large."""
        can_find = (self.finders >> specialist) & 1
        worth = np.where(can_find, self._worth_asking, 0)
        chosen: list[int] = []
        while len(chosen) < MOST_TO_LOOK_FOR and worth.any():
            chosen.append(int(worth.argmax()))
            worth[self.terms.related(chosen[-1])] = 0
        return chosen

    @cached_property
    def _worth_asking(self) -> np.ndarray:
        worth = (self.prevalence @ self._own) * np.minimum(information(self.reporting.frequencies), _RARE_ENOUGH)
        is_known = self.terms.ancestors[self.presenting].sum(axis=0) > 0
        return np.where(is_known | self._ruled_out, 0, worth)

    @cached_property
    def _ruled_out(self) -> np.ndarray:
        return self.terms.below(self.absent)

    @cached_property
    def _own(self) -> sparse.csr_array:
        return self.reporting.frequencies[self.catalogue.source]

    @cached_property
    def _ratios(self) -> np.ndarray:
        return self.reporting.ratios(np.array(self.presenting, dtype=np.int64))

    @cached_property
    def _is_known(self) -> np.ndarray:
        related = np.reshape([self.terms.related(term) for term in self.presenting], (-1, len(self.terms)))
        return (self._own @ related.T).T > 0

    @cached_property
    def _absent_frequencies(self) -> np.ndarray:
        """How often each disease shows each absent sign, or a kind of it: (signs, diseases)."""
        return highest_frequencies(self._own, self.terms, self.absent)

    @cached_property
    def _absence(self) -> np.ndarray:
        """Absent signs share one vote: each at its full weight, a long checklist counts against its own disease."""
        return np.log1p(-ABSENCE * self._absent_frequencies).mean(axis=0).astype(np.float32)
