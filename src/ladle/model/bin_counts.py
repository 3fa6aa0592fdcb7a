"""How the rows fell in each column's bins, for two classes: their rate, weight of evidence and information value."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.limits import MIN_PEOPLE
from ladle.model.bins import OTHER, Bin, bin_frame, column_bins
from ladle.model.data import BinCount, Model, ModelData
from ladle.table.column import Column

FIGURES = ["rows", "rate", "woe", "iv"]


def _places(bins: list[Bin], column: Column, values: Array) -> Array:
    """Each value's bin."""
    places = np.full(len(values), next((at for at, own in enumerate(bins) if own.cells == OTHER), 0))
    for at, own in enumerate(bins):
        if not isinstance(own.cells, str):
            places[own.cells.test(column)(values)] = at
    places[column.gaps(values)] = len(bins) - 1
    return places


def _withheld(bins: list[Bin], people: Array) -> Array:
    """The bins of too few people, and enough others that subtracting from the total does not give them away."""
    hidden = (people > 0) & (people < MIN_PEOPLE)
    # A rule's own counts give the sum of the bins that have the same points, so those are withheld together.
    alike = {own.points for own, is_hidden in zip(bins, hidden, strict=True) if is_hidden}
    hidden |= (people > 0) & [own.points in alike for own in bins]
    for at in sorted(np.flatnonzero(people).tolist(), key=people.__getitem__):
        hidden[at] |= 0 < people[hidden].sum() < MIN_PEOPLE
    return np.asarray(hidden)


def with_bin_counts(
    model: Model,
    X: Any,
    y: Any,
    count: Array | None = None,
    people_with: Callable[[Array], Array] = np.bincount,
) -> Model:
    """The model with these rows counted in its bins. A row stands for ``count`` rows.

    ``people_with`` takes each row's bin, and gives the number of people in each bin.
    """
    if not (model.link.is_fitted and model.link.scale):
        return model
    table, counts = model.align(X), {}
    count = np.ones(len(table)) if count is None else count
    positives = count * (model.target_of(X, y).actual == model.positive)
    for name, bins in column_bins(model).items():
        places = _places(bins, model.column[name], table.read(model.column[name]))
        rows, hits = (np.bincount(places, own, len(bins)).round() for own in (count, positives))
        people = people_with(places)
        hidden = _withheld(bins, np.pad(people, (0, len(bins) - len(people))))
        counts[name] = tuple(
            BinCount(str(own.cells), *((None, None) if hidden[at] else (int(rows[at]), int(hits[at]))))
            for at, own in enumerate(bins)
        )
    return replace(model, bin_counts=counts)


def _figures(model: ModelData, counts: tuple[BinCount, ...]) -> Array:
    """A row of ``FIGURES`` for each bin. The withheld bins count toward the information value as one."""
    rows, hits = np.array([own[1:] for own in counts], float).T
    all_hits = model.label_rows[model.positive or 0]
    totals = np.array([[model.n_rows - all_hits], [all_hits]])
    classes = np.array([rows - hits, hits])
    classes = np.hstack(
        [classes, (totals - np.nansum(classes, axis=1, keepdims=True)) * np.isnan(rows).any()]
    )
    with np.errstate(all="ignore"):
        classes[:, classes.sum(axis=0) <= 0] = np.nan
        # A bin of one class gains half a row of each, or its weight would be infinite.
        others, positives = (classes + 0.5 * (classes.min(axis=0) == 0)) / totals
        woe = np.log(others / positives)
        value = np.nansum((others - positives) * woe)
        return np.column_stack([rows, hits / rows, woe[:-1], np.full(len(rows), value)])


def bin_figures(model: ModelData) -> dict[str, Array]:
    """The ``FIGURES`` of each column whose bins are still those that were counted."""
    return {
        name: _figures(model, model.bin_counts[name])
        for name, bins in column_bins(model).items()
        if [own.cells for own in model.bin_counts.get(name, ())] == [str(b.cells) for b in bins]
    }


def counted_frame(model: ModelData) -> pd.DataFrame:
    frame = bin_frame(model)
    for name, figures in bin_figures(model).items():
        frame.loc[frame.index.get_level_values("column") == name, FIGURES] = figures
    return frame
