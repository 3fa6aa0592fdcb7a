import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from ladle import LadleWarning, LazyRuleClassifier, concepts
from ladle.kernels.lazy import SCORE, best_concepts
from ladle.rules.evaluator import Evaluator
from ladle.table.table import as_table
from tests.bit_problems import small_table, subsets
from tests.samples import clinic, clinic_table, from_csv

CRITERIA = ["evidence", "gini", "gain_ratio", "pmi"]
TENNIS = pd.DataFrame(
    map(
        str.split,
        [
            "yes rainy cool normal no",
            "no rainy cool normal yes",
            "yes overcast hot high no",
            "no sunny mild high no",
            "yes rainy cool normal no",
            "yes sunny cool normal no",
            "yes sunny hot normal no",
            "yes overcast mild high yes",
            "no sunny mild high yes",
        ],
    ),
    columns=["play", "outlook", "temperature", "humidity", "windy"],
)


@parametrize_with_checks([LazyRuleClassifier(hypotheses=kind) for kind in ("auto", "best", "intersections")])
def test_scikit_learn(estimator, check):
    check(estimator)


def fires(clf, rules, X):
    evaluator = Evaluator(rules, {column.name: column for column in clf.columns_})
    return evaluator.matrix(evaluator.read(as_table(X)), len(X))


def test_the_worked_example():
    X, new = (
        TENNIS.drop(columns="play"),
        pd.DataFrame([["sunny", "cool", "high", "no"]], columns=TENNIS.columns[1:]),
    )
    clf = LazyRuleClassifier(2, 5, criterion="gini", bound="intent").fit(X, TENNIS.play)
    true_of_it = fires(clf, clf.search_.tests, X)[:, fires(clf, clf.search_.tests, new)[0]]
    assert true_of_it.shape == (9, 8)
    assert len(list(concepts(true_of_it, max_intent=2))) == 13
    explanation = clf.explain(new)[0]
    assert explanation.rules[0].premise == "temperature != mild and windy = no"
    assert [rule.label for rule in explanation.rules] == ["yes"] * 5
    assert sum(2 * rule.right == rule.rows == 6 for rule in explanation.rules) == 1
    assert explanation.prediction == "yes"


def merit(criterion, inside, totals, label):
    share, rest = inside.sum() / totals.sum(), totals - inside
    if criterion == "evidence":
        prior = totals[label] / totals.sum()
        return math.log(
            (inside[label] + prior) / (inside.sum() - inside[label] + 1 - prior) * (1 - prior) / prior
        )
    if criterion == "pmi":
        return mutual_info_score(None, None, contingency=np.array([inside, rest]))
    impurity = (
        entropy if criterion == "gain_ratio" else lambda counts: 1 - ((counts / counts.sum()) ** 2).sum()
    )
    gain = impurity(totals) - share * impurity(inside) - (1 - share) * impurity(rest)
    return gain / entropy([share, 1 - share]) if criterion == "gain_ratio" else gain


