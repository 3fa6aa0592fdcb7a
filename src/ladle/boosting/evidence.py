"""How much a rule must gain to be more than chance.

A loss assumes independent rows with a known variance. Long tails, weights, copies and several rows to one person all
break that, so each rule is judged by the variance that its own gradient has, summed over people.
"""

import math
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.boosting.sample import Sample
from ladle.boosting.solver import ChosenRule
from ladle.context.context import Context


class Rates(NamedTuple):
    """What a rule must save: ``chance`` for each condition, and ``worth`` to deserve a line of the card.

    A rule whose points go against what its own rows show must also save ``reversal``. Readers distrust such a rule,
    but a confounder can make it right: poor diamonds cost more only because they are larger.
    """

    chance: float
    worth: float
    reversal: float

    @property
    def per_condition(self) -> float:
        return self.chance + self.worth / 2

    def price(self, rule: ChosenRule) -> float:
        """Each condition after the first costs half a line."""
        return self.chance * rule.size * rule.inflation + self.worth * (1 + rule.size) / 2


def null_gain(context: Context) -> float:
    """About what the best condition gains on random labels: the logarithm of how many really differ."""
    return math.log(np.minimum(2 * context.levels[: context.n_searched], 10).sum())


def inflation(
    sample: Sample, z: Array, mean: Array, curvature: Array, output: int, dispersion: float
) -> float:
    """The sandwich variance of Σ z·g over its variance under the model, and at least 1.

    g is the gradient of one output on the real labels, and ``z`` a candidate less what the model explains of it.
    """
    person, weight = sample.context.person, sample.context.weight
    pulls = z * (sample.real[1 + output] - sample.fitted[0] * mean[output])
    squares = pulls * pulls / sample.copies if person is None else np.bincount(person, pulls) ** 2
    # A class or an event has no long tail, so only weights and people can inflate its variance. Comparing with the
    # model's own variance would make a rule pay for being right about a rare class.
    has_dispersion = sample.outcome.has_dispersion
    assumed = z * z @ curvature[output] * dispersion if has_dispersion else pulls @ (pulls / weight)
    return float(max(squares.sum() / (assumed + 1e-300), 1.0))
