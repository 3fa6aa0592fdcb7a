"""Proposing conjunctions on which the model so far is wrong."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ladle.arrays import Array
from ladle.boosting.evidence import Rates
from ladle.boosting.sample import RIDGE
from ladle.boosting.solver import ChosenRule, Ramp, Solution
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.pattern import Term, to_arrays
from ladle.kernels import beam, design
from ladle.kernels.ties import descending

# A rule of c conditions is credited with DISCOUNT**c of its gain, so that a longer one must be clearly better.
DISCOUNT = 0.87
# The search samples rows in proportion to their gradient. The sample has SEARCHED_ROWS / sqrt(features * outputs)
# rows, and at least FEWEST_SEARCHED. Its finalists are judged on all the rows.
SEARCHED_ROWS, FEWEST_SEARCHED = 20_000, 1500
# A longer rule is hard to keep in mind, and is sought only if ``max_conditions`` asks.
MAX_CONDITIONS = 4


class Candidates(NamedTuple):
    """Conjunctions as ``codes.cover`` takes them, each with its size in conditions and any sign that it must have.

    ``apart`` is what a conjunction's columns gain one by one, which it must beat. ``ramps`` has, by position, the
    slope of each candidate that has one.
    """

    features: Array
    masks: Array
    sizes: Array
    signs: Array
    apart: Array
    ramps: dict[int, Ramp]


class Proposer(Protocol):
    def propose(self, solution: Solution, rates: Rates, like: ChosenRule | None, wide: bool) -> Candidates:
        """Promising additions: variants of the rule ``like`` if there is one, and more of them if ``wide``."""


def gradient_sample(solution: Solution, size: int) -> tuple[Array, Array, float]:
    """Rows, their ``stats`` for the beam search, and how many times more chance gains on them than on all."""
    sample, mean = solution.working, solution.mean
    rows, shares, inflation = np.arange(len(sample.context)), np.ones(len(sample.context)), 1.0
    if len(rows) > size:
        error = design.row_errors(sample.fitted, mean)
        rows, shares = design.draw_rows(error + error.mean() / 4, size)
        inflation = float(np.square(error[rows] / shares).sum() / (np.square(error).sum() or 1))
    base = sample.fitted[1].sum() / sample.fitted[0].sum()
    return (
        rows,
        design.row_stats(rows, shares, sample.fitted, sample.context.count, mean, solution.variance, base),
        inflation,
    )


class BeamSearch:
    """A beam search over the histograms of one context."""

    def __init__(
        self, context: Context, config: FitConfig, width: int, slopes: bool = False, sign: int = 0
    ) -> None:
        """Unless ``sign`` is 0, it seeks only rules whose points have that sign."""
        self.sign = sign
        self.config, self.width, self.depth = config, width, config.max_conditions or MAX_CONDITIONS
        searched = context.features[: context.n_searched]
        self.by_row = np.ascontiguousarray(context.codes[: len(searched)].T)
        flags = [feature.flags_missing for feature in context.features]
        given = {
            rule.slope.column for rule in context.given if rule.slope and not rule.conditions[1:]
        }  # a second slope would undo the user's
        sloped = [
            slopes and not sign and len(f.centres) > 2 and f.column.name not in given
            for f in context.features
        ]
        traits = (
            context.levels,
            context.nominal,
            flags,
            context.subjects,
            config.directions(context, 1),
            sloped,
        )
        self.traits = np.column_stack(traits).astype(np.int64)[: len(searched)]
        self.centres = np.zeros((len(searched), self.traits[:, beam.LEVELS].max() * any(sloped)))
        for at in np.flatnonzero(self.traits[:, beam.SLOPED]):
            self.centres[at, : searched[at].levels] = searched[at].centres

    def propose(self, solution: Solution, rates: Rates, like: ChosenRule | None, wide: bool) -> Candidates:
        context, outputs, effort = solution.sample.context, len(solution.mean), 4 if wide else 1
        size = effort * SEARCHED_ROWS / math.sqrt(len(self.traits) * (outputs + 1) / 2)
        rows, stats, inflation = gradient_sample(solution, max(round(size), FEWEST_SEARCHED))
        own, width = like.terms if like else (), effort * self.width
        stems = [*dict.fromkeys([(), *(own[:at] + own[at + 1 :] for at in range(len(own))), own])]
        room = len(stems) + width * (1 if like else self.depth)
        features, masks = np.full((room, self.depth), -1), np.zeros((room, self.depth, 4), np.uint64)
        features[: len(stems)], masks[: len(stems)] = to_arrays(stems, self.depth)
        nodes = np.zeros((room, 4))
        nodes[:, beam.SCORE] = -np.inf
        nodes[: len(stems), beam.CONDITIONS :] = [
            (size_of(context, s), self._required_sign(context, s)) for s in stems
        ]

        taken = np.zeros(self.centres.shape, np.uint8)
        for number, rule in enumerate(solution.rules):
            if rule.ramp and not rule.is_kept:
                taken[rule.ramp.feature, rule.ramp.first : rule.ramp.last] = 1 + number % 255
        singles, slopes = np.zeros(len(self.traits)), np.zeros((len(self.traits), 3))
        per_hessian = 1 / (np.einsum("ij->j", stats)[1 + outputs : 1 + 2 * outputs] + 1e-300)
        scoring = beam.Scoring(
            RIDGE,
            DISCOUNT,
            rates.per_condition * inflation,
            float(self.config.min_rows),
            rates.reversal * inflation,
        )
        arrays = context.codes, self.by_row, rows, stats, per_hessian, self.traits
        beam.beam_search(
            *arrays, scoring, features, masks, nodes, len(stems), width, self.centres, taken, singles, slopes
        )

        if self.config.max_points:
            # A pocket card has one slope to a column. Only a single condition can be turned into a risk factor.
            slopes[taken.any(axis=1)] = 0
            is_long = (features >= 0).sum(axis=1) > 1
            nodes[is_long & (nodes[:, beam.SIGN] == -self.config.way), beam.CONDITIONS] = 0
            nodes[is_long, beam.SIGN] = self.config.way
        kept = np.flatnonzero(nodes[:, beam.CONDITIONS])
        sloped = [at for at in descending(slopes[:, 0].clip(0))[:width].tolist() if slopes[at, 0] > 0]
        ramps = {place: Ramp(at, *map(int, slopes[at, 1:])) for place, at in enumerate(sloped, len(kept))}
        chosen = np.append(kept, np.zeros(len(sloped), int))  # a slope has the conditions of the empty stem
        sizes, signs = nodes[chosen, beam.CONDITIONS], nodes[chosen, beam.SIGN]
        sizes[len(kept) :], signs[len(kept) :] = 1, self.traits[sloped, beam.DIRECTION]

        subjects, alone = context.subjects.tolist(), np.zeros(len(context.features))
        np.maximum.at(alone, self.traits[:, beam.COLUMN], singles)
        columns = [{subjects[at] for at in own if at >= 0} for own in features[chosen].tolist()]
        apart = np.array([sum(alone[c] for c in own) if len(own) > 1 else 0 for own in columns])
        # On a sample, each column gains more by chance than it does on all the rows.
        apart = np.maximum(apart - (inflation - 1) * rates.per_condition * sizes, 0)
        return Candidates(features[chosen], masks[chosen], sizes, signs, apart, ramps)

    def _required_sign(self, context: Context, terms: Sequence[Term]) -> int:
        """The sign of the points that ``monotone`` allows a conjunction, or 0 for any."""
        signs = (
            context.features[at].side(mask) * context.features[at].column.direction for at, mask in terms
        )
        return next(filter(None, signs), 0) * self.config.way or self.sign


def size_of(context: Context, terms: Sequence[Term]) -> float:
    """How many conditions a conjunction counts as. An interval counts twice, and a set more for each further value."""
    return sum(1 + beam.VALUE_COST * max(context.features[at].listed(mask) - 1, 0) for at, mask in terms)
