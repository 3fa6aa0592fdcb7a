"""The rules of one column as a lender's table: bins that do not overlap, with their points and their training rows."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import require, setting
from ladle.limits import MIN_PEOPLE
from ladle.model.data import BinCount, ModelData
from ladle.rules.conditions import Interval, OneOf
from ladle.rules.rule import Rule
from ladle.rules.stretches import Stretches
from ladle.table.cells import spell
from ladle.table.column import Column
from ladle.table.table import Table

OTHER, BLANK = "any other value", "blank"
FIGURES = "rows", "rate", "woe", "iv"
# A condition on filled cells, ``OTHER`` or ``BLANK``.
Cells = Interval | OneOf | str


class Bin(NamedTuple):
    """``points`` has a number for each score. If the bin's rows were counted, it also has the ``FIGURES``."""

    cells: Cells
    points: tuple[float, ...]
    figures: Sequence[float] = ()


def _has_bins(model: ModelData, rule: Rule) -> bool:
    """Whether the rule has just one column. A structure can hold many fragments at once, so it has no bins."""
    return len(names := rule.columns) == 1 and not model.column[names[0]].is_structured


def other_rules(model: ModelData) -> list[Rule]:
    """The rules that the bins leave out."""
    return [rule for rule in model.rules if not _has_bins(model, rule)]


class _Binning:
    """The ``bins`` of one column. Each is made of the stretches that get the same points from the column's rules."""

    def __init__(self, model: ModelData, column: Column, rules: list[Rule]) -> None:
        stretches = Stretches((own for rule in rules for own in rule.conditions), column)
        self.column = column
        self._values = np.append(stretches.values, column.read_one(None))  # one of each stretch, and a blank
        *points, blank = map(tuple, model.link.printed(model.own_score(column, self._values)).T.tolist())
        members = _sets(column, points) if column.is_coded else _intervals(stretches, points)
        self.bins = [*(Bin(cells, points[own[0]]) for cells, own in members), Bin(BLANK, blank)]
        places = {stretch: at for at, (_, own) in enumerate(members) for stretch in own}
        self._places = np.array([*(places[stretch] for stretch in range(len(points))), len(members)])

    def places(self, values: Array) -> Array:
        """Each value's bin. A blank gets the last, since its code is -1 and NaN sorts after every number."""
        stretch = values if self.column.is_coded else self._values.searchsorted(values, "right") - 1
        return self._places.take(stretch)


def _binnings(model: ModelData) -> dict[str, _Binning]:
    rules: dict[str, list[Rule]] = {}
    for rule in model.rules:
        if _has_bins(model, rule):
            rules.setdefault(rule.conditions[0].column, []).append(rule)
    return {name: _Binning(model, model.column[name], own) for name, own in rules.items()}


def _sets(column: Column, points: Sequence[object]) -> list[tuple[Cells, Sequence[int]]]:
    """Each bin's cells and codes. Categories with the same points share a bin."""
    sets: dict[object, list[int]] = {}
    for code, own in enumerate(points[:-1]):
        sets.setdefault(own, []).append(code)
    # Ranks are few, and a reader expects to find each of them.
    others = [] if column.kind == "ordinal" else sets.pop(points[-1], [])
    listed = ((OneOf(column.name, tuple(column.categories[at] for at in own)), own) for own in sets.values())
    return [*listed, (OTHER, [*others, column.unseen])]


def _intervals(stretches: Stretches, points: Sequence[object]) -> list[tuple[Cells, Sequence[int]]]:
    """Each bin's cells and stretches. A new bin starts wherever the points change."""
    changes = [at for at in range(1, len(points)) if points[at] != points[at - 1]]
    if not changes:
        return [(OTHER, range(len(points)))]
    if len(changes) == 2 and points[0] == points[-1]:
        middle, (first, stop) = stretches.span(*changes), changes
        if middle.low == middle.high in (0, 1):  # an equality, as for a column of 0 and 1
            return [(middle, range(first, stop)), (OTHER, [*range(first), *range(stop, len(points))])]
    return [(stretches.span(*ends), range(*ends)) for ends in pairwise([0, *changes, len(points)])]


