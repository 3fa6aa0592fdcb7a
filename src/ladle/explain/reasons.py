"""What moved a row most toward the positive class, or toward a higher outcome."""

from dataclasses import replace
from typing import Self, TypeVar

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError, check_number
from ladle.rules.conditions import Interval
from ladle.rules.evaluator import Values
from ladle.rules.rule import Rule
from ladle.rules.ruleset import RuleSet


class Reason(str):
    """The wording of a reason. Its ``rule`` fired against the row or, if ``missed``, would have helped."""

    rule: str | None
    missed: bool

    def __new__(cls, text: str, rule: str | None = None, missed: bool = False) -> Self:
        reason = super().__new__(cls, text)
        reason.rule, reason.missed = rule, missed
        return reason


Rules = TypeVar("Rules", bound=RuleSet)

REASONS = 4
# For a row that is flagged although no rule counts against it.
NO_RULE = Reason("the starting score")


def _with_cut(rule: Rule) -> Rule:
    if (slope := rule.slope) is None:
        return rule
    cut = slope.ladder[min(int(rule.slope_level.mean), rule.steps - 1)]
    return replace(rule, conditions=tuple(cut if c is slope else c for c in rule.conditions))


def with_plain_cuts(model: Rules) -> Rules:
    """The rules as reasons test them: each slope gives way to the first of its cuts above its mean level."""
    return replace(model, rules=tuple(map(_with_cut, model.rules)))


def _wording(model: RuleSet, rule: Rule, missed: bool) -> str:
    plain = _with_cut(rule)
    if not missed:
        return plain.premise
    if rule.slope and len(rule.conditions) == 1 and isinstance(cut := plain.conditions[0], Interval):
        # A blank without a typical value misses the cut too, and "income < 100" would be untrue of it.
        or_blank = " or missing" if model.column[cut.column].typical is None else ""
        return f"{Interval(cut.column, high=cut.low)}{or_blank}"
    return f"not ({plain.premise})"


def ranked_reasons(model: RuleSet) -> list[tuple[int, Reason]]:
    """Each rule's place in the model, and its reason, the weightiest first."""
    if not model.has_one_score:
        raise LadleError("Reasons need one score: two classes and the fitted vote, a number or a time.")
    # Rows above a slope's mean level and rows below it are typically two standard deviations apart.
    steps = [2 * rule.slope_level.deviation if rule.slope else 1 for rule in model.rules]
    effects, ranked = (
        np.ravel(model.sums.points) * steps * (model.link.scale.way if model.link.scale else 1),
        [],
    )
    for at in np.argsort(-np.abs(effects), kind="stable")[: np.count_nonzero(effects)].tolist():
        rule, missed = model.rules[at], bool(effects[at] < 0)
        ranked.append((at, Reason(rule.reason or _wording(model, rule, missed), rule.name, missed)))
    return ranked


def reasons_of(model: RuleSet, values: Values, n_rows: int, top: int) -> tuple[list[list[Reason]], Array]:
    """Lists of reasons, and the index of each row's list."""
    check_number("top", top, 1, whole=True)
    ranked, scale = ranked_reasons(model), model.link.scale
    firings, inverse = with_plain_cuts(model).distinct_firings(values, n_rows)
    applies = firings[:, [at for at, _ in ranked]] != [reason.missed for _, reason in ranked]
    found: list[list[Reason]] = [[] for _ in firings]
    for row, place in np.argwhere(applies & (applies.cumsum(axis=1) <= top)).tolist():
        found[row].append(ranked[place][1])
    if scale:
        is_unexplained = scale.flags(model.score(values, n_rows)[0]) & ~applies.any(axis=1)[inverse]
        inverse = np.where(is_unexplained, len(found), inverse)
    return [*found, [NO_RULE]], inverse
