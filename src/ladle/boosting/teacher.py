"""Distillation: a few rules fitted to real labels chase their noise, and rules fitted to a teacher's do less so.

The teacher is one ridge regression, on a smooth curve for each column and a Gaussian kernel for their interactions.
It predicts each row without seeing it, draws no random number, and is thrown away after the fit.
"""

from dataclasses import dataclass, replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.evidence import inflation, null_gain
from ladle.boosting.sample import Sample
from ladle.boosting.solver import Solution
from ladle.context.context import Context
from ladle.kernels.ties import first_best
from ladle.outcomes.newton import Regression
from ladle.outcomes.turns import renewed_line

# How many rows the kernel compares each row with (Nyström's approximation), and how many cosines a curve has.
QUICK, THOROUGH = (48, 1), (128, 2)
# The curves are left out where the regression would take more multiplications than this.
MOST_WORK = 2e9
RIDGES = np.geomspace(0.03, 300, 9)


@dataclass(frozen=True)
class Teacher:
    """``sample`` has the soft labels. ``loss`` is the teacher's on the real labels of rows that it did not see.

    ``evidence`` is what it saves there, in units of chance.
    """

    sample: Sample
    loss: float
    evidence: float

    @classmethod
    def of(cls, sample: Sample) -> "Teacher":
        outcome, real = sample.outcome, sample.real
        mean = real[1:].sum(axis=1, keepdims=True) / real[0].sum()
        start = outcome.raw_score(mean)
        opinion = _held_out(_basis(sample), sample, mean) / outcome.moments(start)[2].mean()
        # Least squares ranks the rows. The outcome's own loss then sets the scale, which cannot be negative.
        coefficients, floor = np.append(0.0, start), np.append(0.0, np.full(len(mean), -np.inf))
        flat = Regression(outcome.moments, opinion[None], real, coefficients, 0.0, 0.1, coefficients, floor)
        line = replace(flat, coefficients=np.append(1.0, start)).solved(1e-3)
        loss, pull = sample.loss(line.raw), opinion[0] - opinion[0] @ real[0] / real[0].sum()
        _, mean, variance = flat.fitted
        chance = inflation(sample, pull, mean, real[0] * variance, 0, sample.dispersion(mean, variance))
        line, outcome = renewed_line(line, outcome, sample.context.target, sample.context.weight, 1e-3)
        # The less noise the real labels have, the more of them is kept.
        left, own = min(sample.dispersion(*line.fitted[1:]), 1), outcome.tuning.own_label
        own += 0.9 * (1 - own) * (1 - left) ** 2
        soft = np.vstack([line.sums[0], own * real[1:] + (1 - own) * line.sums[0] * line.fitted[1]])
        ridge = outcome.tuning.soft_ridge * left
        taught = replace(sample, outcome=outcome, fitted=soft, own_label=own, ridge=ridge)
        return cls(taught, loss, (sample.loss(flat.raw) - loss) / chance)

    def is_beaten_by(self, solution: Solution) -> bool:
        """Whether rules that were fitted to the real labels do better, after paying for their conditions."""
        real, size = solution.working.real, sum(len(rule.features) for rule in solution.rules)
        price = null_gain(self.sample.context) * size * solution.dispersion
        if np.abs(real[1:] / real[0] - solution.mean.round()).max() > 1e-5:
            return bool(solution.loss + price < self.loss)
        # Every row is right, so only the ridge keeps the loss above 0. With many classes that can be luck.
        return len(solution.mean) == 1 or price < self.loss


def _basis(sample: Sample) -> Array:
    """The regression's columns, in shape (columns, rows). The curves and the kernel have about equal variance."""
    context = sample.context
    landmarks, cosines = THOROUGH if sample.tuning.is_thorough else QUICK
    lines, curves = _smooth_terms(context, cosines)
    squares = np.einsum("fi,fi->i", lines, lines)
    distances = np.maximum(squares[:landmarks, None] + squares - 2 * lines[:, :landmarks].T @ lines, 0)
    likeness = np.exp(-distances / (distances.mean() or 1))
    root = np.linalg.cholesky(likeness[:, :landmarks] + 1e-3 * np.eye(len(likeness)))
    kernel, width = np.linalg.inv(root) @ likeness, len(lines) + len(curves)
    if width * len(context) * min(width, len(context)) > MOST_WORK:
        return np.asarray(kernel)
    additive = np.vstack([lines, curves])
    return np.vstack([additive * (0.5 / (np.sqrt(additive.var(axis=1).sum()) or 1)), kernel])


def _smooth_terms(context: Context, cosines: int) -> tuple[Array, Array]:
    """Each ordered feature's rank and an indicator of each common category or gap; and some cosines of each rank."""
    levels, nominal = context.levels[: context.n_searched], context.nominal[: context.n_searched]
    ends = np.cumsum(levels + 1)
    starts, owner = ends - levels - 1, np.repeat(np.arange(len(ends)), levels + 1)
    slots = context.codes[: len(ends)] + starts[:, None]
    rows = np.bincount(slots.ravel(), np.tile(context.count, len(ends)), ends[-1])
    is_gap, below = np.arange(ends[-1]) == ends[owner] - 1, np.cumsum(rows) - rows
    filled = np.maximum(below[ends - 1] - below[starts], 1)
    ranks = np.where(is_gap, 0.5, (below - below[starts][owner] + rows / 2) / filled[owner])
    flagged = np.flatnonzero((nominal[owner] | is_gap) & (rows >= 3))
    lines = np.vstack([3 * ranks[slots[~nominal]], slots[owner[flagged]] == flagged[:, None]])
    curved = slots[~nominal & (levels > 3)]
    return lines, np.vstack([(np.cos(k * np.pi * ranks) / k)[curved] for k in range(2, 2 + cosines)])


def _held_out(basis: Array, sample: Sample, mean: Array) -> Array:
    """Each row's prediction less ``mean``, without that row or its person, under the best of several ridges."""
    (weight, *targets), person = sample.real, sample.context.person
    total, root, wanted = weight.sum(), np.sqrt(weight), (targets / weight - mean).T
    basis = (basis - (basis @ weight / total)[:, None]) * root
    is_tall = len(basis) <= len(weight)
    spread, vectors = np.linalg.eigh(basis @ basis.T if is_tall else basis.T @ basis)
    axes = (basis.T @ vectors if is_tall else vectors * np.sqrt(spread.clip(0))) / root[:, None]
    ridges = RIDGES[:, None] * total / np.sum(sample.copies)
    if person is None:
        shrinkage = 1 / (spread + ridges)
        leverage = (shrinkage @ np.square(axes).T + 1 / total) * weight / sample.copies
        leverage = leverage.clip(0, 1 - 1e-9)[:, :, None]
        fits = axes @ (shrinkage[:, :, None] * (axes.T @ (wanted * weight[:, None])))
        fits = (fits - leverage * wanted) / (1 - leverage)
    else:
        fits = np.zeros((len(ridges), *wanted.shape))
        for held in (person % 5 == fold for fold in range(5)):
            centred = axes - np.average(axes[~held], axis=0, weights=weight[~held])
            weighted = centred[~held].T * weight[~held]
            spread, vectors = np.linalg.eigh(weighted @ centred[~held])
            pull = vectors.T @ weighted @ wanted[~held]
            fits[:, held] = centred[held] @ vectors @ (pull / (spread + ridges)[:, :, None])
    return np.ascontiguousarray(fits[first_best(-np.square(fits - wanted).sum(axis=2) @ weight)].T)
