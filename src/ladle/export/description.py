"""The one plain description of a model, from which every export and page is written."""

import datetime
from functools import cache
from typing import Any, NamedTuple

from ladle.explain.reasons import NO_RULE, REASONS, factors, first_of
from ladle.model.data import ModelData
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing, Slope
from ladle.rules.formula import Formula, Operators
from ladle.rules.words import Bound
from ladle.table.cells import EPOCH
from ladle.table.column import Column, fold


class Test(NamedTuple):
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

    def spellings(self) -> tuple[list[str], list[str]]:
        """The spellings of the listed categories: those that a folded cell may have, and those that must be exact."""
        codes = {self.column.exact[category] for category in self.listed}
        texts = [text for text, code in self.column.exact.items() if code in codes]
        folded = [text for text, code in self.column.folded.items() if code in codes]
        return folded, [text for text in texts if fold(text) not in folded]


class Description:
    """Each score is its ``start``, plus each rule's points times its level, over its divisor.

    ``terms`` pairs each rule with its whole points, by the index of the score. With ``first_only`` just the first rule
    that fires counts, or the first of each member. The ``derived`` formulas give further scores, which are then the
    ones to show. ``answers`` has the formula of each output, by its title. Reasons need ``working`` fields, which come
    in stages: a formula may use the fields of earlier stages.
    """

    def __init__(self, model: ModelData, with_reasons: bool = False) -> None:
        link, parts = model.link, [part.sums for part in model.parts]
        points = (
            {at * len(own) + k: units for k, units in enumerate(own) if units}
            for at, part in enumerate(parts)
            for own in part.points
        )
        self.terms = [*zip(model.rules, points, strict=True)]
        self.first_only = parts[0].first_only
        self.start = [start for part in parts for start in part.start]
        self.divisors = [divisor for part in parts for divisor in part.divisors]
        self.derived = link.derived_formulas()
        self.test = cache(lambda condition: _test(condition, model.column[condition.column]))
        prediction = link.prediction_formula()
        if link.exposed_by:
            prediction = "mul", prediction, ("cell", model.needed[link.exposed_by])
        self.working, reasons = _reasons(model, prediction) if with_reasons else ([], {})
        self.answers = {"prediction": prediction, **link.chance_formulas(), **reasons}


def _test(condition: Condition, column: Column) -> Test:
    """A slope is described by its first cut, from which its rule fires."""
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
        above, below = ">=" if condition.low_closed else ">", "<=" if condition.high_closed else "<"
        ends = {above: condition.low, below: condition.high}
    return Test(*about, ends=tuple((sign, end) for sign, end in ends.items() if end is not None))


def _reasons(model: ModelData, prediction: Any) -> tuple[list[dict[str, Formula]], dict[str, Formula]]:
    """The fields of each column's shortfall and of its rank, which is 0 without a shortfall, and then the reasons."""
    found, nothing = factors(model), ("none",)
    shortfalls = {f"shortfall_{n}": factor.shortfall for n, factor in enumerate(found, 1)}
    fields = [("field", name) for name in shortfalls]
    ranks: dict[str, Formula] = {}
    for at, field in enumerate(fields):
        ahead = [("case", ("ge", earlier, field), 1, 0) for earlier in fields[:at]]
        ahead += [("case", ("ge", field, later), 0, 1) for later in fields[at + 1 :]]
        ranks[f"rank_{at + 1}"] = ("case", ("ge", field, 1), ("add", 1, *ahead), 0)
    # With two classes, the prediction's first operand tests whether the row is flagged.
    unexplained = ("case", prediction[1], ("text", str(NO_RULE)), nothing) if model.link.scale else nothing
    texts = [first_of(((test, ("text", text)) for test, text in f.texts), nothing) for f in found]
    reasons = {}
    for place in range(1, REASONS + 1):
        cases = ((("eq", ("field", rank), place), text) for rank, text in zip(ranks, texts, strict=True))
        reasons[f"reason_{place}"] = first_of(cases, unexplained if place == 1 else nothing)
    return [shortfalls, ranks], reasons


def blank_texts(column: Column) -> list[str]:
    """The folded texts that stand for a blank."""
    return [mark for mark in ("", *column.gap_marks) if mark not in column.folded]


def blank_values(column: Column) -> list[Any]:
    """The numbers or times that stand for a blank in a column of numbers or dates."""
    is_date = column.kind == "date"
    return [EPOCH + datetime.timedelta(seconds=gap) if is_date else gap for gap in column.gap_values]


# How most languages write these operators.
ARITHMETIC: Operators = {
    "score": "score[{}]".format,
    "add": lambda *terms: f"({' + '.join(terms)})",
    "sub": "({} - {})".format,
    "mul": "({} * {})".format,
    "div": "({} / {})".format,
    "ge": "{} >= {}".format,
}


def branches(template: str, *operands: str) -> str:
    """The text of a "case": ``template`` for each test and value, and then what holds otherwise."""
    return "".join(map(template.format, operands[:-1:2], operands[1::2])) + operands[-1]
