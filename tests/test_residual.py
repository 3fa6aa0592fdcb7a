import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.planted import planted
from ladle import LADClassifier, LadleError, ResidualPatterns, evaluate, parallel
from ladle.boosting import learner, search
from ladle.model.store import to_json
from ladle.rules.conditions import OneOf
from tests.samples import clinic, texts


@parametrize_with_checks([LADClassifier()])
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(6))
def test_row_order_and_threads_do_not_matter(seed, monkeypatch):
    monkeypatch.setattr(parallel, "THREADED_CELLS", 0)
    if seed % 2:
        monkeypatch.setattr(search, "SEARCHED_ROWS", 150)
        monkeypatch.setattr(search, "FEWEST_SEARCHED", 150)
    X, y = clinic(400, seed, classes=2 + seed % 3 // 2)
    rng = np.random.default_rng(seed)
    weights, order = rng.random(400) if seed > 2 else np.ones(400), rng.permutation(400)
    first = LADClassifier().fit(X, y, weights).model_
    second = LADClassifier(n_jobs=2).fit(X.iloc[order], y[order], weights[order]).model_
    assert first.rules
    assert to_json(first) == to_json(second)
    assert LADClassifier().fit(X[X.columns[::-1]], y, weights).model_ == first


@pytest.mark.parametrize(
    ("rows", "columns", "rules", "noise"),
    [(800, 10, 2, 0), (2000, 20, 3, 0.1), (5000, 30, 5, 0.05), (40_000, 20, 5, 0.05)],
)
def test_planted_rules_are_found_and_little_else(rows, columns, rules, noise):
    extra = 0
    for seed in range(3):
        X, y, truth = planted(rows, columns, rules=rules, noise=noise, seed=seed)
        found = [
            frozenset(c.column for c in rule.conditions) for rule in LADClassifier().fit(X, y).model_.rules
        ]
        assert set(truth) <= set(found)
        extra += len(found) - rules
    assert extra <= 3


@pytest.mark.parametrize("seed", [3, 6, 11])
def test_a_search_on_sampled_rows_is_not_misled_by_their_stray_gradient(seed):
    X, y, truth = planted(500_000, 28, seed=seed)
    rules = LADClassifier().fit(X, y).model_.rules
    assert {frozenset(c.column for c in rule.conditions) for rule in rules} == set(truth)


@pytest.mark.parametrize("weighting", ["class", "sample"])
def test_uneven_weights_do_not_pass_for_more_rows(weighting):
    sizes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(2000, 10)), rng.random(2000) < (0.03 if weighting == "class" else 0.5)
        clf = LADClassifier(class_weight="balanced" if weighting == "class" else None)
        sizes.append(
            len(clf.fit(X, y, None if weighting == "class" else rng.lognormal(size=2000)).model_.rules)
        )
    assert sizes.count(0) >= 8


def test_a_very_rare_rule_and_a_very_small_class_are_kept():
    rng = np.random.default_rng(0)
    X = rng.random((200_000, 4))
    rare = (X[:, 0] > 0.98) & (X[:, 1] > 0.98)
    assert (LADClassifier().fit(X, rare).predict(X) == rare).all()
    y = np.where(rare, 2, X[:, 2] + rng.normal(0, 0.3, len(X)) > 0.5)
    assert (LADClassifier().fit(X, y).predict(X[rare]) == 2).mean() > 0.9


@pytest.mark.parametrize("rows", [2000, 20_000])
def test_xor(rows):
    solved = 0
    for seed in range(5):
        X = np.random.default_rng(seed).random((rows, 15))
        y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
        clf = LADClassifier().fit(X, y)
        solved += clf.score(X, y) > 0.99 and len(clf.model_.rules) <= 3
    assert solved >= 4


def test_a_wide_table_of_noise_gives_no_rules():
    rng = np.random.default_rng(0)
    assert not LADClassifier().fit(rng.normal(size=(100, 2000)), rng.integers(0, 2, 100)).model_.rules


def test_counts_are_those_of_the_raw_rows():
    X, y = clinic(classes=3)
    model = LADClassifier(class_weight="balanced").fit(X, y).model_
    fires, frame = model.fires(X), model.to_frame()
    assert frame["rows"].tolist() == fires.sum(axis=0).tolist()
    assert frame["own"].tolist() == [
        (y[fires[:, r]] == rule.label).sum() for r, rule in enumerate(model.rules)
    ]
    assert all(isinstance(rule.weight, int) and rule.weight > 0 for rule in model.rules)


