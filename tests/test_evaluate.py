"""Validation and the decision cut."""

import json
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

from benchmarks import tables
from ladle import (
    BalancedEnsembleClassifier,
    LADClassifier,
    LadleError,
    LazyRuleClassifier,
    ResidualPatterns,
    evaluate,
)
from tests.samples import clinic, clinic_table


def test_figures_are_scikit_learns():
    model = LADClassifier(pos_label="sick").fit(*clinic()).model_
    X, y = clinic(500, seed=1)
    result, predicted = evaluate(model, X, y), model.predict(X)
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "auc": metrics.roc_auc_score(y == "sick", model.predict_proba(X)[:, 0]),
        "sensitivity": metrics.recall_score(y, predicted, pos_label="sick"),
        "specificity": metrics.recall_score(y, predicted, pos_label="well"),
        "ppv": metrics.precision_score(y, predicted, pos_label="sick"),
        "npv": metrics.precision_score(y, predicted, pos_label="well"),
    }
    assert {name: result.metrics[name].value for name in expected} == pytest.approx(expected)
    assert (result.confusion == metrics.confusion_matrix(y, predicted)).all()
    wilson = binomtest(int((predicted == y).sum()), 500).proportion_ci(method="wilson")
    assert (result.metrics["accuracy"].low, result.metrics["accuracy"].high) == pytest.approx(
        wilson, abs=1e-4
    )
    assert (result.basis, result.uncovered) == ("new rows", (~model.fires(X).any(axis=1)).sum())
    assert sum(part.rows for part in result.calibration) == 500


@pytest.mark.parametrize(
    "estimator",
    [
        LADClassifier(patterns=ResidualPatterns(shuffles=0)),
        *(
            LADClassifier(patterns=name, binarizer="merged")
            for name in ("maximum", "pareto", "enumerated", "sequential")
        ),
        LADClassifier(patterns="maximum", vote="weighted", support="greedy", columns="reduct"),
        LazyRuleClassifier(),
        BalancedEnsembleClassifier(),
    ],
    ids=str,
)
def test_nothing_leaks_from_shuffled_labels(estimator):
    X, y = clinic(300)
    areas = [evaluate(estimator, X, np.random.default_rng(seed).permutation(y)).auc for seed in range(4)]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.05)


class Spy(LADClassifier):
    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.seen.append(set(X["ward"]))
        return super().fit(X, y)


def test_groups_stay_together_and_widen_the_intervals():
    X, y = clinic()
    X["ward"] = np.arange(300) // 10
    result = evaluate(Spy(), X, y, groups="ward", repeats=2)
    for fold, trained_on in zip(result.folds, Spy.seen[:10], strict=True):
        assert not trained_on & set(X.ward[fold.rows])
    assert np.bincount(result.rows).tolist() == [2] * 300
    grouped, plain = result.metrics["accuracy"], evaluate(LADClassifier(), X, y).metrics["accuracy"]
    assert grouped.high - grouped.low > 2 * (plain.high - plain.low)


def test_a_saved_model_says_what_was_done(cli):
    table = clinic_table()
    table.to_csv("clinic.csv", index=False)
    table.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv("shuffled.csv", index=False)
    table.head(299).to_csv("other.csv", index=False)
    fitted = json.loads(
        cli("fit", "clinic.csv", "--target", "outcome", "--max-rules", 3, "-o", "m.json", "--json").out
    )
    again = json.loads(cli("evaluate", "shuffled.csv", "--model", "m.json", "--json").out)
    assert again["basis"] == "cross-validation"
    assert again["metrics"] == {name: pytest.approx(e) for name, e in fitted["validation"]["metrics"].items()}
    assert "not its training table" in cli("evaluate", "other.csv", "--model", "m.json").out
    cli("edit", "m.json", "--remove", "R1", "-o", "e.json")
    assert "TRAINING rows" in cli("evaluate", "clinic.csv", "--model", "e.json").out


def test_baselines_share_the_folds_and_real_rules_recur():
    X, y = clinic(500)
    result = evaluate(LADClassifier(), X, y, compare=True)
    assert len(result.baselines) == 5
    assert all((other.rows == result.rows).all() for other in result.baselines.values())
    assert result.baselines["commonest class"].accuracy == y.value_counts(normalize=True).max()
    assert result.baselines["random forest"].auc > 0.85
    assert max(result.stability) == 1
    noise = evaluate(
        LADClassifier(patterns=ResidualPatterns(shuffles=0)), X, np.random.default_rng(0).permutation(y)
    )
    assert np.mean(noise.stability) < np.mean(result.stability) - 0.2


def test_the_cut_is_stored_priced_and_needs_a_positive_class(cli):
    clinic_table().to_csv("clinic.csv", index=False)
    asked = "fit", "clinic.csv", "--target", "outcome", "--min-sensitivity", 0.97, "-o", "m.json"
    assert "--pos-label" in cli(*asked, status=2).err
    printed = cli(*asked, "--pos-label", "sick").out
    assert all(
        words in printed for words in ("or above, predict", "without it, sensitivity", "Cuts to choose from")
    )
    assert "or above, predict" in cli("show", "m.json").out
    with pytest.raises(LadleError, match="vote='fitted'"):
        LADClassifier(patterns="maximum", vote="simple", min_sensitivity=0.9).fit(*clinic())


@pytest.mark.parametrize(("share", "who"), [(0.08, "nobody"), (0.92, "everybody")])
def test_a_model_that_flags_nobody_or_everybody_says_so(cli, share, who):
    rng = np.random.default_rng(0)
    smoker = rng.random(3000) < 0.5
    pd.DataFrame({"smoker": smoker, "ill": rng.random(3000) < share + 0.1 * (smoker - 0.5)}).to_csv(
        "t.csv", index=False
    )
    printed = cli("fit", "t.csv", "--target", "ill").out
    assert f"flags {who}" in printed
    assert "Cuts to choose from" in printed


@pytest.mark.parametrize("name", ["german", "pima", "adult"])
def test_min_sensitivity_holds_on_new_rows(public, name):
    X, y = tables.load(public / "tables", name)
    y = (y == y.value_counts().idxmin()).to_numpy()
    found = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        clf = LADClassifier(min_sensitivity=0.9).fit(X.iloc[train], y[train])
        flagged, actual = clf.predict(X.iloc[test]), y[test]
        alarms, hits, _ = metrics.roc_curve(
            actual, clf.predict_proba(X.iloc[test])[:, 1], drop_intermediate=False
        )
        sensitivity = flagged[actual].mean()
        found.append((sensitivity, flagged[~actual].mean() - alarms[hits >= sensitivity - 1e-9].min()))
    sensitivity, lost_specificity = np.mean(found, axis=0)
    assert sensitivity >= 0.87
    assert lost_specificity <= 0.05
