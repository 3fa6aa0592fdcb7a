"""Reasons: the columns in which a row does worse than the average training row, the worst first.

Each column's shortfall and wording are formulas, which Python, SQL and PMML all work out. Shortfalls are whole
numbers, so that a tie is a tie in each of them.
"""

from collections.abc import Iterable
from functools import cache, reduce
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import check_number, require
from ladle.explain.wording import Piece, pieces
from ladle.rules.conditions import Condition, IsMissing
from ladle.rules.evaluator import Values, blocks
from ladle.rules.formula import Formula, Operators, translated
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
    require(
        model.has_one_score, "Reasons need one score: two classes and the fitted vote, a number or a time."
    )
    require(model.link.is_fitted, "Reasons need the fitted vote and one set of rules.")
    harms = [
        (rule, own[0] * harm_way(model)) for rule, own in zip(model.rules, model.sums.points, strict=True)
    ]
    harms.sort(key=lambda pair: -abs(pair[1]) * model.level_of(pair[0]).deviation)
    by_column = {
        name: [(r, harm) for r, harm in harms if harm and name in r.columns] for name in model.needed
    }
    return [_factor(model, name, own) for name, own in by_column.items() if own]


def _operators(model: RuleSet, values: Values) -> Operators:
    @cache
    def holds(condition: Condition) -> Any:
        return condition.test(model.column[condition.column])(values[condition.subject])

    def case(*operands: Any) -> Any:
        return np.select(operands[:-1:2], operands[1::2], operands[-1])

    return {
        "holds": holds,
        "not": np.logical_not,
        "and": lambda *tests: reduce(np.logical_and, tests, np.True_),
        "add": lambda *terms: sum(terms),
        "ge": np.greater_equal,
        "case": case,
    }


def piece_texts(model: RuleSet, factor: Factor) -> list[str]:
    """The wording for each piece of a column that no rule joins with another."""
    operators = _operators(model, {(factor.column, None): np.array([p.value for p in factor.pieces])})
    chosen = np.broadcast_to(_first(factor.texts, operators), len(factor.pieces))
    return [factor.texts[at][1] for at in chosen]


def _first(cases: list[tuple[Formula, Any]], operators: Operators) -> Any:
    """The index of the first case whose test passes."""
    return translated(first_of(((test, at) for at, (test, _) in enumerate(cases)), 0), operators, int)


def _ranked(model: RuleSet, found: list[Factor], values: Values, n_rows: int, top: int) -> Array:
    """Shape (rows, top). A reason is one number for its text, its cause and its factor; -1 stands for none."""
    operators = _operators(model, values)
    shortfalls, codes = np.zeros((len(found), n_rows)), np.zeros((len(found), n_rows), np.int64)
    for at, factor in enumerate(found):
        shortfalls[at] = translated(factor.shortfall, operators, float)
        text, cause = _first(factor.texts, operators), _first(factor.causes, operators)
        codes[at] = (text * len(factor.causes) + cause) * len(found) + at
    order = np.argsort(-shortfalls, axis=0, kind="stable")[:top]
    return np.take_along_axis(np.where(shortfalls > 0, codes, -1), order, axis=0).T


def reasons_of(model: RuleSet, values: Values, n_rows: int, top: int) -> tuple[list[list[Reason]], Array]:
    """Lists of reasons, and the index of each row's list."""
    check_number("top", top, 1, whole=True)
    found, scale = factors(model), model.link.scale
    codes = np.empty((n_rows, min(top, len(found))), np.int64)
    for rows, block in blocks(values, n_rows):
        codes[rows] = _ranked(model, found, block, rows.stop - rows.start, top)

    @cache
    def reason(code: int) -> Reason:
        factor = found[code % len(found)]
        text, cause = divmod(code // len(found), len(factor.causes))
        return Reason(factor.texts[text][1], *factor.causes[cause][1], factor.column)

    inverse = np.zeros(n_rows, np.int64)
    for place in codes.T:
        inverse = pd.factorize(inverse * (place.max(initial=0) + 2) + place + 1)[0]
    examples = np.empty(inverse.max(initial=-1) + 1, np.int64)
    examples[inverse] = np.arange(n_rows)
    lists = [[reason(code) for code in own if code >= 0] for own in codes[examples].tolist()]
    if scale:
        is_unexplained = scale.flags(model.score(values, n_rows)[0]) & (codes < 0).all(axis=1)
        inverse = np.where(is_unexplained, len(lists), inverse)
    return [*lists, [NO_RULE]], inverse
