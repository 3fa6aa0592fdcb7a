"""The default learner on tables whose right answer is plain, and settings that do one thing."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from benchmarks.planted import planted, smooth
from ladle import (
    CutpointBinarizer,
    InformativeSelection,
    LADClassifier,
    LadleError,
    LadleWarning,
    MaximumPatterns,
    SupportSetSelector,
)
from ladle.rules.conditions import OneOf
from tests.samples import clinic, texts


@pytest.mark.parametrize(
    ("rows", "columns", "quantile"),
    [(100, 1, None), (100, 5, None), (1000, 5, None), (5000, 1, None), (3000, 5, 0.996)],
)
def test_a_clean_threshold_is_one_rule_with_no_row_wrong(rows, columns, quantile):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, columns))
        y = X[:, 0] > np.quantile(X[:, 0], quantile or rng.uniform(0.1, 0.9))
        clf = LADClassifier().fit(X, y)
        assert (len(clf.model_.rules), clf.model_.n_conditions, clf.score(X, y)) == (1, 1, 1)


def test_a_clean_gap_is_cut_at_its_roundest_number():
    x = np.random.default_rng(0).uniform(3, 9, 400) * np.tile([1, -1], 200)
    assert LADClassifier().fit(x[:, None], x > 0).model_.rules[0].premise in ("x0 >= 0", "x0 < 0")


@pytest.mark.parametrize(("rows", "rules"), [(400, 2), (2000, 2), (3000, 3), (10_000, 3)])
def test_clean_planted_rules_are_found_exactly(rows, rules):
    exact = 0
    for seed in range(10):
        X, y, _ = planted(rows, 10, rules=rules, noise=0, seed=seed)
        clf = LADClassifier().fit(X, y)
        exact += len(clf.model_.rules) == rules and clf.score(X, y) == 1
    assert exact >= 9


@pytest.mark.parametrize("monotone", [None, {"income": "-"}])
def test_two_noisy_effects_on_repeated_rows_gain_no_junk(monotone):
    lengths = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"income": rng.integers(12, 90, 3000) * 1000, "late": rng.poisson(0.6, 3000)})
        y = rng.random(3000) < 0.04 + 0.15 * (X.income < 25000) + 0.25 * (X.late >= 2)
        lengths.append(len(LADClassifier(monotone=monotone).fit(X, y).model_.rules))
    assert min(lengths) >= 1
    assert max(lengths) <= 3


def test_rare_planted_rules_need_no_patches():
    X, y, truth = planted(1_200_000, 50, positives=0.01)
    rules = LADClassifier().fit(X[:1_000_000], y[:1_000_000]).model_.rules
    assert Counter(frozenset(c.column for c in rule.conditions) for rule in rules) == Counter(truth)


@pytest.mark.parametrize(("motifs", "fewest", "most"), [(1, 1, 2), (30, 25, 45)])
def test_a_model_on_fragments_is_as_long_as_its_evidence(motifs, fewest, most):
    rng = np.random.default_rng(0)
    words = [f"w{number}" for number in range(200)]
    X = pd.DataFrame({"text": [rng.choice(words, 5).tolist() for _ in range(4000)]})
    has_motif = X.text.map(lambda text: not set(text).isdisjoint(words[:motifs]))
    y = rng.random(len(X)) < np.where(has_motif, 0.9, 0.1)
    clf = LADClassifier(
        kinds={"text": "sequence"},
        binarizer=CutpointBinarizer(n_cuts=None, fragment_size=1),
        max_conditions=1,
    )
    assert fewest <= len(clf.fit(X, y).model_.rules) <= most


@pytest.mark.parametrize(("columns", "levels"), [(1, 0), (2, 0), (1, 4), (2, 3), (20, 0), (300, 2)])
def test_coin_flips_give_no_rule(columns, levels):
    empty = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, levels, (300, columns)) if levels else rng.normal(size=(300, columns))
        empty += not LADClassifier().fit(X, rng.integers(0, 2, 300)).model_.rules
    assert empty >= 36


@pytest.mark.parametrize("settings", [{}, {"class_weight": "balanced"}])
@pytest.mark.parametrize(("rows", "classes"), [(300, 2), (300, 3), (8000, 2)])
def test_refitting_without_an_edit_keeps_the_points(rows, classes, settings):
    X, y = clinic(rows, classes=classes)
    clf = LADClassifier(**settings).fit(X, y)
    again = clf.refit(X, y)
    assert (again.rules, again.start) == (clf.model_.rules, clf.model_.start)


def test_each_value_in_a_set_earns_its_place():
    sets = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {"town": rng.choice(list("abcdefghijklmnop"), 250), "age": rng.integers(20, 90, 250)}
        )
        y = rng.random(250) < np.where(X.town < "e", 0.6, 0.05) + (X.age > 70) / 5
        model = LADClassifier().fit(X, y).model_
        for rule, fires in zip(model.rules, model.fires(X).T, strict=True):
            for condition in (c for c in rule.conditions if isinstance(c, OneOf) and not c.negated):
                sets += len(condition.values) > 1
                assert set(condition.values) <= set(X.town[fires & (y == rule.label)])
    assert sets >= 10


def test_a_column_of_0_and_1_is_tested_for_equality():
    ascites = np.arange(100) % 4 // 3
    assert (
        LADClassifier().fit(pd.DataFrame({"ascites": ascites}), ascites).model_.rules[0].premise
        == "ascites = 1"
    )


def test_cuts_are_round_unless_the_rows_prove_otherwise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 90, 3000).round(1)})
    noisy = LADClassifier().fit(X, rng.random(3000) < X.age / 100).model_
    assert all(float(rule.premise.split()[-1]).is_integer() for rule in noisy.rules)
    assert LADClassifier().fit(X, X.age >= 59.7).model_.rules[0].premise in ("age >= 59.7", "age < 59.7")


def test_each_setting_does_one_thing():
    X, y = clinic(500)
    usual = LADClassifier().fit(X, y).model_
    assert LADClassifier(max_rules=1000).fit(X, y).model_ == usual
    assert LADClassifier(binarizer="quantile").fit(X, y).model_ == usual
    assert texts(LADClassifier(binarizer="width").fit(X, X.marker.isna()))[0].startswith("marker is missing")
    bits = np.random.default_rng(0).random((4000, 18)) < 0.95
    clf = LADClassifier(max_conditions=20).fit(bits * 1, bits.all(axis=1))
    assert (clf.model_.n_conditions, clf.score(bits * 1, bits.all(axis=1))) == (18, 1)
    assert max(len(rule.conditions) for rule in clf.model_.rules) > 4


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"binarizer": CutpointBinarizer("boundaries", 3)}, "binarizer__n_cuts"),
        ({"binarizer": CutpointBinarizer(kinds={"age": "number"})}, "binarizer__kinds"),
        ({"patterns": MaximumPatterns(max_impurity=0.3, max_opposite=2)}, "patterns__max_impurity"),
        ({"patterns": MaximumPatterns(n_centroids=3)}, "patterns__n_centroids"),
        ({"select": InformativeSelection(0.1, min_patterns=2)}, "select__min_patterns"),
        ({"support": SupportSetSelector(time_limit=1)}, "support__time_limit"),
    ],
)
def test_an_ignored_setting_is_named_and_junk_in_it_is_refused(settings, name):
    X, y = clinic(80)
    with pytest.warns(LadleWarning, match=name):
        clf = LADClassifier(**settings).fit(X, y)
    with pytest.raises(LadleError, match=name.split("__")[1]):
        clf.set_params(**{name: "junk"}).fit(X, y)


def test_the_audit_says_what_many_categories_held():
    X, y = smooth(20_000, 5, categories=300)
    assert any("'kind' has too many categories" in note for note in LADClassifier().fit(X, y).audit_.notes)
    X["kind"] = np.random.default_rng(0).permutation(X.kind)
    assert not any("too many categories" in note for note in LADClassifier().fit(X, y).audit_.notes)


def test_classes_share_rules():
    x = np.random.default_rng(0).integers(0, 2, (8000, 4))
    y = x @ [1, 2, 4, 8]
    clf = LADClassifier().fit(x, y)
    assert clf.score(x, y) == 1
    assert len(clf.model_.rules) < 15
