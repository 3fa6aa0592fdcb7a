"""From chosen rules to rounded points."""

from dataclasses import replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.solver import EITHER, ChosenRule, Solution
from ladle.context.config import FittedRules
from ladle.context.context import Context
from ladle.context.pattern import conjunction
from ladle.kernels.ties import exceeds
from ladle.outcomes.newton import in_turns
from ladle.rules.rule import Rule

# The share of the objective that the last solves may leave, which is too little to change a point.
EXACT = 1e-9


def given_rules(context: Context) -> list[ChosenRule]:
    rules, outcome = [], context.outcome
    for rule, terms in zip(context.given, context.given_terms, strict=True):
        signs = np.sign(outcome.raw(rule.points)).astype(int).tolist()
        rules.append(
            ChosenRule(
                terms, tuple(signs) if any(signs) else (EITHER,), is_kept=True, floor=outcome.least_step
            )
        )
    return rules


def settled(solution: Solution, price: float) -> list[ChosenRule]:
    """The rules, to be kept as they are. A further class that one names must save a quarter of a rule's ``price``."""
    floor = solution.sample.outcome.least_step
    while True:
        weights, savings = np.abs(solution.weights[:, 1:]), solution.savings()
        is_minor = (savings < price / 4) & exceeds(weights.max(axis=0), weights)
        is_open = np.array([not rule.is_kept for rule in solution.rules], bool)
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
    return [rule for rule in rules if any(rule.signs)]


def in_points(solution: Solution, context: Context) -> FittedRules:
    """The rules of ``context`` with rounded points. The start is fitted again after the others are rounded."""
    sample, outcome = solution.sample, solution.sample.outcome
    target, weight = sample.context.target, sample.context.weight

    def with_exposure(solution: Solution, exposure: Array) -> tuple[Solution, Array]:
        real = np.vstack([weight * exposure, sample.real[1:]])
        sums = np.array([np.bincount(solution.cell, per_row) for per_row in real])
        after = replace(solution, sample=replace(sample, real=real, fitted=real), sums=sums).solved(EXACT)
        return after, (after.weights - solution.weights)[:, 1:]

    solution = in_turns(
        solution.solved(EXACT), lambda s: outcome.exposure(target, weight, s.raw()), with_exposure
    )
    errors = sample.real[1] / sample.real[0] - solution.mean[0].take(solution.cell)
    noise = float(np.sqrt(np.average(errors**2, weights=sample.real[0])))
    points = [outcome.points(raw, noise) for raw in solution.weights.T[1:]]
    bounds = solution.bounds.copy()
    for at, own in enumerate(points, 1):
        bounds[:, :, at] = outcome.raw(own)
    solution = solution.with_bounds(bounds).solved(EXACT)

    # The user's rules come first, as they were typed. The others follow from the strongest, if they still give points.
    sizes, n_given = np.abs(solution.weights[:, 1:]).max(axis=0), len(context.given)
    order = [
        *range(n_given),
        *(at for at in np.argsort(-sizes, kind="stable") if at >= n_given and sizes[at]),
    ]
    terms = [
        solution.rules[at].terms if at < n_given else conjunction(solution.rules[at].terms) for at in order
    ]
    rules = [
        Rule(context.conditions(own), points[at], is_factor=outcome.multiplies)
        for own, at in zip(terms, order, strict=True)
    ]
    intercepts = solution.weights[:, :1]
    finished = outcome.finished(target, weight / sample.scale, solution.raw() - intercepts)
    return FittedRules(context, terms, rules, outcome.start(intercepts[:, 0], noise), finished)
