"""A file as a ``Table``. One that is too large to hold has a column read again whenever it is asked for."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.files.meaning import Reader
from ladle.files.source import NULLABLE
from ladle.table import identifiers, notation
from ladle.table.column import LeftOut
from ladle.table.table import Table, as_table

LARGE_CELLS = 30_000_000
# The most distinct texts that are held for a column. With more it is an id or free text, and is held as hashes.
MOST_TEXTS = 100_000


def table_of(reader: Reader) -> Table:
    """The table that the ``reader`` reads, with the file's own row numbers."""
    source, parts = reader.source, reader.source.parts
    if parts is None or source.n_rows * len(source.names) <= LARGE_CELLS:
        return as_table(reader.whole())

    def column(position: int) -> pd.Series:
        name = source.names[position]
        cells = _joined(map(_hashed, parts(name)) if name in hashed else parts(name), source.n_rows)
        return reader.converted(cells.to_frame(name))[name]

    positions, hashed = {name: source.names.index(name) for name in reader.names}, dict[str, LeftOut]()
    for name, position in positions.items():
        first = next(parts(name))
        if _is_text(first) and name not in reader.kinds and _is_endless(parts(name)):
            hashed[name] = LeftOut.IDENTIFIER if identifiers.named_as_id(name) else LeftOut.FREE_TEXT
        elif _is_text(first) or pa.types.is_dictionary(first.type):
            column(position)  # so that the reader's findings cover it
    return Table(column, positions, source.n_rows, file=replace(reader.findings(), hashed=hashed))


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
    if (is_whole := pa.types.is_integer(first.type)) or pa.types.is_floating(first.type):
        # Straight into place, since joining the parts would hold them twice.
        cells, gaps, at = np.empty(n_rows, first.type.to_pandas_dtype()), np.zeros(n_rows, bool), 0
        for part in parts:
            rows, at = slice(at, at + len(part)), at + len(part)
            cells[rows] = part.fill_null(0) if is_whole else part.to_numpy(zero_copy_only=False)
            if is_whole and part.null_count:
                gaps[rows] = part.is_null()
        cells = pd.arrays.IntegerArray(cells, gaps) if gaps.any() else cells
    elif _is_text(first):
        coded = pa.chunked_array([part.dictionary_encode() for part in parts]).unify_dictionaries()
        cells = pd.arrays.ArrowExtensionArray(coded)
    else:
        cells = pa.chunked_array(parts, first.type).to_pandas(types_mapper=NULLABLE.get).array
    pa.default_memory_pool().release_unused()
    return pd.Series(cells, pd.RangeIndex(1, n_rows + 1), copy=False)
