"""The rules of one column as a lender's table: bins that do not overlap, each with the points of all those rules."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import require, setting
from ladle.model.data import ModelData
from ladle.rules.conditions import Interval, OneOf, range_starts
from ladle.rules.rule import Rule
from ladle.table.cells import spell
from ladle.table.column import Column

OTHER, BLANK = "any other value", "blank"


class Bin(NamedTuple):
    """``cells`` is a condition on filled cells, ``OTHER`` or ``BLANK``. ``points`` has a figure for each score."""

    cells: Interval | OneOf | str
    points: tuple[float, ...]


def _sole_column(model: ModelData, rule: Rule) -> str | None:
    """The rule's column, if it has just one. A structure can hold many fragments at once, so it has no bins."""
    names = {condition.column for condition in rule.conditions}
    return name if len(names) == 1 and not model.column[name := min(names)].is_structured else None


def other_rules(model: ModelData) -> list[Rule]:
    """The rules that the bins leave out."""
    return [rule for rule in model.rules if _sole_column(model, rule) is None]


def column_bins(model: ModelData) -> dict[str, list[Bin]]:
    """The bins of each column that has rules of its own."""
    require(model.link.is_fitted, f"Points by column need {setting('vote', 'fitted')} and one set of rules.")
    rules: dict[str, list[Rule]] = {}
    for rule in model.rules:
        if (name := _sole_column(model, rule)) is not None:
            rules.setdefault(name, []).append(rule)
    return {name: _bins(replace(model, rules=tuple(own)), model.column[name]) for name, own in rules.items()}


def _bins(model: ModelData, column: Column) -> list[Bin]:
    """``model`` has only the rules of this column."""
    sums = replace(model.sums, start=[0] * len(model.sums.start))

    def points(values: Sequence[float] | Array) -> list[tuple[float, ...]]:
        levels = model.evaluator.levels({(column.name, None): np.array(values)})
        return [*map(tuple, model.link.printed(sums.score(levels, len(values))).T.tolist())]

    if column.is_coded:
        filled = _sets(column, points(range(column.unseen + 1)))
    else:
        starts = range_starts(model.evaluator.conditions, column)
        filled = _intervals([*starts.values()], points([*starts]))
    return [*filled, Bin(BLANK, *points([column.read_one(None)]))]


def _sets(column: Column, points: list[tuple[float, ...]]) -> list[Bin]:
    """Categories with the same points share a bin. ``points`` are each category's, and then an unseen one's."""
    *known, unseen = points
    sets: dict[tuple[float, ...], list[str]] = {}
    for category, own in zip(column.categories, known, strict=True):
        # Ranks are few, and a reader expects to find each of them.
        if own != unseen or column.kind == "ordinal":
            sets.setdefault(own, []).append(category)
    return [*(Bin(OneOf(column.name, tuple(names)), own) for own, names in sets.items()), Bin(OTHER, unseen)]


def _intervals(starts: list[Interval], points: list[tuple[float, ...]]) -> list[Bin]:
    """Each bin runs from one of the ``starts`` to the next at which the points change."""
    kept = [at for at, own in enumerate(points) if at == 0 or own != points[at - 1]]
    if len(kept) == 1:
        return [Bin(OTHER, points[0])]
    ends = [starts[at].low for at in kept[1:]]
    if ends in ([0, 0], [1, 1]) and points[0] == points[-1]:  # an equality, as for a column of 0 and 1
        return [
            Bin(replace(starts[kept[1]], high=ends[0], high_closed=True), points[kept[1]]),
            Bin(OTHER, points[0]),
        ]
    closed = [
        Bin(replace(starts[at], high=starts[to].low, high_closed=not starts[to].low_closed), points[at])
        for at, to in pairwise(kept)
    ]
    return [*closed, Bin(starts[kept[-1]], points[-1])]


def score_titles(model: ModelData) -> list[str]:
    """What each of a bin's ``points`` is called."""
    if model.has_one_score:
        return ["factor" if model.link.multiplies else "points"]
    return [*map(spell, model.link.score_labels)]


def bin_frame(model: ModelData) -> pd.DataFrame:
    rows = [(name, own) for name, bins in column_bins(model).items() for own in bins]
    index = pd.MultiIndex.from_tuples([(name, str(own.cells)) for name, own in rows], names=["column", "bin"])
    return pd.DataFrame([own.points for _, own in rows], index, score_titles(model))
