"""What `tune` found, for people."""

from rarediag.nested import typed
from rarediag.reports.blocks import Block, Table, Text
from rarediag.reports.numbers import number
from rarediag.tuning.confirmation import Confirmation, Side


def describe_tuning(summary: Confirmation, env: str, command: str) -> list[Block]:
    return [
        _search_table(summary, env),
        _fresh_table(summary),
        Text(_verdict(summary)),
        Text(["To train with the winner:", command]),
    ]


def _search_table(summary: Confirmation, env: str) -> Table:
    rows = [
        [name, searched, typed(summary.default.settings[name]), typed(summary.best.settings[name])]
        for name, searched in summary.space.items()
    ]
    counts = summary.trials
    note = f"Trials: {counts.complete} complete, {counts.pruned} pruned, {counts.failed} failed."
    title = f"{summary.algo} on {env}, {summary.steps:,} steps"
    return Table(title, ["", "searched", "default", "winner"], rows, note, prose=[1])


def _fresh_table(summary: Confirmation) -> Table:
    sides = summary.best, summary.default
    columns = {"": ["winner", "defaults"], "score": [number(side.score) for side in sides]}
    if summary.optimum:
        columns["regret"] = ["–" if side.regret is None else f"{100 * side.regret:.3g}%" for side in sides]
        columns["seeds at the optimum"] = [str(side.at_optimum) for side in sides]
        columns["median steps to it"] = list(map(_steps, sides))
    if any(side.failed for side in sides):
        columns["seeds that failed"] = [str(side.failed) for side in sides]
    title = f"On {len(summary.seeds)} fresh seeds, which the search never saw"
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), _score_note(summary))


def _steps(side: Side) -> str:
    return "–" if side.steps_to_optimum is None else f"{side.steps_to_optimum:,.0f}"


def _score_note(summary: Confirmation) -> str:
    if summary.lower_is_better:
        measure, better = f"cost's {summary.objective}", "lower"
    else:
        measure, better = f"reward's {summary.objective.replace(' + ', ' − ')}", "higher"
    how = "exact" if summary.exact else "sampled"
    note = f"The score is the {measure}, {how} for each seed and averaged over them; {better} is better."
    if summary.optimum and not summary.optimum.proven:
        note += " Regret is against the best policy found, which is not proven optimal."
    return note


def _verdict(summary: Confirmation) -> list[str]:
    best, default, gain = summary.best, summary.default, summary.gain
    if best.settings == default.settings:
        return ["No difference shown: no trial beat the defaults, so they are the winner. Keep them."]
    advice = {
        "better": "Better: the winner beats the defaults.",
        "worse": "Worse: the defaults beat the winner. Keep the defaults.",
        "no difference shown": "No difference shown: the defaults may be as good as the winner.",
    }
    lines = [advice[summary.verdict]]
    if gain and gain.low == gain.high == 0:
        lines.append("The two end at the same score on every seed.")
    elif gain:
        lines.append(
            f"Its gain in score is {number(gain.estimate)} (95% interval {number(gain.low)} to {number(gain.high)})."
        )
    if best.failed or default.failed:
        lines.append("The figures leave out the seeds that failed; trials.json says why they did.")
    return lines
