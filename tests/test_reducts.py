import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from ladle import LADClassifier, LadleWarning, ReductSelector, read_table, reducts
from ladle.estimators.reduct import METHODS
from ladle.kernels.harmony import recount
from tests.bit_problems import subsets
from tests.samples import clinic, clinic_table

ENTRIES = np.array(
    [
        list(map(int, entry))
        for entry in [
            "01001",
            "00100",
            "10110",
            "01010",
            "10110",
            "00011",
            "00100",
            "00100",
            "10100",
            "10001",
        ]
    ]
)


@parametrize_with_checks(
    [ReductSelector(), ReductSelector("exact"), LADClassifier(columns=ReductSelector("matrix"))]
)
def test_scikit_learn(estimator, check):
    check(estimator)


def test_the_worked_example():
    holders = np.ascontiguousarray(ENTRIES.T == 1)
    nothing, first, second = np.array([[0, 0, 0, 0, 0], [1, 0, 1, 0, 0], [1, 0, 1, 0, 1]], bool)
    hits, more, back = np.zeros((3, 10), np.int32)
    recount(holders, np.zeros(10, np.int32), nothing, first, hits)
    assert hits.tolist() == [0, 1, 2, 0, 2, 0, 1, 1, 2, 1]
    assert recount(holders, hits, first, second, more) == 9
    assert more.tolist() == [1, 1, 2, 0, 2, 1, 1, 1, 2, 2]
    recount(holders, more, second, first, back)
    assert back.tolist() == hits.tolist()

    # One row of zeros against the entries as rows has just those entries.
    X = pd.DataFrame([[0] * 5, *ENTRIES], columns=["a1", "a2", "a3", "a4", "a5"])
    selector = ReductSelector(fuzzy=False).fit(X, [0] + [1] * 10)
    assert (selector.core_, len(selector.reduct_)) == (["a3"], 3)


def mixed_table(seed, n=30):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {name: rng.choice(list("xyz"), n) for name in "abc"}
        | {name: rng.normal(size=n).round(seed % 2) for name in "def"}
    )
    X = X.mask(rng.random(X.shape) < 0.08)
    X.iloc[1] = X.iloc[0]
    return X, np.append([0, 1], rng.integers(0, 2 + seed % 2, n - 2))


def dissimilarities(X, fuzzy):
    """Shape (columns, rows, rows), straight from the definitions."""
    layers = []
    for _, cells in X.items():
        if fuzzy and cells.dtype.kind == "f":
            d = cells.to_numpy()[:, None] - cells.to_numpy()
            layers.append(np.nan_to_num(1 - np.exp(-(d**2) / (2 * (0.3 * cells.std(ddof=0)) ** 2))))
        else:
            codes = pd.factorize(cells + 0 if cells.dtype.kind == "f" else cells)[0]
            layers.append(1.0 * (codes[:, None] != codes))
    return np.array(layers)


def all_entries(X, y, fuzzy, tolerance=0.05):
    apart, opposed = dissimilarities(X, fuzzy), y[:, None] != y
    lower = np.where(opposed, apart.max(axis=0), 1).min(axis=1)
    holds = apart >= (lower - tolerance)[:, None] if fuzzy else apart > 0
    return {frozenset(X.columns[holds[:, a, b]]) for a, b in np.argwhere(opposed)} - {frozenset()}


@pytest.mark.parametrize("fuzzy", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_every_method_gives_a_true_reduct(seed, fuzzy):
    X, y = mixed_table(seed, n=8 + 4 * seed)
    entries = all_entries(X, y, fuzzy)
    minimal = {entry for entry in entries if not any(other < entry for other in entries)}
    assert sorted(map(sorted, reducts.discernibility_matrix(X, y, fuzzy=fuzzy))) == sorted(
        map(sorted, minimal)
    )
    hitting = [set(some) for some in subsets(X.columns) if all(entry & set(some) for entry in entries)]
    true_reducts = [some for some in hitting if not any(other < some for other in hitting)]
    assert set(reducts.core(X, y, fuzzy=fuzzy)) == set.intersection(*true_reducts)
    for method in METHODS:
        with pytest.warns(LadleWarning, match="cannot be told"):
            selector = ReductSelector(method, fuzzy=fuzzy).fit(X, y)
        assert set(selector.reduct_) in true_reducts
        assert {0, 1} <= set(selector.contradictions_)
        assert selector.dependency_ >= selector.full_dependency_ - 0.05
        assert method not in ("exact", "harmony") or len(selector.reduct_) == len(hitting[0])
        assert ReductSelector(method, fuzzy=fuzzy, n_jobs=2).fit(X[::-1], y[::-1]).reduct_ == selector.reduct_


@pytest.mark.parametrize("method", METHODS)
def test_a_partly_held_matrix_of_many_attributes(method):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.integers(0, 3, (40, 70))).add_prefix("c"), rng.integers(0, 2, 40)
    entries = all_entries(X, y, fuzzy=False)
    with warnings.catch_warnings(action="ignore"):
        reduct = set(
            ReductSelector(method, fuzzy=False, max_entries=1, time_limit=1, restarts=2).fit(X, y).reduct_
        )
    assert all(entry & reduct for entry in entries)
    assert all(any(entry & reduct == {name} for entry in entries) for name in reduct)


