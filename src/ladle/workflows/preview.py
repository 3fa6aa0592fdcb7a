"""A file as it will be read, to be looked over before a fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.files.large import table_of
from ladle.files.meaning import Reader
from ladle.files.read import opened
from ladle.files.source import ReadOptions
from ladle.limits import MAX_CLASSES
from ladle.table.audit import gap_code_notes
from ladle.table.cells import spell
from ladle.table.column import LeftOut
from ladle.table.kinds import Declared, typed
from ladle.table.labels import NO_LABEL, positive_class, read_labels
from ladle.table.table import Table


@dataclass(frozen=True)
class Reading:
    """The options and declared kinds by which a file is read.

    ``kinds_aside`` are for columns that the file lacks under these options, such as those of another sheet.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    kinds: Mapping[str, Declared] = field(default_factory=dict)
    kinds_aside: Mapping[str, Declared] = field(default_factory=dict)

    def for_file(self, path: str) -> "Reading":
        """The reading with each kind in force or set aside, by whether the file has its column."""
        if not (kinds := {**self.kinds_aside, **self.kinds}):
            return self
        with opened(path, self.options) as source:
            aside = {name: kinds.pop(name) for name in [*kinds] if name not in source.names}
        return Reading(self.options, kinds, aside)

    def remedied(self, option: str, value: Any) -> "Reading":
        """The reading with one of a ``LadleError``'s remedies applied."""
        if option == "kinds":
            return replace(self, kinds={**self.kinds, value[0]: value[1]})
        if option == "date_order":
            return replace(self, options=self.options.with_date_order("", value))
        if option in ("missing", "skip_rows"):
            added = "=".join(map(str, value)) if option == "missing" else int(value)
            value = [*getattr(self.options, option), added]
        return replace(self, options=replace(self.options, **{option: value}))


@dataclass(frozen=True)
class ColumnPreview:
    name: str
    kind: str | None
    left_out: LeftOut | None
    gaps: int
    notes: tuple[str, ...]
    ranks: tuple[str, ...]
    date_order: str | None


def preview(path: str, reading: Reading) -> Table:
    with opened(path, reading.options) as source:
        table = table_of(path, Reader(source, reading.kinds))
        if not len(table):
            raise LadleError("It has no rows.")
        table = typed(table, reading.kinds)
        for (
            name
        ) in reading.kinds:  # so that a kind that the cells cannot have is refused now, and not by the fit
            if (column := table.columns[name]).kind in ("number", "date"):
                table.read(column)
        return table


def describe_column(table: Table, name: str) -> ColumnPreview:
    column, cells = table.columns[name], table[name]
    notes = [*filter(None, [column.label]), *(f"It {said}." for said in column.notation.remarks)]
    notes += gap_code_notes(column, table.read(column)) if column.kind == "number" else ()
    ranks = column.categories if column.kind == "ordinal" else ()
    gaps = int(cells.isna().sum())
    order = column.notation.date_order
    return ColumnPreview(name, column.kind, table.left_out.get(name), gaps, tuple(notes), ranks, order)


def shown_rows(
    table: Table, rows: Array, names: Iterable[str], *more: pd.Series
) -> list[tuple[Any, list[str]]]:
    """Each row's number in its file, and its cells as text. ``more`` are further columns of the whole table."""
    part = table.take(rows)
    columns = [*(part[name] for name in names), *(cells.iloc[rows] for cells in more)]
    texts = [["" if pd.isna(cell) else spell(cell) for cell in cells.astype(object)] for cells in columns]
    numbers = columns[0].index if columns else ()
    return [(number, cells) for number, *cells in zip(numbers, *texts, strict=True)]


def values_of(table: Table, name: str) -> list[str]:
    """A column's distinct values in order, unless they are too many to be classes or ranks."""
    distinct = table[name].dropna().unique()
    return [*map(spell, sorted(distinct))] if len(distinct) <= MAX_CLASSES else []


def classes_of(table: Table, name: str) -> tuple[dict[str, int], str | None]:
    """Each class's number of rows, and the default positive class."""
    cells = table[name].dropna()
    cells = cells[~cells.isin([value for value in cells.unique()[:1000] if str(value).lower() in NO_LABEL])]
    if not 0 < cells.nunique() <= MAX_CLASSES or cells.dtype.kind == "M":
        return {}, None
    found, codes, _ = read_labels(cells.map(spell).astype("str"), len(cells))
    classes, counts = found.tolist(), np.bincount(codes)
    positive = positive_class(classes, counts, None)[0]
    return dict(zip(classes, counts.tolist(), strict=True)), None if positive is None else classes[positive]
