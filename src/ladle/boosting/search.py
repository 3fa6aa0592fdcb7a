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
from ladle.kernels import beam
from ladle.kernels.sampling import search_sample

# The search samples rows in proportion to their gradient. The sample has SEARCHED_ROWS / sqrt(features * outputs)
# rows, and at least FEWEST_SEARCHED. Its finalists are judged on all the rows.
SEARCHED_ROWS, FEWEST_SEARCHED = 20_000, 1500
# A longer rule is hard to keep in mind, and is sought only if ``max_conditions`` asks.
MAX_CONDITIONS = 4


class Candidates(NamedTuple):
    """Conjunctions as ``codes.cover`` takes them, and their ``nodes`` as ``kernels.beam`` lays them out.

    The last candidates are the ``ramps``, which have no conditions.
    """

    features: Array
    masks: Array
    nodes: Array
    ramps: Sequence[Ramp] = ()


class Proposer(Protocol):
    def propose(self, solution: Solution, rates: Rates, like: ChosenRule | None, wide: bool) -> Candidates:
        """Promising additions: variants of the rule ``like`` if there is one, and more of them if ``wide``."""


def gradient_sample(solution: Solution, size: int) -> tuple[Array, Array, float]:
    """Rows, their ``stats`` for the beam search, and how many times more chance gains on them than on all."""
    sample = solution.sample
    return search_sample(sample.context.count, solution.errors, solution.curvature, sample.excess, size)


class BeamSearch:
    """A beam search over the histograms of one context."""

    def __init__(
        self, context: Context, config: FitConfig, width: int, slopes: bool = False, sign: int = 0
    ) -> None:
        """Unless ``sign`` is 0, it seeks only rules whose points have that sign."""
        self.config, self.width, self.sign = config, width, sign
        searched = context.features[: context.n_searched]
        self.by_row = np.ascontiguousarray(context.codes[: len(searched)].T)
        # A second slope would undo one of the user's.
        given = {rule.slope.column for rule in context.given if rule.slope and not rule.conditions[1:]}
        sloped = [
            slopes and not sign and len(f.centres) > 2 and f.column.name not in given
            for f in context.features
        ]
        flags = [feature.flags_missing for feature in context.features]
        traits = context.levels, context.nominal, flags, config.directions(context, 1), sloped
        self.traits = np.column_stack(traits).astype(np.int64)[: len(searched)]
        self.centres = np.zeros((len(searched), self.traits[:, beam.LEVELS].max() * any(sloped)))
        for at in np.flatnonzero(self.traits[:, beam.SLOPED]):
            self.centres[at, : searched[at].levels] = searched[at].centres

    def propose(self, solution: Solution, rates: Rates, like: ChosenRule | None, wide: bool) -> Candidates:
        context, outputs, effort = solution.sample.context, len(solution.mean), 4 if wide else 1
        size = effort * SEARCHED_ROWS / math.sqrt(len(self.traits) * (outputs + 1) / 2)
        sample = gradient_sample(solution, max(round(size), FEWEST_SEARCHED))
        depth, width = self.config.max_conditions or MAX_CONDITIONS, effort * self.width
        own = like.terms if like else ()
        stems = [*dict.fromkeys([(), *(own[:at] + own[at + 1 :] for at in range(len(own))), own])]
        room = len(stems) + width * (1 if like else depth)
        features, masks = np.full((room, depth), -1), np.zeros((room, depth, 4), np.uint64)
        features[: len(stems)], masks[: len(stems)] = to_arrays(stems, depth)
        nodes = np.zeros((room, len(beam.NODE_COLUMNS)))
        nodes[:, beam.SCORE] = -np.inf
        for row, stem in zip(nodes, stems, strict=False):
            row[:] = node(size_of(context, stem), self._required_sign(context, stem), len(stem))

        taken, slopes = np.zeros(self.centres.shape, np.uint8), np.full((width, 4), -np.inf)
        laid = [rule.ramp for rule in solution.rules if rule.ramp and not rule.is_kept]
        for number, ramp in enumerate(laid):
            taken[ramp.feature, ramp.first : ramp.last] = 1 + number % 255
        *_, inflation = sample
        penalty, reversal = rates.per_condition * inflation, rates.reversal * inflation
        is_deep = self.sign or (wide and solution.sample.tuning.is_thorough)
        scoring = beam.Scoring(RIDGE, penalty, float(self.config.min_rows), reversal, 3 if is_deep else 2)
        table = context.codes, self.by_row, self.traits, context.subjects, self.centres
        beam.beam_search(table, sample, (features, masks, nodes, slopes), taken, outputs, len(stems), scoring)

        ramps = [Ramp(*map(int, place)) for gain, *place in slopes.tolist() if gain > 0]
        bent = {ramp.feature for ramp in laid}
        if self.config.max_points:
            # A pocket card has one slope to a column. Only a single condition can be turned into a risk factor.
            ramps = [ramp for ramp in ramps if ramp.feature not in bent]
            is_long = (features >= 0).sum(axis=1) > 1
            nodes[is_long & (nodes[:, beam.SIGN] == -self.config.way), beam.CONDITIONS] = 0
            nodes[is_long, beam.SIGN] = self.config.way
        kept = [*nodes[:, beam.CONDITIONS].nonzero()[0].tolist(), *[0] * len(ramps)]  # 0 is the empty stem
        nodes = nodes.take(kept, axis=0)
        for at, ramp in enumerate(ramps, -len(ramps)):
            nodes[at] = node(1, self.traits[ramp.feature, beam.DIRECTION], 1, ramp.feature in bent)
        return Candidates(features.take(kept, axis=0), masks.take(kept, axis=0), nodes, ramps)

    def _required_sign(self, context: Context, terms: Sequence[Term]) -> int:
        """The sign of the points that ``monotone`` allows a conjunction, or 0 for any."""
        signs = (
            context.features[at].side(mask) * context.features[at].column.direction for at, mask in terms
        )
        return next(filter(None, signs), 0) * self.config.way or self.sign


def size_of(context: Context, terms: Sequence[Term]) -> float:
    """How many conditions a conjunction counts as. An interval counts twice, and a set more for each further value."""
    return sum(1 + beam.VALUE_COST * max(context.features[at].listed(mask) - 1, 0) for at, mask in terms)


def node(size: float, sign: int, length: int, bends: bool = False) -> tuple[float, ...]:
    """A row of ``nodes`` for a candidate of ``length`` terms that the beam search has not scored."""
    return -np.inf, 0, size, sign, beam.DISCOUNT**length, 0, bends
