"""Proposing conjunctions on which the model so far is wrong."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ladle.arrays import Array
from ladle.boosting.sample import RIDGE
from ladle.boosting.solver import Solution
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.pattern import Term, to_arrays
from ladle.kernels import beam, cells

# A rule of c conditions is credited with DISCOUNT**c of its gain, so that a longer one must be clearly better.
DISCOUNT = 0.87
# A search sees this many rows over the root of its work for one row, drawn by their gradients, and at least that
# many. Its finalists are judged on all.
SEARCHED_ROWS, FEWEST_SEARCHED = 20_000, 1500
# A longer rule is hard to keep in mind, and is sought only if ``max_conditions`` asks.
MAX_CONDITIONS = 4


class Candidates(NamedTuple):
    """Conjunctions as ``codes.cover`` takes them, each with its size in conditions and any sign that it must have."""

    features: Array
    masks: Array
    sizes: Array
    signs: Array


class Proposer(Protocol):
    def propose(
        self, solution: Solution, penalty: float, sign: int, like: Sequence[Term] = (), wide: bool = False
    ) -> Candidates:
        """Promising additions: variants of the conjunction ``like`` if there is one, and more of them if ``wide``.

        Unless ``sign`` is 0, only points of that sign are wanted.
        """


def gradient_sample(solution: Solution, size: int) -> tuple[Array, Array, float]:
    """Rows, their ``stats`` for the beam search, and how many times more chance gains on them than on all."""
    sample, mean = solution.sample, solution.mean
    rows, shares, inflation = np.arange(len(sample.context)), np.ones(len(sample.context)), 1.0
    if len(rows) > size:
        error = cells.row_errors(solution.cell, sample.fitted, mean)
        rows, shares = cells.draw_rows(error + error.mean() / 4, size)
        inflation = float(np.square(error[rows] / shares).sum() / np.square(error).sum())
    base = solution.sums[1].sum() / solution.sums[0].sum()
    stats = cells.row_stats(
        rows, shares, solution.cell, sample.fitted, sample.context.count, mean, solution.variance, base
    )
    return rows, stats, inflation


class BeamSearch:
    """A beam search over the histograms of one context."""

    def __init__(self, context: Context, config: FitConfig, width: int) -> None:
        self.config, self.width, self.depth = config, width, config.max_conditions or MAX_CONDITIONS
        searched = slice(context.n_searched)
        self.by_row = np.ascontiguousarray(context.codes[searched].T)
        flags = [feature.flags_missing for feature in context.features]
        traits = context.levels, context.nominal, flags, context.subjects, config.directions(context, 1)
        self.traits = np.column_stack(traits).astype(np.int64)[searched]

    def propose(
        self, solution: Solution, penalty: float, sign: int, like: Sequence[Term] = (), wide: bool = False
    ) -> Candidates:
        context, outputs = solution.sample.context, len(solution.mean)
        effort = 4 if wide else 1
        size = effort * SEARCHED_ROWS / math.sqrt(len(self.traits) * (outputs + 1) / 2)
        rows, stats, inflation = gradient_sample(solution, max(round(size), FEWEST_SEARCHED))
        stems = [[*like[:at], *like[at + 1 :]] for at in range(len(like))] + [like]
        width = effort * self.width
        features, masks, nodes = self.run(
            context, rows, stats, outputs, penalty * inflation, stems, width, sign
        )
        kept = np.flatnonzero(nodes[:, beam.CONDITIONS])
        return Candidates(features[kept], masks[kept], nodes[kept, beam.CONDITIONS], nodes[kept, beam.SIGN])

    def run(
        self,
        context: Context,
        rows: Array,
        stats: Array,
        outputs: int,
        penalty: float,
        stems: Sequence[Sequence[Term]],
        width: int,
        sign: int = 0,
    ) -> tuple[Array, Array, Array]:
        """The ``stems`` and then the best conjunctions that extend them: by one condition, unless they are empty."""
        room = len(stems) + width * (1 if stems[-1] else self.depth)
        features, masks = np.full((room, self.depth), -1), np.zeros((room, self.depth, 4), np.uint64)
        nodes = np.zeros((room, 4))
        nodes[:, beam.SCORE], nodes[0, beam.SIGN] = -np.inf, sign
        if stems[-1]:
            features[: len(stems)], masks[: len(stems)] = to_arrays(stems, self.depth)
            nodes[: len(stems), beam.CONDITIONS :] = [
                (size_of(context, terms), self._required_sign(context, terms) or sign) for terms in stems
            ]
        per_hessian = 1 / (np.einsum("ij->j", stats)[1 + outputs : 1 + 2 * outputs] + 1e-300)
        scoring = beam.Scoring(RIDGE, DISCOUNT, penalty, float(self.config.min_rows))
        arrays = context.codes, self.by_row, rows, stats, per_hessian, self.traits
        beam.beam_search(*arrays, scoring, features, masks, nodes, len(stems), width)
        return features, masks, nodes

    def _required_sign(self, context: Context, terms: Sequence[Term]) -> int:
        for at, mask in terms:
            feature = context.features[at]
            if feature.column.direction and feature.side(mask):
                return (
                    feature.side(mask) * feature.column.direction * (-1 if self.config.positive == 0 else 1)
                )
        return 0


def size_of(context: Context, terms: Sequence[Term]) -> float:
    """In conditions. Each end of an interval is one, and each further value in a set a part of one."""
    return sum(1 + beam.VALUE_COST * max(context.features[at].listed(mask) - 1, 0) for at, mask in terms)
