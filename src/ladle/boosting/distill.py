"""Distillation: a few rules fitted to hard labels chase their noise, and those fitted to a teacher's do less so.

The teacher is a forest blended with a ridge regression, both judged out of sample. It labels the training rows, and
is then thrown away.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.sample import Sample
from ladle.boosting.significance import null_gain
from ladle.boosting.solver import Solution
from ladle.kernels.forest import out_of_bag
from ladle.kernels.ties import first_best
from ladle.outcomes.newton import Regression

# With more rows than this, hard labels rank new rows as well as soft ones.
TAUGHT_ROWS = 6000
# The forest's trees see about this many rows in all, which takes about as long as finding the rules.
FOREST_ROWS = 30_000
# Past this many products the regression would cost more than the rules.
REGRESSION_WORK = 2e9
# A condition gains by chance on soft labels about this share of what it does on hard ones.
SOFT_NOISE = 0.02


@dataclass(frozen=True)
class SoftTargets:
    """The rows with soft labels, and the teacher's ``loss`` on rows that it did not see."""

    sample: Sample
    loss: float
    own_label: float

    def penalties(self, given: Solution) -> tuple[float, float]:
        """For a condition and for a rule."""
        chance = null_gain(self.sample.context)
        price = self.sample.outcome.teaching.rule_share * max(given.loss - self.loss, 0)
        if self.sample.context.has_fragments:
            # Most fragments are in few rows, so a sound rule explains little of the whole. It need only beat what
            # chance gains on the teacher's noise and on the labels' real share; a condition, the greater of the two.
            noises = SOFT_NOISE * chance, self.own_label**2 * chance
            return max(noises), min(price, sum(noises))
        return SOFT_NOISE * chance, price

    def is_beaten_by(self, solution: Solution) -> bool:
        """Whether rules fitted to the real labels leave the teacher nothing to add.

        They must do better after paying for their length. If they get every row right, what they pay may be up to
        twice the teacher's loss or an eighth of what they explain, or anything with two classes.
        """
        context, penalty = solution.sample.context, null_gain(self.sample.context)
        price = penalty * sum(len(context.conditions(rule.terms)) for rule in solution.rules)
        if solution.sample.outcome.has_dispersion:  # chance gains in proportion to the noise that is left
            price *= min(solution.loss / max(Solution.of(solution.sample).loss, 1e-300), 1)
            return bool(solution.loss + price < self.loss)
        if solution.sample.outcome.teaching.sets_points and np.allclose(
            solution.sums[1:], solution.sums[0] * solution.mean.round()
        ):
            return len(solution.mean) == 1 or price < max(
                2 * self.loss + penalty, Solution.of(solution.sample).loss / 8
            )
        return solution.loss + price + 2 < self.loss


def distill(sample: Sample, seed: int) -> SoftTargets:
    real, teaching = sample.real, sample.outcome.teaching
    mean = real[1:].sum(axis=1, keepdims=True) / real[0].sum()
    opinions = np.array([_forest(sample, mean, seed), _regression(sample, mean)])
    # The best blend of the two with no negative share, drawn toward the forest alone.
    sizes, prior = [len(opinions), len(mean)], np.eye(len(opinions) + len(mean))[0]
    ridge, floor = np.repeat([0.5, 0.1], sizes), np.repeat([0, -np.inf], sizes)
    blend = Regression(sample.outcome.moments, opinions, real, prior, 0.0, ridge, prior, floor).solved(0.005)
    soft, loss = blend.fitted[1], blend.objective
    # Rounded, so that the last bits of a matrix product cannot change a rule.
    soft = np.round(soft * 2**16) / 2**16
    own = teaching.own_label
    if sample.outcome.has_dispersion:  # labels with little noise are worth more than the teacher's
        own *= max(1 - (loss - sample.saturated) / max(Solution.of(sample).loss, 1e-300), 0) ** 2
    fitted = np.vstack([real[0], own * real[1:] + (1 - own) * real[0] * soft])
    if len(mean) > 1:  # after the rounding, a row's chances must still add up to 1
        fitted[0] = fitted[1:].sum(axis=0)
    return SoftTargets(replace(sample, fitted=fitted, ridge=teaching.ridge), loss - sample.saturated, own)


