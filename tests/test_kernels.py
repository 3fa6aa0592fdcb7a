"""The kernels of the context and the default learner, each against a naive twin."""

import itertools

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import logsumexp

from ladle import CutpointBinarizer
from ladle.context.context import build_context
from ladle.context.pattern import Pattern, from_arrays, to_arrays
from ladle.context.training import prepare
from ladle.kernels import beam, bits, codes, logistic
from ladle.lad.logistic import LogisticVote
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
    for column in table:
        codes.mix_codes(hashes, column)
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
    charges, prices = np.array([1, 0.5, 0.7]), np.array([3, 0.9, 0.5, 5])
    options = [[(0, 1 << 5), (0, 31)], [], [(2, 1), (2, 2)]]
    for f, levels in enumerate([5, 4]):
        options[f] += [
            (f, m) for cut in range(1, levels) for m in ((1 << cut) - 1, (1 << levels) - (1 << cut))
        ]

    def score(terms):
        g, h, rows = stats[naive_cover(table, terms)].sum(axis=0)
        gain = 0.5 * 0.9 ** len(terms) * g * abs(g) / (h * (1 - h / stats[:, 1].sum()) + 3)
        return gain - sum(charges[f] for f, _ in terms) if rows >= 5 else -np.inf

    features, masks, sums = beam.beam_search(table, traits, charges, stats, prices, 20, 20, 2, 2)
    firsts = [max(choices, key=lambda term: score([term])) for choices in options]
    pairs = [
        [a, b]
        for a in firsts
        for b in itertools.chain(*options)
        if (naive_cover(table, [a, b]) != naive_cover(table, [a])).any()
    ]
    assert sums[:20, beam.SCORE].max() == pytest.approx(max(score([term]) for term in firsts))
    assert sums[20:, beam.SCORE].max() == pytest.approx(max(map(score, pairs)))
    for slot in np.flatnonzero(np.isfinite(sums[:, beam.SCORE])):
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
    loss, gradient, hessian, _ = logistic.log_loss(vote.design, vote.term_class, vote.totals, weights)
    assert loss == pytest.approx(naive_loss(vote.context, vote.patterns, weights))
    assert gradient == pytest.approx(
        approx_fprime(weights, lambda w: naive_loss(vote.context, vote.patterns, w)), abs=1e-3
    )
    numeric = approx_fprime(
        weights, lambda w: logistic.log_loss(vote.design, vote.term_class, vote.totals, w)[1]
    )
    assert hessian == pytest.approx(numeric, abs=1e-3)


def test_newton_reaches_the_bounded_optimum(seed):
    vote = random_vote(seed)
    best = minimize(
        lambda w: vote._objective(w)[0], np.zeros(len(vote.weights)), bounds=[(f, None) for f in vote.floor]
    )
    assert vote.loss == pytest.approx(best.fun, abs=2e-2)
    assert (vote.rule_weights >= 0).all()


def test_residuals_and_cross_terms(seed):
    vote = random_vote(seed)
    context, chances = vote.context, vote.chances[vote.cell]
    gradient = context.weight * ((context.y == 1) - chances[:, 1])
    curvature = context.weight * chances[:, 1] * (1 - chances[:, 1])
    assert vote.residuals(1)[1] == pytest.approx(np.column_stack([gradient, curvature, context.count]))
    rows, sampled = vote.residuals(1, most=100)
    assert len(rows) <= 101
    assert np.abs(sampled[:, 0]).sum() == pytest.approx(np.abs(gradient).sum(), rel=0.15)

    covered = np.random.default_rng(seed).random(len(context)) < 0.4
    arguments = (
        vote.cell,
        context.y,
        context.weight,
        context.count,
        vote.design,
        vote.term_class,
        vote.chances,
    )
    sums, cross, shared = logistic.cross_terms(covered[None].astype(np.uint8), 1, *arguments)
    design = vote.design[vote.cell]
    pull = design * chances[:, [1]] * ((vote.term_class == 1) - chances[:, vote.term_class])
    assert sums[0, :2] == pytest.approx([gradient[covered].sum(), curvature[covered].sum()])
    assert cross[0] == pytest.approx((context.weight * covered) @ pull)
    assert shared[0] == pytest.approx((context.weight * covered) @ design)
