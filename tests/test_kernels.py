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
from ladle.boosting import teacher
from ladle.boosting.evidence import Rates
from ladle.boosting.sample import Sample
from ladle.boosting.search import BeamSearch, gradient_sample, node, size_of
from ladle.boosting.solver import EITHER, ChosenRule, Ramp, Solution, design_of
from ladle.context.building import build_context
from ladle.context.config import FitConfig
from ladle.context.pattern import Pattern, from_arrays, to_arrays
from ladle.kernels import bits, codes, design, judge, quantiles, sampling
from ladle.kernels.beam import DISCOUNT, Scoring
from ladle.outcomes.classes import binomial_moments
from ladle.outcomes.newton import Regression
from ladle.outcomes.outcome import outcome_kinds
from ladle.training import prepare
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
    rows = [tuple(row) for row in table.T]
    assert len(set(rows)) == len(set(hashes)) == len(set(zip(rows, hashes, strict=True)))


def test_cover(seed):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, 200, (4, 90)).astype(np.uint8)
    patterns = [
        (),
        ((1, (1 << 150) - (1 << 60)),),
        ((0, int.from_bytes(rng.bytes(32))), (3, (1 << 100) - 1)),
        ((2, 0),),
    ]
    covers = codes.cover(table, *to_arrays(patterns))
    assert (covers == [naive_cover(table, terms) for terms in patterns]).all()


def test_class_sums(seed):
    context = build_context(prepare(*clinic(90, seed, classes=3)), CutpointBinarizer())
    weight = np.random.default_rng(seed).random(len(context))
    terms = [((at, feature.splits()[0][0]),) for at, feature in enumerate(context.features)]
    expected = [np.bincount(context.y, weight * naive_cover(context.codes, own), 3) for own in terms]
    assert context.class_sums([Pattern(0, own) for own in terms], weight) == pytest.approx(np.array(expected))


def test_lookup_errors(seed):
    rng = np.random.default_rng(seed)
    column, y = rng.integers(0, 6, 80).astype(np.uint8), rng.integers(0, 2, 80).astype(np.uint8)
    counts = [np.bincount(y[column == code], minlength=2) for code in np.unique(column)]
    wrong, runs = sum(c.min() for c in counts), len(list(itertools.groupby(c.argmax() for c in counts)))
    found = codes.lookup_errors(
        np.array([column, column]), np.array([5, 5]), np.array([True, False]), y, np.ones(80), 2
    )
    assert found.tolist() == [wrong + len(counts), wrong + runs]


def random_ensemble(seed):
    X, y = clinic(200, seed, classes=2 + seed % 2)
    weights = np.random.default_rng(seed).integers(1, 4, 200)
    context = build_context(
        prepare(X, y, weights, group=False), CutpointBinarizer(n_cuts=3, flag_missing=True)
    )
    sample = Sample.of(context, context.outcome, 1000)
    members = [
        ChosenRule(((at, f.splits()[0][seed % 2]),), (1, at % 2, 1) if seed % 2 else (1 - at % 2 * 2,))
        for at, f in enumerate(context.features)
    ]
    return Solution.of(sample, members).dropping(1).solved(1e-10)


def naive_design(solution):
    context = solution.sample.context
    return np.array(
        [naive_cover(context.codes, terms) for terms in [(), *(m.terms for m in solution.rules)]], float
    )


def naive_objective(solution, weights):
    context, weights = solution.sample.context, weights.reshape(solution.weights.shape)
    scores = weights @ naive_design(solution)
    scores = np.vstack([0 * scores, scores]) if len(scores) == 1 else scores
    loss = context.weight @ (logsumexp(scores, axis=0) - scores[context.y, np.arange(len(context))])
    return loss + (np.hypot(1, weights[:, 1:]) - 1).sum()


