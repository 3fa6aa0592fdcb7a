"""The four votes: from selected patterns to weighted rules. The user's own rules come first and stay."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.ensemble.fitted_vote import fit_vote
from ladle.ensemble.logistic import LogisticVote
from ladle.ensemble.stepwise import Candidates, priced
from ladle.errors import LadleError
from ladle.kernels.codes import sum_over_bits
from ladle.lad.selection import limited, rate
from ladle.model.rule import WEIGHT_DECIMALS, Rule
from ladle.model.votes import smoothed_frequencies

SHORTLIST = 30
SCREENED_ROWS = 10_000


class _Pool:
    """Proposes from patterns already found. They are screened on a sample, and a shortlist is judged in full."""

    def __init__(self, context: Context, pool: Sequence[Pattern]) -> None:
        self.sample = context.subset(np.arange(min(len(context), SCREENED_ROWS)))
        by_class = [[pattern for pattern in pool if pattern.label == k] for k in range(context.n_classes)]
        self.priced = [priced(context, [pattern.terms for pattern in patterns]) for patterns in by_class]
        self.discounts = [candidates.discounts for candidates in self.priced]
        self.covers = [self.sample.packed_covers(patterns) for patterns in by_class]

    def propose(self, vote: LogisticVote, label: int, condition_penalty: float) -> Candidates:
        everyone, size = self.priced[label], len(self.sample)
        stats = vote.residuals(label)[1][:size] * (len(vote.context) / size)
        g, h = sum_over_bits(self.covers[label], stats).T
        gains = 0.5 * g * np.abs(g) / (h * (1 - h / stats[:, 1].sum()) + vote.ridge)
        best = np.argsort(
            condition_penalty * everyone.penalties - gains * self.discounts[label], kind="stable"
        )[:SHORTLIST]
        return Candidates(everyone.features[best], everyone.masks[best], everyone.penalties[best])

    def vary(self, vote: LogisticVote, pattern: Pattern, condition_penalty: float) -> Candidates:
        return self.propose(vote, pattern.label, condition_penalty)


def fitted(context: Context, config: FitConfig, pool: Sequence[Pattern]) -> FittedRules:
    return fit_vote(context, config, lambda rows: _Pool(rows, pool)).fitted_rules()


def shares(context: Context, config: FitConfig, pool: Sequence[Pattern], weighted: bool) -> FittedRules:
    """The simple vote, in which a pattern votes once for each base, or the vote weighted by H."""
    if weighted:
        pool = [pattern for pattern, merit in zip(pool, rate(context, pool), strict=True) if merit > 0]
    if config.max_rules is not None:
        pool = limited(context, pool, config.max_rules - len(context.given))
    patterns = [*context.given_patterns, *pool]
    merits, labels = rate(context, patterns), np.array([pattern.label for pattern in patterns], int)
    weights: Array = np.array([pattern.bases for pattern in patterns], int)
    if weighted and patterns:
        decimals = 4 if len(patterns) <= 100 else WEIGHT_DECIMALS
        weights = weights * np.maximum(merits, 1e-9)
        weights = np.round(
            np.maximum(weights / np.bincount(labels, weights)[labels], 10.0**-decimals), decimals
        )
    order = np.lexsort((-merits, -weights, -labels, np.minimum(np.arange(len(patterns)), len(context.given))))
    patterns = [patterns[at] for at in order]
    return FittedRules.counted(context, patterns, weights[order].tolist(), [0] * context.n_classes)


def first_match(context: Context, config: FitConfig, pool: Sequence[Pattern]) -> FittedRules:
    """A decision list. A rule stays if enough rows reach it, and its class is the commonest among them."""
    left = context
    by_label = sorted(range(context.n_classes), key=context.classes.__getitem__)
    patterns: list[Pattern] = []
    rules: list[Rule] = []
    for number, pattern in enumerate([*context.given_patterns, *pool]):
        if len(rules) == config.max_rules:
            break
        reached = left.cover([pattern.terms])[0] == 1
        counts, weights = (
            np.bincount(left.y[reached], per[reached], context.n_classes) for per in (left.count, left.weight)
        )
        frequencies = smoothed_frequencies(weights, pattern.label)
        is_given = number < len(context.given)
        if is_given and frequencies is None:
            raise LadleError(
                f"A decision list cannot keep '{context.given[number]}': most rows that reach it disagree."
            )
        if frequencies is not None and (is_given or counts.sum() >= config.min_rows):
            rows, right = round(counts.sum()), round(counts[pattern.label])
            conditions, label = context.conditions(pattern.terms), context.classes[pattern.label]
            rules.append(
                Rule(conditions, label, 1, rows, right, pattern.bases, tuple(frequencies[by_label].tolist()))
            )
            patterns.append(pattern)
            left = left.subset(np.flatnonzero(~reached))
    return FittedRules(context, patterns, rules, [0] * context.n_classes)


VOTES: dict[str, Callable[[Context, FitConfig, Sequence[Pattern]], FittedRules]] = {
    "fitted": fitted,
    "simple": partial(shares, weighted=False),
    "weighted": partial(shares, weighted=True),
    "first": first_match,
}
