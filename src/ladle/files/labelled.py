"""A training file: its features, and the labels of the rows that have one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.errors import LadleError, excerpt
from ladle.files.large import is_large, large_table
from ladle.files.meaning import narrowed
from ladle.files.read import naming, opened, read_whole
from ladle.files.source import ReadOptions
from ladle.table.cells import refuse_cell, spell
from ladle.table.column import Column
from ladle.table.kinds import UNRANKED, Declared, declared_kinds
from ladle.table.labels import NO_LABEL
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
) -> Table:
    """Rows keep the file's numbers. With ``only``, just the ``target`` and those of them that the file has are read."""
    with opened(path, options) as source:
        index = NameIndex(source.names)
        target = None if target is None else index.require(target, "for the outcome")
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
    """Rows without a label are left out, which the table's notes say. ``kind`` is the user's, for the target."""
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


def _in_order(y: pd.Series, target: str, ranks: Sequence[Any]) -> pd.Series:
    column = Column(target, "ordinal", tuple(map(spell, ranks)))
    codes = column.read(y)
    if (codes == column.unseen).any():
        refuse_cell(y, target, codes == column.unseen, UNRANKED)
    return y.astype(pd.CategoricalDtype(y.iloc[np.argsort(codes)].unique().tolist(), ordered=True))
