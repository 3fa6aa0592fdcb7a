"""Moving a round cut, or the ends of a slope, to where the rows prove them better."""

from dataclasses import replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.privacy import is_private
from ladle.boosting.sample import RIDGE
from ladle.boosting.solver import Ramp, Solution
from ladle.context.features import Ordered
from ladle.kernels.slopes import best_slope
from ladle.kernels.ties import exceeds, first_best

# A cut moves only to save this many nats and this share of the loss, since the best of many cuts gains that by chance.
LEAST_GAIN, LEAST_SHARE = 1.5, 0.001
# A loss below this comes from a handful of rows.
FEW_ERRORS = 30


def stretched(solution: Solution, at: int) -> Solution:
    """The solution with the ends of a slope at their best places, unless its column has another slope.

    The search places them before the slope has points. Under a logit or a log link, a straight effect then looks bent.
    """
    rule, sample = solution.rules[at], solution.sample
    if not rule.ramp or sum(bool(r.ramp and r.ramp.feature == rule.ramp.feature) for r in solution.rules) > 1:
        return solution
    codes = sample.context.codes[rule.ramp.feature]
    centres = sample.context.features[rule.ramp.feature].centres
    # The gradient without the slope, as the curvature at the present scores predicts it.
    own_raw = solution.weights[:, at + 1, None] * solution.design[at + 1]
    gradient = solution.errors - solution.curvature * own_raw
    g, h = (
        np.array([np.bincount(codes, row, len(centres)) for row in rows])
        for rows in (gradient, solution.curvature)
    )
    per_hessian = 1 / (h.sum(axis=1) + 1e-300)
    g -= h * (g.sum(axis=1) * per_hessian)[:, None]
    sums = np.ascontiguousarray(np.concatenate([h[:1], g, h]).T).cumsum(axis=0)
    sign, free = float(rule.signs[0] * (len(g) == 1)), np.zeros(len(centres), np.uint8)
    gain, *ends = best_slope(sums, centres, free, per_hessian, RIDGE, sign, np.zeros(256))
    if not gain > 0 or (ramp := Ramp(rule.ramp.feature, *ends)) == rule.ramp:
        return solution
    other = solution.replacing(at, rule._replace(ramp=ramp), sample)
    return other if exceeds(solution.objective, other.objective) else solution


def refined(solution: Solution, at: int, min_rows: int) -> Solution:
    """The solution with the cuts of one rule at their best places."""
    if solution.rules[at].ramp:
        return solution
    best = _swept(solution, at, min_rows, 1)
    if abs(best.loss) > FEW_ERRORS:
        return best
    # Two cuts may have to move at once: one lets in a missed row with a stray one, and another shuts out the stray.
    other = _swept(_swept(best, at, min_rows, 0.4), at, min_rows, 1)
    return other if other.objective < best.objective - LEAST_GAIN else best


def _swept(solution: Solution, at: int, min_rows: int, strictness: float) -> Solution:
    """Each cut moved in turn. A row that the rule harms counts for ``strictness`` of the harm."""
    rule, sample, weights = solution.rules[at], solution.sample, solution.weights[:, at + 1]
    context, terms = sample.context, list(rule.terms)
    least = min(LEAST_GAIN, abs(solution.loss) / 10) + LEAST_SHARE * abs(solution.loss)
    for n, (place, mask) in enumerate(rule.terms):
        feature = context.features[place]
        if not (isinstance(feature, Ordered) and feature.is_refinable(mask)):
            continue
        values, cut = sample.column_values(feature.column), feature.cut(mask)
        rest, (low, high) = context.cover([terms[:n] + terms[n + 1 :]])[0], feature.around(cut)
        rows = np.flatnonzero(rest.view(bool) & (values >= low) & (values <= high))
        rows = rows[np.argsort(values[rows], kind="stable")]
        raw = solution.raw[:, rows] - weights[:, None] * solution.design[at + 1, rows]
        per_row = sample.fitted.take(rows, axis=1)
        inside, outside = (sample.outcome.likelihood(own) for own in (raw + weights[:, None], raw))
        cumulant, natural = inside[0] - outside[0], inside[1] - outside[1]
        saved = np.einsum("ki,ki->i", natural, per_row[1:]) - per_row[0] * cumulant
        saved = -feature.side(mask) * np.maximum(saved, saved * strictness)
        if gap := _best_gap(np.concatenate([[low], values[rows], [high]]), saved, cut, least):
            finer, side = feature.cut_between(*gap), 0 if mask & 1 else 1
            longer, moved = context.with_feature(finer, finer.encode(values)), [*terms]
            moved[n] = len(context.features), 1 << side
            others = solution.rules[:at] + solution.rules[at + 1 :]
            covered = rest & (longer.codes[-1] == side)
            if is_private(others, longer, rule._replace(terms=tuple(moved)), covered, min_rows):
                context, terms = longer, moved
    if context is sample.context:
        return solution
    return solution.replacing(at, rule._replace(terms=tuple(sorted(terms))), replace(sample, context=context))


def _best_gap(values: Array, saved: Array, cut: float, least: float) -> tuple[float, float] | None:
    """The stretch around the best cut that is about as good, if that beats ``cut`` by ``least``.

    ``values`` are sorted, and ``saved`` is what each but the first and last saves by lying below the cut.
    """
    starts = np.flatnonzero(values[1:] > values[:-1]) + 1
    reached = np.append([0, 0], saved.cumsum())
    gains = reached[starts] - reached[values.searchsorted(cut)]
    best = first_best(gains)
    if gains[best] <= least:
        return None
    worse = np.flatnonzero(gains < gains[best] - least)
    first, last = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gains)) - 1
    return float(values[starts[first] - 1]), float(values[starts[last]])
