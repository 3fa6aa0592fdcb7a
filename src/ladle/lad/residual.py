"""Residual patterns: seek each pattern where the vote so far is wrong, and fit all weights together."""

import math

import numpy as np

from ladle.arrays import Array
from ladle.context.binarizer import CutpointBinarizer
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.errors import check_number
from ladle.kernels import beam
from ladle.lad import stepwise
from ladle.lad.logistic import RIDGE, LogisticVote
from ladle.lad.stage import PatternGenerator, Search
from ladle.lad.stepwise import Candidates

SEARCHED_ROWS = 30_000
FINALISTS = 4
SURE_DEPTH, MAX_DEPTH = 3, 3
TINY_TABLE = 60


class ResidualPatterns(PatternGenerator):
    """The default generator. It needs the fitted vote, whose errors guide it.

    Parameters
    ----------
    beam_width : int
        How many conjunctions of each length are extended.
    shuffles : int
        No rule is learned unless the best pattern beats the best on each of this many shuffles of the
        labels. 0 turns the test off.
    """

    def __init__(self, beam_width: int = 5, shuffles: int = 19) -> None:
        self.beam_width = beam_width
        self.shuffles = shuffles

    def default_binarizer(self) -> CutpointBinarizer:
        return CutpointBinarizer(n_cuts=None, flag_missing=True)

    def generate(self, context: Context, search: Search) -> list[Pattern]:
        return list(self.fit_vote(context, search).patterns[len(context.given) :])

    def check(self) -> None:
        check_number("beam_width", self.beam_width, 1, 1000, whole=True)
        check_number("shuffles", self.shuffles, 0, whole=True)

    def fit_vote(self, context: Context, search: Search) -> LogisticVote:
        seeker = _Seeker(context, search, self.beam_width)
        if not context.features:
            return stepwise.with_given_rules(context)
        if self.shuffles and not seeker.beats_shuffles(self.shuffles):
            if context.count.sum() >= TINY_TABLE:
                search.notes.append("No pattern did better than on shuffled labels, so no rule was learned.")
                return stepwise.with_given_rules(context)
            search.notes.append("With so few rows these rules may be chance: shuffled labels gave as good.")
        return stepwise.choose_rules(context, search, seeker.propose)


class _Seeker:
    """The beam search, set up for one context."""

    def __init__(self, context: Context, search: Search, width: int) -> None:
        self.context, self.search, self.width = context, search, width
        self.depth = min(search.max_conditions or MAX_DEPTH, 16)
        self.charges = stepwise.feature_charges(context)
        self.prices = np.array([RIDGE, stepwise.DISCOUNT, stepwise.VALUE_CHARGE, search.min_rows])
        flags = np.array([feature.flags_missing for feature in context.features])
        shared = [context.levels, context.nominal, flags, context.subjects]
        self.traits = [
            np.column_stack([*shared, search.directions(context, label)]).astype(np.int64)
            for label in range(context.n_classes)
        ]

    def _beam(self, codes: Array, stats: Array, label: int, charges: Array) -> tuple[Array, Array, Array]:
        sizes = self.width, 2 * self.width, self.depth, SURE_DEPTH
        return beam.beam_search(codes, self.traits[label], charges, stats, self.prices, *sizes)

    def _codes(self, rows: Array) -> Array:
        codes = self.context.codes
        return codes if len(rows) == codes.shape[1] else codes.take(rows, axis=1)

    def propose(self, vote: LogisticVote, label: int) -> Candidates:
        rows, stats = vote.residuals(label, SEARCHED_ROWS)
        features, masks, sums = self._beam(self._codes(rows), stats, label, self.charges)
        found = np.flatnonzero(sums[:, beam.G] > 0)
        if len(rows) < len(self.context):
            found = found[np.argsort(-sums[found, beam.SCORE], kind="stable")[:FINALISTS]]
        return Candidates(features[found], masks[found], sums[found, beam.CHARGE])

    def beats_shuffles(self, shuffles: int) -> bool:
        """Whether the labels hold a better pattern than random labels in the same proportions do."""
        context = self.context
        rng = np.random.default_rng(self.search.seed)
        rows = self._test_rows()
        codes, y, count = self._codes(rows), context.y[rows], context.count[rows]
        unit = context.weight[rows] / context.factors[y] / count
        # Charging for the size of the search lets a short real pattern beat a long lucky one.
        choices = math.log(2 * context.levels.sum())
        charges = np.full(len(context.features), 0.4 * choices)

        def strength(labelled: Array) -> float:
            shares = unit @ labelled / (unit @ count)
            best = -np.inf
            for label, share in enumerate(shares):
                columns = (
                    unit * (labelled[:, label] - share * count),
                    unit * count * share * (1 - share),
                    count,
                )
                if 0 < share < 1:
                    best = max(
                        best,
                        self._beam(codes, np.column_stack(columns), label, charges)[2][:, beam.SCORE].max(),
                    )
            return float(best)

        labelled = np.eye(context.n_classes)[y] * count[:, None]
        real = strength(labelled)
        if real > (2 * choices + 5) * (unit**2 @ count) / (unit @ count):  # beyond doubt
            return True
        whole, shares = np.round(count).astype(np.int64), labelled.sum(axis=0) / count.sum()
        return all(strength(rng.multinomial(whole, shares)) < real for _ in range(shuffles))

    def _test_rows(self) -> Array:
        """The first rows of each class, which is a random sample since rows lie in hash order."""
        context = self.context
        if len(context) <= SEARCHED_ROWS:
            return np.arange(len(context))
        share = SEARCHED_ROWS // context.n_classes
        return np.concatenate(
            [np.flatnonzero(context.y == k)[:share].copy() for k in range(context.n_classes)]
        )