def bin_counts(
    model: ModelData,
    table: Table,
    actual: Array,
    count: Array | None = None,
    people_with: Callable[[Array], Array] = np.bincount,
) -> dict[str, tuple[BinCount, ...]]:
    """How these rows fall in the bins of a model of two classes. A row stands for ``count`` rows.

    ``people_with`` takes each row's bin, and gives the number of people in each bin.
    """
    if not model.link.scale:
        return {}
    counts, positives = {}, (actual == model.positive) * (1.0 if count is None else count)
    for name, binning in _binnings(model).items():
        bins, places = binning.bins, binning.places(table.read(binning.column))
        rows, hits = (np.bincount(places, own, len(bins)).tolist() for own in (count, positives))
        hidden = _withheld(bins, people_with(places).tolist())
        counts[name] = tuple(
            BinCount(str(own.cells), *((None, None) if at in hidden else (round(rows[at]), round(hits[at]))))
            for at, own in enumerate(bins)
        )
    return counts


def _withheld(bins: list[Bin], people: list[float]) -> set[int]:
    """The bins of too few people, and enough others that subtracting from the total does not give them away."""
    filled = sorted((at for at, count in enumerate(people) if count), key=people.__getitem__)
    # A rule's own counts give the sum of the bins that have the same points, so those are withheld together.
    alike = {bins[at].points for at in filled if people[at] < MIN_PEOPLE}
    hidden = {at for at in filled if bins[at].points in alike}
    for at in filled:
        if hidden and sum(people[own] for own in hidden) < MIN_PEOPLE:
            hidden.add(at)
    return hidden


def _figures(model: ModelData, counts: tuple[BinCount, ...]) -> Array:
    """A row of ``FIGURES`` for each bin. The withheld bins count toward the information value as one."""
    rows, hits = np.array([own[1:] for own in counts], float).T
    all_hits = model.label_rows[model.positive or 0]
    totals = np.array([[model.n_rows - all_hits], [all_hits]])
    classes = np.array([rows - hits, hits])
    withheld = (totals - np.nansum(classes, axis=1, keepdims=True)) * np.isnan(rows).any()
    classes = np.hstack([classes, withheld])
    with np.errstate(all="ignore"):
        classes[:, classes.sum(axis=0) <= 0] = np.nan
        # A bin of one class gains half a row of each, or its weight would be infinite.
        others, positives = (classes + 0.5 * (classes.min(axis=0) == 0)) / totals
        woe = np.log(others / positives)
        value = np.nansum((others - positives) * woe)
        return np.column_stack([rows, hits / rows, woe[:-1], np.full(len(rows), value)])


def column_bins(model: ModelData) -> dict[str, list[Bin]]:
    """The bins of each column that has rules of its own, with figures if they are still those that were counted."""
    require(model.link.is_fitted, f"Points by column need {setting('vote', 'fitted')} and one set of rules.")
    found = {name: binning.bins for name, binning in _binnings(model).items()}
    for name, counts in model.bin_counts.items():
        if name in found and [own.cells for own in counts] == [str(own.cells) for own in found[name]]:
            figures = iter(_figures(model, counts).tolist())
            found[name] = [own._replace(figures=next(figures)) for own in found[name]]
    return found


def score_titles(model: ModelData) -> list[str]:
    """What each of a bin's ``points`` is called."""
    if model.has_one_score:
        return ["factor" if model.link.multiplies else "points"]
    return [*map(spell, model.link.score_labels)]


def bin_frame(model: ModelData) -> pd.DataFrame:
    rows = [(name, own) for name, bins in column_bins(model).items() for own in bins]
    index = pd.MultiIndex.from_tuples([(name, str(own.cells)) for name, own in rows], names=["column", "bin"])
    figures = pd.DataFrame([dict(zip(FIGURES, own.figures, strict=False)) for _, own in rows], index)
    return pd.DataFrame([own.points for _, own in rows], index, score_titles(model)).assign(**figures)
