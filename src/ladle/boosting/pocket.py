"""A pocket card: a few small whole points, all for risk factors, which are searched for together with their scale."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, product

import numpy as np

from ladle.arrays import Array
from ladle.boosting.ladders import round_ladders, within_floor
from ladle.boosting.solver import ChosenRule, Solution
from ladle.context.features import Feature, Given, Ordered
from ladle.errors import SettingError, setting
from ladle.kernels.ties import descending, first_best
from ladle.outcomes.newton import Regression
from ladle.rules.conditions import Slope

# This many of the cards that look best to second order are fitted exactly.
FINALISTS = 6


def as_risk_factors(solution: Solution, way: int, most: int, min_rows: int) -> Solution:
    """The solution with every rule turned to raise the risk, and each slope given a ladder of at most ``most`` steps.

    ``way`` is the sign of a raw score that raises the risk.
    """
    sample, choices = solution.sample, []
    for rule, weight in zip(solution.rules, solution.weights[0, 1:], strict=True):
        choices.append([*_forms(solution, rule, bool(weight * way < 0), most, min_rows)])
    forms = [form for own in choices for form in own]
    if not forms:
        return Solution.of(sample)
    owners = np.repeat(np.arange(len(choices)), [*map(len, choices)])
    signed = way * np.array([levels for _, _, levels in forms], float)
    points = whole_points(solution, signed, owners, most, [rule.is_kept for rule, _, _ in forms])[0]
    context, rules = sample.context, []
    for rule, feature, levels in (form for form, own in zip(forms, points, strict=True) if own):
        if feature is not None:
            place, context = len(context.features), context.with_feature(feature, levels)
            rule = rule.on_ladder(place, feature.levels - 1)
        rules.append(rule._replace(signs=(way,), is_kept=True))
    return Solution.of(replace(sample, context=context), rules)


def levels_of(solution: Solution, rule: ChosenRule) -> Array:
    """How many times a settled rule's points count in each row."""
    context = solution.sample.context
    return np.asarray(context.cover([rule.terms])[0] * (context.codes[rule.ramp.feature] if rule.ramp else 1))


def _forms(
    solution: Solution, rule: ChosenRule, protects: bool, most: int, min_rows: int
) -> Iterator[tuple[ChosenRule, Feature | None, Array]]:
    """Each way to write a rule as a risk factor: the rule, any new feature for it, and its level in each row."""
    sample, context = solution.sample, solution.sample.context
    if rule.is_kept:
        if protects or (rule.ramp and rule.ramp.last > most):
            raise SettingError(
                f"With {setting('max_points', most)}, a rule to keep must raise the risk, in at most that many steps."
            )
        yield rule, None, levels_of(solution, rule)
    elif rule.ramp:
        column = context.features[rule.ramp.feature].column
        values, sign = sample.column_values(column), -1 if protects else 1
        terms = ((context.features[at], mask) for own in solution.rules for at, mask in own.terms)
        cuts = [f.cut(m) for f, m in terms if isinstance(f, Ordered) and f.column is column and f.side(m)]
        # A slope that falls is one that rises in the negated values.
        low, high = sorted(sign * end for end in rule.ramp.ends(context))
        mirrored = sign * values + 0.0
        others = [-math.nextafter(cut, -math.inf) if protects else cut for cut in cuts]
        ladders = round_ladders(column.name, low, high, mirrored, [], 3 * most)
        windows = (window for ladder in ladders for window in _windows(ladder, most))
        trimmed = (within_floor(context, window, others, mirrored, min_rows) for window in windows)
        for slope in dict.fromkeys(filter(None, trimmed)):
            if protects:
                slope = Slope(slope.column, slope.step, 0.0 - slope.high, 0.0 - slope.low, falls=True)
            feature = Given(column, False, slope if len(slope.cuts) > 1 else slope.ladder[0])
            yield rule, feature, feature.encode(values)
    elif not protects or len(rule.terms) == 1:
        if protects:
            ((at, mask),) = rule.terms
            filled, gap = context.features[at].filled, 1 << context.features[at].levels
            rule = rule._replace(terms=((at, {filled: gap, gap: filled}.get(mask, mask ^ filled)),))
        yield rule, None, levels_of(solution, rule)


