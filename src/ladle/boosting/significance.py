"""Whether the labels hold anything that shuffled labels do not."""

import math

import numpy as np

from ladle.arrays import Array
from ladle.boosting.search import BeamSearch, gradient_sample
from ladle.boosting.solver import Solution
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.kernels.ties import exceeds

# A row that stands for more than this many is shuffled as this many, and scaled up.
MOST_DRAWS = 32


def null_gain(context: Context) -> float:
    """About what the best condition gains on random labels: the log of how many really differ."""
    return math.log(np.minimum(2 * context.levels[: context.n_searched], 10).sum())


def compresses(solution: Solution, before: Solution, shuffles: int) -> bool:
    """Whether the rules save more than it takes to write them down, and log(shuffles + 1) nats more.

    Random labels do that less often than they beat all the shuffles (the no-hypercompression inequality).
    """
    context = solution.sample.context
    rows, conditions = context.weight.sum(), 2 * context.levels[: context.n_searched].sum()
    length = 0.0
    for rule in solution.rules[len(before.rules) :]:
        refined = sum(at >= len(before.sample.context.features) for at, _ in rule.terms)
        choices = sum(context.features[at].listed(mask) or 1 for at, mask in rule.terms)
        length += choices * math.log(conditions) + (refined + np.count_nonzero(rule.signs) / 2) * math.log(
            rows
        )
    return bool(before.loss - solution.loss > length + math.log(shuffles + 1))


def beats_shuffles(before: Solution, config: FitConfig, shuffles: int) -> bool:
    """Whether the best pattern in the residuals is better than the best in each of some shuffles of them."""
    context, outputs = before.sample.context, len(before.mean)
    search, rng = BeamSearch(context, config, 2), np.random.default_rng(config.seed)
    rows, stats, _ = gradient_sample(before, len(context))
    gradients, hessians = stats[:, 1 : 1 + outputs], stats[:, 1 + outputs : 1 + 2 * outputs]
    # A penalty for length lets a short real pattern beat a long lucky one.
    penalty = 0.6 * null_gain(context)

    def best() -> float:
        return float(search.run(context, rows, stats, outputs, penalty, [()], 2)[2][:, 0].max())

    real, residuals = best(), gradients / context.weight[:, None]
    for _ in range(shuffles):
        gradients[:] = _shuffled(residuals, context, rng)
        gradients -= hessians * (gradients.sum(axis=0) / hessians.sum(axis=0))
        stats[:, 2 * outputs + 1 :] = gradients[:, :1]  # with one output, the gradient before any rule
        if not exceeds(real, best()):
            return False
    return True


def _shuffled(residuals: Array, context: Context, rng: np.random.Generator) -> Array:
    """Each row's weight times the ``residuals`` of random rows or, if there are people, of a random person's rows."""
    if context.person is None:
        draws = np.round(context.count).clip(1, MOST_DRAWS).astype(int)
        donors = rng.choice(len(context), draws.sum(), p=context.weight / context.weight.sum())
        sums = np.add.reduceat(residuals[donors], draws.cumsum() - draws)
        return np.asarray(sums * (context.weight / np.sqrt(context.count * draws))[:, None])
    order, sizes = np.argsort(context.person, kind="stable"), np.bincount(context.person)
    donors = rng.permutation(len(sizes))[context.person]
    places = (sizes.cumsum() - sizes)[donors] + np.argsort(order) % sizes[donors]
    return np.asarray(residuals[order[places]] * context.weight[:, None])
