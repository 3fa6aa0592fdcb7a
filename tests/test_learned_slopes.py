"""When the default learner writes a slope, when it writes a cut, and how it lays out the card."""

import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

from ladle import LADClassifier, LadleError, RuleRegressor, RuleSurvival
from tests.samples import clinic


def straight(rows, seed):
    """Five columns that matter in a straight line, and five that do not."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 100, (rows, 10)).round(1)).add_prefix("assay")
    return X, X.iloc[:, :5] @ [3, -2, 2, 1.5, -1] + rng.normal(0, 13, rows)


def columns_of(rule):
    return {condition.column for condition in rule.conditions}


@pytest.mark.parametrize("seed", range(3))
def test_five_straight_lines_are_five_slopes(seed):
    (X, y), new = straight(2000, seed), straight(5000, 100)
    fitted = RuleRegressor().fit(X, y)
    assert sorted(rule.slope.column for rule in fitted.model_.rules) == list(X.columns[:5])
    assert fitted.score(*new) > Ridge().fit(X, y).score(*new) - 0.01


def outcomes(score):
    rng = np.random.default_rng(1)
    yield LADClassifier, score + rng.logistic(size=len(score)) > 0
    yield LADClassifier, np.digitize(score + rng.logistic(size=len(score)), [-1, 1])
    yield RuleRegressor, score + rng.normal(size=len(score))
    yield lambda **more: RuleRegressor(loss="poisson", **more), rng.poisson(np.exp(score / 2))
    yield RuleSurvival, pd.DataFrame({"days": rng.exponential(np.exp(-score)), "died": True})


def test_every_outcome_has_slopes_unless_they_are_turned_off():
    X, _ = straight(800, 0)
    for make, y in outcomes(X.assay0.to_numpy() / 20 - 2.5):
        assert make().fit(X, y).model_.rules[0].slope.column == "assay0"
        assert not any(rule.slope for rule in make(slopes=False).fit(X, y).model_.rules)


def test_a_sharp_threshold_is_one_cut_for_every_outcome():
    X, _ = straight(1500, 0)
    for make, y in outcomes(np.where(X.assay0 >= 40, 1.5, -1.5)):
        strongest, *others = make().fit(X, y).model_.rules
        assert strongest.premise in ("assay0 >= 40", "assay0 < 40")
        assert not any("assay0" in columns_of(rule) for rule in others)


def test_expert_control_holds_for_slopes():
    X, y = straight(1000, 0)
    kept = "each 25 of assay2 from 0 to 100"
    model = RuleRegressor(forbid=["assay0"], monotone={"assay1": "+"}, rules=[kept]).fit(X, y).model_
    assert model.rules[0].premise == kept
    assert [rule.slope.column for rule in model.rules if rule.slope] == ["assay2", "assay3", "assay4"]
    assert "assay0" not in model.importances
    assert len(model.rules) < 8
    assert (model.predict(X.assign(assay1=X.assay1 + 30)) >= model.predict(X)).all()
    with pytest.raises(LadleError, match="slope"):
        LADClassifier(patterns="maximum", vote="simple", rules=[f"{kept} -> True"]).fit(X, y > 150)


@pytest.mark.parametrize("seed", range(10))
def test_no_step_of_a_slope_sets_a_few_people_apart(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"income": rng.lognormal(3, 0.8, 150).round(), "age": rng.normal(50, 12, 150).round()})
    model = RuleRegressor(min_rows=7).fit(X, X.income.clip(0, 90) + 2 * X.age + rng.normal(0, 5, 150)).model_
    assert any(rule.slope for rule in model.rules)
    for levels in model.levels(X).T:
        assert np.unique(levels, return_counts=True)[1].min() >= 7


@pytest.mark.parametrize("seed", range(5))
def test_single_columns_come_first_and_stand_together(seed):
    columns = [columns_of(rule) for rule in LADClassifier().fit(*clinic(1500, seed)).model_.rules]
    singles = list(itertools.takewhile(lambda own: len(own) == 1, columns))
    assert {"age", "smoker"} in columns
    assert all(len(own) > 1 for own in columns[len(singles) :])
    assert len(list(itertools.groupby(singles))) == len(set().union(*singles))


def test_tic_tac_toe_is_its_eight_lines(public):
    table = pd.read_csv(next((public / "tables").glob("tictactoe.csv*")))
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    clf = LADClassifier().fit(X, y)
    assert (len(clf.model_.rules), clf.model_.n_conditions, clf.score(X, y)) == (8, 24, 1)


def test_a_rule_that_excludes_blanks_says_so():
    """With slopes a blank counts as a typical value, so an interval alone would let the blanks in."""
    X, _ = clinic(1500)
    y = X.marker.between(1, 3) & (X.age > 40)
    clf = LADClassifier().fit(X, y)
    assert clf.score(X, y) == 1
    assert [rule.rows for rule in clf.model_.rules] == clf.model_.fires(X).sum(axis=0).tolist()


@pytest.mark.parametrize("seed", range(30))
def test_a_cut_among_the_steps_of_a_slope_sets_no_one_apart(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"dose": rng.uniform(0, 100, 300).round(1)})
    y = X.dose / 10 + 2 * (X.dose > rng.uniform(30, 70)) + rng.normal(0, 0.3, 300)
    fitted = RuleRegressor().fit(X, y)
    assert np.unique(fitted.model_.levels(X), axis=0, return_counts=True)[1].min() >= 5
    assert fitted.score(X, y) > 0.97


def test_a_slope_may_vary_within_a_person():
    X = pd.DataFrame({"patient": np.arange(2000) // 10, "visit": np.arange(2000) % 10})
    y = X.visit + np.random.default_rng(0).normal(size=2000)
    assert [rule.premise for rule in RuleRegressor(group="patient").fit(X, y).model_.rules] == [
        "each 1 of visit from 0 to 9"
    ]
    with pytest.raises(LadleError, match="Every row has the same group"):
        RuleRegressor(group="patient").fit(X.assign(patient=1), y)


def test_an_infinite_cell_leaves_the_slope():
    X, y = straight(400, 0)
    X.loc[X.assay0.idxmax(), "assay0"] = np.inf
    assert RuleRegressor().fit(X, y).model_.rules[0].slope.column == "assay0"


def test_a_category_is_named_and_not_negated_and_no_rule_is_repeated():
    X = pd.DataFrame({"body": ["suv", "van", "saloon", "coupe"] * 30})
    y = pd.DataFrame({"months": np.arange(120) * np.where(X.body == "suv", 4, 1), "sold": True})
    assert [rule.premise for rule in RuleSurvival().fit(X, y).model_.rules] == ["body = suv"]


def test_a_column_of_0_and_1_has_two_bins_and_a_picture():
    X = pd.DataFrame({"smoker": [0, 1] * 100})
    model = LADClassifier().fit(X, (X.smoker == 1) ^ (X.index % 9 == 0)).model_
    assert model.by_column().loc["smoker"].index[1:].tolist() == ["any other value", "blank"]
    assert model.plot_columns(Figure()).axes
