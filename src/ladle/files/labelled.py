"""A file's table split into its features, its outcomes and its weights."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.errors import LadleError, excerpt
from ladle.files.meaning import narrowed
from ladle.limits import MIN_PEOPLE
from ladle.table.cells import read_numbers, refuse_cell, spell
from ladle.table.column import Column
from ladle.table.kinds import UNRANKED, Declared
from ladle.table.labels import NO_LABEL, read_weights
from ladle.table.table import Table
from ladle.text import plural


def split(
    table: Table,
    outcome: Sequence[str],
    weight: str | None = None,
    kind: Declared | None = None,
    keep: Container[str | None] = (),
) -> tuple[Table, Any, pd.Series | None]:
    """The features, outcomes and weights of the rows that have a label and weigh over 0.

    ``outcome`` names the target, whose declared ``kind`` may be given, and any further columns such as the event.
    The ``weight`` column stays among the features only if it is in ``keep``.
    """
    target, *further = outcome
    y, weights = table[target], None
    unlabelled = y.isna()
    if further:
        _check_blanks(unlabelled, table[further[0]])
    if kind is None and y.dtype.kind == "O":
        unlabelled |= y.isin([value for value in y.dropna().unique() if str(value).lower() in NO_LABEL])
    if unlabelled.any():
        note = f"Left out {plural(unlabelled.sum(), 'row')} with no label; the first is row {unlabelled.idxmax()}."
        table, y = noted(table.take(np.flatnonzero(~unlabelled)), note), narrowed(y[~unlabelled])
    if not len(y):
        raise LadleError("It has no rows with a label." if unlabelled.any() else "It has no rows.")
    if isinstance(kind, list | tuple):
        y = _in_order(y, target, kind)
    if y.dtype.kind == "M":
        raise LadleError(f"Target {excerpt(target)} holds dates. Give the time since a start, as a number.")
    if further:
        y = pd.DataFrame({target: y, **{name: table[name] for name in further}})
    if weight is not None:
        weights = _weights(table[weight], weight)
        if len(rows := np.flatnonzero(weights)) < len(y):
            note = f"Left out {plural(len(y) - len(rows), 'row')} of weight 0."
            table, y, weights = noted(table.take(rows), note), y.iloc[rows], weights.iloc[rows]
    features = (name for name in table.names if name not in outcome and (name != weight or name in keep))
    return table.select(features), y, weights


def noted(table: Table, note: str) -> Table:
    """The table with one more note for the audit."""
    return replace(table, file=replace(table.file, notes=(*table.file.notes, note)))


def _check_blanks(is_blank: pd.Series, states: pd.Series) -> None:
    """Rows without a time are left out. That is refused if it would take most of the rows of one state."""
    lost = is_blank.groupby(states, observed=True).mean()
    if lost.max() > 0.5 and is_blank.sum() >= MIN_PEOPLE:
        raise LadleError(
            f"Column {excerpt(is_blank.name)} is blank in {lost.max():.0%} of the rows where {excerpt(states.name)} "
            f"is {excerpt(spell(lost.idxmax()))}, first in row {is_blank.idxmax()}. Leaving them out would give "
            "wrong chances. A row without the event needs the time at which it was last seen."
        )


def _weights(cells: pd.Series, name: str) -> pd.Series:
    weights = pd.Series(read_numbers(cells, name), cells.index, name=name)
    if weights.isna().any():
        place = f"Column {excerpt(name)}, row {weights.isna().idxmax()}"
        raise LadleError(f"{place}: the weight is blank. Give every row one, or 0 to leave the row out.")
    if (faulty := (np.isinf(weights) | (weights < 0)).to_numpy()).any():
        refuse_cell(cells, name, faulty, "is not a weight, which must be a finite number of 0 or more.")
    read_weights(weights, len(weights))  # checks their sum
    return weights


def _in_order(y: pd.Series, target: str, ranks: Sequence[Any]) -> pd.Series:
    column = Column(target, "ordinal", tuple(map(spell, ranks)))
    codes = column.read(y)
    if (codes == column.unseen).any():
        refuse_cell(y, target, codes == column.unseen, UNRANKED)
    return y.astype(pd.CategoricalDtype(y.iloc[np.argsort(codes)].unique().tolist(), ordered=True))
