"""Pocket cards: small whole points for risk factors, from a start of 0."""

import itertools
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import log_loss

from ladle import LADClassifier, LadleError, RuleSurvival, evaluate, load


def ward(n, seed=0):
    """Risk rises with age and smoking, and falls with kidney function and treatment."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(30, 90, n), "egfr": rng.integers(15, 110, n)})
    X["smoker"], X["treated"] = rng.choice(["yes", "no"], n), rng.integers(0, 2, n)
    score = (X.age - 60) / 20 - (X.egfr - 60) / 35 + 0.9 * (X.smoker == "yes") - 0.6 * X.treated - 1
    return X, score.to_numpy(), rng


def task(kind, n=1500, seed=0):
    X, score, rng = ward(n, seed)
    if kind == "time":
        years = rng.exponential(np.exp(-score))
        return (
            RuleSurvival(max_points=5, horizons=1),
            X,
            pd.DataFrame({"years": years.clip(max=4), "died": years < 4}),
        )
    if kind == "ordered":
        return LADClassifier(max_points=5, ordered=True), X, np.digitize(rng.logistic(score), [-1.5, 0.5])
    return LADClassifier(max_points=5), X, rng.logistic(score) > (0 if kind == "rare" else -2)


KINDS = ["rare", "common", "ordered", "time"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_line_is_a_risk_factor_and_every_total_has_its_risk(kind):
    estimator, X, y = task(kind)
    model = estimator.fit(X, y).model_
    assert not any(model.start.values())
    points = np.array([rule.weight for rule in model.rules])
    assert (points * [rule.steps for rule in model.rules] <= 5).all()
    assert (model.points(X) == model.levels(X) @ points).all()
    assert (points > 0).all()
    assert {"smoker = yes", "treated = 0"} < {rule.premise for rule in model.rules}
    assert any(" of egfr from " in rule.premise and " down to " in rule.premise for rule in model.rules)
    lines = str(model).splitlines()
    totals = [int(cell) for line in lines if line.startswith("total") for cell in line.split()[1:]]
    assert totals == [*range(1 + points @ [rule.steps for rule in model.rules])]
    assert len(lines) <= 28

    new = task(kind, 5000, seed=1)[1:]
    full = estimator.set_params(max_points=None).fit(X, y).model_
    ours, theirs = (evaluate(own, *new) for own in (model, full))
    assert ours.metrics[ours.main].value > theirs.metrics[ours.main].value - 0.015
    if "observed_expected" in ours.metrics:
        assert ours.metrics["observed_expected"].value == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("kind", KINDS)
def test_a_pocket_card_stays_one_in_every_use(kind, tmp_path):
    estimator, X, y = task(kind, 600)
    model = estimator.fit(X, y).model_
    model.save(tmp_path / "m.json")
    assert str(load(tmp_path / "m.json")) == str(model)
    X.loc[::9, "egfr"] = np.nan
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("t", database)
        answers = pd.read_sql(model.to_sql("t", "sqlite"), database)
    assert answers.ladle_score.tolist() == model.points(X).tolist()
    assert answers.prediction.tolist() == model.predict(X).tolist()
    chances = 1 - model.predict_survival(X, 1) if kind == "time" else model.predict_proba(X)
    assert answers.filter(regex="^(p|risk)_").to_numpy() == pytest.approx(chances)
    exec(model.to_python(), module := {})
    assert [module["scores"](row)[0] for row in X.to_dict("records")] == model.points(X).tolist()
    bins = model.by_column().loc["egfr"].points
    assert (bins.iloc[0], bins.iloc[-2]) == (bins.max(), 0)

    new = task(kind, 600, seed=1)[1:]
    assert (model.recalibrated(*new).points(X) == model.points(X)).all()
    again = estimator.refit(*new)
    assert not any(again.start.values())
    assert all(0 < rule.weight * rule.steps <= 5 for rule in again.rules)


@pytest.mark.parametrize("seed", range(12))
def test_the_points_are_the_best_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((8000, 3)) + rng.random((8000, 1)), columns=["fever", "rash", "cough"])
    signs = (X.to_numpy() >= 1) * 1
    y = rng.logistic(signs @ rng.uniform(0.3, 2.5, 3)) > 2.5
    clf = LADClassifier(rules=[f"{name} >= 1 -> True" for name in X], max_rules=3, max_points=4).fit(X, y)
    cells, rows = np.unique(np.column_stack([signs, y]), axis=0, return_counts=True)

    def deviance(points):
        design = sm.add_constant(cells[:, :3] @ points)
        return sm.GLM(cells[:, 3], design, sm.families.Binomial(), freq_weights=rows).fit().deviance

    best = min(map(deviance, itertools.product(range(1, 5), repeat=3)))
    assert deviance([rule.weight for rule in clf.model_.rules]) == pytest.approx(best, abs=1e-6)
    assert 2 * log_loss(y, clf.predict_proba(X), normalize=False) == pytest.approx(best, abs=1)


def test_the_command_and_its_refusals(cli):
    _, X, y = task("rare", 400)
    X.assign(died=y * 1).to_csv("t.csv", index=False)
    flags = "fit", "t.csv", "--target", "died", "--max-points", 3
    assert "look up the total" in cli(*flags, "-o", "m.json", "--report", "r.html").out
    cli("edit", "m.json", "--cut-points", 5, "-o", "cut.json")
    assert "+5 (chosen)" in cli("evaluate", "t.csv", "--model", "cut.json").out
    assert "too few totals" in cli(*flags, "--min-sensitivity", 0.9, status=2).err
    assert "must raise the risk" in cli(*flags, "--rule", "treated = 1 -> 0", status=2).err
    with pytest.raises(LadleError, match="two classes or ordered=True"):
        LADClassifier(max_points=5).fit(X, X.age % 3)


def test_edits_keep_what_a_pocket_card_means():
    estimator, X, y = task("rare", 3000)
    model = estimator.fit(X, y).model_.with_cut(0.3)
    fewer = ~y | (X.index % 4 == 0)
    for moved in (model.recalibrated(X[fewer], y[fewer]), model.recalibrated(prevalence=y[fewer].mean())):
        chances = moved.predict_proba(X)[:, 1]
        assert (moved.points(X) == model.points(X)).all()
        assert chances[fewer].mean() == pytest.approx(y[fewer].mean(), abs=0.01)
        assert chances[moved.predict(X)].min() == pytest.approx(0.33, abs=0.08)
    with pytest.raises(LadleError, match="must raise the risk"):
        model.add_rule("age >= 33 -> False +3")


def test_a_rule_that_is_put_back_treats_blanks_as_before():
    estimator, X, y = task("rare", 600)
    X.loc[::4, "age"] = np.nan
    model = estimator.fit(X, y).model_
    again, rules = model, [rule for rule in model.rules if "age" in rule.premise]
    for rule in rules:
        again = again.remove_rule(rule.name)
    for rule in rules:
        again = again.add_rule(rule, X, y)
    assert rules
    assert (again.points(X) == model.points(X)).all()


def test_no_subgroup_is_one_person():
    estimator, X, y = task("rare", 300)
    site = np.where(X.index == 0, "isle", np.where(X.index < 40, "north", "south"))
    parts = evaluate(estimator.fit(X[::-1][:200], y[::-1][:200]).model_, X, y, by=site).subgroups
    assert {name: part.units.total for name, part in parts.items()} == {"(others)": 40, "south": 260}
