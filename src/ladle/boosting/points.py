"""From chosen rules to rounded points."""

import math
from dataclasses import replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.pocket import levels_of, whole_points
from ladle.boosting.solver import EITHER, ChosenRule, Ramp, Solution
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context
from ladle.context.pattern import conjunction
from ladle.kernels.ties import descending, exceeds
from ladle.outcomes.outcome import Outcome
from ladle.outcomes.turns import in_turns
from ladle.rules.rule import Rule

# The share of the objective that the last solves may leave, which is too little to change a point.
EXACT = 1e-9


def _per_step(rule: ChosenRule) -> float:
    """A rule's value in the design for each time that its points count. A whole ladder runs from 0 to 2."""
    return 2 / rule.ramp.last if rule.ramp else 1.0


def _kept(rule: ChosenRule, outcome: Outcome) -> ChosenRule:
    return rule._replace(is_kept=True, floor=outcome.least_step / _per_step(rule))


def given_rules(context: Context) -> list[ChosenRule]:
    rules, outcome = [], context.outcome
    for rule, terms in zip(context.given, context.given_terms, strict=True):
        signs = np.sign(outcome.raw(rule.points)).astype(int).tolist()
        ladders = (at for at, _ in terms if len(context.features[at].centres))
        ramp = next((Ramp(at, 0, context.features[at].levels - 1) for at in ladders), None)
        terms = tuple(term for term in terms if not (ramp and term[0] == ramp.feature))
        rules.append(_kept(ChosenRule(terms, tuple(signs) if any(signs) else (EITHER,), ramp), outcome))
    return rules


def settled(solution: Solution, price: float) -> list[ChosenRule]:
    """The rules, to be kept as they are. A further class that one names must save a quarter of a rule's ``price``."""
    floor = solution.sample.outcome.least_step
    while True:
        weights, savings = np.abs(solution.weights[:, 1:]), solution.savings()
        is_minor = (savings < price / 4) & exceeds(weights.max(axis=0), weights)
        is_minor &= exceeds(solution.weights[:, 1:].max(axis=0), solution.weights[:, 1:])
        is_open = np.array([not rule.is_kept for rule in solution.rules], bool)
        can_move = (solution.bounds[0] < solution.bounds[1])[:, 1:]
        is_spent = (is_minor | (weights <= floor / 2)) & is_open & can_move
        if not is_spent.any():
            break
        # Of each output only the weakest goes, since two rules may be sharing one piece of work.
        is_spent &= ~exceeds(savings, np.where(is_spent, savings, np.inf).min(axis=1, keepdims=True))
        is_zero = np.pad(is_spent, [(0, 0), (1, 0)])  # the intercepts stay free
        solution = solution.with_bounds(np.where(is_zero, 0, solution.bounds)).solved()
    signs = np.sign(solution.weights[:, 1:]).astype(int).T.tolist()
    rules = (
        rule if rule.is_kept else _kept(rule._replace(signs=tuple(own)), solution.sample.outcome)
        for rule, own in zip(solution.rules, signs, strict=True)
    )
    return [rule for rule in rules if any(rule.signs)]


def in_points(solution: Solution, context: Context, config: FitConfig) -> FittedRules:
    """The rules of ``context`` with rounded points. The start is fitted again after the others are rounded."""
    sample, outcome = solution.sample, solution.sample.outcome
    target, weight = sample.context.target, sample.context.weight

    def solved(solution: Solution, outcome: Outcome, exposure: Array) -> Solution:
        real = np.vstack([exposure, sample.real[1:]])
        renewed = replace(sample, outcome=outcome, real=real, fitted=real)
        return replace(solution, sample=renewed).solved(EXACT)

    solution = solution.solved(EXACT)
    if sample.fitted is sample.real:  # soft labels come with the teacher's exposure
        solution, outcome = in_turns(solution, lambda own: own.raw, solved, outcome, target, weight)
    noise, chosen = solution.noise, solution.rules
    if config.max_points and chosen:
        levels = config.way * np.array([levels_of(solution, rule) for rule in chosen], float)
        lines, is_kept = np.arange(len(chosen)), [True] * len(chosen)
        whole, scale, origin = whole_points(solution, levels, lines, config.max_points, is_kept)
        outcome = outcome.in_pocket(scale, origin)
        weights = np.append(origin, config.way * scale * whole / [*map(_per_step, chosen)])
        solution = replace(solution, weights=weights[None])
    points = [
        outcome.points(raw * _per_step(rule), noise / (rule.ramp.last if rule.ramp else 1))
        for rule, raw in zip(chosen, solution.weights.T[1:], strict=True)
    ]
    bounds = solution.bounds.copy()
    for at, own in enumerate(points, 1):
        bounds[:, :, at] = outcome.raw(own) / _per_step(chosen[at - 1])
    solution = solution.with_bounds(bounds).solved(EXACT)

    n_given, terms = len(context.given), []
    for at, rule in enumerate(chosen):
        ladder = [(rule.ramp.feature, context.features[rule.ramp.feature].filled ^ 1)] if rule.ramp else []
        terms.append((*ladder, *(rule.terms if at < n_given else conjunction(rule.terms))))
    rules = [
        Rule(context.conditions(t), p, is_factor=outcome.multiplies)
        for t, p in zip(terms, points, strict=True)
    ]
    deviations = [row.std(dtype=float) for row in solution.design[1:]]  # all at once would copy the design
    sizes = np.abs(solution.weights[:, 1:]).max(axis=0) * deviations
    order = [*range(n_given), *(n_given + at for at in _card_order(rules[n_given:], sizes[n_given:]))]
    terms, rules = [terms[at] for at in order], [rules[at] for at in order]
    intercepts = solution.weights[:, :1]
    finished = outcome.finished(target, weight / sample.scale, solution.raw - intercepts)
    return FittedRules(context, terms, rules, outcome.start(intercepts[:, 0], noise), finished)


def _card_order(rules: list[Rule], sizes: Array) -> list[int]:
    """The rules of one column, a column at a time and from its low values up, and then the interactions.

    Columns and interactions go from the strongest to the weakest. A rule whose points round to nothing is left out.
    """
    strongest = [at for at in descending(sizes).tolist() if sizes[at]]
    columns = [[*dict.fromkeys(condition.column for condition in rule.conditions)] for rule in rules]
    singles = [at for at in strongest if len(columns[at]) == 1]
    places = [columns[at] for at in singles]

    def start(at: int) -> float:
        ends = (getattr(rules[at].conditions[0], end, None) for end in ("low", "high"))
        return next((end for end in ends if isinstance(end, int | float)), math.inf)

    singles.sort(key=lambda at: (places.index(columns[at]), start(at)))
    return [*singles, *(at for at in strongest if len(columns[at]) > 1)]
