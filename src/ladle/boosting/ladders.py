"""From a slope of the search, which is a straight line between two bins, to a ladder of round cuts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ladle.arrays import Array, all_whole, read_only
from ladle.boosting.sample import Sample
from ladle.boosting.solver import ChosenRule, Ramp, Solution
from ladle.context.context import Context
from ladle.context.features import Given, Ordered
from ladle.kernels.codes import bin_values
from ladle.kernels.ties import exceeds, first_best
from ladle.rules.conditions import Interval, Slope

MOST_STEPS = 40
# Ladders are compared on this many rows.
MEASURED_ROWS = 4000
# A finer ladder is taken only if it follows the line better by the first share of the line's variance, or by the
# second share of the outcome's own variance.
OF_LINE, OF_NOISE = 0.03, 0.005


def with_ladders(solution: Solution, min_rows: int) -> Solution:
    """The solution with a ladder in place of each ramp that the search found. A ladder of one cut is a condition."""
    if not any(rule.ramp and not rule.is_kept for rule in solution.rules):
        return solution
    context, rules, terms, laid = solution.sample.context, [], [0], list[Slope]()
    for term, rule in enumerate(solution.rules, 1):
        if rule.ramp and not rule.is_kept:
            column, (low, high) = context.features[rule.ramp.feature].column, rule.ramp.ends(context)
            values, cuts = solution.sample.column_values(column), _cuts_of(laid, column.name)
            ladders = (
                private
                for ladder in round_ladders(column.name, low, high, values, laid)
                if (private := within_floor(context, ladder, cuts, values, min_rows))
            )
            if (slope := _nearest(ladders, solution, term, rule.ramp, values)) is None:
                continue
            laid.append(slope)
            place, steps = len(context.features), len(slope.cuts)
            feature = Given(column, False, slope if steps > 1 else Interval(column.name, slope.high))
            context = context.with_feature(feature, feature.encode(values))
            rule = rule.on_ladder(place, steps)
        rules.append(rule)
        terms.append(term)
    sample = replace(solution.sample, context=context)
    for at, rule in enumerate(rules):
        sample, rules[at] = _snapped(sample, rule, laid, min_rows)
    return Solution.of(sample, rules, solution.weights.take(terms, axis=1))


def _cuts_of(ladders: list[Slope], name: str) -> list[float]:
    return [cut for ladder in ladders if ladder.column == name for cut in ladder.cuts]


def _snapped(sample: Sample, rule: ChosenRule, laid: list[Slope], floor: int) -> tuple[Sample, ChosenRule]:
    """The rule with each cut moved onto a ladder's cut, if the two would set a few people apart."""
    terms = list(rule.terms)
    for n, (at, mask) in enumerate(rule.terms):
        context, feature = sample.context, sample.context.features[at]
        if not (isinstance(feature, Ordered) and feature.side(mask)):
            continue
        for cut in _cuts_of(laid, feature.column.name):
            values = sample.column_values(feature.column)
            if 0 < context.support(((values >= cut) ^ (values >= feature.cut(mask))).view(np.uint8)) < floor:
                moved = feature.cut_between(math.nextafter(cut, -math.inf), cut)
                sample = replace(sample, context=context.with_feature(moved, moved.encode(values)))
                terms[n] = len(context.features), 1 if mask & 1 else 2
                break
    return sample, rule._replace(terms=tuple(terms))


def round_ladders(
    name: str, low: float, high: float, values: Array, laid: list[Slope], most: int = MOST_STEPS
) -> Iterator[Slope]:
    """A ladder for each round step, the coarsest first.

    Its cuts are multiples of the step, and it overlaps none that is already ``laid``.
    """
    others = [other for other in laid if other.column == name]
    floor = max((other.high for other in others if other.low + other.high < low + high), default=-math.inf)
    ceiling = min((other.low for other in others if other.low + other.high >= low + high), default=math.inf)
    finest = max((high - low) / most, 1.0 if all_whole(values) else 0)
    top = math.floor(math.log10(high - low))
    for step in (float(f"{size}e{power}") for power in range(top, top - 3, -1) for size in (5, 2, 1)):
        if not finest <= step <= high - low:
            continue
        first, last = math.floor(low / step + 1e-9), math.floor(high / step + 1e-9)
        ends = [end for n in range(first, last + 1) if floor <= (end := float(f"{n * step:.15g}")) <= ceiling]
        if len(ends) > 1 and max(-first, last) < 1e14:  # else it is too fine for a float's digits
            yield Slope(name, step, ends[0], ends[-1])


def within_floor(
    context: Context, slope: Slope, others: list[float], values: Array, floor: int
) -> Slope | None:
    """The middle part of a ladder that keeps to the privacy floor. ``others`` are its neighbours' cuts."""

    def people_between(cuts: Sequence[float]) -> tuple[Array, list[int]]:
        bins = np.empty(len(values), np.uint8)
        bin_values(read_only(values), np.array(cuts), bins)
        return bins, context.people_with(bins, len(cuts) + 1).tolist()

    ends = slope.low, *slope.cuts
    bins, people = people_between(slope.cuts)
    # From its fullest step, the ladder runs each way until the people between two cuts become too few.
    middle = people.index(max(people[1:-1]), 1) if len(people) > 2 else 0
    sparse = [at for at, count in enumerate(people) if 0 < count < floor]
    first = max((at for at in sparse if at < middle), default=0)
    last = min((at for at in sparse if at > middle), default=len(ends) - 1)
    while first < last and people[first] < floor and context.support((bins <= first).view(np.uint8)) < floor:
        first += 1
    while first < last and people[last] < floor and context.support((bins >= last).view(np.uint8)) < floor:
        last -= 1
    if first == last:
        return None
    if others or middle in sparse:  # otherwise every step that is left is known to have enough people
        _, people = people_between(sorted({*ends[first + 1 : last + 1], *others}))
        if any(0 < count < floor for count in people):
            return None
    return Slope(slope.column, slope.step, ends[first], ends[last])


def _nearest(
    ladders: Iterator[Slope], solution: Solution, term: int, ramp: Ramp, values: Array
) -> Slope | None:
    """The ladder whose rounded points follow the ramp's line best."""
    sample, raw = solution.working, solution.weights[:, term]
    output = first_best(np.abs(raw))
    rows = slice(MEASURED_ROWS)  # the rows are in a random order
    weight, values = sample.fitted[0, rows] * solution.variance[output, rows], values[rows]
    weight /= weight.sum()
    line = values.clip(*ramp.ends(sample.context)) * ramp.per_unit(sample.context)
    line -= weight @ line
    noise = solution.dispersion / (raw[output] ** 2 + 1e-300)
    best, least, margin = None, math.inf, min(OF_LINE * (weight @ line**2), OF_NOISE * noise)
    reached = np.empty(len(values), np.uint8)
    for slope in ladders if raw[output] else ():
        bin_values(read_only(values), np.array(slope.cuts), reached)
        steps = reached - weight @ reached
        per_step = raw * (weight @ (steps * line) / max(weight @ steps**2, 1e-12))
        points = sample.outcome.points(per_step, solution.noise / len(slope.cuts))
        error = weight @ (line - steps * (sample.outcome.raw(points)[output] / raw[output])) ** 2
        if best is None or exceeds(least, error + margin):
            best, least = slope, error
        if least <= margin:  # no finer ladder could do better by the margin
            break
    return best