def test_every_loss_against_numerical_derivatives(seed):
    assert len(outcome_kinds()) >= 5
    for kind in outcome_kinds().values():
        loss = kind(name="cost", **dict.fromkeys(kind.roles, "other"))
        raw = np.random.default_rng(seed).normal(0, 2, (3 if kind.kind == "classes" else 1, 30))
        _, mean, variance = loss.moments(raw)
        for k, nudge in enumerate(1e-4 * np.eye(len(raw))[:, :, None]):
            above, below = loss.moments(raw + nudge), loss.moments(raw - nudge)
            assert mean[k] == pytest.approx((above[0] - below[0]) / 2e-4, rel=1e-5)
            assert variance[k] == pytest.approx((above[1] - below[1])[k] / 2e-4, rel=1e-5)
        assert loss.moments(loss.raw_score(mean))[1] == pytest.approx(mean)


def test_the_solver_reaches_the_bounded_optimum(seed):
    solution = random_ensemble(seed)
    assert (solution.design == naive_design(solution)).all()
    assert solution.objective == pytest.approx(naive_objective(solution, solution.weights))
    start, bounds = np.zeros(solution.weights.size), solution.bounds.reshape(2, -1).T
    best = minimize(lambda weights: naive_objective(solution, weights), start, bounds=bounds)
    assert solution.objective == pytest.approx(best.fun, abs=1e-3)
    assert (solution.weights == solution.weights.clip(*solution.bounds)).all()


def test_the_gradient_and_the_inverse_hessian(seed):
    solution = random_ensemble(seed)
    moved = replace(solution, weights=1.3 * solution.weights)
    gradient, free = moved.gradient
    numeric = approx_fprime(moved.weights.ravel(), lambda weights: naive_objective(moved, weights))
    assert gradient[free] == pytest.approx(numeric[free.ravel()], abs=1e-3)
    rows, weight = naive_design(moved), moved.sample.context.weight
    for k, weights in enumerate(moved.weights):
        active, ridge = weights != 0, np.append(0, np.hypot(1, weights[1:]) ** -3)
        hessian = (rows * weight * moved.variance[k]) @ rows.T + np.diag(ridge)
        block = np.ix_(active, active)
        assert moved.inverse[k][block] == pytest.approx(np.linalg.inv(hessian[block]), rel=1e-3, abs=1e-6)


def test_a_candidate_is_judged_by_what_the_model_leaves(seed):
    solution = random_ensemble(seed)
    rows, (weight, *targets) = naive_design(solution), solution.sample.fitted
    rng = np.random.default_rng(seed)
    bins, table = rng.integers(0, 4, len(weight), np.uint8), rng.integers(0, 9, 256).astype(np.float32)
    candidate = table[bins]
    per_row = solution.errors, solution.curvature, solution.sample.excess
    model = solution.design, per_row, solution.hessian, solution.inverse
    (sums,), (shifts,) = judge.candidate_sums(bins[None], table[None], *model)
    for k, inverse in enumerate(solution.inverse):
        curvature = weight * solution.variance[k]
        cross = rows @ (curvature * candidate)
        assert shifts[k] == pytest.approx(inverse @ cross, abs=1e-6)
        residual = candidate @ (targets[k] - weight * solution.mean[k])
        excess = candidate @ (targets[k] - weight * targets[k].sum() / weight.sum())
        left = curvature @ candidate**2 - cross @ inverse @ cross
        assert sums[k, :3] == pytest.approx([residual, left, excess], rel=1e-6)
        used = rows[1:][inverse.diagonal()[1:] != 0]
        covariance = np.atleast_2d(np.cov([candidate, *used], aweights=curvature))
        correlations = covariance[0, 1:] / np.sqrt(covariance[0, 0] * covariance.diagonal()[1:])
        assert sums[k, 3] == pytest.approx(np.abs(correlations).max(initial=0))


