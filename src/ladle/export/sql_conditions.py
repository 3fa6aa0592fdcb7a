"""Conditions in SQL, reading each cell as the evaluator does. SQLGlot quotes every name and value."""

import datetime
import math
from collections.abc import Iterable
from functools import cache, reduce
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from sqlglot import exp

from ladle.errors import LadleError, excerpt
from ladle.export.description import Test, blank_texts, blank_values
from ladle.table.cells import spell
from ladle.table.column import PLAIN_NUMBER, Column, value_of

_NUMBER = "^ *[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)? *$"
_DATE = "^ *[0-9]{4}-[0-9]{1,2}-[0-9]"
_MATCHES = {
    "postgres": "{} ~ '{}'",
    "mysql": "CONVERT({} USING utf8mb4) REGEXP '{}'",
    "duckdb": "REGEXP_MATCHES({}, '{}')",
    "spark": "RLIKE({}, '{}')",
}


class Sql:
    """Writes one dialect. A blank becomes NULL, which no comparison passes."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        # SQLGlot is slow, and a long model names the same few columns and types thousands of times.
        self.name = cache(lambda text: exp.to_identifier(str(text), quoted=True).sql(dialect))
        self._types = {t: exp.DataType.build(t).sql(dialect) for t in ("double", "text", "timestamp")}

    def value(self, value: Any) -> str:
        if isinstance(value, datetime.datetime):
            return self._moment(self.value(spell(value)))
        if isinstance(value, float):
            # A long decimal is rounded twice on its way to a double, unless it has an exponent.
            text = spell(value)
            return f"{text}e0" if len(text) > 15 and "e" not in text and math.isfinite(value) else text
        if self.dialect == "mysql" and "\\" in str(value):  # a backslash's meaning depends on a setting
            return f"_utf8mb4 X'{value.encode().hex()}'"
        return exp.convert(value).sql(self.dialect)

    def cast(self, expression: str, kind: str) -> str:
        return f"CAST({expression} AS {self._types[kind]})"

    def holds(self, test: Test) -> str:
        column = test.column
        if column.is_structured:
            return self._contains(test)
        value = self._folded(column) if column.is_coded else self.measure(column)
        if test.ends:
            is_fine = any(getattr(end, "microsecond", 0) % 1000 for _, end in test.ends)
            if is_fine and self.dialect == "sqlite":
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
        complaint = f"'not a {'year-first date' if is_date else 'plain number'}: '"
        if self.dialect == "sqlite":
            # Any column may hold text. Without digits it is a gap; "2,5" or "31/01/2024" must stop the query,
            # and SQLite has no way to raise an error in a SELECT but to misuse a function.
            readable = "IS NOT NULL" if is_date else f"= {cell}"
            stop = f"WHEN {cell} GLOB '*[0-9]*' THEN JSON_EXTRACT('{{}}', {complaint} || {cell})"
            value = f"CASE WHEN {value} {readable} THEN {value} {stop} END"
        elif self.dialect == "mysql":
            # It casts any text, "NA" to 0 and "2,5" to 2. As in SQLite, text without digits is a gap, and other text
            # stops the query, here by an overflow whose message quotes the expression.
            text = self._characters(column)
            error = f"EXP(1000 + LENGTH(CONCAT({complaint}, {text})))"
            stop = f"WHEN {text} REGEXP '[0-9]|^ *[+-]?[iI][nN][fF]' THEN IF({error}, NULL, NULL)"
            value = f"CASE WHEN {text} REGEXP '{_DATE if is_date else _NUMBER}' THEN {value} {stop} END"
            value = self._moment(value) if is_date else value
        elif not is_date:  # NaN would pass >=
            value = f"NULLIF({value}, {self.cast(self.value('NaN'), 'double')})"
        return self._unless(value, blank_values(column))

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
        only_spaces = ", ' '" if self.dialect == "duckdb" else ""  # its plain TRIM takes other spaces too
        return f"TRIM({self._text(column)}{only_spaces})"

    def _folded(self, column: Column) -> str:
        text, marks = self._trimmed(column), blank_texts(column)
        if self.dialect == "mysql":  # its LOWER leaves bytes alone, so the letters that matter are replaced
            for letter in sorted({*"".join([*column.folded, *marks, "nan"])} & {*ascii_lowercase}):
                text = f"REPLACE({text}, '{letter.upper()}', '{letter}')"
        elif self.dialect in ("duckdb", "spark"):  # their LOWER goes beyond A to Z
            text = f"TRANSLATE({text}, '{ascii_uppercase}', '{ascii_lowercase}')"
        else:
            text = f"LOWER({text})"
        text = self._unless(text, ["nan", *marks] if column.is_valued else marks)
        is_mark = column.is_valued and self._has_value(column, marks)
        return f"CASE WHEN {is_mark} THEN NULL ELSE {text} END" if is_mark else text

    def _unless(self, expression: str, blanks: Iterable[Any]) -> str:
        """The expression, or NULL where it is one of the ``blanks``."""
        return reduce("NULLIF({}, {})".format, map(self.value, blanks), expression)

    def _has_value(self, column: Column, spellings: Iterable[str]) -> str | None:
        """Whether the cell is one of these numbers or times, however it is stored or written."""
        kind = type(value_of(column.categories[0]))
        values = [value for value in map(value_of, spellings) if isinstance(value, kind)]
        cell, text = self._cell(column), self._trimmed(column)
        value = self.cast(text, "double") if kind is float else self._moment(text)
        pattern = f"^{PLAIN_NUMBER}$" if kind is float else "^[0-9]{4}-[0-9]{2}-"
        if self.dialect != "sqlite":
            attempt = "TRY_" if self.dialect in ("duckdb", "spark") else ""
            value = f"CASE WHEN {_MATCHES[self.dialect].format(text, pattern)} THEN {attempt}{value} END"
        elif kind is float:  # from the cell itself, since its text has only 15 digits
            number, starts = self.number(column), f"{text} NOT GLOB '0[0-9]*' AND {text} GLOB '[0-9-]*'"
            value = f"CASE WHEN {number} = {cell} AND {starts} THEN {number} END"
        return f"COALESCE({self._among(value, values)}, FALSE)" if values else None

    def _is_listed(self, test: Test) -> str:
        if test.column.is_valued:
            return self._has_value(test.column, test.listed) or "FALSE"
        sides = zip((self._folded(test.column), self._text(test.column)), test.spellings(), strict=True)
        return " OR ".join(self._among(cell, texts) for cell, texts in sides if texts) or "FALSE"

    def _among(self, expression: str, values: Iterable[Any]) -> str:
        return f"{expression} IN ({', '.join(map(self.value, values))})"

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
