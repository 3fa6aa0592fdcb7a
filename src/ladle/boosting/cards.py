"""From chosen rules to the card of a number, a count or a time: figures rounded as a person would."""

import math
from dataclasses import replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.points import EXACT, patterns_of
from ladle.boosting.solver import POINT, Solution
from ladle.context.config import FittedRules
from ladle.context.context import Context
from ladle.kernels.cells import raw_scores
from ladle.kernels.ties import rounded
from ladle.model.measures import baseline_of


def converged(solution: Solution) -> Solution:
    """Solved in turns with whatever the loss estimates from the scores, such as Cox's baseline hazard."""
    for _ in range(200):
        before = solution = solution.solved(EXACT)
        sample = solution.sample.refreshed(
            raw_scores(solution.design, solution.weights)[0].take(solution.cell)
        )
        if sample is solution.sample:
            break
        sums = np.array([np.bincount(solution.cell, per_row) for per_row in sample.fitted])
        solution = replace(solution, sample=sample, sums=sums).solved(EXACT)
        if np.abs(solution.weights - before.weights)[:, 1:].max(initial=0) < 1e-3:
            break
    return solution


def as_card(solution: Solution, context: Context) -> FittedRules:
    """The rules with their counts in ``context``. The start is fitted after the rest is rounded."""
    sample, labels = solution.sample, context.labels
    assert labels.values is not None
    weights, design, rows = solution.weights[0, 1:], solution.design[1:], sample.context
    values, weight = sample.loss.values(rows), rows.weight
    baseline: tuple[tuple[float, float], ...] = ()

    def scores(points: Array) -> Array:
        return np.asarray((points @ design).take(solution.cell))

    if labels.task == "number":
        points = weights * sample.loss.unit
        spread = math.sqrt(np.cov(values - scores(points), aweights=weight, ddof=0))
        # A tenth of the residual spread is too fine to matter, and its power of ten is the step.
        digits = -math.floor(math.log10(max(spread / 10, sample.loss.unit / 1000)))
        figures = [round(figure, digits) for figure in points.tolist()]
        mean_residual = np.average(values - scores(np.array(figures)), weights=weight)
        start, strengths = round(float(rounded(mean_residual, digits)), digits), figures
    elif labels.task == "count":
        figures = [float(f"{factor:.{3 if factor > 1 else 2}g}") for factor in np.exp(weights)]
        strengths = np.log(figures).tolist()
        start = float(f"{weight @ values / (weight @ np.exp(scores(np.array(strengths)))):.3g}")
    else:
        figures = strengths = np.round(weights / POINT).astype(int).tolist()
        weight = weight / sample.scale
        start, baseline = (
            0,
            baseline_of(
                values, weight * rows.labels.strata, weight * np.exp(scores(np.array(figures) * POINT))
            ),
        )

    given = len(context.given)
    order = [
        *range(given),
        *sorted(
            (at for at in range(given, len(figures)) if strengths[at]), key=lambda at: -abs(strengths[at])
        ),
    ]
    patterns = patterns_of(solution, context, order, [0] * len(figures))
    fitted = FittedRules.counted(context, patterns, [figures[at] for at in order], [start])
    observed = labels.values if labels.events is None else labels.events
    totals, rules = context.class_sums(patterns, context.count * observed)[:, 0], []
    for rule, total in zip(fitted.rules, totals.tolist(), strict=True):
        mean = float(f"{total / rule.rows:.3g}") if rule.rows and labels.events is None else None
        events = None if labels.events is None else round(total)
        rules.append(replace(rule, right=events, mean=mean, is_factor=labels.task == "count"))
    return replace(fitted, rules=rules, baseline=baseline)
