"""The expectation step of fitting a network: each patient whose disease is not named is shared among the diseases."""

from typing import NamedTuple

import numpy as np

from rarediag.compiled import kernel

_SUREST = 1e-6  # no hazard is nearer to 0 or 1, so that no pathway is impossible
_SCALE = 100.0  # of each factor, so that a product of 62 stays within a float


class Tallies(NamedTuple):
    misses: np.ndarray  # (steps, diseases)
    diagnoses: np.ndarray  # likewise
    patients: np.ndarray  # (diseases,)


class Unnamed(NamedTuple):
    """A visit's outcome is its step's position, plus the number of steps if it gave the diagnosis."""

    outcomes: np.ndarray
    ends: np.ndarray  # of each patient's visits among them

    def added_to(self, named: Tallies, hazards: np.ndarray, prevalence: np.ndarray) -> Tallies:
        """Each patient counts for every disease by its posterior probability."""
        hazards = np.broadcast_to(hazards, named.misses.shape).clip(_SUREST, 1 - _SUREST)
        likelihoods = np.concatenate([1 - hazards, hazards])
        likelihoods *= _SCALE
        visits, patients = np.concatenate([named.misses, named.diagnoses]), named.patients.copy()
        _share_out(self.outcomes, self.ends, likelihoods, prevalence, visits, patients)
        return Tallies(visits[: len(hazards)], visits[len(hazards) :], patients)


@kernel
def _share_out(
    outcomes: np.ndarray,
    ends: np.ndarray,
    likelihoods: np.ndarray,
    prevalence: np.ndarray,
    visits: np.ndarray,
    patients: np.ndarray,
) -> None:
    """Adds to `visits` and `patients`. Plain loops over the diseases compile quickly, and vectorise."""
    diseases, start = len(prevalence), 0
    posterior = np.empty(diseases)
    for end in ends:
        for d in range(diseases):
            posterior[d] = prevalence[d]
        for outcome in outcomes[start:end]:
            for d in range(diseases):
                posterior[d] *= likelihoods[outcome, d]
        total = 0.0
        for d in range(diseases):
            total += posterior[d]
        for d in range(diseases):
            posterior[d] /= total
            patients[d] += posterior[d]
        for outcome in outcomes[start:end]:
            for d in range(diseases):
                visits[outcome, d] += posterior[d]
        start = end
