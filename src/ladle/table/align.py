"""Lining new data up with a model's columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ladle.errors import LadleError, Note, warn
from ladle.table.table import Table, as_table


def align(data: Any, names: Sequence[str], named: bool, needed: Iterable[str], owner: str) -> Table:
    """A table of the ``needed`` columns, under the names they had in training.

    ``names`` are all the training columns, and ``named`` says whether those had names of their own.
    Columns match by name where both sides have names, and otherwise by position.
    """
    table = as_table(data)
    if table.named and (named or table.index.names.keys() & set(names)):
        found = {name: table.index.require(name, "in the data, and the model needs it") for name in needed}
    else:
        if len(table.positions) != len(names):
            raise LadleError(
                f"X has {len(table.positions)} features, but {owner} is expecting {len(names)} features "
                "as input. Without names on both sides, columns match by position."
            )
        if named != table.named:
            side = "X has no column names" if named else f"{owner} was fitted without column names"
            warn(Note("data", f"{side}, so columns are matched by position."))
        in_order = dict(zip(names, table.names, strict=True))
        found = {name: in_order[name] for name in needed}
    if all(name == theirs for name, theirs in found.items()):
        return table.select(found)
    positions = {name: table.positions[theirs] for name, theirs in found.items()}
    return replace(table, positions=positions, columns={}, left_out={})
