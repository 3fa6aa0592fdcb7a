"""Residual patterns: seek each pattern where the vote so far is wrong, and fit all weights together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from ladle.arrays import Array
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.context.training import Training
from ladle.ensemble.fitted_vote import at_effective_sample_size, fit_vote, strict_penalties
from ladle.ensemble.logistic import LogisticVote
from ladle.ensemble.refiner import ThresholdRefiner
from ladle.ensemble.sharpening import sharpened
from ladle.ensemble.stepwise import (
    DISCOUNT,
    VALUE_CHARGE,
    Candidates,
    one_sided,
    price,
    priced,
    with_given_rules,
)
from ladle.errors import check_number
from ladle.kernels import beam

SEARCHED_ROWS = 30_000
FINALISTS = 4
# Past SURE_DEPTH conditions the search goes on only while longer conjunctions score better.
SURE_DEPTH, MAX_DEPTH = 3, 4
TINY_TABLE = 60
# With a misfit below this share, the bins' own errors may have bent the search, so it is run again.
CLEAN = 0.15


@dataclass(eq=False, repr=False)
class ResidualPatterns(BaseEstimator):
    """The default learner. It needs the fitted vote, whose errors guide it.

    Parameters
    ----------
    beam_width : int
        How many conjunctions of each length are extended.
    shuffles : int
        Where a signal is in doubt, no rule is learned unless the best pattern beats the best on each of
        this many shuffles of the labels. 0 turns the test off.
    """

    beam_width: int = 5
    shuffles: int = 19

    binarizer_defaults: ClassVar[dict[str, Any]] = {"n_cuts": None, "flag_missing": True}

    def fit_rules(self, context: Context, config: FitConfig, training: Training | None = None) -> FittedRules:
        """Given the ``training`` rows, cuts may move to values that the context does not have."""
        vote = self.fit_vote(context, config)
        fitted = vote.fitted_rules()
        refiner = ThresholdRefiner(context, fitted.patterns[len(context.given) :])
        if training is None or len(vote.soft) or not refiner.is_useful:
            return fitted
        context, patterns = refiner.apply(training, config.workers)
        return self.sharpen(context, config, patterns).fitted_rules()

    def check(self) -> None:
        check_number("beam_width", self.beam_width, 1, 1000, whole=True)
        check_number("shuffles", self.shuffles, 0, whole=True)

    def fit_vote(self, context: Context, config: FitConfig) -> LogisticVote:
        seeker_for = partial(BeamSearch, config=config, width=self.beam_width)

        def has_signal() -> bool:
            if not self.shuffles or seeker_for(context).beats_shuffles(self.shuffles):
                return True
            is_tiny = bool(context.count.sum() < TINY_TABLE)
            config.note(
                "With so few rows these rules may be chance: shuffled labels gave as good."
                if is_tiny
                else "No pattern did better than on shuffled labels, so no rule was learned."
            )
            return is_tiny

        return fit_vote(context, config, seeker_for, has_signal)

    def sharpen(self, context: Context, config: FitConfig, patterns: Sequence[Pattern]) -> LogisticVote:
        """The vote of patterns found before, in a context with finer cuts."""
        given = with_given_rules(at_effective_sample_size(context))
        penalties = strict_penalties(given.context, config)
        votes = [sharpened(given.joined_by(patterns), penalties, config.min_rows)]
        if len(patterns) > 1 and votes[0].unpenalized_loss < CLEAN * given.unpenalized_loss:
            fresh = fit_vote(
                context, config, partial(BeamSearch, config=config, width=self.beam_width), taught=False
            )
            votes.append(sharpened(fresh, penalties, config.min_rows))
        return min(votes, key=lambda vote: vote.loss + price(vote, penalties))


class BeamSearch:
    """The beam search, set up for one context."""

    def __init__(self, context: Context, config: FitConfig, width: int) -> None:
        self.context, self.config, self.width = context, config, width
        self.depth = min(config.max_conditions or MAX_DEPTH, 16)
        flags = np.array([feature.flags_missing for feature in context.features])
        shared = [context.levels, context.nominal, flags, context.subjects]
        self.traits = [
            np.column_stack([*shared, config.directions(context, label)]).astype(np.int64)
            for label in range(context.n_classes)
        ]

    def _extend(
        self,
        codes: Array,
        stats: Array,
        label: int,
        condition_penalty: float,
        ridge: float,
        parents: Sequence[Array],
    ) -> list[Array]:
        """Features, masks and sums, best first, from the parents' features, masks and charges."""
        prices = np.array(
            [ridge, DISCOUNT, condition_penalty, VALUE_CHARGE * condition_penalty, self.config.min_rows]
        )
        stems = parents[0], parents[1], parents[2]
        *found, ranking = beam.extend(codes, self.traits[label], stats, prices, *stems, 2 * self.width)
        return [part[ranking] for part in found]

    def _beam(
        self, codes: Array, stats: Array, label: int, condition_penalty: float, ridge: float
    ) -> list[Array]:
        parents = np.full((1, self.depth), -1), np.zeros((1, self.depth, 4), np.uint64), np.zeros(1)
        layers, record = [], -np.inf
        for length in range(1, self.depth + 1):
            features, masks, sums = self._extend(codes, stats, label, condition_penalty, ridge, parents)
            layers.append((features, masks, sums))
            if not len(sums) or (length >= SURE_DEPTH and sums[0, beam.SCORE] <= record):
                break
            record = max(record, sums[0, beam.SCORE])
            parents = features[: self.width], masks[: self.width], sums[: self.width, beam.CHARGE].copy()
        return [np.concatenate(parts) for parts in zip(*layers, strict=True)]

    def _codes(self, rows: Array) -> Array:
        codes = self.context.codes
        return codes if len(rows) == codes.shape[1] else codes.take(rows, axis=1)

    def _shortlist(self, found: list[Array], condition_penalty: float) -> Candidates:
        features, masks, sums = found
        kept = np.flatnonzero(sums[:, beam.G] > 0)
        if len(self.context) > SEARCHED_ROWS:
            kept = kept[np.argsort(-sums[kept, beam.SCORE], kind="stable")[:FINALISTS]]
        return Candidates(features[kept], masks[kept], sums[kept, beam.CHARGE] / condition_penalty)

    def propose(self, vote: LogisticVote, label: int, condition_penalty: float) -> Candidates:
        rows, stats = vote.residuals(label, SEARCHED_ROWS)
        return self._shortlist(
            self._beam(self._codes(rows), stats, label, condition_penalty, vote.ridge), condition_penalty
        )

    def vary(self, vote: LogisticVote, pattern: Pattern, condition_penalty: float) -> Candidates:
        """The pattern with a condition dropped, exchanged or added."""
        terms = one_sided(self.context, pattern.terms)
        shorter = [terms[:at] + terms[at + 1 :] for at in range(len(terms))]
        stems = priced(self.context, [*shorter, terms], self.depth)
        count = len(shorter) + (len(terms) < self.depth)
        parents = stems.features[:count], stems.masks[:count], condition_penalty * stems.penalties[:count]
        rows, stats = vote.residuals(pattern.label, SEARCHED_ROWS)
        found = self._shortlist(
            self._extend(self._codes(rows), stats, pattern.label, condition_penalty, vote.ridge, parents),
            condition_penalty,
        )
        return stems.joined(found)

    def beats_shuffles(self, shuffles: int) -> bool:
        """Whether the labels hold a better pattern than random labels in the same proportions do."""
        context = self.context
        rng = np.random.default_rng(self.config.seed)
        rows = self._test_rows()
        codes, y, count = self._codes(rows), context.y[rows], context.count[rows]
        unit = context.weight[rows] / context.factors[y] / count
        # Charging for the size of the search lets a short real pattern beat a long lucky one.
        choices = math.log(2 * context.levels.sum())
        condition_penalty = 0.4 * choices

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
                        self._beam(codes, np.column_stack(columns), label, condition_penalty, 3.0)[2][
                            :, beam.SCORE
                        ].max(initial=-np.inf),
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