@pytest.mark.parametrize("bound", ["premise", "intent"])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(4))
def test_the_search_equals_brute_force(seed, criterion, bound):
    X, y, weights = small_table(seed, classes=2 + seed // 2)
    clf = LazyRuleClassifier(3, 4, criterion=criterion, bound=bound, min_rows=2).fit(X, y, weights)
    truth, lattice = fires(clf, clf.search_.tests, X), clf.search_.lattice
    by_class = (y.to_numpy()[:, None] == clf.vote_.preference) * (1 if weights is None else weights[:, None])
    for row in truth[::5]:
        literals = np.flatnonzero(row)
        extents = {tuple(truth[:, list(premise)].all(axis=1)) for premise in subsets(literals, 3)}
        extents = [np.array(extent) for extent in extents if not all(extent)]
        if bound == "intent":
            extents = [extent for extent in extents if truth[extent][:, literals].all(axis=0).sum() <= 3]
        counts = [inside for extent in extents if (inside := by_class[extent].sum(axis=0)).sum() >= 2]
        rankings, complete = best_concepts(lattice, literals)
        assert complete
        for label, scores in enumerate(-rankings[:, :, SCORE]):
            merits = sorted(
                (merit(criterion, inside, by_class.sum(axis=0), label) for inside in counts), reverse=True
            )
            found = np.log1p(scores) if criterion == "evidence" else scores
            assert found[found > 1e-9].tolist() == pytest.approx([m for m in merits if m > 1e-9][:4])


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("classes", [2, 3])
def test_pruning_changes_nothing(criterion, classes):
    X, y = clinic(classes=classes)
    search = (clf := LazyRuleClassifier(4, criterion=criterion, n_cuts=2).fit(X, y)).search_
    for row in fires(clf, search.tests, clinic(15, seed=1)[0]):
        pruned, _ = best_concepts(search.lattice, np.flatnonzero(row))
        whole, _ = best_concepts(search.lattice._replace(n_rules=3000), np.flatnonzero(row))
        assert not whole[:, -1, SCORE].any()  # with places to spare, nothing was pruned for its score
        assert np.array_equal(pruned, whole[:, :5])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"hypotheses": "best", "budget": 60},
        {"criterion": "gini"},
        {"hypotheses": "closed", "budget": 60},
        {"hypotheses": "intersections"},
    ],
)
def test_an_answer_depends_on_neither_batch_nor_row_order(settings):
    X, y = clinic(classes=3)
    new = clinic(30, seed=1)[0]
    clf = LazyRuleClassifier(**settings).fit(X, y)
    together = clf.predict_proba(new)
    assert (np.vstack([clf.predict_proba(new[i : i + 1]) for i in range(30)]) == together).all()
    assert (
        LazyRuleClassifier(**settings, n_jobs=2).fit(X[::-1], y[::-1]).predict_proba(new) == together
    ).all()
    for row, explanation in enumerate(clf.explain(new)):
        assert fires(clf, explanation.rules, new[row : row + 1]).all()
        assert ("budget" in str(explanation)) == ("budget" in settings)


@pytest.mark.parametrize("settings", [{"hypotheses": "best"}, {"n_descents": 5, "random_state": 1}])
def test_rules_count_the_training_rows_and_add_up(settings):
    X, y = clinic()
    clf = LazyRuleClassifier(**settings).fit(X, y)
    explanation = clf.explain(X.head(1).assign(job="pilot"))[0]
    assert [rule.rows for rule in explanation.rules] == fires(clf, explanation.rules, X).sum(axis=0).tolist()
    assert explanation.scores == pytest.approx(
        {c: sum(r.points.get(c, 0) for r in explanation.rules) for c in clf.classes_}
    )
    assert "job" in explanation.unknown
    assert clf.score(*clinic(seed=1)) > 0.75


@pytest.mark.parametrize("allowed", [0, 2])
def test_intersections_are_intervals(allowed):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(50, 3)), rng.normal(size=(8, 3))
    y = (X[:, 0] + rng.normal(size=50) > 0).astype(int)
    clf = LazyRuleClassifier(hypotheses="intersections", max_counterexamples=allowed).fit(X, y)
    for row, explanation in zip(new, clf.explain(new), strict=True):
        boxes = [((np.minimum(row, x) <= X) & (np.maximum(row, x) >= X)).all(axis=1) for x in X]
        sound = np.array([(y[box] != label).sum() <= allowed for box, label in zip(boxes, y, strict=True)])
        sound &= not sound.all()  # a test that every meet passes tells nothing
        assert explanation.scores == pytest.approx({k: sound[y == k].mean() for k in (0, 1)})


