"""Conditions in SQL, reading each cell as the evaluator does."""

import datetime
import math
import re
import string
from functools import reduce
from typing import Any

from sqlglot import exp

from ladle.errors import LadleError, excerpt
from ladle.publish import sql_nodes as node
from ladle.publish.sql_nodes import Sql
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing
from ladle.rules.model import RuleModel
from ladle.table.cells import EPOCH, spell
from ladle.table.column import Column, fold


def _checked_in_sqlite(cell: Sql, value: Sql, is_date: bool) -> Sql:
    """Any column may hold text. Without digits it is a gap; "2,5" or "31/01/2024" must stop the query."""
    readable = (
        exp.Not(this=exp.Is(this=value, expression=exp.Null())) if is_date else node.op(exp.EQ, value, cell)
    )
    # SQLite has no way to raise an error in a SELECT but to misuse a function.
    complaint = node.op(exp.DPipe, "not a year-first date: " if is_date else "not a plain number: ", cell)
    return node.case(
        [(readable, value), (node.op(exp.Glob, cell, "*[0-9]*"), node.call("JSON_EXTRACT", "{}", complaint))],
        None,
    )


class Cells:
    """Conditions in SQL. A gap becomes NULL, which no comparison passes."""

    def __init__(self, model: RuleModel, dialect: str) -> None:
        self.model, self.dialect = model, dialect

    def holds(self, condition: Condition) -> Sql:
        column = self.model.column[condition.column]
        if column.is_structured:
            return self._contains(condition, column)
        if isinstance(condition, IsMissing):
            is_null = exp.Is(this=self._value(column), expression=exp.Null())
            return exp.Not(this=is_null) if condition.negated else is_null
        if column.is_coded:
            return self._matches(condition, column)
        assert isinstance(condition, Interval)
        ends = [
            (condition.low, exp.GTE if condition.low_closed else exp.GT),
            (condition.high, exp.LTE if condition.high_closed else exp.LT),
        ]
        return node.joined(
            exp.And,
            [
                node.op(sign, self._value(column), self._bound(end, condition))
                for end, sign in ends
                if end is not None
            ],
        )

    def _cell(self, column: Column) -> Sql:
        # Qualified, or SQLite would take the name of an absent column for a string.
        return exp.Column(this=node.name(column.name), table=exp.to_identifier("t"))

    def _value(self, column: Column) -> Sql:
        if column.is_coded:
            return self._folded(column)
        cell, is_date = self._cell(column), column.kind == "date"
        value = self._moment(cell) if is_date else node.cast(cell, "double")
        if self.dialect == "sqlite":
            value = _checked_in_sqlite(cell, value, is_date)
        elif not is_date:  # NaN would pass >=
            value = node.call("NULLIF", value, node.cast("NaN", "double"))
        for gap in column.gap_values:
            value = node.call(
                "NULLIF", value, self._literal(EPOCH + datetime.timedelta(seconds=gap) if is_date else gap)
            )
        return value

    def _moment(self, value: Any) -> Sql:
        return node.call("JULIANDAY", value) if self.dialect == "sqlite" else node.cast(value, "timestamp")

    def _bound(self, end: Any, condition: Condition) -> Sql:
        if self.dialect == "sqlite" and getattr(end, "microsecond", 0) % 1000:
            raise LadleError(f"sqlite cannot express '{condition}': its times are in milliseconds.")
        return self._literal(end)

    def _literal(self, end: Any) -> Sql:
        if isinstance(end, datetime.datetime):
            return self._moment(end.isoformat(sep=" ").removesuffix(" 00:00:00"))
        text = spell(end)
        # A long decimal is rounded twice on its way to a double, unless it has an exponent.
        return exp.Literal.number(
            f"{text}e0" if len(text) > 15 and "e" not in text and math.isfinite(end) else text
        )

    def _folded(self, column: Column) -> Sql:
        text = node.cast(self._cell(column), "text")
        # DuckDB's plain TRIM takes other spaces too, and most engines' LOWER goes beyond A to Z.
        trimmed = node.call("TRIM", text, *[" "] * (self.dialect == "duckdb"))
        if self.dialect == "sqlite":
            folded = node.call("LOWER", trimmed)
        elif self.dialect == "postgres":
            folded = node.call("LOWER", exp.Collate(this=trimmed, expression=node.name("C")))
        else:
            folded = node.call("TRANSLATE", trimmed, string.ascii_uppercase, string.ascii_lowercase)
        is_numeric = all(re.fullmatch(r"-?[\d.]+", category) for category in column.categories)
        marks = (mark for mark in (*["nan"] * is_numeric, *column.gap_marks, "") if mark not in column.folded)
        return reduce(lambda value, mark: node.call("NULLIF", value, mark), marks, folded)

    def _matches(self, condition: Condition, column: Column) -> Sql:
        test = condition.test(column)
        negated = bool(test(column.unseen))
        listed = [spelling for spelling, code in column.exact.items() if test(code) != negated]
        folded = sorted({fold(spelling) for spelling in listed} & column.folded.keys())
        exact = [spelling for spelling in listed if fold(spelling) not in column.folded]
        sides = (self._folded(column), folded), (node.cast(self._cell(column), "text"), exact)
        tests: list[Sql] = [
            exp.In(this=cell, expressions=[*map(exp.convert, values)]) for cell, values in sides if values
        ]
        if not negated:
            return (
                exp.Paren(this=node.joined(exp.Or, tests))
                if len(tests) > 1
                else tests[0]
                if tests
                else exp.false()
            )
        filled = [] if folded else [exp.Is(this=self._folded(column), expression=exp.Null())]
        return node.joined(exp.And, [exp.Not(this=one) for one in (*filled, *tests)])

    def _contains(self, condition: Condition, column: Column) -> Sql:
        if (
            column.kind != "sequence"
            or not isinstance(condition, Contains)
            or " " in condition.fragment
            or (condition.least, condition.most) not in ((1, None), (0, 0))
        ):
            raise LadleError(
                f"SQL cannot express '{condition}'. Predict with Ladle, or fit without column {excerpt(column.name)}."
            )
        place = node.call(
            "STRPOS" if self.dialect == "postgres" else "INSTR", self._cell(column), condition.fragment
        )
        filled = node.op(exp.NEQ, node.call("TRIM", self._cell(column)), "")
        return (
            node.op(exp.GT, place, 0)
            if condition.least
            else node.op(exp.And, filled, node.op(exp.EQ, place, 0))
        )
