"""Seeking a rule that does the work of another, with the default learner's own search."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ladle.boosting.booster import Booster
from ladle.boosting.evidence import Rates
from ladle.boosting.learner import Chosen, chosen_rows, finished
from ladle.boosting.points import given_rules
from ladle.boosting.residual import ResidualPatterns
from ladle.boosting.sample import Sample
from ladle.boosting.search import BeamSearch
from ladle.boosting.solver import Solution

# Each condition of a stand-in must do this share of the work of the rule that it replaces.
LEAST_SHARE = 0.1
TOLERANCE = 1e-6


@dataclass(frozen=True)
class _Imitator(Booster):
    """Its labels have no noise, so a rule's price is ``share`` of the ``start``, which is the loss to make up."""

    def rates(self, solution: Solution) -> Rates:
        price = self.share * self.start
        return Rates(0.0, 2 * price, price)


@dataclass(frozen=True)
class Vacancy:
    """A model that has lost one of its given rules.

    The labels of ``left`` are the whole model's predictions. On real labels the search would find whichever rule comes
    next, related to the lost one or not. ``work`` is how much the loss on those labels rose without the rule.
    """

    whole: Chosen
    left: Solution
    work: float

    @classmethod
    def of(cls, whole: Chosen, at: int) -> "Vacancy":
        context, outcome = whole.context, whole.outcome
        context = replace(context, given=context.given[:at] + context.given[at + 1 :])
        sample = replace(Sample.of(context, outcome, chosen_rows(outcome)), ridge=outcome.tuning.last_ridge)
        full = Solution.of(sample, whole.rules).solved(TOLERANCE)
        soft = replace(sample, fitted=np.vstack([sample.real[0], sample.real[0] * full.mean]))
        full = replace(full, sample=soft)
        left = full.dropping(at).solved(TOLERANCE)
        return cls(replace(whole, context=context), left, left.loss - full.loss)

    def empty(self) -> Chosen:
        return replace(self.whole, rules=self.left.rules)

    def filled(self, columns: Collection[str], slopes: bool) -> tuple[Chosen, float] | None:
        """The rules with the best stand-in on these columns, and the share of the lost work that it does."""
        context, config = self.left.sample.context, self.whole.config
        searched = [f for f in context.features[: context.n_searched] if f.column.name in columns]
        if not searched or self.work <= TOLERANCE:
            return None
        context = context.narrowed([*searched, *context.features[context.n_searched :]])
        rules = tuple(given_rules(context))
        left = replace(self.left, sample=replace(self.left.sample, context=context), rules=rules)
        search = BeamSearch(context, config, ResidualPatterns.beam_width, slopes)
        booster = _Imitator(config, search, len(rules) + 1, 0.0, LEAST_SHARE, self.work)
        longer = booster.longer(left, None, False)
        if longer is None:
            return None
        share = (left.loss - longer.solved(TOLERANCE).loss) / self.work
        features, chosen = finished(longer, booster)
        if len(chosen) == len(rules) or share < LEAST_SHARE:
            return None
        return replace(self.whole, features=features, rules=chosen), min(share, 1.0)