def test_a_candidates_credit_is_near_what_fitting_it_saves(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 2, (4000, 3))
    sample, _ = two_classes(X, X @ [0.8, 0.5, -0.4] + rng.logistic(size=4000) > 0.5, 1)
    rules = [ChosenRule(((at, 2),), (EITHER,)) for at in range(3)]
    solution = Solution.of(sample, rules[:1]).solved(1e-10)
    per_row, tables = (
        (solution.errors, solution.curvature, sample.excess),
        np.tile(np.arange(256, dtype="f"), (3, 1)),
    )
    covers = sample.context.cover([rule.terms for rule in rules])
    sums, shifts = judge.candidate_sums(
        covers, tables, solution.design, per_row, solution.hessian, solution.inverse
    )
    nodes, scoring = np.array([node(1, 0, 0)] * 3), Scoring(1.0, 2.0, 0.0, 1e9)
    scores, steps = judge.credits(sums, shifts, solution.gradient[0], nodes, scoring, 1.0)
    assert scores[0] <= 0  # the model has that rule
    for at in (1, 2):
        longer = Solution.of(sample, [rules[0], rules[at]]).solved(1e-10)
        assert scores[at] + 2 == pytest.approx(solution.objective - longer.objective, rel=0.02)
        assert steps[at] == pytest.approx(longer.weights[:, -1], rel=0.03)


def test_scatter_and_sums_of_any_length(seed):
    rng = np.random.default_rng(seed)
    for rows in (1, 31, 33, 64 + seed, 1500):
        weight, target, copies, mean, variance = rng.random((5, rows)) + 0.1
        found = design.scatter(np.array([weight, target]), copies, mean[None], variance[None])
        assert found == pytest.approx(((target - weight * mean) ** 2 / copies).sum() / (weight @ variance))


def test_a_wide_beam_finds_the_best_conjunctions(seed):
    """The beam keeps the best cut of each side of a feature, so it is exact given the first condition."""
    solution = random_ensemble(seed)
    context, outputs = solution.sample.context, len(solution.mean)
    _, stats, _ = gradient_sample(solution, 1000)
    errors = context.weight * solution.mean - solution.sample.fitted[1:]
    assert stats[:, 1 : 1 + outputs] == pytest.approx(errors.T, abs=1e-3)

    def score(terms):
        sums = stats[naive_cover(context.codes, terms)].sum(axis=0)
        g, h = sums[1 : 1 + outputs], sums[1 + outputs : 1 + 2 * outputs]
        gain = (g**2 / (h * (1 - h / stats[:, 1 + outputs : 1 + 2 * outputs].sum(axis=0)) + 1)).sum() / 2
        gain /= 4 if outputs == 1 and sums[1] * sums[3] < 0 else 1
        return DISCOUNT ** len(terms) * gain - 0.1 * size_of(context, terms) if sums[0] >= 5 else -np.inf

    proposed = BeamSearch(context, FitConfig(5, max_conditions=2), 40).propose(
        solution, Rates(0.1, 0, 1e9), None, False
    )
    found = {terms: score(terms) for terms in map(from_arrays, proposed.features, proposed.masks)}
    singles = [(at, mask) for at, f in enumerate(context.features) for split in f.splits() for mask in split]
    firsts = [terms for terms in found if len(terms) == 1]
    assert max(map(found.get, firsts)) >= max(score([term]) for term in singles) - 1e-9
    pairs = ((*first, term) for first in firsts for term in singles if term[0] != first[0][0])
    assert max(found.values()) >= max(map(score, pairs)) - 1e-9


