"""What a log can and cannot show, in sentences."""

from collections.abc import Mapping
from typing import Any

NO_CONFOUNDING = (
    "All this assumes no confounding: that nothing missing from the log, such as a sign that a doctor noticed, "
    "decided both where a patient went and whether they were diagnosed, and that patients who left the log were like "
    "those who stayed. In real referrals that is seldom true."
)
NETWORK_FIGURES = (
    "This scenario was fitted to a log. Only the held-out estimate says what patients could expect. Every other "
    "figure, the regret included, is the network's own, and can run far too low for an order that was chosen on it."
)


def verdict(summary: Mapping[str, Any]) -> str:
    gain = summary["gain"]
    if gain["high"] < 0:
        return "Verdict: the plan would be longer than current practice."
    if gain["low"] <= 0:
        return "Verdict: these data cannot tell whether the plan is shorter than current practice."
    if _unsupported(summary["log"]):
        return "Verdict: the model finds the plan shorter, but by extrapolating to steps that almost no patient took."
    return "Verdict: the plan is shorter than current practice, and patients in the log took each of its steps."


def limits(summary: Mapping[str, Any]) -> list[str]:
    log, sentences = summary["log"], []
    if steps := _unsupported(log):
        sentences.append(
            f"Almost no patient in the log took {'steps' if steps[1:] else 'step'} {_ranges(steps)} of this order."
        )
    if log["horizon"] < len(log["steps"]):
        sentences.append(
            f"No patient saw more than {log['horizon'] - 1} different specialists, so longer pathways count as "
            f"{log['horizon']}: the means are lower limits."
        )
    else:
        sentences.append(
            f"Patients with no diagnosis after all {log['horizon']} specialists count as {log['horizon']}."
        )
    return sentences


def _unsupported(log: Mapping[str, Any]) -> list[int]:
    """The outcome of the last counted visit changes no figure, and nor does a step that nobody would need."""
    steps = log["steps"][: log["horizon"] - 1]
    return [k for k, step in enumerate(steps, start=1) if not step["supported"] and step["share_needing"] >= 0.005]


def _ranges(numbers: list[int]) -> str:
    starts, ends = [k for k in numbers if k - 1 not in numbers], [k for k in numbers if k + 1 not in numbers]
    return ", ".join(str(a) if a == b else f"{a}–{b}" for a, b in zip(starts, ends, strict=True))
