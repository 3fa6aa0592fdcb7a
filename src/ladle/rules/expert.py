"""What an expert may ask of a model: rules of their own, and risk that moves one way only."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ladle.errors import LadleError, check_choice, excerpt
from ladle.rules.conditions import Interval, IsMissing, OneOf
from ladle.rules.rule import Rule
from ladle.table.column import Column
from ladle.table.kinds import column_name
from ladle.table.labels import Label
from ladle.table.table import NameIndex


def named_categories(rules: Iterable[Rule]) -> dict[str, list[str]]:
    """For each column, the categories that the rules name."""
    named: dict[str, list[str]] = defaultdict(list)
    for condition in (c for rule in rules for c in rule.conditions if isinstance(c, OneOf)):
        named[condition.column] += condition.values
    return named


def with_categories_of(rules: Iterable[Rule], columns: Iterable[Column]) -> tuple[Column, ...]:
    """The columns, with any category that only the rules know."""
    named = named_categories(rules)

    def extended(column: Column) -> Column:
        new = [value for value in named[column.name] if column.code(value) == column.unseen]
        return replace(column, categories=tuple(dict.fromkeys([*column.categories, *new])))

    return tuple(extended(c) if c.kind == "category" and c.name in named else c for c in columns)


def with_directions(monotone: Any, columns: Sequence[Column]) -> tuple[Column, ...]:
    """The columns, each that ``monotone`` names with its ``direction``."""
    if monotone is not None and not isinstance(monotone, Mapping):
        raise LadleError(f"monotone must map columns to '+' or '-'; got {excerpt(monotone)}.")
    by_name = {column.name: column for column in columns}
    for name, sign in (monotone or {}).items():
        check_choice(f"monotone for column {excerpt(name)}", sign, ("+", "-"))
        found = NameIndex(by_name).require(column_name(name), "for monotone")
        if by_name[found].kind not in ("number", "date", "ordinal", None):
            raise LadleError(
                f"monotone needs an order, and column {excerpt(found)} has none. Give one in kinds."
            )
        by_name[found] = replace(by_name[found], direction=1 if sign == "+" else -1)
    return tuple(by_name.values())


def with_required_sign(rule: Rule, columns: Mapping[str, Column]) -> Rule:
    """A rule for a measured outcome, with the sign that ``monotone`` requires of it if it has none."""
    sides = (
        columns[c.column].direction * (1 if c.high is None else -1)
        for c in rule.conditions
        if isinstance(c, Interval)
    )
    return replace(rule, weight=rule.sign or next(filter(None, sides), 0), is_factor=False)


def check_direction(rule: Rule, columns: Mapping[str, Column], positive: Label) -> None:
    for condition in rule.conditions:
        rises = columns[condition.column].direction * (rule.sign if rule.label == positive else -1)
        if not rises or isinstance(condition, IsMissing):
            continue
        if (
            not isinstance(condition, Interval)
            or (condition.high if rises > 0 else condition.low) is not None
        ):
            raise LadleError(
                f"The rule '{rule}' goes against monotone for column {excerpt(condition.column)}."
            )