def _forest(sample: Sample, mean: Array, seed: int) -> Array:
    context, searched = sample.context, slice(sample.context.n_searched)
    units = (
        (context.count, np.arange(len(context)))
        if context.person is None
        else (np.ones(len(context)), context.person)
    )
    rows = sample.real, sample.real[1:].argmax(axis=0).astype(np.uint8), units[0], units[1]
    # A tree's work grows as the root of the features and a search's as their number, so a wide table affords more.
    root = math.sqrt(context.n_searched)
    trees = min(max(FOREST_ROWS // len(context), round(2 * root), 20), 100)
    tried = max(round(sample.outcome.teaching.tries * root), 4)
    traits = context.levels[searched], context.nominal[searched]
    votes = out_of_bag(
        context.codes,
        *traits,
        *rows,
        trees,
        tried,
        sample.outcome.teaching.leaf * sample.scale,
        np.array([seed], np.uint64),
    )
    prior = 0.05 * votes[0] + 0.1  # so that no chance is 0
    return sample.outcome.raw_score((votes[1:] + prior * mean) / (votes[0] + prior))


def _regression(sample: Sample, mean: Array) -> Array:
    """Held-out predictions of a ridge regression on ranks, with indicators of categories and gaps."""
    context, (weight, *targets) = sample.context, sample.real
    n, levels, nominal = (
        len(context),
        context.levels[: context.n_searched],
        context.nominal[: context.n_searched],
    )
    ends = np.cumsum(levels + 1)
    starts = ends - levels - 1
    slots = context.codes[: len(ends)] + starts[:, None]
    rows = np.bincount(slots.ravel(), np.tile(context.count, len(ends)), ends[-1])
    owner = np.repeat(np.arange(len(ends)), levels + 1)
    is_gap = np.arange(ends[-1]) == ends[owner] - 1
    flagged = np.flatnonzero((nominal[owner] | is_gap) & (rows >= 3))
    width = len(flagged) + len(ends)
    if width * n * max(min(width, n), 200) > REGRESSION_WORK:
        return np.zeros((len(mean), n))
    below = np.cumsum(rows) - rows
    filled = np.maximum(below[ends - 1] - below[starts], 1)
    ranks = np.where(is_gap, 1, (2 * (below - below[starts][owner]) + rows) / filled[owner])
    design = np.vstack([ranks[slots[~nominal]], slots[owner[flagged]] == flagged[:, None]])

    total, root, wanted = weight.sum(), np.sqrt(weight), (targets / weight - mean).T
    design -= (design @ weight / total)[:, None]
    design *= root
    is_tall = len(design) <= n
    spread, vectors = np.linalg.eigh(design @ design.T if is_tall else design.T @ design)
    axes = (design.T @ vectors if is_tall else vectors * np.sqrt(spread.clip(0))) / root[:, None]
    ridges = np.geomspace(3, 3000, 7)[:, None]
    if context.person is None:
        shrinkage = 1 / (spread + ridges)
        leverage = ((shrinkage @ np.square(axes).T + 1 / total) * weight / context.count).clip(0, 1 - 1e-9)[
            :, :, None
        ]
        fits = axes @ (shrinkage[:, :, None] * (axes.T @ (wanted * weight[:, None])))
        fits = (fits - leverage * wanted) / (1 - leverage)
    else:
        fits = np.zeros((len(ridges), *wanted.shape))
        for held in (context.person % 5 == fold for fold in range(5)):
            weighted = axes[~held].T * weight[~held]
            spread, vectors = np.linalg.eigh(weighted @ axes[~held])
            pull = vectors.T @ weighted @ wanted[~held]
            fits[:, held] = axes[held] @ vectors @ (pull / (spread + ridges)[:, :, None])
    best = fits[first_best(-np.square(fits - wanted).sum(axis=2) @ weight)]
    return np.asarray(
        best.T / sample.outcome.moments(sample.outcome.raw_score(mean))[2].mean()
    )  # one Newton step