def test_the_best_slope_is_that_of_trying_every_pair_of_bins(seed):
    X, y = clinic(300, seed, classes=2 + seed % 2)
    training = prepare(X[["age", "marker"]], y).for_model(None, has_slopes=True)
    context = build_context(training, CutpointBinarizer(n_cuts=11))
    solution = Solution.of(Sample.of(context, context.outcome, 1000))
    g, h = context.weight * solution.mean - solution.sample.real[1:], context.weight * solution.variance

    def gain(ramp):
        centres = context.features[ramp.feature].centres
        z = (centres.clip(centres[ramp.first], centres[ramp.last]) - centres[ramp.first])[
            context.codes[ramp.feature]
        ]
        z *= (1 + (ramp.last - ramp.first) / (len(centres) - 1)) / z.max()
        assert design_of(context, [ChosenRule((), (1,), ramp)])[0] == pytest.approx(z)
        return ((g @ z) ** 2 / (h @ z**2 - (h @ z) ** 2 / h.sum(axis=1) + 1)).sum()

    ramps = (
        BeamSearch(context, FitConfig(5), 5, slopes=True)
        .propose(solution, Rates(0.1, 0, 1e9), None, False)
        .ramps
    )
    assert len(ramps) == 2
    for ramp in ramps:
        bins = context.features[ramp.feature].levels
        pairs = [(a, b) for a, b in itertools.combinations(range(bins), 2) if b - a >= bins // 4]
        assert gain(ramp) == pytest.approx(max(gain(Ramp(ramp.feature, *pair)) for pair in pairs), rel=1e-4)


def test_round_numbers(seed):
    marks = np.unique(np.random.default_rng(seed).normal(0, 10.0 ** (seed - 3), 30))
    steps = [m * 10.0**k for k in range(6, -10, -1) for m in (5, 1)]
    for low, high, found in zip(marks, marks[1:], quantiles.round_numbers(marks), strict=False):
        step = next(step for step in steps if np.floor(high / step) * step > low)
        assert low < found <= high
        assert found / step == pytest.approx(round(found / step))


def test_value_hashes_tell_values_apart(seed):
    table = np.random.default_rng(seed).choice([0.0, -0.0, 1, -1, 1e-300, np.nan, -np.nan, np.inf], (3, 2000))
    hashes = np.ones(2000, np.uint64)
    for column in table:
        codes.hash_values(hashes, column)
    rows = [str(row + 0.0) for row in table.T]
    assert len(set(rows)) == len(set(hashes)) == len(set(zip(rows, hashes, strict=True)))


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


def two_classes(X, y, n_cuts):
    context = build_context(prepare(X, y), CutpointBinarizer(n_cuts=n_cuts))
    sample = Sample.of(context, context.target.outcome, 1000)
    return sample, sample.real[1:].mean(axis=1, keepdims=True)


def test_the_teacher_never_sees_the_row_that_it_judges(seed):
    X, y = clinic(400, seed)
    for labels, low, high in ((y, 0.75, 1), (np.random.default_rng(seed).permutation(y), 0, 0.6)):
        sample, _ = two_classes(X, labels, 32)
        taught = teacher.Teacher.of(sample).sample
        opinion = (taught.fitted[1] - taught.own_label * taught.real[1]).round(9)
        assert low < roc_auc_score(sample.real[1] > 0, opinion) < high


def test_the_teachers_regression_is_the_best_by_leave_one_out(seed):
    rng = np.random.default_rng(seed)
    sample, mean = two_classes(rng.random((30, 3)), rng.integers(0, 2, 30), 40)
    basis, y = rng.normal(size=(60 if seed % 2 else 3, 30)), sample.real[1] / sample.real[0]
    ridges = np.geomspace(0.03, 300, 9)
    fits = [cross_val_predict(Ridge(ridge), basis.T, y, cv=LeaveOneOut()) for ridge in ridges]
    best = min(fits, key=lambda fit: ((fit - y) ** 2).sum())
    assert teacher._held_out(basis, sample, mean) == pytest.approx(best - mean)


def test_the_small_regression_is_a_logistic_regression(seed):
    rng = np.random.default_rng(seed)
    leads = rng.normal(size=(3000, 2))
    y = leads @ [0.5, 1.5] + rng.logistic(size=3000) > 1
    line = Regression(binomial_moments, leads.T[:, None], np.array([np.ones(3000), y]), np.zeros(3))
    (proba,) = line.solved().fitted[1]
    assert proba == pytest.approx(
        LogisticRegression(C=1e4).fit(leads, y).predict_proba(leads)[:, 1], abs=0.01
    )


def test_drawn_rows_stand_for_all(seed):
    importance = np.random.default_rng(seed).lognormal(size=5000)
    importance[7] = 3000
    rows, shares = sampling.draw_rows(importance, 400)
    assert shares[rows == 7] == [1]
    assert len(rows) == pytest.approx(400, abs=2)
    assert (importance[rows] / shares).sum() == pytest.approx(importance.sum(), rel=0.01)
