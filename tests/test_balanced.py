"""The balanced ensemble as a model like any other, and declining to answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from ladle import (
    BalancedEnsembleClassifier,
    LADClassifier,
    LadleError,
    LazyRuleClassifier,
    evaluate,
    load,
    monitor,
)
from ladle.lad.balanced import balanced_parts
from ladle.training import prepare
from tests.random_models import ENSEMBLES, random_model, random_rows
from tests.samples import clinic, from_csv


def rare():
    X, y = clinic(900)
    keep = (y == "well") | (X.index % 6 == 0)
    return X[keep], y[keep].rename("outcome")


@parametrize_with_checks([BalancedEnsembleClassifier()])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_the_ensemble_is_a_majority_of_balanced_members():
    X, y = rare()
    ensemble = BalancedEnsembleClassifier().fit(X, y)
    sick, well = (y == "sick").sum(), (y == "well").sum()
    parts = balanced_parts(prepare(X, y), 50, None, 0)
    rows = np.array([part.totals for part in parts])
    assert len(ensemble.estimators_) == len(parts)
    assert pd.concat(part.table.to_frame() for part in parts).drop_duplicates().shape == X.shape
    assert (rows[:, 0] == sick).all()
    assert (len(rows), rows[:, 1].sum()) == (round(well / sick), well)
    votes = pd.DataFrame([member.predict(X) for member in ensemble.estimators_]).eq("sick").mean()
    decided = (votes != 0.5).to_numpy()
    assert ((ensemble.predict(X) == "sick") == (votes > 0.5))[decided].all()
    explanation = ensemble.explain(X.head(1))[0]
    assert (explanation.votes["sick"], len(explanation.members)) == (round(votes[0] * len(rows)), len(rows))
    shuffled = BalancedEnsembleClassifier(n_jobs=2).fit(X[::-1], y[::-1])
    assert (shuffled.predict_proba(X) == ensemble.predict_proba(X)).all()


def test_whole_weights_are_repeated_rows_and_others_set_the_number_of_members():
    X, y = rare()
    weights = np.random.default_rng(0).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted = BalancedEnsembleClassifier().fit(X, y, weights).model_
    assert weighted == BalancedEnsembleClassifier().fit(X.iloc[rows], y.iloc[rows]).model_
    even = np.where(y == "sick", 1 / (y == "sick").mean(), 1 / (y == "well").mean())
    assert len(BalancedEnsembleClassifier().fit(X, y, even).estimators_) == 1


@pytest.mark.parametrize("vote", ENSEMBLES)
@pytest.mark.parametrize("seed", range(4))
def test_the_score_is_the_members_votes_and_mean_chance(vote, seed, tmp_path):
    made = random_model(seed, vote)
    replace(made, label_rows=(9,) * len(made.classes)).save(tmp_path / "m.json")
    model = load(tmp_path / "m.json")
    assert (model.members, [r.member for r in model.rules]) == (made.members, [r.member for r in made.rules])
    table = random_rows(model, seed)[1]
    votes = sum(member.predict(table)[:, None] == model.classes_ for member in model.member_models)
    chance = np.mean([member.predict_proba(table) for member in model.member_models], axis=0)
    assert model.predict_proba(table) == pytest.approx((votes + chance) / 5, abs=1e-6)
    is_tied = (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) > 1
    is_bare = ~model.fires(table).any(axis=1) & (not vote.endswith("fitted"))
    cells = (why.unknown.values() for why in model.explain(table))
    rests_on_blank = [any(c.value is None and c.could_change is not False for c in own) for own in cells]
    assert (model.undecided(table) == is_tied | is_bare | rests_on_blank).all()


@pytest.mark.parametrize("flags", [[], ["--patterns", "maximum", "--vote", "simple"]])
def test_from_the_command_to_every_use(cli, flags):
    X, y = rare()
    X.assign(outcome=y).to_csv("t.csv", index=False)
    fitted = cli(
        "fit",
        "t.csv",
        "--target",
        "outcome",
        "--ensemble",
        "balanced",
        *flags,
        "-o",
        "m.json",
        "--report",
        "r.html",
    )
    model = load("m.json")
    assert "Member 2" in fitted.out
    assert "sensitivity" in fitted.out
    assert [rule.rows for rule in model.rules] == model.fires(X).sum(axis=0).tolist()
    assert from_csv(cli("predict", "m.json", "t.csv").out).prediction.tolist() == model.predict(X).tolist()
    assert "Member 1. Prediction" in cli("explain", "m.json", "t.csv", "--row", 1).out
    assert evaluate(model, X, y).sensitivity > 0.6
    assert not monitor(model, X, y).alerts
    assert model.remove_rule("R1").member_models[1:] == model.member_models[1:]
    with pytest.raises(LadleError, match="so that every member has it"):
        model.add_rule("age >= 80 -> sick")


def test_a_blank_is_the_same_value_for_every_member():
    X, y = rare()
    model = LADClassifier(ensemble="balanced").fit(X, y).model_
    typical = model.column["age"].typical
    assert (model.predict_proba(X.assign(age=np.nan)) == model.predict_proba(X.assign(age=typical))).all()


def test_a_row_that_no_rule_covers_or_whose_vote_ties_may_go_unanswered(cli):
    X = pd.DataFrame({"a": [1, 0] * 10, "b": [0, 1] * 10})
    clf = LADClassifier(patterns="maximum", vote="simple", rules=["a >= 1 -> 1", "b >= 1 -> 0"], max_rules=2)
    clf.fit(X, X.a).model_.save("m.json")
    new = pd.DataFrame({"a": [1, 0, 0, 1], "b": [0, 1, 0, 1]})
    assert clf.predict(new, abstain=True).tolist() == [1, 0, None, None]
    assert load("m.json").predict(new, abstain=True).tolist() == [1, 0, None, None]
    new.to_csv("new.csv", index=False)
    lines = cli("predict", "m.json", "new.csv", "--abstain").out.replace('"', "").splitlines()
    assert [line.split(",")[2:4] for line in lines[1:]] == [
        ["1", ""],
        ["0", ""],
        ["", "no rule"],
        ["", "tie"],
    ]


def test_a_lazy_classifier_may_abstain_too():
    X, y = pd.DataFrame({"a": ["x", "y", "z", "z"] * 5}), ["no", "yes", "no", "yes"] * 5
    assert LazyRuleClassifier().fit(X[1:], y[1:]).predict({"a": None}, abstain=True).tolist() == [None]
    assert LazyRuleClassifier().fit(X, y).predict(X[:3], abstain=True).tolist() == ["no", "yes", None]
