"""Reading rule text, as printed or as typed, back into conditions and rules."""

import datetime
import math
import re
from collections.abc import Iterable
from typing import cast

from ladle.errors import LadleError, excerpt, setting, suggestion
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing, OneOf, Slope
from ladle.rules.link import Link
from ladle.rules.merge import merged
from ladle.rules.rule import Rule
from ladle.rules.words import FORMS, SLOPE_FORM, Bound, Phrase
from ladle.table.column import Column
from ladle.table.table import NameIndex

_COMPARISONS = ("<", "<=", ">", ">=", "=", "==", "!=")
_AMOUNT = re.compile(r"(no|at least (\d{1,6})|at most (\d{1,6})|exactly (\d{1,6})|(\d{1,6}) to (\d{1,6})) ")


class Parser:
    """Parses against a model's columns and link, so that a misspelling is an error and not a dead rule."""

    def __init__(self, columns: Iterable[Column], link: Link) -> None:
        self.columns = {column.name: column for column in columns}
        self.index = NameIndex(self.columns)
        self.link = link

    def rule(self, text: str) -> tuple[Rule, bool]:
        """The rule ``condition and ... -> conclusion``, and whether its text gave points."""
        premise, *conclusion = Phrase.of(str(text)).split("->")
        if conclusion[1:]:
            raise LadleError(f"The rule {excerpt(text)} needs one '->', as in: age >= 60 -> die")
        return self.link.read_rule(self._premise(premise), conclusion[0] if conclusion else None)

    def _premise(self, phrase: Phrase) -> tuple[Condition, ...]:
        if phrase.words == ["always"]:
            return ()
        return merged([self._condition(part) for part in phrase.split("and")], self.columns)

    def _condition(self, phrase: Phrase) -> Condition:
        words = phrase.words
        if "contains" in words:
            at = words.index("contains")
            return _contains(self._column(phrase[:at]), phrase[at + 1 :])
        for ending in (["is", "missing"], ["is", "not", "missing"]):
            if words[-len(ending) :] == ending:
                return IsMissing(self._column(phrase[: -len(ending)]).name, negated="not" in ending)
        if "{" in words and words[-1] == "}" and words[: words.index("{")][-1:] == ["in"]:
            at = words.index("{")
            negated = words[: at - 1][-1:] == ["not"]
            column = self._column(phrase[: at - 1 - negated])
            return self._one_of(column, phrase[at + 1 : -1].split(","), negated)

        parts, signs = phrase.split(*_COMPARISONS), [word for word in words if word in _COMPARISONS]
        # Every other condition has been recognized or has a sign, so "each" need not be a reserved word.
        if not signs and words[:1] == ["each"]:
            return self._slope(phrase)
        if len(signs) == 2 and set(signs) <= {"<", "<="}:
            column = self._column(parts[1])
            low, high = self._bound(column, parts[0]), self._bound(column, parts[2])
            return Interval(column.name, low, high, signs[0] == "<=", signs[1] == "<=")
        if len(signs) != 1 and "or" in words:
            raise LadleError("A rule cannot say 'or'. Write two rules, or a set such as job in {a, b}.")
        if len(signs) != 1:
            raise LadleError(f"Cannot read the condition {excerpt(phrase.raw)}. {FORMS}")
        column, sign = self._column(parts[0]), signs[0]
        if sign == "!=" or (sign[0] == "=" and column.is_coded):
            return self._one_of(column, parts[1:], sign == "!=")
        value = self._bound(column, parts[1])
        if sign[0] == "=":
            return Interval(column.name, value, value, True, True)
        if sign[0] == ">":
            return Interval(column.name, low=value, low_closed=sign == ">=")
        return Interval(column.name, high=value, high_closed=sign == "<=")

    def _slope(self, phrase: Phrase) -> Slope:
        words = phrase.words
        falls = len(words) > 8 and words[-3] == "down"
        if len(words) < 8 or (words[2], words[-4 - falls], words[-2]) != ("of", "from", "to"):
            raise LadleError(f"Cannot read the slope {excerpt(phrase.raw)}. Write it like: {SLOPE_FORM}.")
        if not self.link.is_fitted:
            raise LadleError(f"A slope needs {setting('vote', 'fitted')}.")
        column = self._column(phrase[3 : -4 - falls])
        if column.kind != "number":
            raise LadleError(
                f"A slope needs numbers, and {excerpt(column.name)} is a column of kind {column.kind}."
            )
        step, low, high = (
            cast(float, self._bound(column, part))
            for part in (phrase[1:2], phrase[-3 - falls : -2 - falls], phrase[-1:])
        )
        return Slope(column.name, step, high, low, True) if falls else Slope(column.name, step, low, high)

    def _column(self, phrase: Phrase) -> Column:
        column = self.columns[self.index.require(phrase.text, "for this rule")]
        if column.kind is None:
            raise LadleError(f"Column {excerpt(column.name)} was left out of the model; no rule can use it.")
        return column

    def category(self, column: Column, text: str) -> str:
        code = column.code(text)
        if not 0 <= code < column.unseen:
            raise LadleError(
                f"Column {excerpt(column.name)} has no category {excerpt(text)}. "
                + suggestion(text, column.categories)
            )
        return column.categories[code]

    def _one_of(self, column: Column, values: list[Phrase], negated: bool) -> OneOf:
        if not column.is_coded:
            raise LadleError(f"Column {excerpt(column.name)} is a {column.kind} column, without categories.")
        listed = dict.fromkeys(self.category(column, value.text) for value in values)
        return OneOf(column.name, tuple(listed), negated)

    def _bound(self, column: Column, phrase: Phrase) -> Bound:
        text = phrase.text
        if column.kind == "ordinal":
            return self.category(column, text)
        if column.kind not in ("number", "date"):
            raise LadleError(f"Column {excerpt(column.name)} is a {column.kind} column, and has no order.")
        try:
            if column.kind == "number" and math.isfinite(number := float(text)):
                return number
            if column.kind == "date" and (moment := datetime.datetime.fromisoformat(text)).tzinfo is None:
                return moment
        except ValueError:
            pass
        wanted = "a date like 2024-01-31" if column.kind == "date" else "a finite number"
        raise LadleError(f"Column {excerpt(column.name)} is compared with {excerpt(text)}; give {wanted}.")


def _contains(column: Column, phrase: Phrase) -> Contains:
    if not column.is_structured:
        raise LadleError(f"Column {excerpt(column.name)} is a {column.kind} column, without fragments.")
    amount = _AMOUNT.match(phrase.raw)
    if amount is None:
        return Contains(column.name, phrase.text)
    _, at_least, at_most, exactly, low, high = amount.groups()
    most = None if at_least else int(at_most or exactly or high or 0)
    fragment = phrase[len(amount[1].split()) :].text
    return Contains(column.name, fragment, int(at_least or exactly or low or 0), most)
