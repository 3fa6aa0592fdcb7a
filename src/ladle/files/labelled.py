"""A training file: its features, and the labels of the rows that have one."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.errors import LadleError, excerpt
from ladle.files.large import is_large, large_table
from ladle.files.meaning import narrowed
from ladle.files.read import naming, opened, read_whole
from ladle.files.source import ReadOptions
from ladle.table.cells import read_numbers, refuse_cell, spell
from ladle.table.column import Column
from ladle.table.kinds import UNRANKED, Declared, declared_kinds
from ladle.table.labels import NO_LABEL, read_weights
from ladle.table.table import NameIndex, Table, as_table
from ladle.text import plural


def read_columns(
    path: str,
    options: ReadOptions,
    kinds: Any = None,
    ignore: Sequence[str] = (),
    only: Sequence[str] | None = None,
    trained: Sequence[Column] = (),
    target: str | None = None,
    weight: str | None = None,
) -> Table:
    """A file's table, with its own row numbers. With ``only``, just those columns and the ``target`` are read.

    The file must have the ``target`` and ``weight`` columns, where they are given.
    """
    with opened(path, options) as source:
        index = NameIndex(source.names)
        target = None if target is None else index.require(target, "for the outcome")
        if weight is not None:
            index.require(weight, "for the weights")
        if only is not None:
            ignore = list(set(source.names) - {target, *map(index.get, only)})
            kinds = {name: kind for name, kind in kinds.items() if index.get(name)}
        if not is_large(source):
            return as_table(read_whole(source, kinds, ignore, trained))
        ignored = {index.require(name, "to ignore") for name in ignore}
        names = [name for name in source.names if name not in ignored]
        return large_table(path, source, declared_kinds(kinds, index), names)


def split_labels(
    path: str, table: Table, target: str, kind: Declared | None = None
) -> tuple[Table, pd.Series]:
    """The features and the target, without unlabelled rows, which get a note. ``kind`` is the target's, if declared."""
    with naming(path):
        target = table.index.require(target, "for the outcome")
        y, table = table[target], table.select(name for name in table.names if name != target)
        unlabelled = y.isna().to_numpy()
        if kind is None and y.dtype.kind == "O":
            words = [value for value in y.dropna().unique() if str(value).lower() in NO_LABEL]
            unlabelled = unlabelled | y.isin(words).to_numpy()
        if unlabelled.any():
            count, first = plural(unlabelled.sum(), "row"), y.index[unlabelled.argmax()]
            left_out = f"Left out {count} with no label; the first is row {first}."
            file = replace(table.file, notes=(*table.file.notes, left_out))
            table = replace(table.take(np.flatnonzero(~unlabelled)), file=file)
            y = narrowed(y[~unlabelled])
        if isinstance(kind, list | tuple):
            y = _in_order(y, target, kind)
        if not len(y):
            raise LadleError("It has no rows with a label." if unlabelled.any() else "It has no rows.")
        if y.dtype.kind == "M":
            advice = "Give the time since a start, as a number."
            raise LadleError(f"Target {excerpt(target)} holds dates. {advice}")
        return table, y


def split_weights(
    path: str, table: Table, y: Any, column: str | None, keep: Container[str] = ()
) -> tuple[Table, Any, pd.Series | None]:
    """The features, outcomes and weights of the rows that weigh over 0. The ``column`` stays only if in ``keep``."""
    if column is None:
        return table, y, None
    with naming(path):
        name = table.index.require(column, "for the weights")
        cells = table[name]
        weights = pd.Series(read_numbers(cells, name), cells.index, name=name)
        if weights.isna().any():
            place = f"Column {excerpt(name)}, row {weights.isna().idxmax()}"
            raise LadleError(f"{place}: the weight is blank. Give every row one, or 0 to leave the row out.")
        if (faulty := (np.isinf(weights) | (weights < 0)).to_numpy()).any():
            refuse_cell(cells, name, faulty, "is not a weight, which must be a finite number of 0 or more.")
        read_weights(weights, len(weights))  # checks their sum
    table = table.select(other for other in table.names if other != name or name in keep)
    if weights.all():
        return table, y, weights
    rows = np.flatnonzero(weights)
    left_out = f"Left out {plural(len(weights) - len(rows), 'row')} of weight 0."
    file = replace(table.file, notes=(*table.file.notes, left_out))
    return replace(table.take(rows), file=file), y.iloc[rows], weights.iloc[rows]


def _in_order(y: pd.Series, target: str, ranks: Sequence[Any]) -> pd.Series:
    column = Column(target, "ordinal", tuple(map(spell, ranks)))
    codes = column.read(y)
    if (codes == column.unseen).any():
        refuse_cell(y, target, codes == column.unseen, UNRANKED)
    return y.astype(pd.CategoricalDtype(y.iloc[np.argsort(codes)].unique().tolist(), ordered=True))
