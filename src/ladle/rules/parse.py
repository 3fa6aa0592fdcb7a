"""Reading rule text, as printed or as typed, back into conditions and rules."""

import datetime
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ladle.errors import LadleError, excerpt, suggestion
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing, OneOf
from ladle.rules.merge import merged
from ladle.rules.rule import WEIGHT_DECIMALS, Rule
from ladle.rules.words import BARE, Bound
from ladle.table.column import Column
from ladle.table.labels import Label, find_label
from ladle.table.table import NameIndex

_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|->|[<>!=]=|[<>={{}},]|{BARE}|\S')
_COMPARISONS = ("<", "<=", ">", ">=", "=", "==", "!=")
_AMOUNT = re.compile(r"(no|at least (\d{1,6})|at most (\d{1,6})|exactly (\d{1,6})|(\d{1,6}) to (\d{1,6})) ")
_FORMS = "Write it like: age >= 60, 40 <= age < 60, sex = male, job in {a, b}, protime is missing."
MAX_WEIGHT = 10**6


@dataclass(frozen=True)
class _Phrase:
    """A run of tokens, which remembers how it was spaced."""

    tokens: list[re.Match[str]]

    @property
    def words(self) -> list[str]:
        return [token[0].lower() for token in self.tokens]

    @property
    def raw(self) -> str:
        return self.tokens[0].string[self.tokens[0].start() : self.tokens[-1].end()] if self.tokens else ""

    @property
    def text(self) -> str:
        """The name or value meant: quotes are optional around several plain words."""
        if not self.tokens:
            raise LadleError(f"A name or value is missing. {_FORMS}")
        if len(self.tokens) == 1 and self.raw.startswith('"'):
            try:
                return str(json.loads(self.raw))
            except json.JSONDecodeError as error:
                raise LadleError(f"The quoted text {excerpt(self.raw)} is not well formed.") from error
        return self.raw

    @property
    def has_points(self) -> bool:
        return len(self.tokens) > 1 and bool(re.fullmatch(r"[+-][0-9]+(\.[0-9]+)?", self.words[-1]))

    def __getitem__(self, span: slice) -> "_Phrase":
        return _Phrase(self.tokens[span])

    def split(self, *separators: str) -> list["_Phrase"]:
        at = [i for i, word in enumerate(self.words) if word in separators]
        return [self[a + 1 : b] for a, b in zip([-1, *at], [*at, len(self.tokens)], strict=True)]


