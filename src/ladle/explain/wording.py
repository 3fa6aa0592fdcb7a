"""Plain words for a cell: a column's values in pieces that every rule treats alike, each with a true sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.rules import words
from ladle.rules.conditions import Contains, Interval, IsMissing, OneOf
from ladle.rules.formula import Formula
from ladle.rules.rule import Rule
from ladle.rules.stretches import Stretches
from ladle.table.column import Column

ALWAYS = ("and",)


class Piece(NamedTuple):
    """A cell belongs to the first piece whose ``test`` it passes. ``value`` is one such cell, as it is read."""

    test: Formula
    value: float
    text: str


def pieces(column: Column, harms: Sequence[tuple[Rule, int]]) -> list[Piece]:
    """The blank first. ``harms`` has the rules that look at the column, each with its points against the row."""
    filled = _fragments if column.is_structured else _categories if column.is_coded else _ranges
    blank = Piece(("holds", IsMissing(column.name)), column.read_one(None), f"{column.name} was not given")
    return [blank, *(piece._replace(text=column.reason or piece.text) for piece in filled(column, harms))]


def _harm(column: Column, harms: Sequence[tuple[Rule, int]], values: Array) -> Array:
    """A row for each value: its points from the column's own rules, and then what it lets each other rule give."""
    points = np.column_stack([rule.level_in(column, values) * float(harm) for rule, harm in harms])
    is_own = np.array([len(rule.columns) == 1 for rule, _ in harms])
    return np.column_stack([points[:, is_own].sum(axis=1), points[:, ~is_own]])


def _categories(column: Column, harms: Sequence[tuple[Rule, int]]) -> Iterator[Piece]:
    name, harm = column.name, _harm(column, harms, np.arange(column.unseen + 1))
    for code, category in enumerate(column.categories):
        yield Piece(("holds", OneOf(name, (category,))), code, f"{name} is {category}")
    better = [own for code, own in enumerate(column.categories) if (harm[code] < harm[-1]).any()]
    text = f"{name} is not {' or '.join(better)}" if better else f"{name} was given"
    yield Piece(ALWAYS, column.unseen, text)


def _ranges(column: Column, harms: Sequence[tuple[Rule, int]]) -> Iterator[Piece]:
    """From the highest down. Each is worded as the widest range around it in which no value does better."""
    conditions = (c for rule, _ in harms for c in rule.conditions if c.column == column.name)
    stretches = Stretches(conditions, column)
    harm, size = _harm(column, harms, stretches.values), len(stretches.values)
    for at in reversed(range(size)):
        better = np.flatnonzero((harm < harm[at]).any(axis=1))
        span = stretches.span(better[better < at].max(initial=-1) + 1, better[better > at].min(initial=size))
        test = ("holds", stretches.span(at, size)) if at else ALWAYS
        yield Piece(test, stretches.values[at], _said(span, column))


def _said(span: Interval, column: Column) -> str:
    low, high = (None if end is None else words.bound(end) for end in (span.low, span.high))
    if low is not None and low == high:
        return f"{column.name} is {low}"
    over, at_least, under, at_most = (
        ("after", "on or after", "before", "on or before")
        if column.kind == "date"
        else ("over", "at least", "under", "at most")
    )
    ends = [f"{at_least if span.low_closed else over} {low}"] if low else []
    ends += [f"{at_most if span.high_closed else under} {high}"] if high else []
    return f"{column.name} is {' and '.join(ends)}" if ends else f"{column.name} was given"


def _fragments(column: Column, harms: Sequence[tuple[Rule, int]]) -> Iterator[Piece]:
    """A structure holds many fragments at once, so it is described by the weightiest that counts against it."""
    for rule, harm in harms:
        for condition in (c for c in rule.conditions if isinstance(c, Contains) and c.column == column.name):
            if harm > 0:
                yield Piece(("holds", condition), 0, str(condition))
                continue
            if condition.least:
                fewer = replace(condition, least=0, most=condition.least - 1)
                yield Piece(("holds", fewer), 0, str(fewer))
            if condition.most is not None:
                more = replace(condition, least=condition.most + 1, most=None)
                yield Piece(("holds", more), 0, str(more))
    yield Piece(ALWAYS, 0, f"{column.name} was given")
