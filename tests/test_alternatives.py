"""Rules that could stand in for one."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import ladle
from ladle import LADClassifier, RuleRegressor, RuleSurvival
from ladle.cli import run
from ladle.errors import LadleError


def planted(n=600, seed=0):
    """The outcome follows ``a`` and ``b``. ``near`` is a good copy of ``a``, and ``far`` a poor, reversed one."""
    rng = np.random.default_rng(seed)
    a, b, noise, first, second = rng.normal(size=(5, n))
    X = pd.DataFrame({"a": a, "near": a + 0.3 * first, "far": -a - 0.9 * second, "b": b, "noise": noise})
    return X.round(2), 1.5 * a + (b > 0) + rng.normal(size=n)


def rule_on(model, column):
    return next(rule for rule in model.rules if rule.conditions[0].column == column)


def columns(found):
    return [{condition.column for condition in own.rule.conditions} for own in found]


@pytest.mark.parametrize(
    ("estimator", "outcome"),
    [
        (LADClassifier(), lambda z: z > 1),
        (LADClassifier(), lambda z: np.digitize(z, [-0.5, 1.5]).astype(str)),
        (LADClassifier(ordered=True), lambda z: np.digitize(z, [-0.5, 1.5])),
        (LADClassifier(max_points=5), lambda z: z > 1),
        (LADClassifier(slopes=False), lambda z: z > 1),
        (LADClassifier(patterns="maximum", vote="fitted"), lambda z: z > 1),
        (RuleRegressor(), lambda z: z),
        (RuleRegressor(loss="poisson"), lambda z: np.exp(z / 2).round()),
        (RuleRegressor(loss="tweedie"), lambda z: np.exp(z / 2)),
        (RuleSurvival(), lambda z: pd.DataFrame({"time": np.exp(-z).clip(0, 3), "event": np.exp(-z) < 3})),
    ],
)
def test_the_best_copy_stands_in_for_every_outcome(estimator, outcome):
    X, z = planted()
    X, y = X.drop(columns="far"), outcome(z)
    model = estimator.set_params(max_rules=2, max_conditions=1, forbid=["near"]).fit(X, y).model_
    model = estimator.set_params(forbid=None, rules=list(model.rules)).fit(X, y).model_
    old = rule_on(model, "a")
    found = model.alternatives(old.name, X, y, top=1)
    assert columns(found)[0] == {"near"}
    assert found[0].cost.value < found.removal.value
    new = estimator.refit(X, y, model=model.replace_rule(old, found[0].rule, X, y))
    assert "near" in new.evaluator.columns
    if model.outcome.pocket:
        assert 0 < found[0].rule.weight * found[0].rule.steps <= 5


def test_costs_are_those_seen_on_fresh_rows():
    (fresh, truth), errors = planted(20_000, seed=99), []
    for seed in range(3):
        X, y = planted(1000, seed)
        estimator = RuleRegressor(rules=["each 0.5 of a from -3 to 3", "b >= 0"], max_rules=2).fit(X, y)
        model = estimator.model_
        found = model.alternatives("R1", X, y)
        assert columns(found) == [{"near"}, {"far"}]
        for own in found:
            new = estimator.refit(X, y, model=model.replace_rule("R1", own.rule, X, y))
            lost = r2_score(truth, model.predict(fresh)) - r2_score(truth, new.predict(fresh))
            errors.append((own.cost.value - lost) / (own.cost.high - own.cost.value))
    assert abs(np.mean(errors)) < 0.5  # an interval reaches two standard errors each way


def test_a_forbidden_column_is_not_offered():
    X, y = planted(300)
    model = RuleRegressor(rules=["a >= 0"], max_rules=1, forbid=["near"]).fit(X, y).model_
    assert columns(model.alternatives("R1", X, y)) == [{"far"}]


def test_a_column_that_the_table_lacks_is_not_offered():
    X, y = planted(300)
    model = RuleRegressor(rules=["a >= 0"], max_rules=1, monotone={"near": "+"}).fit(X, y).model_
    assert columns(model.alternatives("R1", X.drop(columns="near"), y)) == [{"far"}]


def test_copies_of_a_person_do_not_narrow_the_interval():
    X, y = planted(200)
    widths = []
    for copies in (1, 6):
        rows = np.arange(200).repeat(copies)
        table = X.iloc[rows].assign(person=rows, noise=np.arange(len(rows)) % 7)
        estimator = RuleRegressor(rules=["a >= 0"], max_rules=1, group="person" if copies > 1 else False)
        found = estimator.fit(table, y[rows]).model_.alternatives("R1", table, y[rows])
        widths.append(found.removal.high - found.removal.low)
    assert "each person kept in one fold" in found.method
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


def test_monotone_bars_a_stand_in_that_goes_the_wrong_way():
    X, y = planted()
    for way, is_listed in (("-", True), ("+", False)):
        model = RuleRegressor(rules=["a >= 0"], max_rules=1, monotone={"far": way}).fit(X, y).model_
        assert any("far" in own for own in columns(model.alternatives("R1", X, y))) == is_listed


def test_a_stand_in_sets_no_few_people_apart_from_another_rule():
    x = np.arange(200)
    X = pd.DataFrame({"flag": np.where(x >= 100, "yes", "no"), "x": x // 2 * 2})
    y = 5 * (x >= 100) + 5 * (x >= 98) + np.random.default_rng(0).normal(size=200) / 10
    rules = ["flag = yes", "x >= 98"]
    for floor, expected in ((1, ["x >= 100"]), (5, [])):
        estimator = RuleRegressor(rules=rules, max_rules=2, slopes=False, min_rows=floor, group=False)
        found = estimator.fit(X, y).model_.alternatives("R1", X, y)
        assert [own.rule.premise for own in found] == expected


def test_a_lenders_scale_and_weights():
    X, z = planted()
    y, weights = z > 1, np.arange(len(z)) % 3
    model = LADClassifier(rules=["a >= 0.5 -> True"], max_rules=1, slopes=False).fit(X, y, weights).model_
    plain, scaled = (
        m.alternatives("R1", X, y, sample_weight=weights)[0] for m in (model, model.scaled(pdo=40))
    )
    assert scaled.rule.premise == plain.rule.premise
    assert scaled.rule.weight == 4 * plain.rule.weight


def test_mistakes_are_named():
    X, z = planted(200)
    model = LADClassifier().fit(X, z > 1).model_
    with pytest.raises(LadleError, match="no rule 'R99'"):
        model.alternatives("R99", X, z > 1)
    with pytest.raises(LadleError, match="every class"):
        model.alternatives("R1", X, z > 99)
    with pytest.raises(LadleError, match="fitted"):
        LADClassifier(patterns="maximum", vote="simple").fit(X, z > 1).model_.alternatives("R1", X, z > 1)


def test_the_command_and_the_report(tmp_path, capsys):
    X, y = planted(300)
    y = pd.Series(y, name="y")
    model = RuleRegressor(rules=["a >= 0"], max_rules=1).fit(X, y).model_
    file, data = str(tmp_path / "model.json"), str(tmp_path / "data.csv")
    model.save(file)
    X.assign(y=y).to_csv(data, index=False)
    expected = [str(own.rule) for own in model.alternatives("R1", X, y)]
    run(["edit", file, "--alternatives", "R1", data, "--json"])
    assert [own["rule"] for own in json.loads(capsys.readouterr().out)["alternatives"]] == expected
    ladle.write_report(model, X, y, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "near" in page.partition("Rules that could stand in")[2].partition("</table>")[0]
