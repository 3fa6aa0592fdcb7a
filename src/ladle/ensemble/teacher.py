"""Soft labels: each row's class, blended with what models that never saw the row expect of it.

A few rules fitted to hard labels chase their noise. The teacher is a forest and a ridge regression,
both judged out of sample, and is thrown away once the rules are found.
"""

import math
from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.kernels.forest import out_of_bag

# The share of a soft label that is the true one, for two classes and for more, of which a teacher knows less.
OWN_LABEL = 0.25, 0.45
TREES, TREE_ROWS = 60, 60_000
RIDGES = (3, 10, 30, 100, 300, 3000)
# Past this many products the regression would cost more than the rules.
REGRESSION_WORK = 2e9


@dataclass(frozen=True)
class SoftTargets:
    """``soft`` has shape (rows, classes). ``loss`` is the teacher's, on rows that it did not see."""

    soft: Array
    loss: float


def distill(context: Context, seed: int) -> SoftTargets:
    hard = np.eye(context.n_classes)[context.y]
    opinions = np.array([_forest(context, seed), _regression(context, hard)])
    proba, loss = _stacked(opinions, hard, context.weight)
    own = OWN_LABEL[context.n_classes > 2]
    # Rounded, so that the last bits of a matrix product cannot change a rule.
    soft = np.round((own * hard + (1 - own) * proba) * 4096) + 1e-6
    return SoftTargets(soft / soft.sum(axis=1, keepdims=True), loss)


def _forest(context: Context, seed: int) -> Array:
    rows = context.y, context.weight, context.count
    trees = min(max(TREE_ROWS // len(context), TREES // 2), 2 * TREES)
    tries = round(2 * math.sqrt(len(context.features)))
    state = np.array([seed], np.uint64)
    votes = out_of_bag(
        context.codes, context.levels, context.nominal, *rows, context.n_classes, trees, tries, state
    )
    shares = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(np.log(0.95 * shares + 0.05 * context.totals / context.totals.sum()))


def _regression(context: Context, hard: Array) -> Array:
    """Leave-one-out predictions of a ridge regression on ranks, with indicators of categories and gaps."""
    ends = np.cumsum(context.levels + 1)
    starts = ends - context.levels - 1
    slots = context.codes[: len(ends)] + starts[:, None]
    rows = np.bincount(slots.ravel(), np.tile(context.count, len(ends)), ends[-1])
    owner = np.repeat(np.arange(len(ends)), context.levels + 1)
    is_gap = np.arange(ends[-1]) == ends[owner] - 1
    flagged = np.flatnonzero((context.nominal[owner] | is_gap) & (rows >= 3))
    width = len(flagged) + len(ends)
    if width * len(hard) * max(min(width, len(hard)), 200) > REGRESSION_WORK:
        return np.zeros_like(hard)
    below = np.cumsum(rows) - rows
    filled = np.maximum(below[ends - 1] - below[starts], 1)
    ranks = np.where(is_gap, 1, (2 * (below - below[starts][owner]) + rows) / filled[owner])
    design = np.vstack([ranks[slots[~context.nominal]], slots[owner[flagged]] == flagged[:, None]])

    weight, total = context.weight, context.weight.sum()
    root, wanted = np.sqrt(weight), hard - context.totals / total
    design = (design - (design @ weight / total)[:, None]) * root
    is_tall = len(design) <= len(hard)
    spread, vectors = np.linalg.eigh(design @ design.T if is_tall else design.T @ design)
    axes = (design.T @ vectors if is_tall else vectors * np.sqrt(spread.clip(0))) / root[:, None]
    pull, squares = axes.T @ (wanted * weight[:, None]), axes**2
    fits = []
    for ridge in RIDGES:
        leverage = ((squares @ (1 / (spread + ridge)) + 1 / total) * weight / context.count).clip(
            0, 1 - 1e-9
        )[:, None]
        fits.append((axes @ (pull / (spread + ridge)[:, None]) - leverage * wanted) / (1 - leverage))
    best: Array = min(fits, key=lambda fit: weight @ ((wanted - fit) ** 2).sum(axis=1))
    return 3 * best  # about log odds


def _stacked(opinions: Array, hard: Array, weight: Array) -> tuple[Array, float]:
    """Calibrated chances from a non-negative blend of ``opinions`` (teachers, rows, classes), and their loss."""
    m, k = len(opinions), hard.shape[1]
    prior = np.append(np.eye(m)[0], np.zeros(k))
    ridge, floor = np.repeat([0.5, 0.1], [m, k]), np.repeat([0, -np.inf], [m, k])
    flat = opinions.reshape(m, -1)

    def judged(blend: Array) -> tuple[float, Array]:
        scores = (blend[:m] @ flat).reshape(-1, k) + blend[m:]
        odds = np.exp(scores.clip(-30, 30))
        proba = odds / (odds @ np.ones((k, 1)))
        return float(ridge @ (blend - prior) ** 2 / 2 - (weight @ (hard * np.log(proba))).sum()), proba

    blend = prior
    loss, proba = judged(blend)
    for _ in range(20):
        mass, means = proba * weight[:, None], (opinions * proba) @ np.ones(k)
        errors = mass - hard * weight[:, None]
        gradient = np.append(flat @ errors.ravel(), errors.sum(axis=0)) + ridge * (blend - prior)
        moments = np.vstack([means, proba.T])
        hessian = np.diag(ridge + np.append(np.zeros(m), mass.sum(axis=0))) - (moments * weight) @ moments.T
        mixed = np.ones(len(hard)) @ (opinions * mass)
        hessian[:m, :m] += (flat * mass.ravel()) @ flat.T
        hessian[:m, m:] += mixed
        hessian[m:, :m] += mixed.T
        free, step = (blend > floor) | (gradient < 0), np.zeros(m + k)
        step[free] = np.linalg.solve(hessian[free][:, free], gradient[free])
        if step @ gradient < 0.01:
            break
        trials = (np.maximum(blend - step / 2**halvings, floor) for halvings in range(20))
        better = next(((trial, outcome) for trial in trials if (outcome := judged(trial))[0] < loss), None)
        if better is None:
            break
        blend, (loss, proba) = better
    return proba, loss
