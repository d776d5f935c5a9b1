"""The estimator against numbers worked by hand, stock libraries, and small clinics whose truth is known."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rarediag.api.fit import fitted
from rarediag.cohort.description import kaplan_meier
from rarediag.cohort.stand_ins import StandIns, with_intercept
from rarediag.config.commands import FitSettings
from rarediag.errors import UserError

NAMES = np.array(["a", "b", "c", "d"])
A = NAMES == "a"


@pytest.fixture
def fit(tmp_path):
    def fit(log, **keys):
        log.to_csv(tmp_path / "log.csv", index=False)
        fit.network, found = fitted(FitSettings(log=str(tmp_path / "log.csv"), **keys))
        return found

    return fit


def clinic(chance, pull=1.0, dropout=0.0, waits=(20, 30, 40, 50), patients=3000, **traits):
    """`chance`, `pull` and `dropout` broadcast to (patients, 4). Each trait is (patients, 1)."""
    rng, shape = np.random.default_rng(7), (patients, 4)
    order = np.argsort(rng.exponential(size=shape) / pull, axis=1)
    found, lost = (np.take_along_axis(rng.random(shape) < each, order, axis=1) for each in (chance, dropout))
    patient, depth = np.nonzero((found | lost).cumsum(axis=1) == (found | lost))
    days = (np.array(waits)[order] + rng.integers(-5, 6, shape)).cumsum(axis=1)
    columns = {
        "patient": patient,
        "date": np.datetime64("2021-01-01") + days[patient, depth],
        "specialist": NAMES[order[patient, depth]],
        "diagnosed": found[patient, depth].astype(int),
    }
    return pd.DataFrame(columns | {name: trait[patient, 0] for name, trait in traits.items()})


def pathways(*kinds):
    """From (patients, pathway) pairs. A ! marks the diagnosis."""
    rows = [
        (f"{i}-{patient}", k, name[0], name.endswith("!"))
        for i, (patients, path) in enumerate(kinds)
        for patient in range(patients)
        for k, name in enumerate(path.split())
    ]
    return pd.DataFrame(rows, columns=["patient", "date", "specialist", "diagnosed"])


def drawn(patients=3000):
    return np.random.default_rng(1).normal(size=(patients, 1))


def test_with_no_covariate_both_means_are_kaplan_meiers(fit):
    found = fit(pathways((60, "a!"), (20, "a"), (10, "a b!"), (10, "a b c!"), (10, "b!"), (30, "b c!"), (60, "b c a")))
    # Patients leave after a and not after b, so each first referral has a curve of its own.
    assert found.current_practice.mean == pytest.approx((1.6 + 1 + 90 / 100 * (1 + 60 / 90)) / 2, abs=1e-3)
    assert (found.plan.opening, found.plan.mean) == (["a"], pytest.approx(1 + 40 / 100 * (1 + 10 / 20)))
    assert (found.minimise, found.days, found.finding) == ("visits", None, "gain")
    assert found.gain.estimate == pytest.approx(found.current_practice.mean - found.plan.mean)
    even = fit(pathways((2, "a!"), (1, "a b!"), (1, "a b"), (1, "a"), (1, "b a c!")))
    assert even.current_practice.mean == pytest.approx(1 + 4 / 6 + 4 / 9)


def test_a_second_step_by_hand(fit):
    log = pathways((200, "a b!"), (200, "a c d b!"), (300, "c d a b!"), (100, "d c a b!"))
    found = fit(log)
    assert (found.plan.opening, found.plan.mean, found.current_practice.mean) == (["a", "b"], 2, 3.5)
    assert {tuple(each.opening): each.gain.estimate for each in found.openings}[("a",)] == 0.5
    assert [step.in_opening for step in found.log.steps] == [True, True, False, False]


def test_stand_ins_standardise_over_strata():
    stratum = np.repeat([0.0, 1.0], [3000, 1000])
    chosen = np.r_[np.arange(3000) < 300, np.arange(1000) < 800]
    stand_ins = StandIns(with_intercept(stratum[:, None]), chosen)
    assert stand_ins.chance[[0, -1]] == pytest.approx([0.1, 0.8], abs=0.003)
    assert stand_ins.for_all(2 + 8 * stratum[chosen, None]).mean() == pytest.approx(4, abs=1e-3)
    assert StandIns(with_intercept(stratum[:, None]), chosen & (stratum > 0)).worth < 10


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_kaplan_meier_curves_agree_with_scipy():
    rng = np.random.default_rng(0)
    times, diagnosed, grid = rng.integers(1, 30, 80), rng.random(80) < 0.6, np.array([5.0, 12, 20])
    stock = stats.ecdf(stats.CensoredData(times[diagnosed], right=times[~diagnosed])).cdf
    low, high = stock.confidence_interval(method="log-log")
    own = kaplan_meier(times, diagnosed, grid)
    for key, curve in {"diagnosed": stock, "low": low, "high": high}.items():
        assert getattr(own, key) == pytest.approx(curve.evaluate(grid), abs=1e-4)
    assert own.at_risk.tolist() == [(times >= time).sum() for time in grid]


@pytest.mark.parametrize("trait", [drawn().round(2), np.where(drawn() > 0.3, "yes", "")], ids=["number", "flag"])
def test_a_gain_that_a_covariate_explains_is_not_claimed(fit, trait):
    easy = drawn() if trait.dtype == float else 2.0 * (trait == "yes") - 1
    log = clinic(1 / (1 + np.exp(1 - 1.5 * easy)), np.exp(easy * A), waits=(30,) * 4, sign=trait)
    adjusted = fit(log)
    assert (adjusted.covariates.used, adjusted.finding, adjusted.plan.opening) == (["sign"], "cannot_tell", [])
    assert fit(log, covariates=[]).finding == "gain"


def test_dropout_of_hard_cases_is_made_up_for(fit):
    hard = drawn(20_000) > 0
    log = clinic(np.where(hard, 0.1, 0.6), dropout=np.where(hard, 0.4, 0.0), patients=20_000, hard=hard)
    truth = sum(0.9**k + 0.4**k for k in range(4)) / 2
    assert fit(log).current_practice.mean == pytest.approx(truth, rel=0.015)
    assert fit(log, covariates=[]).current_practice.mean < 0.96 * truth


def test_an_opening_that_one_kind_of_patient_never_took_is_not_judged(fit):
    sign = drawn() > 0
    found = fit(clinic(0.3, np.where(A, np.where(sign, 1, 1e-9), 1), sign=sign))
    assert {each.opening[0] for each in found.openings} == {"b", "c", "d"}
    assert found.order[0] != "a"


def test_a_real_gain_in_every_measure_and_its_e_value(fit):
    log = clinic(0.2 + 0.4 * A, dropout=0.05)
    log["fee"] = log["specialist"].map({"a": "1.000,00 €", "b": "10", "c": "10", "d": "10,0"})
    found = fit(log, columns={"cost": "fee"})
    # The chance of needing a, and each other specialist, today; then with a first.
    today_a, today = np.mean(0.8 ** np.arange(4)), np.mean([0.8**k - k / 3 * 0.4 * 0.8 ** (k - 1) for k in range(4)])
    planned = 0.4 * np.mean(0.8 ** np.arange(3))
    for means, of_a, of_others in (found, 1, 3), (found.days, 20, 120), (found.money, 1000, 30):
        assert means.gain.low < (today_a - 1) * of_a + (today - planned) * of_others < means.gain.high
    assert (found.plan.opening[0], found.minimise, found.money.gain.high < 0) == ("a", "days", True)
    assert all(text in found.verdict for text in ("associated with", "E-value", "more in money"))
    ratio = math.exp(0.91 * found.days.gain.estimate / log.groupby("patient")["date"].agg(np.ptp).dt.days.std())
    assert found.e_value.estimate == pytest.approx(ratio + math.sqrt(ratio * (ratio - 1)), rel=0.06)
    assert "associat" not in fit(log, randomised=True, covariates=[]).verdict
    assert fit(log, columns={"cost": "fee"}, minimise="money").order[0] != "a"


def test_a_long_wait_counts_even_at_the_first_visit(fit):
    log = clinic(0.25 + 0.25 * A, waits=(300, 30, 40, 50))
    assert fit(log).order[-1] == "a"
    assert fit.network.costs == pytest.approx([300, 30, 40, 50], abs=0.5)
    assert (fit.network.visit_costs.vary, fit.network.last_rule) == (True, False)
    assert fit(log.assign(date=(log["date"] - pd.Timestamp(1899, 12, 30)).dt.days)).days == fit(log).days
    by_visits = fit(log, minimise="visits")
    assert by_visits.order[0] == "a"
    assert "more days" in by_visits.verdict


def test_return_visits_and_lines_of_one_bill_by_hand(fit):
    rows = [(1, "a", 0, 5), (1, "a", 0, 6), (11, "b", 0, 20), (15, "a", 1, 7), (20, "b", 0, 900)]
    log = pd.DataFrame(
        [(patient, f"2020-03-{day:02}", *rest) for patient in range(6) for day, *rest in rows],
        columns=["patient", "date", "specialist", "diagnosed", "cost"],
    )
    means = {name: each.current_practice.mean for name, each in fit(log, columns={"cost": "cost"}).measures.items()}
    assert means == {"specialists": 2, "visits": 3, "days": 10 + 14, "money": 38}  # a's wait is unknown, and so b's


@pytest.mark.parametrize(("cell", "problem"), [("", "holds none"), ("-4", "holds none"), ("1,200", "thousands")])
def test_a_cost_that_cannot_be_read_names_its_row(fit, cell, problem):
    log = pathways((3, "a b!")).assign(fee=["10", "20", cell, "10", "10", "10"])
    with pytest.raises(UserError, match=f"row 4: .*{problem}"):
        fit(log, columns={"cost": "fee"})


def test_which_columns_are_covariates(fit):
    rng, log = np.random.default_rng(0), clinic(0.3, dropout=0.2, patients=600, born=drawn(600))
    patients, first = log.groupby("patient"), ~log["patient"].duplicated()
    log = log.assign(
        age=(40 + 15 * log.pop("born") + patients.cumcount() / 9).round(1),
        referrer=np.where(first, rng.choice(["GP", "gp ", "school"], len(log)), None),
        birth=(np.datetime64("1960-01-01") + 17 * log["patient"].to_numpy()).astype(str),
        closed=patients["date"].transform("max"),
        row=range(len(log)),
        note=[f"seen, {i} " * 20 for i in range(len(log))],
        country="FR",
        final_code=patients["diagnosed"].transform("max").map({0: "", 1: "Q87"}),
        follow_up=patients["date"].transform(np.ptp).dt.days,
        code=log["diagnosed"].map({0: "", 1: "Q87"}),
        room=log["specialist"].map({"a": 1, "b": 1, "c": 2, "d": 3}),
    )
    used, aside = dict(fit(log).covariates).values()
    assert used == ["age", "referrer", "birth"]
    assert {name: reason.split()[1] for name, reason in aside.items()} == {
        **dict.fromkeys(["closed", "row", "note"], "id,"),
        **dict.fromkeys(["final_code", "follow_up", "code"], "away"),
        "country": "same",
        "room": "the",
    }
    assert fit(log, covariates=["ROOM"]).covariates.used == ["room"]
    for name, problem in {"note": "free text", "agee": "did you mean 'age'", "date": "make up the pathways"}.items():
        with pytest.raises(UserError, match=problem):
            fit(log, covariates=[name])


def test_each_subgroup_gets_its_own_plan(fit):
    sign = np.where(drawn() > 0, "rash", "Tremor")
    sign[:3] = "blue"
    found = fit(clinic(0.1 + 0.6 * (np.where(sign == "rash", "b", "c") == NAMES), sign=sign), by="sign")
    assert {group.name: group.plan.opening[0] for group in found.by.groups} == {"rash": "b", "Tremor": "c"}
    assert (found.by.others, "blue" in found.model_dump_json()) == (3, False)


@pytest.mark.parametrize("kinds", [[(1900, "a b!"), (100, "b a!")], [(500, "a!"), (300, "a b"), (900, "a b c!")]])
def test_no_gain_is_found_where_no_opening_could_differ(fit, kinds):
    found = fit(pathways(*kinds).assign(sex=lambda log: log["patient"].str[-1] > "3"))
    assert (found.finding, found.plan.opening, found.gain.low, found.gain.high) == ("cannot_tell", [], 0, 0)


def test_a_handful_of_patients_can_tell_nothing_and_name_nobody(fit):
    found = fit(pathways((2, "x!"), (1, "y z")))
    assert (found.finding, found.order, found.pathways, found.curves) == ("too_few", ["any specialist"], [], [])
    assert sorted(fit(pathways((2, "x!"), (1, "y z")), min_count=1).order) == ["x", "y", "z"]


def test_no_order_opens_with_a_step_that_nobody_took(fit):
    log = pathways((6, "a z!"), (7, "b z!"))
    assert fit(log, estimator="dirichlet").order[0] != "z"


def test_nothing_is_kept_of_fewer_than_five_patients(fit):
    log = pathways((40, "a b!"), (30, "b c a!"), (4, "c a!"), (3, "a z!"), (2, "a b c!"))
    log["disease"] = log["patient"].map({"0-1": "lone", "2-0": "lone"}).fillna("usual")
    found, network = fit(log), fit.network
    assert (network.specialists, network.diseases) == (("a", "b", "c"), ("usual", "other diseases"))
    assert found.current_practice.mean == pytest.approx((47 * 2 + 32 * 3) / 79)  # z still counts as a visit
    assert network.steps.patients.tolist() == [45, 30, 42, 30, 30]
    for counts in network.tables.by_step, network.tables.by_set:
        assert not counts.visits[:, 1].any()
        assert counts.visits[counts.visits > 0].min() >= 5
    assert ["".join(each.specialists) for each in found.pathways] == ["a", "ab", "b", "bc", "bca"]


def test_who_records_nearly_every_diagnosis_is_named(fit):
    log = pathways((50, "a p!"), (30, "b a p!"), (10, "b p!"), (10, "b!"))
    assert [(each.specialist, each.share) for each in fit(log).recorders] == [("p", 0.9)]
    cautions = fit(log, exclude=["P"]).cautions
    assert [text.split(" of ")[0] for text in cautions] == ["p records 90.0%", "a is credited with 80.0%"]


def test_lost_ids_cannot_change_a_result_silently(fit):
    log = clinic(0.3, patients=1000)
    with pytest.raises(UserError, match=r"60 of \d+ diagnoses have no patient id"):
        fit(
            log.assign(
                patient=log["patient"]
                .astype(str)
                .mask(log["diagnosed"].cumsum().mul(log["diagnosed"]).between(1, 60), "NULL")
            )
        )
    found = fit(log.assign(patient=log["patient"].astype(str).mask(log.index % 50 == 0, "NULL")))
    assert "lack a patient id" in found.cautions[0]