class Parser:
    """Parses against a model's columns and classes, so that a misspelling is an error and not a dead rule."""

    def __init__(self, columns: Iterable[Column], classes: Sequence[Label]) -> None:
        self.columns = {column.name: column for column in columns}
        self.index = NameIndex(self.columns)
        self.classes = classes

    def rule(self, text: str) -> Rule:
        """``condition and ... -> class``, then perhaps ``+points`` and more classes with theirs."""
        return self.weighed_rule(text)[0]

    def weighed_rule(self, text: str) -> tuple[Rule, bool]:
        """The rule, and whether its text gave a weight."""
        sides = _Phrase(list(_TOKEN.finditer(str(text)))).split("->")
        if len(self.classes) == 1 and len(sides) <= 2:
            return self._measured(self._premise(sides[0]), sides[1] if sides[1:] else None)
        if len(sides) != 2:
            raise LadleError(f"The rule {excerpt(text)} needs one '->', as in: age >= 60 -> die")
        conditions, parts = self._premise(sides[0]), sides[1].split(",")
        if not all(part.has_points for part in parts):
            return Rule(conditions, self._label(sides[1])), False
        points = dict(map(self._points, parts))
        if len(points) < len(parts) or (len(points) > 1 and len(self.classes) == 2):
            raise LadleError("A rule names a class once, and with two classes only one of them.")
        first, *others = sorted(points.items(), key=lambda pair: -pair[1])
        return Rule(conditions, *first, others=tuple(others)), True

    def _measured(self, conditions: tuple[Condition, ...], phrase: _Phrase | None) -> tuple[Rule, bool]:
        """There is one outcome, whose name may be left out. It takes signed points, or a factor such as x1.5."""
        figure = (
            re.fullmatch(r"([x*\xd7]?)([+-]?[\d.]+(e[+-]?\d+)?)", phrase.words[-1])
            if phrase is not None and phrase.words
            else None
        )
        named = phrase[:-1] if phrase is not None and figure else phrase
        label = self._label(named) if named is not None and named.words else self.classes[0]
        try:
            weight = float(figure[2]) if figure else 0.0
        except ValueError:
            weight = math.nan
        if not abs(weight) < 1e15 or (figure and figure[1] and weight <= 0):
            raise LadleError("A rule's points must be a number below 1e15, and a factor must be above 0.")
        weight = int(weight) if weight.is_integer() else weight
        return Rule(conditions, label, weight, is_factor=bool(figure and figure[1])), bool(figure)

    def _label(self, phrase: _Phrase) -> Label:
        return self.classes[find_label(phrase.text, self.classes, "for this rule")]

    def _points(self, phrase: _Phrase) -> tuple[Label, float]:
        label, points = self._label(phrase[:-1]), round(float(phrase.words[-1]), WEIGHT_DECIMALS)
        if points < 0 and len(self.classes) == 2:  # as the printout has it
            label, points = self.classes[1 - self.classes.index(label)], -points
        if not 0 < points <= MAX_WEIGHT:
            raise LadleError(f"A rule's points must be above 0 and at most {MAX_WEIGHT:,}.")
        return label, int(points) if points.is_integer() else points

    def _premise(self, phrase: _Phrase) -> tuple[Condition, ...]:
        if phrase.words == ["always"]:
            return ()
        return merged([self._condition(part) for part in phrase.split("and")], self.columns)

    def _condition(self, phrase: _Phrase) -> Condition:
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
        if len(signs) == 2 and set(signs) <= {"<", "<="}:
            column = self._column(parts[1])
            low, high = self._bound(column, parts[0]), self._bound(column, parts[2])
            return Interval(column.name, low, high, signs[0] == "<=", signs[1] == "<=")
        if len(signs) != 1 and "or" in words:
            raise LadleError("A rule cannot say 'or'. Write two rules, or a set such as job in {a, b}.")
        if len(signs) != 1:
            raise LadleError(f"Cannot read the condition {excerpt(phrase.raw)}. {_FORMS}")
        column, sign = self._column(parts[0]), signs[0]
        if sign == "!=" or (sign[0] == "=" and column.is_coded):
            return self._one_of(column, parts[1:], sign == "!=")
        value = self._bound(column, parts[1])
        if sign[0] == "=":
            return Interval(column.name, value, value, True, True)
        if sign[0] == ">":
            return Interval(column.name, low=value, low_closed=sign == ">=")
        return Interval(column.name, high=value, high_closed=sign == "<=")

    def _column(self, phrase: _Phrase) -> Column:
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

    def _one_of(self, column: Column, values: list[_Phrase], negated: bool) -> OneOf:
        if not column.is_coded:
            raise LadleError(f"Column {excerpt(column.name)} is a {column.kind} column, without categories.")
        listed = dict.fromkeys(self.category(column, value.text) for value in values)
        return OneOf(column.name, tuple(listed), negated)

    def _bound(self, column: Column, phrase: _Phrase) -> Bound:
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


def _contains(column: Column, phrase: _Phrase) -> Contains:
    if not column.is_structured:
        raise LadleError(f"Column {excerpt(column.name)} is a {column.kind} column, without fragments.")
    amount = _AMOUNT.match(phrase.raw)
    if amount is None:
        return Contains(column.name, phrase.text)
    _, at_least, at_most, exactly, low, high = amount.groups()
    most = None if at_least else int(at_most or exactly or high or 0)
    fragment = phrase[len(amount[1].split()) :].text
    return Contains(column.name, fragment, int(at_least or exactly or low or 0), most)
