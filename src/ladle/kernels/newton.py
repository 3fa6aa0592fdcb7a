"""Fitting a vote's weights over cells, as ``kernels.logistic`` lays them out, by projected Newton steps."""

import math

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel

START_RIDGE = 1e-6  # the starting points are otherwise free to drift together


@kernel
def log_loss(
    design: Array, term_class: Array, totals: Array, weights: Array
) -> tuple[float, Array, Array, Array]:
    """The vote's loss, its gradient and Hessian in ``weights``, and each cell's probabilities."""
    n_cells, n_terms = design.shape
    n_classes = totals.shape[1]
    gradient, hessian = np.zeros(n_terms), np.zeros((n_terms, n_terms))
    proba, scores = np.zeros((n_cells, n_classes)), np.zeros(n_classes)
    firing = np.zeros(n_terms + 1, np.int64)
    loss = 0.0
    for c in range(n_cells):
        count = 0
        for j in range(n_terms):
            firing[count] = j
            count += design[c, j]
        for k in range(n_classes):
            scores[k] = 0.0
        for a in range(count):
            scores[term_class[firing[a]]] += weights[firing[a]]
        top, odds, size = -np.inf, 0.0, 0.0
        for k in range(n_classes):
            top = max(top, scores[k])
        for k in range(n_classes):
            proba[c, k] = math.exp(scores[k] - top) if scores[k] < top else 1.0
            odds += proba[c, k]
            size += totals[c, k]
            loss -= totals[c, k] * (scores[k] - top)
        loss += size * math.log(odds)
        for k in range(n_classes):
            proba[c, k] /= odds
        for a in range(count):
            j, k = firing[a], term_class[firing[a]]
            expected = size * proba[c, k]
            gradient[j] += expected - totals[c, k]
            for b in range(a + 1):
                other = term_class[firing[b]]
                hessian[j, firing[b]] += expected * ((k == other) - proba[c, other])
    for j in range(n_terms):
        for b in range(j):
            hessian[b, j] = hessian[j, b]
    return loss, gradient, hessian, proba


@kernel
def penalized(
    design: Array, term_class: Array, totals: Array, weights: Array, floor: Array, ridge: float
) -> tuple[float, Array, Array, Array]:
    """``log_loss`` with a penalty of ridge * (√(1 + w²) - 1) on each rule's weight.

    It is quadratic near zero and then linear, so that a strong rule is neither held back nor worth
    splitting into near copies of itself.
    """
    loss, gradient, hessian, proba = log_loss(design, term_class, totals, weights)
    for j in range(len(weights)):
        strength, root = ridge if floor[j] > -np.inf else START_RIDGE, math.sqrt(1 + weights[j] ** 2)
        loss += strength * (root - 1)
        gradient[j] += strength * weights[j] / root
        hessian[j, j] += strength / (root * root * root) + START_RIDGE
    return loss, gradient, hessian, proba


@kernel
def inverse(matrix: Array, free: Array) -> Array:
    """The inverse of a positive definite matrix's ``free`` part, by sweeping, with zeros elsewhere."""
    n = len(free)
    swept = np.zeros((n, n))
    for i in range(n):
        for j in range(n):
            swept[i, j] = matrix[i, j] * (free[i] & free[j])
    row = np.zeros(n)
    for p in range(n):
        if not free[p]:
            continue
        scale = 1 / max(swept[p, p], START_RIDGE)
        swept[p, p] = 1.0
        for j in range(n):
            row[j] = swept[p, j] * scale
        for i in range(n):
            factor, swept[i, p] = swept[i, p], 0.0
            for j in range(n):
                swept[i, j] -= factor * row[j]
        for j in range(n):
            swept[p, j] = row[j]
    return swept


@kernel
def newton(
    design: Array, term_class: Array, totals: Array, start: Array, floor: Array, movable: Array, ridge: float
) -> tuple[Array, float, Array, Array]:
    """The best weights at or above ``floor``, their loss, each cell's chances, and the inverse Hessian."""
    n = len(start)
    weights, free, step = start, np.zeros(n, np.bool_), np.zeros(n)
    loss, gradient, hessian, proba = penalized(design, term_class, totals, weights, floor, ridge)
    for _ in range(50):
        for j in range(n):
            free[j] = movable[j] and (weights[j] > floor[j] or gradient[j] < 0)
        covariance = inverse(hessian, free)
        promised = longest = 0.0
        for i in range(n):
            step[i] = 0.0
            for j in range(n):
                step[i] += covariance[i, j] * gradient[j]
            promised, longest = promised + step[i] * gradient[i], max(longest, abs(step[i]))
        if promised < 1e-3:
            break
        length, trial, improved = min(1.0, 4 / longest), np.zeros(n), False
        for _ in range(20):
            for j in range(n):
                trial[j] = max(weights[j] - length * step[j], floor[j])
            outcome = penalized(design, term_class, totals, trial, floor, ridge)
            if outcome[0] < loss:
                weights, improved = trial, True
                loss, gradient, hessian, proba = outcome
                break
            length /= 2
        if not improved:
            break
    return weights, loss, proba, inverse(hessian, movable)
