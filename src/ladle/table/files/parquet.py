"""Parquet files, and folders of them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs

from ladle.errors import LadleError
from ladle.table.files.source import ReadOptions, Source, piece_rows
from ladle.table.table import check_names

# Without these, one gap would turn whole numbers into floats, and truth values into objects.
_NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


def dataset(path: Path) -> Any:
    if any(path.glob("*_graph_indicator.txt")):
        raise LadleError("It is a folder of graphs. Read it in Python, with ladle.read_graphs.")
    found = pyarrow.dataset.dataset(
        path.resolve(), format="parquet", partitioning="hive", filesystem=pa.fs.LocalFileSystem()
    )
    if not found.files:
        raise LadleError("It is a folder with no Parquet files.")
    for part in found.get_fragments():
        # Arrow would take the first file's columns, and fill in or drop the others' without a word.
        if set(part.physical_schema.names) != set(next(found.get_fragments()).physical_schema.names):
            raise LadleError(f"Its files do not all have the same columns: see {Path(part.path).name}.")
    return found


def open_parquet(path: Path, options: ReadOptions) -> Source:
    data = dataset(path)
    names = [name for name in data.schema.names if not name.startswith("__index_level_")]
    check_names(names)

    def pieces() -> Iterator[pd.DataFrame]:
        start = 1
        for batch in data.to_batches(
            columns=names, batch_size=piece_rows(len(names)), batch_readahead=1, fragment_readahead=1
        ):
            yield _frame(batch, start)
            start += len(batch)
        if start == 1:
            yield _frame(data.schema.empty_table().select(names), start)

    return Source(names, pieces, column=partial(_column, data), n_rows=data.count_rows())


def _column(data: Any, name: str) -> pd.Series:
    """One column, with each distinct text held once."""
    kind, n_rows = data.schema.field(name).type, data.count_rows()
    batches = data.to_batches(columns=[name], batch_readahead=1, fragment_readahead=1, use_threads=False)
    parts = (batch.column(0) for batch in batches)
    if pa.types.is_floating(kind):  # straight into place, since joining the parts would hold them twice
        cells, at = np.empty(n_rows, kind.to_pandas_dtype()), 0
        for part in parts:
            cells[at : at + len(part)] = part.to_numpy(zero_copy_only=False)
            at += len(part)
    elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
        coded = pa.chunked_array([part.dictionary_encode() for part in parts]).unify_dictionaries()
        cells = pd.arrays.ArrowExtensionArray(coded)
    else:
        cells = pa.chunked_array(parts, kind).to_pandas(types_mapper=_NULLABLE.get).array
    pa.default_memory_pool().release_unused()
    return pd.Series(cells, pd.RangeIndex(1, n_rows + 1), name=name, copy=False)


def _frame(batch: Any, start: int) -> pd.DataFrame:
    frame = batch.to_pandas(ignore_metadata=True, types_mapper=_NULLABLE.get)
    return frame.set_axis(pd.RangeIndex(start, start + len(frame)))
