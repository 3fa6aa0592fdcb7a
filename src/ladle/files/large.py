"""A file too large to hold, as a table that reads a column again whenever it is asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.files.meaning import interpret
from ladle.files.parquet import NULLABLE
from ladle.files.read import naming
from ladle.files.source import Source
from ladle.table import identifiers, notation
from ladle.table.column import LeftOut
from ladle.table.kinds import Declared
from ladle.table.table import FileNotes, Table

LARGE_CELLS = 30_000_000
# The most distinct texts that are held for a column. With more it is an id or free text, and is held as hashes.
MOST_TEXTS = 100_000


def is_large(source: Source) -> bool:
    return source.parts is not None and source.n_rows * len(source.names) > LARGE_CELLS


def _is_text(part: pa.Array) -> bool:
    return bool(pa.types.is_string(part.type) or pa.types.is_large_string(part.type))


def _is_endless(parts: Iterator[pa.Array]) -> bool:
    """Whether a column is text, with too many values to hold, and not numbers or dates."""
    distinct = None
    for part in parts:
        distinct = (part if distinct is None else pa.concat_arrays([distinct, part])).unique()
        if len(distinct) > MOST_TEXTS:
            return notation.text_kind(notation.plain(distinct), np.ones(len(distinct))) is None
    return False


def _hashed(part: pa.Array) -> pa.Array:
    hashes = pd.util.hash_array(part.fill_null("").to_numpy(zero_copy_only=False), categorize=False) >> 11
    return pa.array(hashes.astype(float), mask=np.asarray(part.is_null()))


def _joined(parts: Iterator[pa.Array], n_rows: int) -> pd.Series:
    first = next(parts)
    parts = chain([first], parts)
    if pa.types.is_floating(first.type):  # straight into place, since joining the parts would hold them twice
        cells, at = np.empty(n_rows, first.type.to_pandas_dtype()), 0
        for part in parts:
            cells[at : at + len(part)] = part.to_numpy(zero_copy_only=False)
            at += len(part)
    elif _is_text(first):
        coded = pa.chunked_array([part.dictionary_encode() for part in parts]).unify_dictionaries()
        cells = pd.arrays.ArrowExtensionArray(coded)
    else:
        cells = pa.chunked_array(parts, first.type).to_pandas(types_mapper=NULLABLE.get).array
    pa.default_memory_pool().release_unused()
    return pd.Series(cells, pd.RangeIndex(1, n_rows + 1), copy=False)


@dataclass(frozen=True)
class _Columns:
    path: str
    source: Source
    parts: Callable[[str], Iterator[pa.Array]]
    kinds: Mapping[str, Declared]
    hashed: Mapping[str, LeftOut]

    def frame(self, name: str) -> pd.DataFrame:
        with naming(self.path):
            parts = map(_hashed, self.parts(name)) if name in self.hashed else self.parts(name)
            return interpret(_joined(parts, self.source.n_rows).to_frame(name), self.source, self.kinds)

    def __call__(self, position: int) -> pd.Series:
        return self.frame(self.source.names[position]).iloc[:, 0]


def large_table(path: str, source: Source, kinds: Mapping[str, Declared], names: Sequence[str]) -> Table:
    assert source.parts is not None
    samples = {name: next(source.parts(name)) for name in names}
    hashed = {
        name: LeftOut.IDENTIFIER if identifiers.named_as_id(name) else LeftOut.FREE_TEXT
        for name, part in samples.items()
        if _is_text(part) and name not in kinds and _is_endless(source.parts(name))
    }
    worded = [name for name, part in samples.items() if _is_text(part) or pa.types.is_dictionary(part.type)]
    columns = _Columns(path, replace(source, notes=[]), source.parts, kinds, hashed)
    found = [columns.frame(name).attrs["ladle"] for name in worded if name not in hashed]
    notes = FileNotes(
        tuple(chain(source.notes, *(one.notes for one in found))),
        {name: merged for one in found for name, merged in one.spellings.items()},
        {name: source.options.gap_marks(name) for name in names}
        | {name: marks for one in found for name, marks in one.gap_marks.items()},
        hashed,
        {name: style for one in found for name, style in one.notations.items()},
    )
    return Table(columns, {name: source.names.index(name) for name in names}, source.n_rows, file=notes)
