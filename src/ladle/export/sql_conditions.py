"""Conditions in SQL, reading each cell as the evaluator does. SQLGlot quotes every name and value."""

import datetime
import math
import string
from functools import cache
from typing import Any

from sqlglot import exp

from ladle.errors import LadleError, excerpt
from ladle.export.description import Test
from ladle.table.cells import EPOCH, spell
from ladle.table.column import PLAIN_NUMBER, Column, fold, value_of

_SQL_NUMBER = "^ *[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)? *$"


@cache
def _type(kind: str, dialect: str) -> str:
    return exp.DataType.build(kind).sql(dialect)


class Sql:
    """Writes one dialect. A blank becomes NULL, which no comparison passes."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect

    def name(self, text: str) -> str:
        return exp.to_identifier(text, quoted=True).sql(self.dialect)

    def value(self, value: Any) -> str:
        if isinstance(value, datetime.datetime):
            return self._moment(self.value(spell(value)))
        if isinstance(value, float):
            # A long decimal is rounded twice on its way to a double, unless it has an exponent.
            text = spell(value)
            return f"{text}e0" if len(text) > 15 and "e" not in text and math.isfinite(value) else text
        if (
            self.dialect == "mysql" and isinstance(value, str) and "\\" in value
        ):  # what it means depends on a setting
            return f"_utf8mb4 X'{value.encode().hex()}'"
        return exp.convert(value).sql(self.dialect)

    def cast(self, expression: str, kind: str) -> str:
        return f"CAST({expression} AS {_type(kind, self.dialect)})"

    def holds(self, test: Test) -> str:
        column = test.column
        if column.is_structured:
            return self._contains(test)
        value = self._folded(column) if column.is_coded else self.measure(column)
        if test.ends:
            if self.dialect == "sqlite" and any(
                getattr(end, "microsecond", 0) % 1000 for _, end in test.ends
            ):
                raise LadleError(f"sqlite cannot express '{test.text}': its times are in milliseconds.")
            passes = " AND ".join(f"{value} {sign} {self.value(end)}" for sign, end in test.ends)
            return f"COALESCE({passes}, TRUE)" if test.blank else passes
        if not test.listed and test.blank != test.negated:
            return f"{value} IS {'NULL' if test.blank else 'NOT NULL'}"
        passes = f"NOT ({self._is_listed(test)})" if test.negated else f"({self._is_listed(test)})"
        return f"({value} IS NULL OR {passes})" if test.blank else f"{value} IS NOT NULL AND {passes}"

    def _cell(self, column: Column) -> str:
        # Qualified, or SQLite would take the name of an absent column for a string.
        return f"t.{self.name(column.name)}"

    def _moment(self, expression: str) -> str:
        if self.dialect == "mysql":
            return f"CAST({expression} AS DATETIME(6))"
        return f"JULIANDAY({expression})" if self.dialect == "sqlite" else self.cast(expression, "timestamp")

    def number(self, column: Column) -> str:
        """The cell as a number, which is right wherever ``measure`` is not NULL."""
        return self.cast(self._cell(column), "double")

    def measure(self, column: Column) -> str:
        cell, is_date = self._cell(column), column.kind == "date"
        value = self._moment(cell) if is_date else self.number(column)
        if self.dialect == "sqlite":
            # Any column may hold text. Without digits it is a gap; "2,5" or "31/01/2024" must stop the query,
            # and SQLite has no way to raise an error in a SELECT but to misuse a function.
            readable, wanted = (
                ("IS NOT NULL", "year-first date") if is_date else (f"= {cell}", "plain number")
            )
            error = f"JSON_EXTRACT('{{}}', 'not a {wanted}: ' || {cell})"
            value = f"CASE WHEN {value} {readable} THEN {value} WHEN {cell} GLOB '*[0-9]*' THEN {error} END"
        elif self.dialect == "mysql":
            # It casts any text, "NA" to 0 and "2,5" to 2. As in SQLite, text without digits is a gap, and other text
            # stops the query, here by an overflow whose message quotes the expression.
            text, wanted = self._characters(column), "year-first date" if is_date else "plain number"
            pattern = "^ *[0-9]{4}-[0-9]{1,2}-[0-9]" if is_date else _SQL_NUMBER
            error = f"EXP(1000 + LENGTH(CONCAT('not a {wanted}: ', {text})))"
            stop = f"WHEN {text} REGEXP '[0-9]|^ *[+-]?[iI][nN][fF]' THEN IF({error}, NULL, NULL)"
            value = f"CASE WHEN {text} REGEXP '{pattern}' THEN {value} {stop} END"
            value = self._moment(value) if is_date else value
        elif not is_date:  # NaN would pass >=
            value = f"NULLIF({value}, {self.cast(self.value('NaN'), 'double')})"
        for gap in column.gap_values:
            value = (
                f"NULLIF({value}, {self.value(EPOCH + datetime.timedelta(seconds=gap) if is_date else gap)})"
            )
        return value

    def _characters(self, column: Column) -> str:
        """The cell as text in MySQL. COALESCE makes a BIT give its digits, and not its byte."""
        return f"CONVERT(CONCAT(COALESCE({self._cell(column)})) USING utf8mb4)"

    def _text(self, column: Column) -> str:
        """The cell as text that compares byte by byte, whatever the column's collation."""
        if self.dialect == "mysql":
            return f"CAST({self._characters(column)} AS BINARY)"
        collation = {"sqlite": " COLLATE BINARY", "spark": ""}.get(self.dialect, ' COLLATE "C"')
        return self.cast(self._cell(column), "text") + collation

    def _trimmed(self, column: Column) -> str:
        # DuckDB's plain TRIM takes other spaces too.
        return (
            f"TRIM({self._text(column)}, ' ')" if self.dialect == "duckdb" else f"TRIM({self._text(column)})"
        )

    def _folded(self, column: Column) -> str:
        folded = f"LOWER({self._trimmed(column)})"
        if self.dialect in ("duckdb", "spark"):  # their LOWER goes beyond A to Z
            folded = (
                f"TRANSLATE({self._trimmed(column)}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"
            )
        if self.dialect == "mysql":  # its LOWER leaves bytes alone, so the letters that matter are replaced
            folded = self._trimmed(column)
            for letter in sorted(
                {*"".join([*column.folded, *column.gap_marks, "nan"])} & {*string.ascii_lowercase}
            ):
                folded = f"REPLACE({folded}, '{letter.upper()}', '{letter}')"
        marks = [mark for mark in (*column.gap_marks, "") if mark not in column.folded]
        for mark in ["nan", *marks] if column.is_valued else marks:
            folded = f"NULLIF({folded}, {self.value(mark)})"
        if column.is_valued and (is_mark := self._has_value(column, marks)):
            return f"CASE WHEN {is_mark} THEN NULL ELSE {folded} END"
        return folded

    def _has_value(self, column: Column, spellings: list[str]) -> str | None:
        """Whether the cell is one of these numbers or times, however it is stored or written."""
        kind = type(value_of(column.categories[0]))
        values = [value for value in map(value_of, spellings) if isinstance(value, kind)]
        cell, text = self._cell(column), self._trimmed(column)
        target, pattern = (
            ("double", f"^{PLAIN_NUMBER}$") if kind is float else ("timestamp", "^[0-9]{4}-[0-9]{2}-")
        )
        if self.dialect == "postgres":
            value = f"CASE WHEN {text} ~ '{pattern}' THEN {self.cast(text, target)} END"
        elif self.dialect == "mysql":
            cast = self.cast(text, target) if kind is float else self._moment(text)
            value = f"CASE WHEN CONVERT({text} USING utf8mb4) REGEXP '{pattern}' THEN {cast} END"
        elif self.dialect != "sqlite":
            is_plain = f"{'RLIKE' if self.dialect == 'spark' else 'REGEXP_MATCHES'}({text}, '{pattern}')"
            value = f"CASE WHEN {is_plain} THEN TRY_{self.cast(text, target)} END"
        elif kind is float:  # from the cell itself, since its text has only 15 digits
            is_plain = (
                f"CAST({cell} AS REAL) = {cell} AND {text} NOT GLOB '0[0-9]*' AND {text} GLOB '[0-9-]*'"
            )
            value = f"CASE WHEN {is_plain} THEN CAST({cell} AS REAL) END"
        else:
            value = self._moment(text)
        return f"COALESCE({value} IN ({', '.join(map(self.value, values))}), FALSE)" if values else None

    def _is_listed(self, test: Test) -> str:
        column, codes = test.column, {test.column.exact[category] for category in test.listed}
        listed = [spelling for spelling, code in column.exact.items() if code in codes]
        if column.is_valued:
            return self._has_value(column, list(test.listed)) or "FALSE"
        folded = sorted({fold(spelling) for spelling in listed} & column.folded.keys())
        exact = [spelling for spelling in listed if fold(spelling) not in column.folded]
        sides = (self._folded(column), folded), (self._text(column), exact)
        tests = (f"{cell} IN ({', '.join(map(self.value, values))})" for cell, values in sides if values)
        return " OR ".join(tests) or "FALSE"

    def _contains(self, test: Test) -> str:
        column, is_present = test.column, test.ends == ((">=", 1),)
        is_plain = column.kind == "sequence" and " " not in (test.fragment or " ")
        if not is_plain or not (is_present or test.ends == ((">=", 0), ("<=", 0))):
            raise LadleError(
                f"SQL cannot express '{test.text}'. Predict with Ladle, or fit without column {excerpt(column.name)}."
            )
        find = "STRPOS" if self.dialect == "postgres" else "INSTR"
        place = f"{find}({self._text(column)}, {self.value(test.fragment)})"
        return f"{place} > 0" if is_present else f"{self._trimmed(column)} <> '' AND {place} = 0"
