"""What an expert may ask of a model: rules of their own, and risk that moves one way only."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ladle.errors import LadleError, check_choice, excerpt, setting
from ladle.rules.conditions import Condition, Interval, IsMissing, OneOf, Slope
from ladle.rules.rule import Rule
from ladle.table.column import Column
from ladle.table.kinds import column_name
from ladle.table.table import NameIndex


def named_categories(rules: Iterable[Rule]) -> dict[str, list[str]]:
    """For each column, the categories that the rules name."""
    named: dict[str, list[str]] = defaultdict(list)
    for condition in (c for rule in rules for c in rule.conditions if isinstance(c, OneOf)):
        named[condition.column] += condition.values
    return named


def with_categories(column: Column, categories: Iterable[str]) -> Column:
    """The column, with those of the ``categories`` that it does not know."""
    new = dict.fromkeys(own for own in categories if column.code(own) == column.unseen)
    return replace(column, categories=(*column.categories, *new)) if new else column


def with_categories_of(rules: Iterable[Rule], columns: Iterable[Column]) -> tuple[Column, ...]:
    """The columns, with any category that only the rules know."""
    named = named_categories(rules)
    return tuple(with_categories(c, named[c.name]) if c.kind == "category" else c for c in columns)


def with_directions(monotone: Any, columns: Sequence[Column]) -> tuple[Column, ...]:
    """The columns, each that ``monotone`` names with its ``direction``."""
    if monotone is not None and not isinstance(monotone, Mapping):
        raise LadleError(f"{setting('monotone')} must map columns to '+' or '-'; got {excerpt(monotone)}.")
    by_name = {column.name: column for column in columns}
    for name, sign in (monotone or {}).items():
        check_choice(f"{setting('monotone')} for column {excerpt(name)}", sign, ("+", "-"))
        found = NameIndex(by_name).require(column_name(name), f"for {setting('monotone')}")
        if by_name[found].kind not in ("number", "date", "ordinal", None):
            raise LadleError(
                f"{setting('monotone')} needs an order, and column {excerpt(found)} has none. "
                f"Give one in {setting('kinds')}."
            )
        by_name[found] = replace(by_name[found], direction=1 if sign == "+" else -1)
    return tuple(by_name.values())


def _trend(condition: Condition) -> int:
    """1 if a rising column can only raise the rule's level, -1 if it can only lower it, and otherwise 0."""
    if isinstance(condition, Interval):
        return (condition.high is None) - (condition.low is None)
    return (-1 if condition.falls else 1) if isinstance(condition, Slope) else 0


def required_lean(rule: Rule, columns: Mapping[str, Column]) -> int:
    """1 if ``monotone`` allows the rule only to raise the outcome, -1 if only to lower it, and otherwise 0."""
    sides = (columns[c.column].direction * _trend(c) for c in rule.conditions)
    return next(filter(None, sides), 0)


def check_direction(rule: Rule, columns: Mapping[str, Column], lean: int) -> None:
    """Refuse a rule that goes against ``monotone``. ``lean`` is the way that it moves the outcome."""
    for condition in rule.conditions:
        rises = columns[condition.column].direction * lean
        if rises and not isinstance(condition, IsMissing) and _trend(condition) != rises:
            raise LadleError(
                f"The rule '{rule}' goes against {setting('monotone')} for column {excerpt(condition.column)}."
            )
