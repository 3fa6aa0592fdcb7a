"""What an expert may ask of a model: rules of their own, and risk that moves one way only."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ladle.errors import LadleError, check_choice, excerpt
from ladle.rules.conditions import Interval, IsMissing, OneOf
from ladle.rules.parse import Parser
from ladle.rules.rule import Rule
from ladle.table.column import Column
from ladle.table.kinds import column_name, listed
from ladle.table.labels import Label
from ladle.table.table import NameIndex


def parse_given(
    rules: Any, columns: Sequence[Column], classes: Sequence[Label]
) -> tuple[tuple[Rule, ...], tuple[Column, ...]]:
    """The user's rules, and the columns.

    Text is checked against the columns' categories. A ``Rule`` has been checked before, perhaps on more
    rows than these, so any category that only it knows is added.
    """
    given = listed(rules)
    named: dict[str, list[str]] = {}
    for condition in (c for rule in given if isinstance(rule, Rule) for c in rule.conditions):
        named.setdefault(condition.column, []).extend(
            condition.values if isinstance(condition, OneOf) else ()
        )
    columns = tuple(
        replace(
            c,
            categories=tuple(
                dict.fromkeys([*c.categories, *(v for v in named[c.name] if c.code(v) == c.unseen)])
            ),
        )
        if c.kind == "category" and c.name in named
        else c
        for c in columns
    )
    parser = Parser(columns, classes) if given else None
    return tuple(
        dict.fromkeys(replace(parser.rule(str(rule)), weight=1) for rule in given if parser)
    ), columns


def parse_monotone(monotone: Any, columns: Iterable[Column]) -> dict[str, int]:
    """1 or -1 for each column that ``monotone`` names."""
    if not monotone:
        return {}
    if not isinstance(monotone, Mapping):
        raise LadleError(f"monotone must map columns to '+' or '-'; got {excerpt(monotone)}.")
    kinds = {column.name: column.kind for column in columns}
    directions = {}
    for name, sign in monotone.items():
        check_choice(f"monotone for column {excerpt(name)}", sign, ("+", "-"))
        found = NameIndex(kinds).require(column_name(name), "for monotone")
        if kinds[found] not in ("number", "date", "ordinal", None):
            raise LadleError(
                f"monotone needs an order, and column {excerpt(found)} has none. Give one in kinds."
            )
        directions[found] = 1 if sign == "+" else -1
    return directions


def check_direction(rule: Rule, directions: Mapping[str, int], positive: Label) -> None:
    for condition in rule.conditions:
        rises = directions.get(condition.column, 0) * (1 if rule.label == positive else -1)
        if rises and not isinstance(condition, IsMissing):
            far_end = (
                (condition.high if rises > 0 else condition.low) if isinstance(condition, Interval) else True
            )
            if far_end is not None:
                raise LadleError(
                    f"The rule '{rule}' goes against monotone for column {excerpt(condition.column)}."
                )
