"""The four votes: from selected patterns to weighted rules. The user's own rules come first and stay.

The simple and the weighted vote are those of Kuzmich et al. (2022, 2.6).
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ladle.arrays import Array
from ladle.boosting.evidence import Rates
from ladle.boosting.learner import Chosen, Search
from ladle.boosting.search import Candidates, gradient_sample, node, size_of
from ladle.boosting.solver import ChosenRule, Solution
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context
from ladle.context.pattern import Pattern, to_arrays
from ladle.errors import LadleError
from ladle.kernels.beam import CONDITIONS, CREDIT, NODE_COLUMNS
from ladle.kernels.codes import sum_over_bits
from ladle.kernels.ties import descending
from ladle.lad.selection import limited, rate
from ladle.model.votes import smoothed_frequencies
from ladle.rules.rule import WEIGHT_DECIMALS, Points, Rule

SHORTLIST = 30
SCREENED_ROWS = 10_000


class _Pool:
    """Proposes from patterns already found. They are screened on a sample, and a shortlist is judged in full."""

    def __init__(self, context: Context, pool: Sequence[Pattern]) -> None:
        pool = sorted(pool, key=lambda pattern: pattern.label)
        self.labels = np.array([pattern.label for pattern in pool], int)
        signs = 2 * self.labels - 1 if context.outcome.n_outputs == 1 else 0 * self.labels
        nodes = [
            node(size_of(context, p.terms), sign, len(p.terms)) for p, sign in zip(pool, signs, strict=True)
        ]
        self.features, self.masks = to_arrays([pattern.terms for pattern in pool])
        self.nodes = np.reshape(nodes, (-1, len(NODE_COLUMNS)))
        covers = context.subset(slice(SCREENED_ROWS)).packed_covers(pool)
        self.by_class = np.split(covers, self.labels.searchsorted(np.arange(1, context.n_classes)))

    def propose(self, solution: Solution, rates: Rates, like: ChosenRule | None, wide: bool) -> Candidates:
        outputs, rows, gains = len(solution.mean), len(solution.sample.context), []
        stats = gradient_sample(solution, rows)[1][:SCREENED_ROWS] * max(rows / SCREENED_ROWS, 1)
        for label, covers in enumerate(self.by_class):
            output, toward = (0, 2 * label - 1) if outputs == 1 else (label, 1)
            own = stats.take([1 + output, 1 + outputs + output], axis=1)
            g, h = sum_over_bits(covers, own).T
            gains.append(
                -toward * g * np.abs(g) / 2 / (h * (1 - h / own[:, 1].sum()) + solution.sample.ridge)
            )
        scores = (
            np.concatenate(gains) * self.nodes[:, CREDIT] - rates.per_condition * self.nodes[:, CONDITIONS]
        )
        best = descending(scores)[: SHORTLIST * (10 if wide else 1)]
        return Candidates(self.features[best], self.masks[best], self.nodes[best])


def fitted(context: Context, config: FitConfig, pool: Sequence[Pattern]) -> FittedRules:
    return Chosen.of(context, config, Search(partial(_Pool, pool=pool))).fit()


def shares(context: Context, config: FitConfig, pool: Sequence[Pattern], weighted: bool) -> FittedRules:
    """The simple vote, in which a pattern votes once for each base, or the vote weighted by H."""
    if weighted:
        pool = [pattern for pattern, merit in zip(pool, rate(context, pool), strict=True) if merit > 0]
    if config.max_rules is not None:
        pool = limited(context, pool, config.max_rules - len(context.given))
    patterns = [*context.patterns(context.given, context.given_terms), *pool]
    merits, labels = rate(context, patterns), np.array([pattern.label for pattern in patterns], int)
    weights: Array = np.array([pattern.bases for pattern in patterns], int)
    if weighted and patterns:
        decimals = 4 if len(patterns) <= 100 else WEIGHT_DECIMALS
        weights = weights * np.maximum(merits, 1e-9)
        weights = np.round(
            np.maximum(weights / np.bincount(labels, weights)[labels], 10.0**-decimals), decimals
        )
    order = np.lexsort((-merits, -weights, -labels, np.minimum(np.arange(len(patterns)), len(context.given))))
    return _worded(
        context, [(patterns[at], {context.classes[labels[at]]: weights[at].item()}) for at in order]
    )


def _worded(context: Context, chosen: Sequence[tuple[Pattern, Points]]) -> FittedRules:
    rules = [
        Rule(context.conditions(pattern.terms), points, bases=pattern.bases) for pattern, points in chosen
    ]
    start = dict.fromkeys(context.outcome.classes, 0)
    return FittedRules(context, [pattern.terms for pattern, _ in chosen], rules, start, context.outcome)


def first_match(context: Context, config: FitConfig, pool: Sequence[Pattern]) -> FittedRules:
    """A decision list. A rule stays if enough rows reach it, and its class is the commonest among them."""
    left, chosen = context, list[tuple[Pattern, Points]]()
    for number, pattern in enumerate([*context.patterns(context.given, context.given_terms), *pool]):
        if len(chosen) == config.max_rules:
            break
        reached = left.cover([pattern.terms])[0] == 1
        weights = np.bincount(left.y[reached], left.weight[reached], context.n_classes)
        frequencies = smoothed_frequencies(weights, context.classes, pattern.label)
        is_given = number < len(context.given)
        if is_given and frequencies is None:
            raise LadleError(
                f"A decision list cannot keep '{context.given[number]}': most rows that reach it disagree."
            )
        if frequencies is not None and (is_given or left.count[reached].sum() >= config.min_rows):
            chosen.append((pattern, frequencies))
            left = left.subset(np.flatnonzero(~reached))
    return _worded(context, chosen)


VOTES: dict[str, Callable[[Context, FitConfig, Sequence[Pattern]], FittedRules]] = {
    "fitted": fitted,
    "simple": partial(shares, weighted=False),
    "weighted": partial(shares, weighted=True),
    "first": first_match,
}