def test_the_command_writes_what_predict_writes(cli):
    train, new = clinic_table(), clinic_table(n=20, seed=1)
    train.to_csv("train.csv", index=False)
    new.to_csv("new.csv", index=False)
    out = from_csv(cli("lazy", "train.csv", "new.csv", "--target", "outcome", "--n-rules", 3).out)
    assert out.columns.tolist() == [*new.columns, "prediction", "p_sick", "p_well", "rules", "unknown"]
    assert out.prediction.tolist() == LazyRuleClassifier(n_rules=3).fit(*clinic()).predict(new).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_each_step_of_a_descent_has_the_best_gini_gain(seed):
    X, y = clinic(120, seed, classes=2 + seed % 2)
    search = (clf := LazyRuleClassifier(min_rows=3).fit(X, y)).search_
    context, truth = search.literals.context, fires(clf, search.tests, X)
    new = clinic(10, seed + 9)[0]
    described = search.describe(Evaluator(search.tests, search.columns).read(as_table(new)), 10)
    search.n_offered = len(context.features)
    paths, ends = search.descend(context, described, seed)
    by_class = y.to_numpy()[:, None] == np.array(context.classes)
    for path, end, own in zip(paths, ends, fires(clf, search.tests, new), strict=True):
        left = np.ones(len(X), bool)
        for taken in [*path[path >= 0], None]:
            gains = {
                literal: merit("gini", by_class[inside].sum(axis=0), by_class[left].sum(axis=0), 0)
                for literal in np.flatnonzero(own)
                if 3 <= (inside := left & truth[:, literal]).sum() < left.sum()
            }
            assert gains.get(taken, 0) == pytest.approx(max(gains.values(), default=0), abs=1e-8)
            left = left if taken is None else left & truth[:, taken]
        assert end.tolist() == [*by_class[left].sum(axis=0), left.sum()]


def test_descents_list_a_few_rules_with_no_condition_to_spare():
    X, y = clinic(classes=3)
    clf = LazyRuleClassifier(n_rules=3).fit(X, y)
    for explanation in clf.explain(clinic(10, seed=1)[0]):
        assert 1 <= len(explanation.rules) <= 4
        assert explanation.prediction in [rule.label for rule in explanation.rules]
        weights = [rule.weight for rule in explanation.rules]
        assert weights == sorted(weights, reverse=True)
        for rule in explanation.rules:
            fewer = [
                replace(rule, conditions=c) for c in combinations(rule.conditions, len(rule.conditions) - 1)
            ]
            assert (fires(clf, fewer, X).sum(axis=0) > rule.rows).all()


def test_descents_are_near_a_forest_with_many_classes():
    X, y = load_digits(return_X_y=True)
    ours, forest = (
        learner.fit(X[:1500:3], y[:1500:3]).score(X[1::3], y[1::3])
        for learner in (LazyRuleClassifier(), RandomForestClassifier(random_state=0))
    )
    assert ours > forest - 0.04


def test_closed_hypotheses_are_the_best_meets_with_training_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"s": ["".join(rng.choice(list("abc"), 5)) for _ in range(14)]})
    train, y = X[:11], np.arange(11) % 2
    clf = LazyRuleClassifier(
        n_rules=3, hypotheses="closed", kinds={"s": "sequence"}, fragment_size=2, min_rows=2
    )
    runs = [{s[at : at + n] for n in (1, 2) for at in range(6 - n)} for s in X.s]
    for own, explanation in zip(runs[11:], clf.fit(train, y).explain(X[11:]), strict=True):
        meets = [own.intersection(*rows) for size in range(2, 12) for rows in combinations(runs[:11], size)]
        extents = {tuple(meet <= row for row in runs[:11]) for meet in meets}
        merits = sorted((mutual_info_score(extent, y) for extent in extents), reverse=True)
        covers = fires(clf, explanation.rules, train).T
        assert {*map(tuple, covers)} <= extents
        assert [mutual_info_score(cover, y) for cover in covers] == pytest.approx(merits[:3])


def test_descents_do_not_chase_a_rare_class_of_noise():
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(3000, 5)), rng.random(3000) < 0.12
    assert (
        LazyRuleClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) >= np.mean(~y[1000:]) - 0.002
    )


def test_a_setting_that_descents_ignore_is_named():
    with pytest.warns(LadleWarning, match="bound has no effect"):
        LazyRuleClassifier(bound="intent").fit(*clinic())
