"""The one plain description of a model, from which every export and page is written."""

from dataclasses import dataclass
from typing import Any

from ladle.model.data import ModelData
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing, Slope
from ladle.rules.formula import Formula, Operators
from ladle.rules.rule import Rule
from ladle.rules.words import Bound
from ladle.table.column import Column
from ladle.table.labels import Label


@dataclass(frozen=True)
class Test:
    """A condition. ``blank`` says whether a blank passes.

    A filled cell, or the count of ``fragment`` in it, must meet each of ``ends``, such as (">=", 60). If there
    are none, it must be one of the ``listed`` categories or, if ``negated``, not be.
    """

    text: str
    column: Column
    fragment: str | None
    blank: bool
    ends: tuple[tuple[str, Bound], ...] = ()
    listed: tuple[str, ...] = ()
    negated: bool = False


@dataclass(frozen=True)
class Term:
    """A rule, with a whole number of points for each output that it moves, by the output's index.

    It fires if all its ``tests`` pass. With a slope, ``steps`` has a test for each cut, of which the first is also
    among the ``tests``, and the points count once for each step that passes.
    """

    rule: Rule
    tests: list[Test]
    steps: list[Test]
    points: dict[int, int]


@dataclass(frozen=True)
class Description:
    """Each output's score is its ``start``, plus the points of the terms that fire, over its divisor.

    With ``first_only`` just the first term that fires counts, or the first of each member. The ``derived`` formulas
    give further scores, which are then the ones to show. ``winner`` and ``proba`` are formulas in all the scores.
    """

    classes: tuple[Label, ...]
    columns: list[Column]
    terms: list[Term]
    first_only: bool
    start: list[int]
    divisors: list[int]
    derived: list[Formula]
    winner: Formula
    proba: list[Formula]
    titles: list[str]


def describe(model: ModelData) -> Description:
    link, evaluator, parts = model.link, model.evaluator, [part.sums for part in model.parts]
    tests = [described_test(condition, model.column[condition.column]) for condition in evaluator.conditions]

    def steps(slope: Slope | None) -> list[Test]:
        return [described_test(cut, model.column[cut.column]) for cut in slope.ladder] if slope else []

    winner = link.prediction_formula()
    points = (
        {at * len(own) + k: units for k, units in enumerate(own) if units}
        for at, part in enumerate(parts)
        for own in part.points
    )
    return Description(
        classes=model.classes,
        columns=list(model.needed.values()),
        terms=[
            Term(rule, [tests[slot] for slot in slots], steps(rule.slope), own)
            for rule, slots, own in zip(model.rules, evaluator.slots, points, strict=True)
        ],
        first_only=parts[0].first_only,
        start=[start for part in parts for start in part.start],
        divisors=[divisor for part in parts for divisor in part.divisors],
        derived=link.derived_formulas(),
        winner=("mul", winner, ("cell", model.needed[link.exposed_by])) if link.exposed_by else winner,
        proba=[*link.chance_formulas().values()],
        titles=[*link.chance_formulas()],
    )


def described_test(condition: Condition, column: Column) -> Test:
    condition = condition.ladder[0] if isinstance(condition, Slope) else condition
    passes = condition.test(column)
    about = str(condition), column, condition.subject[1], bool(passes(column.read_one(None)))
    if isinstance(condition, IsMissing):
        return Test(*about, negated=condition.negated)
    if column.is_coded:
        negated = bool(passes(column.unseen))
        listed = (category for code, category in enumerate(column.categories) if passes(code) != negated)
        return Test(*about, listed=tuple(listed), negated=negated)
    ends: dict[str, Any]
    if isinstance(condition, Contains):
        ends = {">=": condition.least, "<=": condition.most}
    else:
        assert isinstance(condition, Interval)
        ends = {
            ">=" if condition.low_closed else ">": condition.low,
            "<=" if condition.high_closed else "<": condition.high,
        }
    return Test(*about, ends=tuple((sign, end) for sign, end in ends.items() if end is not None))


# How most languages write these operators.
ARITHMETIC: Operators = {
    "add": lambda *terms: f"({' + '.join(terms)})",
    "sub": "({} - {})".format,
    "mul": "({} * {})".format,
    "div": "({} / {})".format,
    "ge": "{} >= {}".format,
}


def branches(template: str, *operands: str) -> str:
    """The text of a "case": ``template`` for each test and value, and then what holds otherwise."""
    return "".join(map(template.format, operands[:-1:2], operands[1::2])) + operands[-1]
