"""A model against the score in use, each rule on unseen rows, and figures by group and period."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sksurv.linear_model import CoxPHSurvivalAnalysis

from ladle import LADClassifier, LadleError, RuleRegressor, RuleSurvival, evaluate
from ladle.cli import run

EFFECTS = {"a": 1.2, "b": -0.8}
LEARNERS = {
    "two": LADClassifier(pos_label=True),
    "ordered": LADClassifier(ordered=True),
    "number": RuleRegressor(),
    "count": RuleRegressor(loss="poisson", exposure="years"),
    "amount": RuleRegressor(loss="tweedie"),
    "time": RuleSurvival(horizons=0.5),
}


def sample(kind, n, seed, effects=EFFECTS):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.random(n) < 0.3, "b": rng.random(n) < 0.5}).astype(int)
    raw = X.to_numpy() @ [*effects.values()]
    latent, time, end = raw + rng.logistic(size=n), rng.exponential(np.exp(-raw)), rng.exponential(2, n)
    years = rng.uniform(0.5, 2, n)
    y = {
        "two": latent > 0.7,
        "ordered": np.digitize(latent, [-1, 0.3, 1.5]),
        "number": 50 + raw + rng.normal(size=n) * (1 + X.a),
        "count": rng.poisson(years * np.exp(raw) * rng.gamma(3, 1 / 3, n)),
        "amount": 100 * np.exp(raw) * rng.gamma(2, 0.5, n),
        "time": pd.DataFrame({"time": np.minimum(time, end), "event": time < end}),
    }[kind]
    return X.assign(years=years) if kind == "count" else X, y if kind == "time" else np.asarray(y)


@cache
def card(kind):
    """A model with exactly the two true rules."""
    X, y = sample(kind, 1500, 0)
    model = LEARNERS[kind].fit(X, y).model_
    for rule in model.rules:
        model = model.remove_rule(rule.name)
    points = {
        "two": ("True +17", "False +12"),
        "number": ("+1.2", "-0.8"),
        "count": ("x3.3", "x0.45"),
        "amount": ("x3.3", "x0.45"),
    }.get(kind, ("+17", "-12"))
    return model.add_rule(f"a = 1 -> {points[0]}").add_rule(f"b = 1 -> {points[1]}")


def coverage(kind, runs, clustered):
    truth, hits = np.array([*EFFECTS.values()]), []
    for seed in range(1, runs + 1):
        (X, y), extras = sample(kind, 150, seed), {"groups": False}
        if clustered:
            rng = np.random.default_rng([seed, 1])
            rows = np.repeat(np.arange(150), rng.integers(1, 5, 150))
            X, y = X.iloc[rows], y.iloc[rows] if kind == "time" else y[rows]
            extras = {"groups": rows, "sample_weight": rng.uniform(0.3, 3, 150)[rows]}
        rules = evaluate(card(kind), X, y, **extras).rules
        low, high = (
            (rules.low, rules.high) if kind == "number" else np.log([rules.ratio_low, rules.ratio_high])
        )
        hits.append((low <= truth) & (truth <= high))
    return np.mean(hits)


@pytest.mark.parametrize("kind", LEARNERS)
def test_intervals_of_rules_cover_the_truth_with_people_and_weights(kind):
    assert 0.9 <= coverage(kind, 80, True) < 1


def test_refitted_points_are_those_of_logistic_regression_on_any_scale():
    X, y = sample("two", 3000, 1)
    slopes = LogisticRegression(C=1e6, tol=1e-8).fit(X, y).coef_[0]
    for model, doubling in ((card("two"), 10), (card("two").scaled(600, 50, 20), -20)):
        rules = evaluate(model, X, y).rules
        assert np.log(rules.ratio.to_numpy()) == pytest.approx(slopes, abs=0.005)
        assert rules.points.to_numpy() == pytest.approx(slopes * doubling / np.log(2), rel=0.005)
        assert rules.card.tolist() == [1.7 * doubling, -1.2 * doubling]


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_rule_without_an_effect_is_marked(kind):
    X, y = sample(kind, 1500, 9, {"a": 1.5, "b": 0})
    assert evaluate(card(kind), X, y).rules.verdict.tolist() == ["held", "DID NOT HOLD"]
    assert evaluate(card(kind), X.assign(b=0), y).rules.verdict.tolist() == ["held", "cannot be tested"]
    assert set(evaluate(card(kind), X.assign(b=X.a), y).rules.verdict) == {"cannot be tested"}
    assert evaluate(card(kind), *sample(kind, 1500, 0)).rules.empty


def test_hazard_ratios_are_those_of_cox():
    X, y = sample("time", 500, 2)
    cox = CoxPHSurvivalAnalysis().fit(X, y[["event", "time"]].to_records(index=False))
    assert np.log(evaluate(card("time"), X, y).rules.ratio.to_numpy()) == pytest.approx(cox.coef_, abs=0.01)


def test_whole_weights_count_as_repeated_rows():
    X, y = sample("two", 200, 3)
    X["old"], weights = X.a + np.arange(200) % 3, np.arange(200) % 4
    rows = np.repeat(np.arange(200), weights)
    weighted = evaluate(card("two"), X, y, sample_weight=weights, compare="old", groups=False)
    repeated = evaluate(card("two"), X.iloc[rows], y[rows], compare="old", groups=False)
    assert weighted.rule_rows() == repeated.rule_rows()
    assert weighted.baseline_rows() == repeated.baseline_rows()


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_score_is_judged_alike_either_way_round(kind):
    X, y = sample(kind, 1500, 4)
    X = X.assign(up=3 * X.a, down=700 - 40 * X.a, same=17 * X.a - 12 * X.b)
    found = evaluate(card(kind).recalibrated(*sample(kind, 1500, 0)), X, y, compare=["up", "down", "same"])
    gaps = found.differences
    assert gaps["up"].value == pytest.approx(gaps["down"].value, abs=1e-6)
    assert gaps["up"].value > 0
    assert gaps["same"].value == pytest.approx(0, abs=0.02)
    assert ["other way" in note for note in found.score_notes] == [False, True, False]
    if kind == "number":
        line = LinearRegression().fit(X[["up"]], y).predict(X[["up"]])
        assert found.baselines["up"].metrics["r2"].value == pytest.approx(r2_score(y, line))
    if kind in ("two", "time"):
        assert [*found.decision_curve()] == ["model", "all", "up", "down", "same"]
    folded = evaluate(LEARNERS[kind], X, y, cv=2, compare=["down"])
    assert folded.differences["down"].value > 0


def test_a_chance_with_blanks_is_compared_on_its_own_rows():
    X, y = sample("two", 800, 5)
    X["old"] = expit(X.a - 1 + np.random.default_rng(0).normal(size=800)).mask(np.arange(800) < 200)
    found, own, known = evaluate(card("two"), X, y, compare=["old"]), X[200:], y[200:]
    gap = roc_auc_score(known, card("two").points(own)) - roc_auc_score(known, own.old)
    assert found.differences["old"].value == pytest.approx(gap)
    flagged = own.old >= 0.25
    benefit = ((flagged & known).sum() - (flagged & ~known).sum() / 3) / 600
    assert found.decision_curve([0.25]).old.item() == pytest.approx(benefit)
    assert "blank in 200 tested rows" in str(found)


@pytest.mark.parametrize("cells", [np.nan, 1, np.inf, "high"])
def test_a_column_that_is_no_score_is_refused(cells):
    X, y = sample("two", 100, 6)
    with pytest.raises(LadleError, match="old"):
        evaluate(card("two"), X.assign(old=cells), y, compare=["old"])


def test_rows_without_events_give_no_comparison():
    X, y = sample("time", 100, 6)
    assert set(evaluate(card("time"), X, y.assign(event=False)).rules.verdict) == {"cannot be tested"}
    with pytest.raises(LadleError, match="no events"):
        evaluate(card("time"), X, y.assign(event=False), compare=["a"])


def test_ratios_of_shares_flagged_cover_the_truth():
    rates, hits = np.array([0.2, 0.22, 0.4]), []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        site = rng.integers(0, 3, 400)
        X = pd.DataFrame({"a": (rng.random(400) < rates[site]).astype(int), "b": 0})
        model = card("two").with_cut(points=int(card("two").points({"a": 1, "b": 0})[0]))
        found = evaluate(model, X, rng.random(400) < 0.4, by=site, groups=False).fairness
        shares = X.a.groupby(site).mean()
        assert found[2]["flagged_ratio"].value == pytest.approx(shares[2] / shares.min())
        assert found[2]["cleared_ratio"].value == pytest.approx((1 - shares[2]) / (1 - shares.min()))
        hits.append(found[2]["flagged_ratio"].low <= 2 <= found[2]["flagged_ratio"].high)
    assert np.mean(hits) >= 0.9


def test_each_period_has_a_row():
    X, y = sample("two", 600, 7)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(600) // 100, "D")
    periods = evaluate(card("two"), X, y, order="day", cv=3).periods
    assert [*periods] == [f"2020-01-0{day} to 2020-01-0{day + 1}" for day in (1, 3, 5)]
    assert [*periods.values()][2].auc == pytest.approx(roc_auc_score(y[400:], card("two").points(X[400:])))
    assert [*evaluate(LADClassifier(), X, y, order="day", cv=2).periods] == [*periods][1:]


def test_the_command_and_the_report(tmp_path, capsys):
    X, y = sample("two", 600, 8, {"a": 1.5, "b": 0})
    data, model, page = (str(tmp_path / name) for name in ("new.csv", "card.json", "report.html"))
    X.assign(y=y, old=X.a + np.arange(600) % 3, sex=["f", "m"] * 300, month=np.arange(600) // 50).to_csv(
        data, index=False
    )
    card("two").save(model)
    flags = ["--target", "y", "--compare-with", "old", "--by", "sex", "--order", "month"]
    run(["evaluate", data, "--model", model, "--json", *flags])
    found = json.loads(capsys.readouterr().out)
    assert [len(found[part]) for part in ("differences", "fairness", "periods", "rules")] == [1, 2, 5, 2]
    run(["evaluate", data, "--ignore", "old", "--cv", "2", "--json", *flags])
    assert [*json.loads(capsys.readouterr().out)["differences"]] == ["old"]
    run(["report", model, data, "-o", page, *flags])
    text = (tmp_path / "report.html").read_text("utf-8")
    assert all(part in text for part in ("DID NOT HOLD", "By period", "flagged least", "old was put on"))
