"""Reasons: the columns in which a row does worse than the average training row, the worst first.

Each column's shortfall and wording are formulas, which Python, SQL and PMML all work out. Shortfalls are whole
numbers, so that a tie is a tie in each of them.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain, product
from typing import Any, NamedTuple, Self

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError, check_number
from ladle.explain.wording import Piece, pieces
from ladle.rules.conditions import IsMissing
from ladle.rules.evaluator import Values, blocks
from ladle.rules.formula import Formula, evaluated
from ladle.rules.rule import Rule
from ladle.rules.ruleset import RuleSet


class Reason(str):
    """What counted against a row in one ``column``.

    ``rule`` is the weightiest rule behind it, which fired against the row or, if ``missed``, would have helped.
    """

    rule: str | None
    missed: bool
    column: str | None

    def __new__(
        cls, text: str, rule: str | None = None, missed: bool = False, column: str | None = None
    ) -> Self:
        reason = super().__new__(cls, text)
        reason.rule, reason.missed, reason.column = rule, missed, column
        return reason


REASONS = 4
# For a row that is flagged although it is nowhere worse than the average.
NO_RULE = Reason("the starting score")
# A shortfall is counted in this many parts of the least unit of the score.
PARTS = 10_000


class Factor(NamedTuple):
    """One column as a reason. Of its ``texts`` and its ``causes``, the first whose test passes applies.

    A cause is a rule's name, and whether the row missed that rule.
    """

    column: str
    shortfall: Formula
    pieces: list[Piece]
    texts: list[tuple[Formula, str]]
    causes: list[tuple[Formula, tuple[str, bool]]]


def first_of(cases: Iterable[tuple[Formula, Formula]], otherwise: Formula) -> Formula:
    """A formula for the value of the first case whose test passes."""
    operands = [*chain.from_iterable(cases)]
    return ("case", *operands, otherwise) if operands else otherwise


def harm_way(model: RuleSet) -> int:
    """1 if a higher score counts against a row, and -1 on a lender's scale."""
    return model.link.scale.way if model.link.scale else 1


def _met(rule: Rule, mean: float) -> dict[str, Formula]:
    """For each column, whether its conditions hold. A slope must pass the rule's mean level."""
    slope = rule.slope
    plain = [
        slope.ladder[min(int(mean), rule.steps - 1)] if slope and c is slope else c for c in rule.conditions
    ]
    return {name: ("and", *(("holds", c) for c in plain if c.column == name)) for name in rule.columns}


def _share(rule: Rule, harm: int, mean: float, name: str) -> Formula:
    """The column's part of how much worse than average the rule leaves a row.

    If the rule is met, its columns share alike. Otherwise those whose conditions fail do.
    """
    met, average = _met(rule, mean), round(harm * mean * PARTS)
    plain = [("holds", c) for c in rule.conditions if c is not rule.slope]
    steps = [[("holds", cut)] for cut in rule.slope.ladder] if rule.slope else [[]]

    def among(sharers: int) -> Formula:
        cases = (
            (("and", *plain, *step), round((harm * level * PARTS - average) / sharers))
            for level, step in enumerate(steps, 1)
        )
        return first_of(reversed([*cases]), round(-average / sharers))

    if len(met) == 1:
        return among(1)
    failures = ("add", *(("case", test, 0, 1) for test in met.values()))
    # With two failures or more, one is not the slope's, so the level is 0.
    shared = [(("ge", failures, n), round(-average / n)) for n in range(len(met), 1, -1)]
    return first_of([(("and", *met.values()), among(len(met))), (met[name], 0), *shared], among(1))


def _factor(model: RuleSet, name: str, harms: list[tuple[Rule, int]]) -> Factor:
    shares = []
    causes: list[tuple[Formula, tuple[str, bool]]] = []
    texts: list[tuple[Formula, str]] = []
    for rule, harm in harms:
        mean = model.level_of(rule).mean
        met = _met(rule, mean)
        shares.append(_share(rule, harm, mean, name))
        against = ("and", *met.values()) if harm > 0 else ("not", met[name])
        causes.append((against, (rule.name, harm < 0)))
        # A rule's wording is given once, for the first column that answers for it.
        earlier = rule.columns[: rule.columns.index(name)]
        if rule.reason and not (earlier and harm > 0):
            is_on_blanks = IsMissing(name) in rule.conditions or IsMissing(name, True) in rule.conditions
            filled = [] if is_on_blanks else [("not", ("holds", IsMissing(name)))]
            texts.append((("and", against, *filled, *(met[other] for other in earlier)), rule.reason))
    own = pieces(model.column[name], harms)
    return Factor(name, ("add", *shares), own, texts + [(p.test, p.text) for p in own], causes)


def factors(model: RuleSet) -> list[Factor]:
    """One for each column that moves the score, in the order that settles ties."""
    if not model.has_one_score:
        raise LadleError("Reasons need one score: two classes and the fitted vote, a number or a time.")
    way, pairs = harm_way(model), zip(model.rules, model.sums.points, strict=True)
    harms = [(rule, way * points) for rule, (points,) in pairs if points]
    harms.sort(key=lambda pair: -abs(pair[1]) * model.level_of(pair[0]).deviation)
    by_column = {name: [pair for pair in harms if name in pair[0].columns] for name in model.needed}
    return [_factor(model, name, own) for name, own in by_column.items() if own]


def _evaluator(model: RuleSet, values: Values) -> Callable[[Formula], Array]:
    """Gives a formula's value in each of these rows. Each condition is tested only once."""
    holds = cache(lambda own: own.test(model.column[own.column])(values[own.subject]))
    return partial(evaluated, holds=holds)


def _first(cases: list[tuple[Formula, Any]]) -> Formula:
    """A formula for the index of the first case whose test passes."""
    return first_of(((test, at) for at, (test, _) in enumerate(cases)), 0)


def piece_texts(model: RuleSet, factor: Factor) -> list[str]:
    """The wording for each piece of a column that no rule joins with another."""
    value_of = _evaluator(model, {(factor.column, None): np.array([piece.value for piece in factor.pieces])})
    return [factor.texts[int(at)][1] for at in value_of(_first(factor.texts))]


def reasons_of(model: RuleSet, values: Values, n_rows: int, top: int) -> tuple[list[Reason], Array]:
    """Every possible reason, and in shape (rows, top) the indices of each row's own. -1 stands for none."""
    check_number("top", top, 1, whole=True)
    found, reasons, indices = factors(model), [NO_RULE], []
    # Each column has a reason for every pair of a text and a cause, and a formula for the index of a row's pair.
    for factor in found:
        text, cause = _first(factor.texts), _first(factor.causes)
        indices.append(("add", len(reasons), ("mul", text, len(factor.causes)), cause))
        pairs = product(factor.texts, factor.causes)
        reasons += (Reason(said, *why, factor.column) for (_, said), (_, why) in pairs)
    chosen = np.full((n_rows, min(top, max(len(found), REASONS))), -1)
    for rows, block in blocks(values, n_rows if found else 0):
        value_of = _evaluator(model, block)
        shortfalls = np.array([value_of(factor.shortfall) for factor in found])
        order = np.argsort(-shortfalls, axis=0, kind="stable")[:top]
        given = np.where(shortfalls > 0, [*map(value_of, indices)], -1)
        chosen[rows, : len(order)] = np.take_along_axis(given, order, axis=0).T
    if scale := model.link.scale:
        chosen[scale.flags(model.score(values, n_rows)[0]) & (chosen[:, 0] < 0), 0] = reasons.index(NO_RULE)
    return reasons, chosen
