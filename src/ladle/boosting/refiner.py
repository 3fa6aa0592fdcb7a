"""Moving a round cut to another value, where the rows prove that one better."""

from dataclasses import replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.solver import Solution
from ladle.context.features import Ordered
from ladle.kernels.cells import raw_scores, split_cells
from ladle.kernels.ties import first_best

# A cut moves only to save this many nats and this share of the loss, since the best of many cuts gains that by chance.
LEAST_GAIN, LEAST_SHARE = 1.5, 0.001
# A loss below this comes from a handful of rows.
FEW_ERRORS = 30


def refined(solution: Solution, at: int, min_rows: int) -> Solution:
    """The solution with the cuts of one rule at their best places."""
    best = _swept(solution, at, min_rows, 1)
    if abs(best.loss) > FEW_ERRORS:
        return best
    # Two cuts may have to move at once: one lets in a missed row with a stray one, and another shuts out the stray.
    other = _swept(_swept(best, at, min_rows, 0.4), at, min_rows, 1)
    return other if other.objective < best.objective - LEAST_GAIN else best


def _swept(solution: Solution, at: int, min_rows: int, strictness: float) -> Solution:
    """Each cut moved in turn. A row that the rule harms counts for ``strictness`` of the harm."""
    rule, sample, weights = solution.rules[at], solution.sample, solution.weights[:, at + 1]
    context, terms, least = (
        sample.context,
        list(rule.terms),
        min(LEAST_GAIN, abs(solution.loss) / 10) + LEAST_SHARE * abs(solution.loss),
    )
    for n, (place, mask) in enumerate(rule.terms):
        feature = context.features[place]
        if not (isinstance(feature, Ordered) and feature.is_refinable(mask)):
            continue
        if feature.column.name not in sample.values:
            sample.values[feature.column.name] = context.values(feature.column)
        values, cut = sample.values[feature.column.name], feature.cut(mask)
        rest, (low, high) = context.cover([terms[:n] + terms[n + 1 :]])[0], feature.around(cut)
        rows = np.flatnonzero(rest.view(bool) & (values >= low) & (values <= high))
        rows = rows[np.argsort(values[rows], kind="stable")]
        design = solution.design.take(solution.cell[rows], axis=1)
        design[at + 1] = 0
        raw, per_row = raw_scores(design, solution.weights), sample.fitted.take(rows, axis=1)
        cost = sample.outcome.moments(raw + weights[:, None])[0] - sample.outcome.moments(raw)[0]
        saved = np.einsum("k,ki->i", weights, per_row[1:]) - per_row[0] * cost
        saved = -feature.side(mask) * np.maximum(saved, saved * strictness)
        if gap := _best_gap(np.concatenate([[low], values[rows], [high]]), saved, cut, least):
            finer, side = feature.cut_between(*gap), 0 if mask & 1 else 1
            codes = finer.encode(values)
            if context.support(rest & (codes == side)) >= min_rows:
                context, terms[n] = context.with_feature(finer, codes), (len(context.features), 1 << side)
    if context is sample.context:
        return solution
    cell, design, sums = split_cells(solution.cell, solution.design, context.cover([terms])[0], sample.fitted)
    design[at + 1] = design[-1]
    rules = *solution.rules[:at], rule._replace(terms=tuple(sorted(terms))), *solution.rules[at + 1 :]
    finer_sample = replace(sample, context=context)
    return Solution(finer_sample, rules, solution.bounds, cell, design[:-1], sums, solution.weights).solved()


def _best_gap(values: Array, saved: Array, cut: float, least: float) -> tuple[float, float] | None:
    """The stretch around the best cut that is about as good, if that beats ``cut`` by ``least``.

    ``values`` are sorted, and ``saved`` is what each but the first and last saves by lying below the cut.
    """
    starts = np.flatnonzero(values[1:] > values[:-1]) + 1
    reached = np.append([0, 0], saved.cumsum())
    gains = reached[starts] - reached[values.searchsorted(cut)]
    best = int(first_best(gains))
    if gains[best] <= least:
        return None
    worse = np.flatnonzero(gains < gains[best] - least)
    first, last = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gains)) - 1
    return float(values[starts[first] - 1]), float(values[starts[last]])
