"""The searches for large tables, run on moderate ones and checked against all pairs of rows."""

import numpy as np
import pandas as pd
import pytest

from ladle import CutpointBinarizer, LadleError, ReductSelector, SupportSetSelector, reducts
from ladle.context import hitting
from ladle.estimators.reduct import METHODS
from ladle.parallel import SERIAL
from ladle.reducts import tree
from ladle.reducts.decision_table import DecisionTable
from ladle.training import prepare
from tests.test_reducts import dissimilarities

pytestmark = pytest.mark.filterwarnings("ignore::ladle.LadleWarning")


@pytest.fixture
def tiny_samples(monkeypatch):
    monkeypatch.setattr(hitting, "LARGE_ROWS", 10)
    monkeypatch.setattr(hitting, "SAMPLE_ROWS", 2)
    monkeypatch.setattr(tree, "LEAF_ROWS", 64)


def awkward_table(seed, n=400):
    """Numbers, near copies of them and categories, with gaps. Odd seeds have two rows that contradict each other."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(n, 3))
    X = pd.DataFrame(np.hstack([numbers, numbers + rng.normal(size=(n, 3)) / 50]).round(1)).add_prefix("n")
    X = X.mask(rng.random(X.shape) < 0.02 * (seed % 3))
    X = X.assign(**{f"k{at}": rng.choice(list("xyz"), n) for at in range(2 * seed)})
    y = np.digitize(numbers[:, 0] + rng.normal(size=n) / 3, [0, 1][: 1 + seed % 2])
    if seed % 2:
        X.iloc[1], y[:2] = X.iloc[0], [0, 1]
    return X, y


def entries_of(X, y, fuzzy, tolerance):
    """A row of booleans for each pair that some column tells apart."""
    apart, opposed = dissimilarities(X, fuzzy), y[:, None] != y
    lower = np.where(opposed, apart.max(axis=0), 1).min(axis=1)
    holds = (apart >= (lower - tolerance)[:, None] if fuzzy else apart > 0)[:, opposed].T
    return holds[holds.any(axis=1)]


@pytest.mark.parametrize(("fuzzy", "tolerance"), [(False, 0.05), (True, 0.05), (True, 0.6)])
@pytest.mark.parametrize("seed", range(4))
def test_a_sampled_reduct_is_a_true_one(seed, fuzzy, tolerance, request):
    X, y = awkward_table(seed)
    settings = {"fuzzy": fuzzy, "tolerance": tolerance}
    entries, whole = entries_of(X, y, **settings), ReductSelector("exact", **settings).fit(X, y)
    core = set(X.columns[entries[entries.sum(axis=1) == 1].any(axis=0)])
    request.getfixturevalue("tiny_samples")
    assert set(reducts.core(X, y, **settings)) == core
    for method in METHODS if seed == 3 else ("harmony", "exact"):
        selector = ReductSelector(method, restarts=2, **settings).fit(X, y)
        kept = entries[:, X.columns.isin(selector.reduct_)]
        assert kept.any(axis=1).all()
        assert kept[kept.sum(axis=1) == 1].any(axis=0).all()
        assert set(selector.core_) == core
        assert selector.full_dependency_ == pytest.approx(whole.full_dependency_)
        assert selector.contradictions_.tolist() == whole.contradictions_.tolist()
        if method == "exact":
            assert (len(selector.reduct_), selector.optimal_) == (len(whole.reduct_), True)
        reduct = selector.reduct_
        assert selector.fit(X[::-1], y[::-1]).reduct_ == reduct


@pytest.mark.parametrize("fuzzy", [False, True])
@pytest.mark.parametrize("columns", [None, ["n0"], ["n1", "n2", "k0"], ["k0", "k1"], []])
def test_measures_are_those_of_all_pairs(columns, fuzzy, monkeypatch):
    X, y = awkward_table(1, n=2000)
    X.loc[5:9, "n1"], X.loc[8:12, "n2"] = np.inf, -np.inf
    measures = reducts.lower_approximation, reducts.upper_approximation, reducts.dependency
    monkeypatch.setattr(tree, "LEAF_ROWS", len(X))  # each row is compared with every other
    expected = [measure(X, y, columns, fuzzy=fuzzy) for measure in measures]
    monkeypatch.setattr(tree, "LEAF_ROWS", 16)
    for measure, answer in zip(measures, expected, strict=True):
        assert np.array_equal(measure(X, y, columns, fuzzy=fuzzy), answer)


@pytest.mark.parametrize("columns", [[], ["n0"], ["k0"], ["n1", "n2", "k1"]])
def test_the_dependency_with_each_further_column_is_that_of_all_pairs(columns, monkeypatch):
    monkeypatch.setattr(tree, "LEAF_ROWS", 8)
    X, y = awkward_table(1, n=200)
    table = DecisionTable.of(prepare(X, y), True, SERIAL)
    chosen, apart = np.isin(table.names, columns), dissimilarities(X[table.names], fuzzy=True)
    together = np.maximum(apart, apart[chosen].max(axis=0, initial=0))
    expected = np.where(y[:, None] != y, together, 1).min(axis=2).mean(axis=1)
    assert table.dependencies(chosen) == pytest.approx(expected)


@pytest.mark.parametrize("fuzzy", [False, True])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("tiny_samples")
def test_a_wide_table_whose_every_sample_misses_pairs(seed, fuzzy):
    rng = np.random.default_rng(seed)
    X, y = pd.DataFrame(1.0 * rng.integers(0, 4, (300, 70))).add_prefix("c"), rng.integers(0, 2, 300)
    reduct = ReductSelector("matrix", fuzzy=fuzzy, max_entries=1).fit(X, y).reduct_
    kept = entries_of(X, y, fuzzy, 0.05)[:, X.columns.isin(reduct)]
    assert kept.any(axis=1).all()
    assert kept[kept.sum(axis=1) == 1].any(axis=0).all()


def test_the_whole_matrix_is_never_sampled(request):
    X, y = awkward_table(2)
    expected = reducts.discernibility_matrix(X, y)
    request.getfixturevalue("tiny_samples")
    assert reducts.discernibility_matrix(X, y) == expected


@pytest.mark.parametrize(
    ("method", "separation"), [("greedy", 1), ("greedy", 2), ("greedy", 5), ("importance", 1)]
)
@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.usefixtures("tiny_samples")
def test_a_sampled_support_set_separates_with_no_feature_to_spare(method, separation, gaps):
    rng = np.random.default_rng(separation)
    X = pd.DataFrame(rng.normal(size=(1200, 5)), columns=list("abcde"))
    y = np.digitize(X.a + rng.normal(size=1200) / 4, [-0.5, 0.5])
    X = X.mask(rng.random(X.shape) < gaps)
    binarizer = CutpointBinarizer().fit(X)
    known = np.column_stack([X[condition.column].notna() for condition in binarizer.conditions_])
    signs = (2 * binarizer.transform(X).astype(int) - 1) * known
    distinct = np.unique(np.column_stack([y, signs]), axis=0)
    labels, true, false = distinct[:, 0], 1.0 * (distinct[:, 1:] > 0), 1.0 * (distinct[:, 1:] < 0)

    def differences(features):
        counts = true[:, features] @ false[:, features].T
        return (counts + counts.T)[labels[:, None] < labels]

    selector = SupportSetSelector(method, separation).fit(X, y)
    kept = np.flatnonzero(np.isin(binarizer.get_feature_names_out(), selector.get_feature_names_out()))
    possible = differences(slice(None))
    slack = differences(kept) - np.minimum(possible, separation)
    assert slack.min() == 0
    assert all(differences([feature])[slack == 0].any() for feature in kept)
    assert selector.inseparable_pairs_ == (possible < separation).sum()
    assert SupportSetSelector(method, separation).fit(X[::-1], y[::-1]).conditions_ == selector.conditions_


def test_a_sampled_exact_support_set_is_as_small(request):
    X, y = awkward_table(0, n=40)
    smallest = len(SupportSetSelector("exact").fit(X, y).conditions_)
    request.getfixturevalue("tiny_samples")
    selector = SupportSetSelector("exact").fit(X, y)
    assert (len(selector.conditions_), selector.optimal_) == (smallest, True)


def test_one_pair_among_ten_billion_is_found():
    X = pd.DataFrame(list(np.ndindex(60, 60, 60)), columns=list("abc")).assign(rare=0)
    y = (X.a + X.b) % 2
    X.loc[len(X)], y.loc[len(y)] = [30, 30, 30, 1], 1
    selector = ReductSelector("matrix", fuzzy=False).fit(X, y)
    assert selector.reduct_ == selector.core_ == ["a", "b", "rare"]
    with pytest.raises(LadleError, match="over the limit"):
        reducts.discernibility_matrix(X, y)
