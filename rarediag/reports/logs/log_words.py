"""What a log can and cannot show, in sentences."""

from typing import TYPE_CHECKING

from rarediag.evaluation.assessment import Assessment
from rarediag.model.held_out import OUTDATED
from rarediag.reports.numbers import amount, percent

if TYPE_CHECKING:
    from rarediag.cohort.results import Fit, Interval, Judgement

UNITS = {"specialists": "distinct specialists", "visits": "visits", "days": "days", "money": "in money"}
NO_CONFOUNDING = (
    "There is no confounding: nothing that was left unadjusted, such as a sign that a doctor noticed, decided both "
    "where a patient went and how soon they were diagnosed. In real referrals that is seldom true."
)


def with_words(fit: "Fit") -> "Fit":
    """With its verdict and cautions, which are stored so that every command repeats them to the letter."""
    by = None
    if fit.by:
        by = fit.by.but(groups=[group.but(verdict=verdict(group, fit)) for group in fit.by.groups])
    return fit.but(verdict=f"Verdict: {verdict(fit, fit)}", cautions=cautions(fit), by=by)


def verdict(judged: "Judgement", fit: "Fit") -> str:
    if judged.finding == "too_few":
        return (
            "these data cannot tell whether a fixed opening would beat current practice, because no first referral "
            "was taken by enough patients of every kind. The plan is to keep current practice."
        )
    if judged.finding == "no_gain":
        did = "does" if fit.randomised else "is associated with doing"
        return f"every fixed opening that could be judged {did} worse than current practice. The plan is to keep it."
    if not judged.plan.opening:
        most = amount(max(each.gain.high for each in judged.openings if len(each.opening) == 1))
        none = "None looks promising" if fit.randomised else "None is associated with a promising saving"
        return (
            f"these data cannot tell whether any fixed opening beats current practice. {none}, so the plan is to keep "
            f"it. The intervals leave room for a first referral that saves up to {most} {UNITS[fit.minimise]}."
        )
    return _on_the_opening(judged, fit)


def _on_the_opening(judged: "Judgement", fit: "Fit") -> str:
    """What the plan's opening saves, what else it costs, and how far that can be trusted."""
    gain = judged.openings[0].gain
    saves = "saves" if fit.randomised else "is associated with a saving of"
    may_save = "may save" if fit.randomised else saves
    start = f"starting with {', then '.join(judged.plan.opening)}, and going on as today,"
    saving = f"{amount(gain.estimate)} {UNITS[fit.minimise]} a patient (95% interval {span(gain)})"
    if judged.finding == "gain":
        text = f"{start} {saves} {saving}."
    else:
        text = f"these data cannot tell whether the plan beats current practice: {start} {may_save} {saving}."
    for name, means in judged.measures.items():
        if means.gain.high < 0:
            text += f" It comes with {amount(-means.gain.estimate)} more {UNITS[name]}."
    if fit.randomised or not judged.e_value:
        return text
    return (
        f"{text} That is no proof of cause. A factor missing from the log could explain it away if it made both this "
        f"opening and an early diagnosis {judged.e_value.estimate:.2f} times as likely (the E-value), and at "
        f"{judged.e_value.low:.2f} times it could bring the interval to zero."
    )


def span(gain: "Interval") -> str:
    return f"{amount(gain.low)} to {amount(gain.high)}"


def cautions(fit: "Fit") -> list[str]:
    sentences = []
    for recorder in fit.recorders:
        name, share = recorder.specialist, percent(recorder.share)
        if recorder.excluded:
            sentences.append(
                f"{name} records {share} of the diagnoses. It is excluded, so each counts for the visit before."
            )
        else:
            sentences.append(
                f"{name} is credited with {share} of the diagnoses. If patients go there to have a suspected diagnosis "
                "confirmed or recorded, going sooner gains nothing, and no log shows it. If so, put it in exclude=."
            )
    if lost := fit.flow["no_patient"] + fit.flow["no_date"] + fit.flow["no_specialist"]:
        sentences.append(
            f"{lost:,} of {fit.flow['rows']:,} rows lack a patient id, a date or a specialist, and were dropped. "
            "Pathways that they belong to look shorter than they were."
        )
    subgroups = fit.by.groups if fit.by else []
    if gaining := [group.name for group in subgroups if group.finding == "gain"]:
        sentences.append(f"These subgroups have an opening of their own, on the fit's page: {', '.join(gaining)}.")
    return sentences


def adjustment(fit: "Fit") -> list[str]:
    used, aside = fit.covariates.used, fit.covariates.set_aside
    sentences = [f"Adjusted for: {', '.join(used)}." if used else "Adjusted for no covariate."]
    for reason in dict.fromkeys(aside.values()):
        sentences.append(f"Set aside ({reason}): {', '.join(name for name in aside if aside[name] == reason)}.")
    return sentences


def assumptions(fit: "Fit") -> list[str]:
    sentences = [
        "Referrals were randomised, as you stated." if fit.randomised else NO_CONFOUNDING,
        "Patients who left the log were like those with the same covariates who stayed. The means are of pathways "
        f"followed to the end, which is a diagnosis or {fit.log.horizon} distinct specialists: the log shows no more.",
    ]
    if fit.flow["ties"] > 0.05 * fit.flow["visits"]:
        tied = percent(fit.flow["ties"] / fit.flow["visits"])
        sentences.append(
            f"The order of visits on one day does not matter. The log lacks it for {tied} of first visits."
        )
    if fit.days:
        sentences.append(
            "Days run from the first referral. The log lacks the first wait, so it is that specialist's mean at later "
            "visits. Waits would not grow if more patients were sent."
        )
    return sentences


def model_note(fit: "Fit") -> str:
    """Goes with the verdict to every command on the folder."""
    return (
        f"This scenario was fitted to a log, and its costs are {UNITS[fit.minimise]}. Only the verdict says what "
        "patients could expect. Every other figure is the fitted model's own: it is not adjusted for covariates, and "
        "it flatters any order that was chosen on it."
    )


def on_a_policy(summary: Assessment) -> list[str]:
    """The verdict of a fitted scenario, and how much of it speaks for the policy that was assessed."""
    if not (summary.verdict and summary.log):
        return [OUTDATED]
    opening = summary.log["opening"]
    cover = "The verdict does not speak for this one."
    if opening and summary.order[: len(opening)] == opening:
        cover = "This one opens as the plan does, and the verdict covers that opening alone."
    verdict, *others, on_the_model = summary.notes
    return [verdict, *others, f"{on_the_model} {cover}"]
