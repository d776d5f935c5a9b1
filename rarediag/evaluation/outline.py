"""Any policy as a tree that a person can read: its likeliest branches, for patients who heed every referral."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from rarediag.model import History, Policy, Scenario
from rarediag.model.scenario import Patients
from rarediag.rows import distinct_rows, significant

MOST_BRANCHES = 400
SMALLEST_SHARE = 0.001
LEADING_DISEASES = 3
SAMPLED_PATIENTS, FEWEST_SAMPLED = 4000, 20  # in all, and in a branch

_Finding = tuple[np.ndarray, np.ndarray]  # the signs present, and each disease's chance of showing just those


@dataclass
class Branch:
    """Patients with the same findings and the same next referral. Shares are of all patients."""

    found: list[str]  # at the last visit
    absent: list[str]
    spent: tuple[float, float] | None  # the least and the most so far, where that decides the referral
    share: float
    diseases: list[tuple[str, float]]  # the likeliest, with their chances
    specialist: str
    chance: float  # of a diagnosis at that visit
    goes_on: float  # the share who need another
    branches: list["Branch"] = field(default_factory=list, repr=False)  # the likeliest first

    @property
    def not_shown(self) -> float:
        """The share who go on along branches that are too rare to list."""
        return max(self.goes_on - sum(branch.share for branch in self.branches), 0.0)


@dataclass(frozen=True)
class _Patients:
    """Those of one branch, after its visit. Their histories differ only in the cost so far."""

    branch: Branch
    specialist: int
    history: History
    waiting: np.ndarray  # (histories, diseases)


def outline(scenario: Scenario, policy: Policy) -> Branch:
    """A policy that samples is drawn by its likeliest referrals."""
    if not scenario.has_hazards:
        return _sampled_outline(scenario, policy)
    (root,) = _referred(scenario, policy, scenario.blank(), scenario.prevalence[None], np.zeros(0, dtype=bool))
    tickets = count()  # they break ties
    queue: list[tuple[float, int, _Patients, Branch]] = []  # the branch with the most patients comes first

    def offer_children(parent: _Patients) -> None:
        for child in _children(scenario, policy, parent):
            heapq.heappush(queue, (-child.branch.share, next(tickets), child, parent.branch))

    offer_children(root)
    for _ in range(MOST_BRANCHES):
        if not queue:
            break
        _, _, patients, parent = heapq.heappop(queue)
        parent.branches.append(patients.branch)
        offer_children(patients)
    return root.branch


def _children(scenario: Scenario, policy: Policy, patients: _Patients) -> Iterator[_Patients]:
    history, specialist = patients.history, np.array([patients.specialist])
    looked_for = scenario.signs.newly_looked_for(history.seen[:1], specialist)
    asked = (looked_for & policy.relevant_signs(history)).any(axis=0)
    history, waiting = _paid(scenario, policy, patients)
    for present, likelihood in _likely_results(scenario, asked, waiting.sum(axis=0)):
        after = History(history.visits, history.seen, history.found | present, history.spent)
        for child in _referred(scenario, policy, after, waiting * likelihood, asked):
            if child.branch.share >= SMALLEST_SHARE:
                yield child


def _paid(scenario: Scenario, policy: Policy, patients: _Patients) -> tuple[History, np.ndarray]:
    """The histories after the visit, before its findings: one for each cost so far, if the policy reads that."""
    specialist = np.full(len(patients.history), patients.specialist)
    rows, cost, chance = np.arange(len(specialist)), scenario.costs[specialist], np.ones(len(specialist))
    if policy.reads_cost:
        rows, cost, chance = scenario.visit_costs.every_value(specialist)
    before = patients.history.take(rows)
    after = before.after(specialist[rows], cost, before.found)
    firsts, places = distinct_rows(significant(after.spent, 3))  # finer than anyone would read
    waiting = np.zeros((len(firsts), len(scenario.diseases)))
    np.add.at(waiting, places, patients.waiting[rows] * chance[:, None])
    return after.take(firsts), waiting


def _likely_results(scenario: Scenario, asked: np.ndarray, waiting: np.ndarray) -> list[_Finding]:
    """The ways in which the signs `asked` can turn out. Rare results are dropped a sign at a time."""

    def common(results: list[_Finding]) -> list[_Finding]:
        return [(present, likelihood) for present, likelihood in results if likelihood @ waiting >= SMALLEST_SHARE]

    results = common([(np.zeros_like(asked), np.ones_like(waiting))])
    for sign in np.flatnonzero(asked):
        flag, chances = np.arange(len(asked)) == sign, scenario.signs.chances[sign]
        splits = []
        for present, likelihood in results:
            splits.append((present, likelihood * (1 - chances)))
            splits.append((present | flag, likelihood * chances))
        results = common(splits)
    return results


def _referred(
    scenario: Scenario, policy: Policy, history: History, waiting: np.ndarray, asked: np.ndarray
) -> Iterator[_Patients]:
    """A branch for each run of costs so far, in rising order, that gets one referral."""
    referrals = policy.referrals(history).argmax(axis=1)
    runs = np.split(np.arange(len(history)), np.flatnonzero(np.diff(referrals)) + 1)
    signs, found = scenario.signs, history.found[0, : len(asked)]
    for rows in runs:
        specialist, own = referrals[rows[:1]], waiting[rows].sum(axis=0)
        share = float(own.sum())
        diagnosed = scenario.hazards(history.seen[:1], specialist, scenario.last_rule)[0]
        missed = 1 - scenario.hazards(history.seen[:1], specialist)[0]
        leading = np.argsort(-own, kind="stable")[:LEADING_DISEASES]
        branch = Branch(
            found=signs.named(asked & found),
            absent=signs.named(asked & ~found),
            spent=(history.spent.item(rows[0]), history.spent.item(rows[-1])) if len(runs) > 1 else None,
            share=share,
            diseases=[(scenario.diseases[d], own.item(d) / share) for d in leading if own[d] > 0],
            specialist=scenario.specialists[specialist[0]],
            chance=float(own @ diagnosed) / (share or 1),
            goes_on=float(own @ missed),
        )
        yield _Patients(branch, int(specialist[0]), history.take(rows), waiting[rows] * missed)


def _sampled_outline(scenario: Scenario, policy: Policy) -> Branch:
    """Hardly two patients have the same signs, so a branch is those who go to one specialist next."""
    rng = np.random.default_rng(0)

    def branches(patients: Patients, history: History, news: np.ndarray) -> Iterator[Branch]:
        referrals = policy.referrals(history).argmax(axis=1)
        for specialist, size in Counter(referrals.tolist()).most_common():
            if size < FEWEST_SAMPLED:
                break
            rows = np.flatnonzero(referrals == specialist)
            group = patients.take(rows)
            visit = scenario.visit(group, history.take(rows), referrals[rows], rng)
            waiting = np.flatnonzero(~visit.ended)
            shown = scenario.findable(group.signs[waiting], visit.specialist[waiting])
            later = branches(group.take(waiting), visit.history.take(waiting), shown) if len(waiting) else []
            yield Branch(
                found=[_typical(scenario.sign_names(news[rows]))],
                absent=[],
                spent=None,
                share=size / SAMPLED_PATIENTS,
                diseases=[],
                specialist=scenario.specialists[specialist],
                chance=float(scenario.diagnoses(visit).mean()),
                goes_on=len(waiting) / SAMPLED_PATIENTS,
                branches=list(later),
            )

    patients = scenario.draw_patients(SAMPLED_PATIENTS, rng)
    history = scenario.start(patients)
    first = list(branches(patients, history, history.found))
    return Branch(
        found=[],
        absent=[],
        spent=None,
        share=1.0,
        diseases=[],
        specialist="by the presenting sign",
        chance=0.0,
        goes_on=1.0,
        branches=first,
    )


def _typical(findings: list[list[str]]) -> str:
    commonest = Counter(name for names in findings for name in names).most_common(2)
    if 2 * findings.count([]) > len(findings):
        return "mostly nothing found" if commonest else "nothing found"
    return f"signs such as {' or '.join(name for name, _ in commonest)}"
