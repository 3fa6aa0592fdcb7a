"""The kernels of the context and the default learner, each against a naive twin."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from ladle import CutpointBinarizer
from ladle.context.context import build_context
from ladle.context.pattern import Pattern, from_arrays, to_arrays
from ladle.context.training import prepare
from ladle.ensemble import teacher
from ladle.ensemble.logistic import LogisticVote
from ladle.kernels import beam, bits, codes, forest, logistic, newton, quantiles
from tests.samples import clinic

pytestmark = pytest.mark.parametrize("seed", range(8))


def naive_cover(table, terms):
    return np.array([all(mask >> int(row[f]) & 1 for f, mask in terms) for row in table.T], bool)


def test_bits(seed):
    words = np.zeros(4, np.uint64)
    chosen = set(np.random.default_rng(seed).integers(0, 256, 30).tolist())
    for position in chosen:
        bits.set_bit(words, position)
    assert {position for position in range(256) if bits.has_bit(words, position)} == chosen
    assert bits.lowest_bit(words[0]) == min(chosen)


def test_bin_values(seed):
    rng = np.random.default_rng(seed)
    edges = np.unique(rng.integers(0, 400, [0, 1, 2, 3, 4, 31, 100, 253][seed])).astype(float)
    values = np.append(rng.integers(-5, 405, 500), [np.inf, -np.inf, np.nan])
    out = np.empty(len(values), np.uint8)
    codes.bin_values(values, edges, out)
    assert out.tolist() == [len(edges) + 1 if np.isnan(v) else (edges <= v).sum() for v in values]


def test_row_hashes_tell_rows_apart(seed):
    table = np.random.default_rng(seed).integers(0, 3, (7, 3000)).astype(np.uint8)
    hashes = np.ones(3000, np.uint64)
    for span in ((0, 1000), (1000, 3000)):
        codes.hash_rows(hashes, table[0], table[1:], *span)
    order, weights = np.argsort(hashes), np.random.default_rng(seed).random(3000)
    distinct, inverse = np.unique(hashes, return_inverse=True)
    count, weight = codes.merge_equal(order, hashes, weights)
    assert (hashes[order[: len(count)]] == distinct).all()
    assert (count, weight) == (
        pytest.approx(np.bincount(inverse)),
        pytest.approx(np.bincount(inverse, weights)),
    )
    rows = [tuple(row) for row in table.T]
    assert len(set(rows)) == len(set(hashes)) == len(set(zip(rows, hashes, strict=True)))


def test_cover_and_sums(seed):
    rng = np.random.default_rng(seed)
    table, y, weight = (
        rng.integers(0, 200, (4, 90)).astype(np.uint8),
        rng.integers(0, 3, 90).astype(np.uint8),
        rng.random(90),
    )
    patterns = [
        (),
        ((1, (1 << 150) - (1 << 60)),),
        ((0, int.from_bytes(rng.bytes(32))), (3, (1 << 100) - 1)),
        ((2, 0),),
    ]
    covers = codes.cover(table, *to_arrays(patterns))
    assert (covers == [naive_cover(table, terms) for terms in patterns]).all()
    expected = [[weight[(y == k) & (row == 1)].sum() for k in range(3)] for row in covers]
    assert codes.sum_by_class(covers, y, weight, 3) == pytest.approx(np.array(expected))


def test_lookup_errors(seed):
    rng = np.random.default_rng(seed)
    column, y = rng.integers(0, 6, 80).astype(np.uint8), rng.integers(0, 2, 80).astype(np.uint8)
    counts = [np.bincount(y[column == code], minlength=2) for code in np.unique(column)]
    wrong, runs = sum(c.min() for c in counts), len(list(itertools.groupby(c.argmax() for c in counts)))
    found = codes.lookup_errors(
        np.array([column, column]), np.array([5, 5]), np.array([True, False]), y, np.ones(80), 2
    )
    assert found.tolist() == [wrong + len(counts), wrong + runs]


def test_a_wide_beam_finds_the_best_conjunctions(seed):
    """Feature 0 has gaps. The beam keeps one condition to a feature, so it is exact given the first."""
    rng = np.random.default_rng(seed)
    table = rng.integers(0, [[6], [4], [2]], (3, 150)).astype(np.uint8)
    traits = np.array([[5, 0, 1, 0, 0], [4, 0, 0, 1, 0], [3, 1, 0, 2, 0]])
    stats = np.column_stack([rng.normal(size=150), rng.uniform(0.1, 0.25, 150), np.ones(150)])
    prices = np.array([3, 0.9, 0.7, 0.5, 5])
    options = [[(0, 1 << 5), (0, 31)], [], [(2, 1), (2, 2)]]
    for f, levels in enumerate([5, 4]):
        options[f] += [
            (f, m) for cut in range(1, levels) for m in ((1 << cut) - 1, (1 << levels) - (1 << cut))
        ]

    def score(terms):
        g, h, rows = stats[naive_cover(table, terms)].sum(axis=0)
        gain = 0.5 * 0.9 ** len(terms) * g * abs(g) / (h * (1 - h / stats[:, 1].sum()) + 3)
        return gain - 0.7 * len(terms) if rows >= 5 else -np.inf

    def extend(parents, keep):
        arrays = *to_arrays(parents, 2), np.array([0.7 * len(terms) for terms in parents])
        *found, ranking = beam.extend(table, traits, stats, prices, *arrays, keep)
        return [part[ranking] for part in found]

    firsts = [max(choices, key=lambda term: score([term])) for choices in options]
    pairs = [
        [a, b]
        for a in firsts
        for b in itertools.chain(*options)
        if (naive_cover(table, [a, b]) != naive_cover(table, [a])).any()
    ]
    assert extend([()], 20)[2][:, beam.SCORE] == pytest.approx(
        sorted((score([t]) for t in firsts), reverse=True)
    )
    features, masks, sums = extend([[term] for term in firsts], 1 + seed % 2 * 20)  # a short list prunes
    assert sums[0, beam.SCORE] == pytest.approx(max(map(score, pairs)))
    for slot in range(len(sums)):
        covered = naive_cover(table, from_arrays(features[slot], masks[slot]))
        assert sums[slot, :3] == pytest.approx(stats[covered].sum(axis=0))


def random_vote(seed):
    X, y = clinic(200, seed, classes=2 + seed % 2)
    weights = np.random.default_rng(seed).integers(1, 4, 200)
    context = build_context(prepare(X, y, weights), CutpointBinarizer(n_cuts=3))
    vote = LogisticVote.empty(context)
    for at, feature in enumerate(context.features):
        vote = vote.adding(Pattern(at % context.n_classes, ((at, feature.splits()[0][seed % 2]),)))
    return vote.dropping(vote.patterns[1])


def naive_loss(context, patterns, weights):
    scores = np.tile(weights[: context.n_classes], (len(context), 1))
    for pattern, weight in zip(patterns, weights[context.n_classes :], strict=True):
        scores[naive_cover(context.codes, pattern.terms), pattern.label] += weight
    return context.weight @ (logsumexp(scores, axis=1) - scores[np.arange(len(context)), context.y])


def test_log_loss_over_cells(seed):
    vote = random_vote(seed)
    weights = np.random.default_rng(seed).normal(size=len(vote.weights))
    loss, gradient, hessian, _ = newton.log_loss(vote.design, vote.term_class, vote.totals, weights)
    assert loss == pytest.approx(naive_loss(vote.context, vote.patterns, weights))
    assert gradient == pytest.approx(
        approx_fprime(weights, lambda w: naive_loss(vote.context, vote.patterns, w)), abs=1e-3
    )
    numeric = approx_fprime(
        weights, lambda w: newton.log_loss(vote.design, vote.term_class, vote.totals, w)[1]
    )
    assert hessian == pytest.approx(numeric, abs=1e-3)


def test_newton_reaches_the_bounded_optimum(seed):
    vote = random_vote(seed)
    best = minimize(
        lambda w: (
            naive_loss(vote.context, vote.patterns, w)
            + vote.ridge * (np.hypot(1, w[vote.context.n_classes :]) - 1).sum()
        ),
        np.zeros(len(vote.weights)),
        bounds=[(f, None) for f in vote.floor],
    )
    assert vote.loss == pytest.approx(best.fun, abs=2e-2)
    assert (vote.rule_weights >= 0).all()


def test_residuals_and_cross_terms(seed):
    vote = random_vote(seed)
    context, chances = vote.context, vote.proba[vote.cell]
    gradient = context.weight * ((context.y == 1) - chances[:, 1])
    curvature = context.weight * chances[:, 1] * (1 - chances[:, 1])
    assert vote.residuals(1)[1] == pytest.approx(np.column_stack([gradient, curvature, context.count]))
    rows, sampled = vote.residuals(1, most=100)
    assert len(rows) <= 101
    assert np.abs(sampled[:, 0]).sum() == pytest.approx(np.abs(gradient).sum(), rel=0.15)
    assert sampled[:, 0].sum() == pytest.approx(0, abs=1e-9)

    covered = np.random.default_rng(seed).random(len(context)) < 0.4
    arguments = (
        vote.cell,
        context.y,
        context.weight,
        context.count,
        vote.soft,
        vote.design,
        vote.term_class,
        vote.proba,
    )
    sums, cross, shared = logistic.cross_terms(covered[None].astype(np.uint8), 1, *arguments)
    design = vote.design[vote.cell]
    pull = design * chances[:, [1]] * ((vote.term_class == 1) - chances[:, vote.term_class])
    assert sums[0, :2] == pytest.approx([gradient[covered].sum(), curvature[covered].sum()])
    assert cross[0] == pytest.approx((context.weight * covered) @ pull)
    assert shared[0] == pytest.approx((context.weight * covered) @ design)


def test_inverse(seed):
    rng = np.random.default_rng(seed)
    root, free = rng.normal(size=(20, 7)), rng.random(7) < 0.7
    expected = np.zeros((7, 7))
    expected[np.ix_(free, free)] = np.linalg.inv(root[:, free].T @ root[:, free])
    assert newton.inverse(root.T @ root, free) == pytest.approx(expected)


def test_soft_labels_are_rows_shared_among_classes(seed):
    vote = random_vote(seed)
    context, k = vote.context, vote.context.n_classes
    soft = np.random.default_rng(seed).dirichlet(np.ones(k), len(context))
    copies = context.subset(np.arange(len(context)).repeat(k))
    shared = LogisticVote.empty(
        replace(
            copies, y=np.tile(np.arange(k, dtype=np.uint8), len(context)), weight=copies.weight * soft.ravel()
        )
    )
    for pattern in vote.patterns:
        shared = shared.adding(pattern)
    aimed = vote.dropping(vote.patterns[0]).aimed_at(soft, vote.ridge).adding(vote.patterns[0])
    assert aimed.loss == pytest.approx(shared.loss, abs=1e-2)
    assert aimed.residuals(0)[1][:, 0] == pytest.approx(
        shared.residuals(0)[1][:, 0].reshape(-1, k).sum(axis=1), abs=0.02
    )


def test_quantile_gaps(seed):
    mass = np.random.default_rng(seed).uniform(1, 2, 400)
    reached = mass.cumsum()
    nearest = [np.abs(reached - reached[-1] * cut / 10).argmin() for cut in range(1, 10)]
    assert np.flatnonzero(quantiles.quantile_gaps(mass, 9, False)).tolist() == nearest
    tails = set(np.flatnonzero(quantiles.quantile_gaps(mass, 9, True))) - set(nearest)
    assert {gap for gap in tails if gap < 200} == set(
        reached.searchsorted(reached[-1] / np.array([20, 40, 80]))
    )
    mass[0] = 10_000
    assert quantiles.quantile_gaps(mass, 9, False).sum() == 9


def test_split_merit_and_partition(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 2
    column, rows = rng.integers(0, 9, 60).astype(np.uint8), rng.permutation(60)[:40].astype(np.uint32)
    y, weight, inside = (
        rng.integers(0, k, 40).astype(np.uint8),
        rng.random(40),
        np.isin(column[rows], [2, 3, 4]),
    )
    sides = [np.bincount(y[side], weight[side], k) for side in (inside, ~inside)]
    merit = forest.split_merit(column, 2, 4, rows, y, weight, sum(sides), np.zeros(k))
    assert merit == pytest.approx(sum((side**2).sum() / side.sum() for side in sides))
    moved = rows.copy()
    assert set(moved[: forest.partition(column, 2, 4, moved)]) == set(rows[inside])
    assert sorted(moved) == sorted(rows)


def test_the_teacher_never_sees_the_row_that_it_judges(seed):
    X, y = clinic(400, seed)
    for labels, low, high in ((y, 0.75, 1), (np.random.default_rng(seed).permutation(y), 0, 0.6)):
        context = build_context(prepare(X, labels), CutpointBinarizer(n_cuts=32))
        for opinion in (teacher._forest(context, seed), teacher._regression(context, np.eye(2)[context.y])):
            assert low < roc_auc_score(context.y, opinion[:, 1] - opinion[:, 0]) < high


def test_the_teachers_regression_is_leave_one_out(seed, monkeypatch):
    monkeypatch.setattr(teacher, "RIDGES", [10])
    rng, columns = np.random.default_rng(seed), 60 if seed % 2 else 3
    context = build_context(
        prepare(rng.random((30, columns)), rng.integers(0, 2, 30)), CutpointBinarizer(n_cuts=40)
    )
    ranks, hard = (context.codes.T + 0.5) / 15, np.eye(2)[context.y]
    expected = cross_val_predict(Ridge(10), ranks, hard, cv=LeaveOneOut()) - hard.mean(axis=0)
    assert teacher._regression(context, hard) == pytest.approx(3 * expected)


def test_stacking_is_a_logistic_regression(seed):
    rng = np.random.default_rng(seed)
    opinions = rng.normal(size=(2, 3000, 2))
    leads = (opinions[:, :, 1] - opinions[:, :, 0]).T
    y = leads @ [0.5, 1.5] + rng.logistic(size=3000) > 1
    chances, _ = teacher._stacked(opinions, np.eye(2)[y * 1], np.ones(3000))
    assert chances == pytest.approx(LogisticRegression(C=1e4).fit(leads, y).predict_proba(leads), abs=0.01)


def test_drawn_rows_stand_for_their_class(seed):
    rng = np.random.default_rng(seed)
    y, weight = (rng.random(5000) < 0.01).astype(np.uint8), rng.integers(1, 4, 5000).astype(float)
    weight[7] = 3000
    rows, shares = logistic.draw_rows(y, weight, 200 / np.bincount(y, weight), 401)
    assert {7, *np.flatnonzero(y)} <= set(rows)
    assert np.bincount(y[rows], weight[rows] / shares) == pytest.approx(np.bincount(y, weight), rel=0.01)
