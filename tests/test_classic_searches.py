"""The searches of classic LAD against brute force."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

from ladle import (
    CutpointBinarizer,
    EnumeratedPatterns,
    LADClassifier,
    LadleWarning,
    MaximumPatterns,
    SupportSetSelector,
)
from ladle.context import cuts
from ladle.context.config import FitConfig
from ladle.kernels import codes, coverage
from ladle.lad import support
from ladle.lad.generator import random_state
from ladle.lad.refining import control_rows, grown, reduced
from tests.bit_problems import Naive, small_table, subsets
from tests.samples import clinic

SETTINGS = [
    {"objective": "coverage", "max_impurity": 0},
    {"objective": "coverage", "max_opposite": 3},
    {"objective": "coverage", "max_opposite": 2, "margin": 2},
    {"objective": "boosting", "max_impurity": 0.3},
    {"objective": "boosting", "max_impurity": 0.4, "margin": 2},
]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("seed", range(4))
def test_solvers_are_feasible_and_exact_is_best(seed, settings):
    naive = Naive(seed, classes=2 + seed // 3)
    config = FitConfig(min_rows=1 + seed % 3, max_conditions=[None, 3][seed % 2])
    problems = MaximumPatterns(**settings).search(naive.context, config).problems
    for row in range(0, len(naive.context), 3):
        label, literals = naive.base(row)
        problem = problems[label]
        best = max(naive.value(problem, label, chosen) for chosen in subsets(literals))
        values = {}
        for name in ("greedy", "local", "genetic", "exact"):
            finder = MaximumPatterns(solver=name, budget=10**6)
            chosen, proved = finder.solve(problem, literals, random_state(0, row))
            values[name] = naive.value(problem, label, chosen)
            assert proved
            assert set(chosen) <= set(literals)
            assert not len(chosen) or values[name] > -math.inf
        assert values["exact"] == pytest.approx(best)
        assert values["greedy"] <= values["local"] + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_measure_equals_counting_rows(seed):
    naive = Naive(seed)
    problem = MaximumPatterns(margin=1 + seed % 3).search(naive.context, FitConfig()).problems[1]
    chosen, everything = np.array([0, 7]), np.arange(len(naive.truth))
    found = coverage.measure(problem, chosen, everything)
    assert found[:, :3].tolist() == [
        list(naive.counts(1, [*chosen, extra], problem.margin)) for extra in everything
    ]
    stats = np.random.default_rng(seed).normal(size=(len(naive.context), 3))
    assert codes.sum_over_bits(np.packbits(naive.truth, axis=1), stats) == pytest.approx(
        naive.truth @ stats[:, :2]
    )


@pytest.mark.parametrize("seed", range(3))
def test_diverse_patterns_maximize_the_falling_weights(seed):
    naive = Naive(seed)
    generator = MaximumPatterns("diverse", solver="exact", max_covers=2, max_impurity=0.2)
    search = generator.search(naive.context, FitConfig())
    found = iter(generator.for_each_base(search))
    worth = np.ones(len(naive.context))
    for row in np.argsort(naive.context.y, kind="stable"):
        label, literals = naive.base(row)
        problem = search.problems[label]
        own = naive.context.y == label
        covers = {
            c: naive.truth[list(c)].all(axis=0) & own
            for c in subsets(literals)
            if naive.value(problem, label, c) > 0
        }
        best = max(((worth * naive.context.weight)[rows].sum() for rows in covers.values()), default=0)
        if best > 0:
            rows = covers[tuple(sorted(next(found)[1]))]
            assert (worth * naive.context.weight)[rows].sum() == best
            worth[rows] = np.maximum(worth[rows] - 0.5, 0)
    assert next(found, None) is None


@pytest.mark.parametrize("seed", range(6))
def test_growth_keeps_own_rows_and_gains_no_opposite(seed):
    naive = Naive(seed)
    search = MaximumPatterns().search(naive.context, FitConfig())
    for row in range(len(naive.context)):
        label, literals = naive.base(row)
        start = tuple(literals[[row % len(literals), -1]].tolist())
        p, n, _ = naive.counts(label, start)
        useful, closed = (tuple(grown(search, label, np.array(start), closure)) for closure in (False, True))
        harmless = {
            extra for extra in range(len(naive.truth)) if naive.counts(label, [*start, extra])[0] == p
        }
        assert set(closed) == harmless
        assert naive.counts(label, useful)[:2] == naive.counts(label, closed)[:2]
        assert naive.counts(label, useful)[0] == p
        assert naive.counts(label, useful)[1] <= n - (useful != start)


@pytest.mark.parametrize("seed", range(4))
def test_reduction_against_counting_rows(seed):
    naive = Naive(seed)
    context, held_back = naive.context, control_rows(naive.context, seed)
    assert np.bincount(context.y[held_back]).tolist() == (np.bincount(context.y) // 4).tolist()
    control = MaximumPatterns().search(naive.context, FitConfig()).problems[1]
    control = control._replace(alive=naive.literals.rows_as_bits(held_back))

    def merit(chosen):
        covered = naive.truth[list(chosen)].all(axis=0)
        sides = held_back & (context.y == 1), held_back & (context.y == 0)
        own, opposite = (np.average(covered[rows], weights=context.weight[rows]) for rows in sides)
        return math.sqrt(own) - math.sqrt(opposite)

    for chosen in subsets(naive.base(seed)[1].tolist(), 3):
        kept = reduced(control, np.array(chosen)).tolist()
        assert set(kept) <= set(chosen)
        if kept:
            assert merit(kept) >= max(merit(chosen), 0) - 1e-9
            assert len(kept) == 1 or all(merit(set(kept) - {one}) <= merit(kept) + 1e-9 for one in kept)
        else:
            assert merit(chosen) < 0


@pytest.mark.parametrize("seed", range(5))
def test_enumeration_equals_brute_force(seed):
    naive = Naive(seed)
    settings = {"min_coverage": 0.12, "max_impurity": 0.2}
    expected = set()
    for label in range(2):

        def qualifies(chosen, label=label):
            p, n, _ = naive.counts(label, chosen)
            return p >= 0.12 * naive.context.totals[label] and n <= 0.2 * (p + n) + 1e-9

        for chosen in filter(qualifies, subsets(range(len(naive.truth)), 3)):
            if not any(qualifies(part) for part in subsets(chosen) if part != chosen):
                expected.add((label, naive.literals.conjunction(chosen)))

    def found(*arguments, **more):
        patterns = EnumeratedPatterns(*arguments, **settings, **more).generate(naive.context, FitConfig())
        return {(pattern.label, pattern.terms) for pattern in patterns}

    assert expected == found("kora") == found("temp", width=10**6)
    assert found("temp", width=3) <= expected
    assert len(found("greedy")) <= 2


@pytest.mark.parametrize(
    "settings",
    [
        {"patterns": MaximumPatterns(solver="exact", budget=1)},
        {"patterns": EnumeratedPatterns(budget=200)},
        {"patterns": EnumeratedPatterns(max_patterns=2)},
        {"support": SupportSetSelector("exact", time_limit=0)},
    ],
)
def test_a_search_that_stops_short_says_so(settings):
    printout = str(LADClassifier(**settings).fit(*clinic()).model_)
    assert "stopped short" in printout or "not proved optimal" in printout


@pytest.mark.parametrize("separation", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_support_sets_against_brute_force(seed, separation, monkeypatch):
    monkeypatch.setattr(support, "ROWS_PER_ROUND", 3)
    monkeypatch.setattr(support, "PAIRS_PER_ROW", 1)
    X, y, _ = small_table(seed, n=16, classes=2 + seed % 2)
    rows = X.assign(y=y).drop_duplicates()
    X, y = rows.drop(columns="y"), rows.y.to_numpy()
    binarizer = CutpointBinarizer().fit(X)
    binary, names = binarizer.transform(X), binarizer.get_feature_names_out().tolist()
    known = np.column_stack([X[condition.column].notna() for condition in binarizer.conditions_])
    pairs = [(a, b) for a, b in itertools.combinations(range(len(y)), 2) if y[a] != y[b]]
    differ = np.array([(binary[a] != binary[b]) & known[a] & known[b] for a, b in pairs])

    def separates(columns):
        return (differ[:, list(columns)].sum(axis=1) >= np.minimum(differ.sum(axis=1), separation)).all()

    smallest = len(next(filter(separates, subsets(range(len(names))))))
    for method in ("greedy", "exact", "importance"):
        selector = SupportSetSelector(method, separation).fit(X, y)
        columns = [names.index(name) for name in selector.get_feature_names_out()]
        assert separates(columns)
        assert (selector.transform(X) == binary[:, columns]).all()
        assert selector.inseparable_pairs_ == (differ.sum(axis=1) < separation).sum()
        assert selector.optimal_ == (method == "exact")
        assert len(columns) == smallest or method != "exact"


def test_inseparable_pairs_are_reported():
    with pytest.warns(LadleWarning, match="1 pair of rows"):
        SupportSetSelector().fit([[0], [0], [1]], [0, 1, 1])


def test_importance_keeps_the_features_that_matter():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 6)), columns=list("abcdef"))
    selector = SupportSetSelector("importance", n_features=2).fit(X, X.b & X.e)
    assert selector.get_feature_names_out().tolist() == ["b >= 1", "e >= 1"]


@pytest.mark.parametrize(
    ("method", "n_cuts", "expected"),
    [("quantile", 1, [5]), ("width", 1, [50]), ("boundaries", 1, [2, 3, 6]), ("merged", 1, [6])],
)
def test_the_four_ways_of_cutting(method, n_cuts, expected):
    X = pd.DataFrame({"x": [0, 1, 2, 3, 4, 5, 6, 7, 8, 99]})
    names = CutpointBinarizer(method, n_cuts).fit(X, [0, 0, 1, 0, 0, 0, 1, 1, 1, 1]).get_feature_names_out()
    assert names.tolist() == [f"x >= {cut}" for cut in expected]


@pytest.mark.parametrize("seed", range(5))
def test_merging_equals_its_naive_twin(seed):
    mass = np.random.default_rng(seed).random((30, 3))
    zones, gaps = mass.tolist(), list(range(29))
    while len(gaps) > 4:
        at = int(np.argmin([cuts._merging_loss(a, b) for a, b in itertools.pairwise(zones)]))
        zones[at : at + 2] = [np.add(zones[at], zones[at + 1]).tolist()]
        del gaps[at]
    assert cuts.merged_gaps(mass, 4).tolist() == gaps


def test_ranks_and_more_cuts_than_a_byte_holds():
    X = pd.DataFrame({"r": pd.Categorical.from_codes([0, 1, 2], ["lo", "mid", "hi"], ordered=True)})
    assert CutpointBinarizer().fit(X).get_feature_names_out().tolist() == ["r >= mid", "r >= hi"]
    assert CutpointBinarizer(ranks="equality").fit(X).get_feature_names_out().tolist() == [
        "r = lo",
        "r = mid",
        "r = hi",
    ]
    x = np.arange(1200.0)[:, None] / 7
    y = np.arange(1200) // 2 % 2
    assert CutpointBinarizer("boundaries").fit_transform(x, y).shape == (1200, 599)
    clf = LADClassifier(
        binarizer="boundaries",
        patterns=MaximumPatterns(max_impurity=0),
        vote="simple",
        select=None,
        min_rows=1,
    )
    assert clf.fit(x, y).score(x, y) == 1
