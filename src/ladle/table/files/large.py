"""A file too large to hold, as a table that reads a column again whenever it is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ladle.table import identifiers
from ladle.table.cells import spellings
from ladle.table.files.meaning import interpret, is_text
from ladle.table.files.source import ReadOptions, Source
from ladle.table.kinds import Declared
from ladle.table.table import FileNotes, Table

LARGE_CELLS = 30_000_000


def is_large(source: Source) -> bool:
    return source.column is not None and source.n_rows * len(source.names) > LARGE_CELLS


@dataclass(frozen=True)
class _Columns:
    source: Source
    options: ReadOptions
    kinds: Mapping[str, Declared]

    def frame(self, name: str) -> pd.DataFrame:
        assert self.source.column is not None
        return interpret(self.source.column(name).to_frame(), self.source, self.options, self.kinds)

    def __call__(self, position: int) -> pd.Series:
        return self.frame(self.source.names[position]).iloc[:, 0]


def large_table(
    source: Source, options: ReadOptions, kinds: Mapping[str, Declared], names: Sequence[str]
) -> Table:
    """Text that is nearly all distinct in the first piece is never read, since it would not fit."""
    columns, head = _Columns(source, options, kinds), next(source.pieces())[list(names)]
    first = interpret(head, source, options, kinds)
    notes, marks = list(source.notes), dict(first.attrs["ladle"].gap_marks)
    merged: dict[str, Mapping[str, str]] = {}
    unread = set()
    for name in (name for name in names if is_text(first[name])):
        texts = spellings(first[name], name)[1]
        if name not in kinds and 2 * len(texts) > len(head):
            unread.add(name)
            notes.append(
                f"Column {name!r} was not read: it is {identifiers.IDENTIFIER}, {identifiers.FREE_TEXT}."
            )
            continue
        found = columns.frame(name).attrs["ladle"]
        notes += found.notes[len(source.notes) :]
        merged |= found.spellings
        marks |= found.gap_marks
    positions = {name: at for at, name in enumerate(source.names) if name in first and name not in unread}
    return Table(columns, positions, source.n_rows, file=FileNotes(tuple(notes), merged, marks))