@pytest.mark.parametrize("seed", range(40))
def test_limits_counts_and_sense_hold_on_any_path(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(learner, "TAUGHT_ROWS", int(rng.choice([200, 6000])))
    X, y = clinic(int(rng.choice([40, 300, 1500])), seed, classes=2 + seed % 2)
    y = y if seed % 4 < 2 else y.where(X.marker.between(1.23, 2.9) & (X.age > 41), "well")
    limits = {
        "max_rules": int(rng.integers(1, 15)),
        "max_conditions": int(rng.integers(1, 6)),
        "min_rows": int(rng.choice([1, 5, 12])),
    }
    model = LADClassifier(**limits).fit(X, y).model_
    assert len(model.rules) <= limits["max_rules"]
    for rule, fires in zip(model.rules, model.fires(X).T, strict=True):
        assert len(rule.conditions) <= limits["max_conditions"]
        assert (rule.rows, rule.right) == (fires.sum(), (y[fires] == rule.label).sum())
        assert rule.rows >= limits["min_rows"]
        assert rule.slope or np.sign(rule.right / rule.rows - (y == rule.label).mean()) == rule.sign


def test_class_weight_moves_the_answers():
    X, y = clinic()
    flagged = [
        (LADClassifier(class_weight={"sick": w}).fit(X, y).predict(X) == "sick").sum() for w in (0.1, 1, 10)
    ]
    assert flagged[0] < flagged[1] < flagged[2]


def test_sets_list_at_most_five_values_even_past_a_byte():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 300, 9000)
    X = pd.DataFrame({"town": [f"t{t:03}" for t in town], "age": rng.integers(20, 90, 9000)})
    y = np.isin(town, [3, 7, 11, 50, 120, 200, 280, 299])
    clf = LADClassifier(group=False).fit(X, y)
    assert all(len(c.values) <= 5 for r in clf.model_.rules for c in r.conditions if isinstance(c, OneOf))
    assert clf.score(X, y) == 1


def test_a_rare_extreme_inside_one_quantile_is_found():
    x = np.random.default_rng(0).normal(size=(3000, 3))
    y = x[:, 1] > np.quantile(x[:, 1], 0.997)  # 9 rows, where a bin holds 20
    assert (LADClassifier().fit(x, y).predict(x) == y).all()


@pytest.mark.parametrize("rows", [3000, 60_000])
def test_a_sharp_rule_gets_its_own_cuts_and_not_a_bins(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"dose": rng.integers(0, 1000, rows), "ratio": rng.random(rows).round(3), "other": rng.random(rows)}
    )
    y = X.dose.between(317, 641) & (X.ratio < 0.777)
    clf = LADClassifier().fit(X, y)
    assert len(clf.model_.rules) == 1
    assert (clf.predict(X) == y).all()


def test_a_fit_holds_blas_to_one_thread_and_gives_the_others_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, eigh = set(), np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: seen.update(threads()) or eigh(matrix))
    with threadpool_limits(2):
        LADClassifier().fit(*clinic(200))
        evaluate(LADClassifier(), *clinic(200), n_jobs=2)
        assert (seen, threads()) == ({1}, {2})


def test_informative_gaps_make_a_rule():
    X, _ = clinic()
    assert texts(LADClassifier().fit(X, X.marker.isna()))[0].startswith("marker is missing -> True")


def test_grid_search_and_pickle():
    X, y = clinic()
    grid = {"patterns__beam_width": [1, 5], "max_rules": [1, 8]}
    tuned = GridSearchCV(LADClassifier(patterns=ResidualPatterns()), grid, scoring="roc_auc", cv=3).fit(X, y)
    assert tuned.best_params_["max_rules"] == 8
    assert len(set(tuned.cv_results_["mean_test_score"])) > 2
    width = tuned.best_params_["patterns__beam_width"]
    direct = LADClassifier(patterns=ResidualPatterns(width), max_rules=8).fit(X, y)
    assert (pickle.loads(pickle.dumps(tuned)).predict_proba(X) == direct.predict_proba(X)).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"max_rules": 0},
        {"min_rows": 1.5},
        {"vote": "x"},
        {"kinds": {"age": "x"}},
        {"pos_label": "x"},
        {"class_weight": {"x": 1}},
        {"random_state": "x"},
        {"n_jobs": 0},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(LadleError, match=next(iter(settings)).rstrip("s")):
        LADClassifier(**settings).fit(*clinic(60))
