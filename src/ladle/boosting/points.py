"""From chosen rules to whole points."""

from dataclasses import replace

import numpy as np

from ladle.boosting.solver import EITHER, POINT, ChosenRule, Solution
from ladle.context.config import FittedRules
from ladle.context.context import Context
from ladle.context.pattern import Pattern, conjunction
from ladle.kernels.ties import exceeds, rounded

# The share of the objective that the last solves may leave, which is too little to change a point.
EXACT = 1e-9


def _floor(context: Context) -> float:
    """The least that a rule gives: a point, where there are classes."""
    return POINT if context.n_classes > 1 else 0.0


def given_rules(context: Context) -> list[ChosenRule]:
    rules = []
    for rule, pattern in zip(context.given, context.given_patterns, strict=True):
        signs = [int(label in rule.points) for label in context.classes]
        if len(signs) < 3:
            signs = [2 * pattern.label - 1 if len(signs) == 2 else rule.sign or EITHER]
        rules.append(ChosenRule(pattern.terms, tuple(signs), is_kept=True, floor=_floor(context)))
    return rules


def patterns_of(solution: Solution, context: Context, order: list[int], labels: list[int]) -> list[Pattern]:
    """The given rules' conditions stay as they were typed."""
    terms = [
        m.terms if at < len(context.given) else conjunction(m.terms) for at, m in enumerate(solution.rules)
    ]
    return [Pattern(labels[at], terms[at]) for at in order]


def settled(solution: Solution, price: float) -> list[ChosenRule]:
    """The rules, to be kept as they are. A further class that one names must save a quarter of a rule's ``price``."""
    floor = _floor(solution.sample.context)
    while True:
        weights, savings = np.abs(solution.weights[:, 1:]), solution.savings()
        is_minor = (savings < price / 4) & exceeds(weights.max(axis=0), weights)
        is_open = np.array([not member.is_kept for member in solution.rules], bool)
        is_spent = (
            (is_minor | (weights <= floor / 2)) & is_open & (solution.bounds[0] < solution.bounds[1])[:, 1:]
        )
        if not is_spent.any():
            break
        # Of each output only the weakest goes, since two rules may be sharing one piece of work.
        is_spent &= ~exceeds(savings, np.where(is_spent, savings, np.inf).min(axis=1, keepdims=True))
        solution = solution.with_bounds(
            np.where(np.pad(is_spent, [(0, 0), (1, 0)]), 0, solution.bounds)
        ).solved()
    signs = np.sign(solution.weights[:, 1:]).astype(int).T.tolist()
    rules = (
        m if m.is_kept else m._replace(signs=tuple(s), is_kept=True, floor=floor)
        for m, s in zip(solution.rules, signs, strict=True)
    )
    return [member for member in rules if any(member.signs)]


def in_points(solution: Solution, context: Context) -> FittedRules:
    """The rules with their counts in ``context``. The starting points are fitted again after the others are rounded."""
    solution = solution.solved(EXACT)
    bounds = np.array([rounded(solution.weights / POINT) * POINT] * 2)
    bounds[:, :, 0] = solution.bounds[:, :, 0]
    weights = solution.with_bounds(bounds).solved(EXACT).weights
    if len(weights) == 1:
        weights = np.vstack([np.zeros(weights.shape), weights])
    floor = np.minimum(weights.min(axis=0), np.append(np.inf, np.zeros(len(solution.rules))))
    start, *points = rounded((weights - floor) / POINT).astype(int).T.tolist()
    order = sorted(
        range(len(points)), key=lambda at: (0, at) if at < len(context.given) else (1, -max(points[at]))
    )
    patterns = patterns_of(solution, context, order, [int(np.argmax(own)) for own in points])
    fitted = FittedRules.counted(context, patterns, [max(points[at]) for at in order], start)
    rules = []
    for rule, at in zip(fitted.rules, order, strict=True):
        named = sorted(zip(context.classes, points[at], strict=True), key=lambda pair: -pair[1])
        rules.append(replace(rule, others=tuple(pair for pair in named[1:] if pair[1])))
    return replace(fitted, rules=rules)
