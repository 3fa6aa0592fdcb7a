"""What moved a row most toward the positive class, or toward a higher outcome."""

from typing import Self

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, check_number
from ladle.model.links import Logit
from ladle.model.ruleset import RuleSet
from ladle.rules.evaluator import Values, blocks


class Reason(str):
    """Its wording. ``rule`` names the rule, which either fired against the row or, if ``missed``, would have helped."""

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
    link = model.link
    if len(link.start) > 1:
        raise LadleError("Reasons need one score: two classes and the fitted vote, a number or a time.")
    points, ranked = np.ravel(link.points) * np.sign(link.doubling), []
    for at in np.argsort(-np.abs(points), kind="stable")[: np.count_nonzero(points)].tolist():
        rule, missed = model.rules[at], bool(points[at] < 0)
        ranked.append(
            (
                at,
                Reason(
                    rule.reason or (f"not ({rule.premise})" if missed else rule.premise), rule.name, missed
                ),
            )
        )
    return ranked


def distinct_firings(model: RuleSet, values: Values, n_rows: int) -> tuple[Array, Array]:
    """Each distinct set of rules that count, in shape (sets, rules), and each row's set."""
    packed = np.zeros((n_rows, len(model.rules) // 64 + 1), np.uint64)
    for span, block in blocks(values, n_rows):
        for at, fires in enumerate(model.link.counting(model.evaluator.fired(block))):
            packed[span, at // 64] |= np.asarray(fires, np.uint64) << np.uint64(at % 64)
    if packed.shape[1] == 1:
        inverse, distinct = pd.factorize(packed[:, 0])
    else:
        distinct, inverse = np.unique(packed, axis=0, return_inverse=True)
    octets = distinct.astype("<u8").view(np.uint8).reshape(len(distinct), 8 * packed.shape[1])
    return np.unpackbits(octets, axis=1, count=len(model.rules), bitorder="little").view(bool), inverse


def reasons_of(model: RuleSet, firings: Array, top: int) -> list[list[Reason]]:
    check_number("top", top, 1, whole=True)
    ranked, link = ranked_reasons(model), model.link
    applies = firings[:, [at for at, _ in ranked]] != [reason.missed for _, reason in ranked]
    found: list[list[Reason]] = [[] for _ in firings]
    for row, place in np.argwhere(applies & (applies.cumsum(axis=1) <= top)).tolist():
        found[row].append(ranked[place][1])
    is_flagged = (
        link.winners(link.score(firings.T, len(firings))) == link.toward
        if isinstance(link, Logit)
        else [False] * len(found)
    )
    return [own or [NO_RULE] * bool(flagged) for own, flagged in zip(found, is_flagged, strict=True)]