def _windows(ladder: Slope, most: int) -> Iterator[Slope]:
    """The ladder's runs of ``most`` steps; of half as many, whose steps can give two points each; and of one."""
    ends = [ladder.low, *ladder.cuts]
    for steps in sorted({min(size, len(ends) - 1) for size in (most, max(most // 2, 1), 1)}):
        for first in range(len(ends) - steps):
            yield Slope(ladder.column, ladder.step, ends[first], ends[first + steps])


def whole_points(
    solution: Solution, levels: Array, owners: Array, most: int, is_kept: Sequence[bool]
) -> tuple[Array, float, float]:
    """The best whole points for each row of ``levels``, and the raw scores of one point and of a total of 0.

    ``levels`` have the sign of a raw score that raises the risk. ``owners`` numbers each one's line, and only one of a
    line's forms gets points. No line gives over ``most`` in all, and one that ``is_kept`` gives at least 1.
    """
    sample, highest = solution.sample, most // np.maximum(np.abs(levels).max(axis=1), 1).astype(int)
    options = []  # for each line, every vector of points that it could contribute
    for line in np.unique(owners):
        forms, unit = np.flatnonzero(owners == line), np.eye(len(levels), dtype=int)
        given = [unit[at] * points for at in forms for points in range(1, max(highest[at], 1) + 1)]
        options.append(np.array(given + [0 * unit[0]] * (not is_kept[forms[0]])))

    # To second order, points p at their best scale save (p·pull)² / 2 p·gram·p.
    curvature = sample.fitted[0] * solution.variance[0]
    centred = levels - (levels @ curvature / curvature.sum())[:, None]
    gram = (centred * curvature) @ centred.T
    pull = centred @ (curvature * solution.raw[0] + sample.fitted[1] - sample.fitted[0] * solution.mean[0])
    largest = np.max(pull.clip(0) / (gram.diagonal() + 1e-300) / np.maximum(highest, 1)) or 1.0
    scales = largest * np.geomspace(0.1, 3, 25)
    found = np.unique([_descended(options, gram, pull, scale) for scale in scales], axis=0)

    mean_raw = solution.raw[0] @ curvature / curvature.sum()

    @cache
    def fitted(card: tuple[int, ...]) -> Regression:
        total = card @ centred
        start = np.array([card @ pull / (total**2 @ curvature + 1e-300), mean_raw])
        # A small ridge on the spread of the score keeps the scale of a faultless card finite.
        ridge = np.array([0.1 * total.var() + 1e-9, 0])
        line = Regression(sample.outcome.moments, total[None, None], sample.fitted, start, ridge=ridge)
        return line.solved(1e-8)

    def best_of(cards: Array) -> tuple[int, ...]:
        gains = (cards @ pull).clip(0) ** 2 / (((cards @ gram) * cards).sum(axis=1) + 1e-300)
        finalists = sorted(map(tuple, cards[descending(gains)[:FINALISTS]].tolist()), key=sum)
        # Of cards that are multiples of each other, the one with the smaller points wins.
        return finalists[first_best(-np.round([fitted(card).objective for card in finalists], 6))]

    best = best_of(found)
    while True:
        other = best_of(_neighbours(np.array(best), options))
        if not fitted(other).objective < fitted(best).objective - 1e-6:
            break
        best = other
    scale, middle = fitted(best).coefficients.tolist()
    return np.array(best), max(scale, 1e-3), middle - scale * (best @ levels @ curvature) / curvature.sum()


def _descended(options: list[Array], gram: Array, pull: Array, scale: float) -> Array:
    """Points that no change of one line can better at this scale, by coordinate descent from 0."""
    chosen = np.zeros((len(options), len(pull)), int)
    for _ in range(20):
        before = chosen.copy()
        for line, own in enumerate(options):
            cards = chosen.sum(axis=0) - chosen[line] + own
            chosen[line] = own[descending(cards @ pull - scale * ((cards @ gram) * cards).sum(axis=1) / 2)[0]]
        if (chosen == before).all():
            break
    return np.asarray(chosen.sum(axis=0))


def _neighbours(points: Array, options: list[Array]) -> Array:
    """The cards that differ from these points in one line, or by a point each in two."""
    moves = [own - points * own.any(axis=0) for own in options]
    small = (own[np.abs(own).sum(axis=1) == 1] for own in moves)
    pairs = (first + second for both in combinations(small, 2) for first, second in product(*both))
    return np.asarray(points + np.unique([*np.vstack(moves), *pairs], axis=0))
