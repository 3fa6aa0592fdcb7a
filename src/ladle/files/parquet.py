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
from ladle.files.source import NULLABLE, ReadOptions, Source, piece_rows
from ladle.table.table import check_names

PART_ROWS = 2**17


def open_parquet(path: Path, options: ReadOptions) -> Source:
    if any(path.glob("*_graph_indicator.txt")):
        raise LadleError("It is a folder of graphs. Read it in Python, with ladle.read_graphs.")
    path = path.resolve()
    files = [*pyarrow.dataset.dataset(path, filesystem=pa.fs.LocalFileSystem()).get_fragments()]
    if not files:
        raise LadleError("It is a folder with no Parquet files.")
    keys = [_folder_keys(Path(file.path).relative_to(path)) for file in files]
    stored = _common_schema(files)
    types = stored | {name: pa.string() for own in keys for name in own if name not in stored}

    def batches(names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        """Record batches, read file by file, since a dataset's own scanner reads ahead without limit."""
        wanted = [name for name in names if name in stored]
        for file, own in zip(files, keys, strict=True):
            with pyarrow.parquet.ParquetFile(file.path, buffer_size=2**18, pre_buffer=False) as reader:
                for batch in reader.iter_batches(size, columns=wanted, use_threads=False):
                    cells = (batch[n] if n in stored else pa.repeat(own.get(n), len(batch)) for n in names)
                    yield pa.record_batch([*cells], names=names).cast(pa.schema((n, types[n]) for n in names))

    def pieces() -> Iterator[pd.DataFrame]:
        start = 1
        for batch in batches([*types], piece_rows(len(types))) if n_rows else [schema.empty_table()]:
            frame = batch.to_pandas(types_mapper=NULLABLE.get)
            yield frame.set_axis(pd.RangeIndex(start, start + len(frame)))
            start += len(frame)

    def parts(name: str) -> Iterator[pa.Array]:
        return (batch.column(0) for batch in batches([name], PART_ROWS))

    schema, n_rows = pa.schema(types), sum(file.metadata.num_rows for file in files)
    return Source([*types], pieces, options, parts=parts, n_rows=n_rows, schema=schema)


def _folder_keys(file: Path) -> dict[str, str | None]:
    """The cells that a file's folders give, as site=007 does. They stay text, to keep their zeros."""
    pairs = (map(unquote, name.split("=", 1)) for name in file.parent.parts if "=" in name)
    return {name: None if cell == "__HIVE_DEFAULT_PARTITION__" else cell for name, cell in pairs}


def _common_schema(files: list[Any]) -> dict[str, pa.DataType]:
    """Each column's type, wide enough for every file. Arrow alone would go by the first file, without a word."""
    schema = files[0].physical_schema
    check_names(schema.names)
    for file in files[1:]:
        name = Path(file.path).name
        if set(file.physical_schema.names) != set(schema.names):
            raise LadleError(f"Its files do not all have the same columns: see {name}.")
        try:
            schema = pa.unify_schemas([schema, file.physical_schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise LadleError(f"The types in {name} differ from the other files': {error}") from error
    types = {field.name: field.type for field in schema if not field.name.startswith("__index_level_")}
    for name, kind in types.items():
        if getattr(kind, "ordered", False) and not _stores_order(files, name):
            types[name] = pa.dictionary(kind.index_type, kind.value_type)
    return types


def _stores_order(files: list[Any], name: str) -> bool:
    """Whether the files store a column's order. If not, Arrow would rank the values as they first appear."""
    groups = (file.metadata.row_group(n) for file in files for n in range(file.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return all(chunk.has_dictionary_page for chunk in chunks if chunk.path_in_schema == name)