@pytest.mark.parametrize("method", METHODS)
def test_xor(method):
    X = pd.DataFrame(list(np.ndindex(2, 2, 2, 2, 2)), columns=list("abcde"))
    assert ReductSelector(method).fit(X, X.b ^ X.d).reduct_ == ["b", "d"]


@pytest.mark.parametrize("fuzzy", [False, True])
@pytest.mark.parametrize("columns", [None, ["a", "e"], []])
def test_measures_follow_their_definitions(columns, fuzzy):
    X, y = mixed_table(3)
    apart = dissimilarities(X, fuzzy)[[name in (X if columns is None else columns) for name in X]].max(
        axis=0, initial=0
    )
    lower = np.column_stack([apart[:, y != k].min(axis=1) for k in range(3)])
    upper = np.column_stack([(1 - apart[:, y == k]).max(axis=1) for k in range(3)])

    def measured(function, **more):
        return pytest.approx(np.asarray(function(X, y, columns, fuzzy=fuzzy, **more), float))

    assert lower == measured(reducts.lower_approximation)
    assert upper == measured(reducts.upper_approximation)
    assert lower.max(axis=1) == measured(reducts.positive_region)
    assert 1 - upper[:, 2] == measured(reducts.negative_region, label=2)
    assert 1 - lower.max(axis=1) == measured(reducts.boundary_region)
    assert lower.max(axis=1).mean() == measured(reducts.dependency)
    assert lower.sum() / upper.sum() == measured(reducts.approximation_accuracy)


@pytest.mark.parametrize("method", ["exact", "harmony"])
@pytest.mark.parametrize(
    ("name", "smallest", "core"),
    [
        ("monk1", 3, 3),
        ("zoo", 5, 2),
        ("tictactoe", 8, 0),
        ("car", 6, 6),
        ("voting", 9, 7),
        ("mushroom", 4, 0),
    ],
)
def test_known_smallest_reducts(public, name, smallest, core, method):
    table = read_table(public / "tables" / f"{name}.csv")
    for fuzzy in (False, True):
        selector = ReductSelector(method, fuzzy=fuzzy).fit(table.drop(columns="class"), table["class"])
        assert (len(selector.reduct_), len(selector.core_), selector.optimal_) == (
            smallest,
            core,
            method == "exact",
        )


def test_tolerance_ids_and_the_classifier():
    X, y = clinic(100)
    X = X.assign(
        **dict(zip("uvw", np.random.default_rng(0).normal(size=(3, 100)), strict=True)), id=range(100)
    )
    strict, loose = (ReductSelector(tolerance=t).fit(X, y) for t in (0, 0.9))
    assert len(loose.reduct_) < len(strict.reduct_)
    assert "id" in loose.left_out_
    assert loose.transform(X[X.columns[::-1]]).equals(X[loose.reduct_])
    assert set(LADClassifier(columns=loose).fit(X, y).model_.evaluator.columns) <= set(loose.reduct_)


def test_the_command(cli):
    clinic_table(n=100).to_csv("t.csv", index=False)
    found = json.loads(cli("reduct", "t.csv", "--target", "outcome", "--json", "--cv", 2).out)
    assert found["reduct"] == ReductSelector().fit(*clinic(100)).reduct_
    assert set(found["accuracy"]) == {"reduct", "all columns"}
    out = cli("reduct", "t.csv", "--target", "outcome", "--method", "exact", "--crisp", "--cv", 2).out
    assert all(word in out for word in ("proved smallest", "Core", "Dependency", "accuracy"))
