"""Clinics with a known truth, to test `fit` against. This shares no code with rarediag.

A clinic is a few functions of a patient's trait. The true cost of any opening is summed over every set of specialists
that a patient can have seen, and over a grid of traits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

N = 8
WAITS = np.linspace(30, 60, N)
PRICES = np.array([300, 120, 80, 150, 90, 200, 60, 110])

# From traits (patients, 1) to an array that broadcasts to (patients, N).
OfTrait = Callable[[np.ndarray], np.ndarray | float]


def only(*specialists: int) -> np.ndarray:
    return np.isin(np.arange(N), specialists)


@dataclass(frozen=True, eq=False)
class Clinic:
    chance: OfTrait  # of a diagnosis at each specialist
    pull: OfTrait = lambda trait: 1.0  # referrals go to those not yet seen, in proportion to this
    dropout: OfTrait = lambda trait: 0.05  # after each specialist
    traits: Sequence[float] = (0, 0, 0, 1, 1)  # equally likely
    waits: np.ndarray = field(default_factory=lambda: WAITS)  # each varies by half to either side
    returns: np.ndarray = field(default_factory=lambda: np.zeros(N))  # the chance of a second visit to each
    noise_columns: int = 0

    def log(self, patients: int, seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, patients])
        trait = rng.choice(self.traits, (patients, 1))
        chance, pull, dropout = self._tables(trait)
        order = np.argsort(rng.exponential(size=(patients, N)) / pull, axis=1)
        found = np.take_along_axis(rng.random((patients, N)) < chance, order, axis=1)
        ends = found | np.take_along_axis(rng.random((patients, N)) < dropout, order, axis=1)
        patient, depth = np.nonzero(ends.cumsum(axis=1) - ends == 0)
        specialist = order[patient, depth]
        visit = np.repeat(np.arange(len(patient)), 1 + (rng.random(len(patient)) < self.returns[specialist]))
        diagnosed = found[patient, depth][visit] & (np.diff(visit, append=-1) != 0)
        patient, specialist = patient[visit], specialist[visit]
        waits = np.rint(self.waits[specialist] * rng.uniform(0.5, 1.5, len(visit))).astype(int)
        columns = {
            "patient": patient,
            "date": np.datetime64("2020-01-01") + pd.Series(waits).groupby(patient).cumsum().to_numpy(),
            "specialist": np.array([f"s{i}" for i in range(N)])[specialist],
            "diagnosed": diagnosed.astype(int),
            "price": PRICES[specialist],
            "trait": trait[patient, 0].round(3),
        }
        noise = {f"noise{i}": rng.integers(0, 2 + 40 * (i % 2), patients)[patient] for i in range(self.noise_columns)}
        return pd.DataFrame(columns | noise)

    def gain(self, opening: Sequence[int]) -> dict[str, float]:
        return {name: today - self.means(tuple(opening))[name] for name, today in self.means(()).items()}

    @cache  # noqa: B019 (clinics live as long as the process)
    def means(self, opening: tuple[int, ...]) -> dict[str, float]:
        """Of the opening and then this clinic's own referrals, had nobody dropped out."""
        chance, pull, _ = self._tables(np.array(self.traits)[:, None])
        waiting, needed = np.zeros((2**N, len(chance))), np.zeros(N)
        waiting[0] = 1 / len(chance)
        for seen in range(2**N - 1):
            unseen, depth = np.flatnonzero(~seen >> np.arange(N) & 1), seen.bit_count()
            weights = pull * (only(opening[depth]) if depth < len(opening) else 1)
            if waiting[seen].any():
                going = waiting[seen, :, None] * weights[:, unseen] / weights[:, unseen].sum(axis=1, keepdims=True)
                needed[unseen] += going.sum(axis=0)
                waiting[seen | 1 << unseen] += (going * (1 - chance[:, unseen])).T
        visits = needed * (1 + self.returns)
        return {
            "specialists": needed.sum(),
            "visits": visits.sum(),
            "days": visits @ self.waits,
            "money": visits @ PRICES,
        }

    def _tables(self, trait: np.ndarray) -> list[np.ndarray]:
        return [np.broadcast_to(table(trait), (len(trait), N)) for table in (self.chance, self.pull, self.dropout)]


EVEN = np.full(N, 45.0)
NORMAL = tuple(ndtri((np.arange(200) + 0.5) / 200))

# Who is seen makes no difference, or no fixed opening beats the doctors.
NO_GAIN = {
    "A sign eases diagnosis and draws two specialists": Clinic(
        lambda sign: np.where(sign, 0.45, 0.12), lambda sign: 1 + 7 * sign * only(0, 1), waits=EVEN
    ),
    "Doctors already follow a sign": Clinic(
        lambda sign: np.where(np.arange(N) == sign, 0.7, 0.02),
        lambda sign: 1 + 30 * (np.arange(N) == sign),
        traits=(0, 0, 1, 2),
        waits=EVEN,
    ),
    "Few see one specialist, mostly easy cases": Clinic(
        lambda easy: np.where(easy, 0.6, 0.1),
        lambda easy: np.where(only(0), np.where(easy, 2, 0.02), 1),
        traits=(0, 0, 0, 1),
        waits=EVEN,
    ),
    "Everyone follows one order": Clinic(lambda _: np.linspace(0.5, 0.1, N), lambda _: 1e-9 ** np.arange(N)),
    "Hard cases drop out": Clinic(
        lambda hard: np.where(hard, 0.1, 0.35), dropout=lambda hard: np.where(hard, 0.3, 0.02), waits=EVEN
    ),
    "Age eases diagnosis and steers referral": Clinic(
        lambda age: expit(age - 1.2), lambda age: np.exp(age * only(0, 1)), traits=NORMAL, waits=EVEN
    ),
    "The same, at both ends of age, among six idle columns": Clinic(
        lambda age: expit(np.abs(1.5 * age) - 2.4),
        lambda age: np.exp(np.abs(1.5 * age) * only(0) - only(0)),
        traits=NORMAL,
        waits=EVEN,
        noise_columns=6,
    ),
}
GAIN = {
    "One chance is 0.5 against 0.25": Clinic(lambda _: 0.25 + 0.25 * only(3)),
    "The same, and hard cases are sent there": Clinic(
        lambda hard: (0.25 + 0.25 * only(3)) * np.where(hard, 0.55, 1.3), lambda hard: 1 + 3 * hard * only(3)
    ),
    "The same, and easy cases are sent elsewhere": Clinic(
        lambda easy: (0.25 + 0.25 * only(3)) * np.where(easy, 1.6, 0.6), lambda easy: 1 + 7 * easy * only(0, 1)
    ),
    "The same, and age steers referral and dropout": Clinic(
        lambda age: (0.25 + 0.25 * only(3)) * 2 * expit(-0.7 * age),
        lambda age: np.exp(0.6 * age * only(3, 5)),
        lambda age: expit(age - 2.5),
        traits=NORMAL,
    ),
    "The same, with a wait of 300 days": Clinic(lambda _: 0.25 + 0.25 * only(3), waits=np.where(only(3), 300, WAITS)),
    "Return visits, and dropout after one specialist": Clinic(
        lambda _: 0.2 + 0.3 * only(1, 6), dropout=lambda _: 0.03 + 0.4 * only(1), returns=0.1 + 0.7 * only(6)
    ),
}
