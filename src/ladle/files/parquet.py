"""Parquet files, and folders of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs
import pyarrow.parquet

from ladle.errors import LadleError
from ladle.files.source import ReadOptions, Source, piece_rows
from ladle.table.table import check_names

PART_ROWS = 2**17
# Nullable dtypes. Without them one gap would turn integers into floats, and booleans into objects.
NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


def dataset(path: Path) -> Any:
    if any(path.glob("*_graph_indicator.txt")):
        raise LadleError("It is a folder of graphs. Read it in Python, with ladle.read_graphs.")
    where = {"format": "parquet", "filesystem": pa.fs.LocalFileSystem()}
    path = path.resolve()
    found = pyarrow.dataset.dataset(path, **where)
    if path.is_dir():  # a folder such as site=007 gives a column, which is read as text to keep its zeros
        folders = (name for file in found.files for name in Path(file).relative_to(path).parent.parts)
        keys = dict.fromkeys(unquote(name.split("=")[0]) for name in folders if "=" in name)
        fields = pa.schema((key, pa.string()) for key in keys if key not in found.schema.names)
        where["partitioning"] = pyarrow.dataset.partitioning(fields, flavor="hive")
        where["partition_base_dir"] = str(path)
        found = pyarrow.dataset.dataset(path, **where)
    if not found.files:
        raise LadleError("It is a folder with no Parquet files.")
    # Arrow would take the first file's columns and types, and fill in or drop the others' without a word.
    schema, names = found.schema, set(next(found.get_fragments()).physical_schema.names)
    for part in found.get_fragments():
        file = Path(part.path).name
        if set(part.physical_schema.names) != names:
            raise LadleError(f"Its files do not all have the same columns: see {file}.")
        if len(found.files) > 1:
            try:
                schema = pa.unify_schemas([schema, part.physical_schema], promote_options="permissive")
            except pa.ArrowException as error:
                raise LadleError(f"The types in {file} differ from the other files': {error}") from error
    for at, field in enumerate(schema):
        if getattr(field.type, "ordered", False) and not _stores_order(found, field.name):
            unordered = pa.dictionary(field.type.index_type, field.type.value_type)
            schema = schema.set(at, field.with_type(unordered))
    return pyarrow.dataset.dataset(path, schema=schema, **where)


def _stores_order(found: Any, name: str) -> bool:
    """Whether the file stores a column's order. If not, Arrow would rank the values as they first appear."""
    parts = found.get_fragments()
    groups = (part.metadata.row_group(n) for part in parts for n in range(part.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return all(chunk.has_dictionary_page for chunk in chunks if chunk.path_in_schema == name)


def open_parquet(path: Path, options: ReadOptions) -> Source:
    data = dataset(path)
    names = [name for name in data.schema.names if not name.startswith("__index_level_")]
    check_names(names)

    def pieces() -> Iterator[pd.DataFrame]:
        start = 1
        for batch in _batches(data, names, piece_rows(len(names))):
            yield _frame(batch, start)
            start += len(batch)
        if start == 1:
            yield _frame(data.schema.empty_table().select(names), start)

    def parts(name: str) -> Iterator[pa.Array]:
        return (batch.column(0) for batch in _batches(data, [name], PART_ROWS))

    schema = pa.schema(map(data.schema.field, names))
    return Source(names, pieces, options, parts=parts, n_rows=data.count_rows(), schema=schema)


def _batches(data: Any, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
    """Record batches, read file by file, since a dataset's own scanner reads ahead without limit."""
    schema = pa.schema(map(data.schema.field, names))
    for part in data.get_fragments():
        keys = pyarrow.dataset.get_partition_keys(part.partition_expression)
        stored = {*part.physical_schema.names}
        wanted = [name for name in names if name in stored]
        with pyarrow.parquet.ParquetFile(part.path, buffer_size=2**18, pre_buffer=False) as file:
            for batch in file.iter_batches(size, columns=wanted, use_threads=False):
                cells = (batch[n] if n in stored else pa.repeat(keys.get(n), len(batch)) for n in names)
                yield pa.record_batch([*cells], names=names).cast(schema)


def _frame(batch: Any, start: int) -> pd.DataFrame:
    frame = batch.to_pandas(ignore_metadata=True, types_mapper=NULLABLE.get)
    return frame.set_axis(pd.RangeIndex(start, start + len(frame)))
