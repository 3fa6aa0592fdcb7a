"""What moved a row most toward the positive class, or toward a higher outcome."""

from typing import Self

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError, check_number
from ladle.rules.ruleset import RuleSet


class Reason(str):
    """The wording of a reason. Its ``rule`` fired against the row or, if ``missed``, would have helped."""

    rule: str | None
    missed: bool

    def __new__(cls, text: str, rule: str | None = None, missed: bool = False) -> Self:
        reason = super().__new__(cls, text)
        reason.rule, reason.missed = rule, missed
        return reason


REASONS = 4
# For a row that is flagged although no rule counts against it.
NO_RULE = Reason("the starting score")


def ranked_reasons(model: RuleSet) -> list[tuple[int, Reason]]:
    """Each rule's place in the model, and its reason, the weightiest first."""
    if not model.has_one_score:
        raise LadleError("Reasons need one score: two classes and the fitted vote, a number or a time.")
    points, ranked = np.ravel(model.sums.points) * (model.link.scale.way if model.link.scale else 1), []
    for at in np.argsort(-np.abs(points), kind="stable")[: np.count_nonzero(points)].tolist():
        rule, missed = model.rules[at], bool(points[at] < 0)
        wording = rule.reason or (f"not ({rule.premise})" if missed else rule.premise)
        ranked.append((at, Reason(wording, rule.name, missed)))
    return ranked


def reasons_of(model: RuleSet, firings: Array, top: int) -> list[list[Reason]]:
    check_number("top", top, 1, whole=True)
    ranked, scale = ranked_reasons(model), model.link.scale
    applies = firings[:, [at for at, _ in ranked]] != [reason.missed for _, reason in ranked]
    found: list[list[Reason]] = [[] for _ in firings]
    for row, place in np.argwhere(applies & (applies.cumsum(axis=1) <= top)).tolist():
        found[row].append(ranked[place][1])
    is_flagged = scale.flags(model.sums.score(firings.T, len(firings))[0]) if scale else [False] * len(found)
    return [own or [NO_RULE] * bool(flagged) for own, flagged in zip(found, is_flagged, strict=True)]
