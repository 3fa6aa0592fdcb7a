"""Writing a table a piece at a time, so that users' text stays text."""

import codecs
import datetime
import gzip
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array
from ladle.atomic import replacing, writing
from ladle.errors import LadleError, excerpt
from ladle.files.source import Style
from ladle.table import notation
from ladle.table.cells import spell
from ladle.text import inert, plural

PLAIN_CSV = Style()
_FORMULA = f"({notation.FORMULA})(?s:.*)"
# Text that starts like a formula, but is only a number or a sign.
_HARMLESS = r"\s*[+-]([\d.,' \x{a0}]*([eE][+-]?\d+)?|inf)\s*"
# For each byte, whether a text that starts with it may be a formula. 0 stands for an empty text.
_IS_SIGN = np.array([byte > 0 and not bytes([byte]).isalnum() for byte in range(256)])


def check_writable(path: Path | None) -> None:
    others = ".xls .xlsm .xlsb .ods .arff .json .zip .bz2 .xz .sav .zsav .dta .sas7bdat .xpt"
    if path and path.suffix.lower() in others.split():
        raise LadleError(f"Cannot write {path}. Name a .csv, .tsv, .csv.gz, .xlsx or .parquet file.")


def write_pieces(
    pieces: Iterable[pd.DataFrame],
    path: Path | None,
    raw: bool = False,
    schema: pa.Schema | None = None,
    style: Style = PLAIN_CSV,
) -> list[str]:
    """Write CSV to standard output, or a file in the format that its name says, and return any notes.

    ``raw`` escapes nothing. In Parquet, the first columns take their types from ``schema``. The ``style`` is that of
    CSV, and of numbers that the pieces hold as text.
    """
    if path is None:

        def show(data: pa.Buffer) -> None:
            text = str(data, "utf-8")
            sys.stdout.write(text if raw else inert(text, keep_layout=True))

        with writing("to standard output"):
            return _write_delimited(pieces, show, replace(style, line_end="\n"), raw)
    suffixes = [suffix.lower() for suffix in path.suffixes] or [""]
    with replacing(path) as scratch:
        if suffixes[-1] == ".xlsx":
            _write_workbook(pieces, scratch, style.decimal)
        elif suffixes[-1] in (".parquet", ".pq"):
            _write_parquet(pieces, scratch, schema.types if schema else [])
        else:
            style = replace(style, separator="\t") if ".tsv" in suffixes[-2:] else style
            with gzip.open(scratch, "wb", 6) if suffixes[-1] == ".gz" else scratch.open("wb") as file:
                is_utf8 = style.encoding == "utf-8"
                encoded = file if is_utf8 else codecs.EncodedFile(file, "utf-8", style.encoding)
                return _write_delimited(pieces, encoded.write, style, raw)
    return []


def _below_names(pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The pieces, after one whose only row has the names of their columns."""
    first = next(pieces := iter(pieces))
    return chain([pd.DataFrame([first.columns], dtype="str"), first], pieces)


def _write_delimited(
    pieces: Iterable[pd.DataFrame], write: Callable[[pa.Buffer], Any], style: Style, raw: bool
) -> list[str]:
    defused = 0

    def lines(piece: pd.DataFrame) -> pa.Buffer:
        nonlocal defused
        columns = []
        for _, cells in piece.items():
            texts = _texts(cells, style.decimal)
            if not raw and cells.dtype.kind not in "iuf" and (runs := _would_run(texts)).any():
                texts = pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
                defused += runs.sum()
            columns.append(_quoted(texts, style.separator))
        columns[-1] = pc.binary_join_element_wise(columns[-1], style.line_end, "")
        return notation.buffers(pc.binary_join_element_wise(*columns, style.separator))[1]

    try:
        for piece in _below_names(pieces):
            write(lines(piece))
    except UnicodeEncodeError as error:
        absent = excerpt(error.object[error.start])
        raise LadleError(
            f"The answers hold {absent}, which {style.encoding} lacks. Write a .xlsx file."
        ) from error
    said = f"{plural(defused, 'cell')} that a spreadsheet would run got a leading ', which Ladle drops on reading."
    return [said] if defused else []


def _texts(cells: pd.Series, decimal: str) -> pa.Array:
    if isinstance(cells.dtype, pd.StringDtype) or cells.dtype.kind in "iu":
        return pa.chunked_array(pa.array(cells)).combine_chunks().cast(pa.string()).fill_null("")
    if cells.dtype == object:
        return pa.array(["" if c is None or c is np.nan else spell(c) for c in cells], pa.string())
    codes, distinct = cells.array.factorize()
    values = distinct.to_numpy() if cells.dtype.kind == "f" else distinct.astype(object)
    is_many = cells.dtype == float and len(values) > 1000
    texts = pa.array(values if is_many else [*map(spell, values)]).cast(pa.string())
    texts = pc.replace_substring(texts, ".", ",") if cells.dtype.kind == "f" and decimal == "," else texts
    return pa.concat_arrays([pa.array([""]), texts]).take(codes + 1)


def _would_run(texts: pa.Array) -> Array:
    """Which texts a spreadsheet would take for formulas. None that starts with an ASCII letter or digit is one."""
    runs: Array = _IS_SIGN.take(notation.byte_at(texts, 0))
    if runs.any():
        doubtful = texts.filter(runs)
        runs[runs] = notation.matches(doubtful, _FORMULA) & ~notation.matches(doubtful, _HARMLESS)
    return runs


def _quoted(texts: pa.Array, separator: str) -> pa.Array:
    data = bytes(notation.buffers(texts)[1])
    if not any(sign.encode() in data for sign in ('"', "\r", "\n", separator)):
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(notation.matches(texts, rf'(?s:.*["\r\n\x{{{ord(separator):x}}}].*)'), quoted, texts)


def _write_parquet(pieces: Iterable[pd.DataFrame], path: Path, types: list[pa.DataType]) -> None:
    import pyarrow.parquet

    def as_arrow(piece: pd.DataFrame) -> pa.Table:
        columns = zip_longest(piece.items(), types)
        return pa.table({name: pa.array(cells, kind, from_pandas=True) for (name, cells), kind in columns})

    tables = map(as_arrow, pieces)
    first = next(tables)
    # Dictionary encoding would only slow the writing of measurements.
    coded = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pyarrow.parquet.ParquetWriter(path, first.schema, use_dictionary=coded) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_workbook(pieces: Iterable[pd.DataFrame], path: Path, decimal: str) -> None:
    import xlsxwriter

    filled = (piece.astype(object).where(piece.notna(), "") for piece in _below_names(pieces))
    rows = chain.from_iterable(piece.itertuples(index=False) for piece in filled)
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(path, options | {"tmpdir": folder})
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows):
            for column, cell in enumerate(_workbook_value(cell, decimal) for cell in cells):
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                if cell != "" and write(row, column, cell):  # it returns an error code past a limit
                    raise LadleError(
                        "A workbook holds 1,048,576 rows, 16,384 columns and 32,767 characters in a cell. "
                        "Write a .csv or .parquet file."
                    )
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _workbook_value(cell: Any, decimal: str) -> Any:
    """Numbers and dates as such, where a spreadsheet would show them unchanged; anything else as text."""
    if isinstance(cell, str) and re.fullmatch(rf"-?(?=.{{1,15}}$)\d+([{decimal}]\d+)?", cell, re.ASCII):
        # With a point, a last zero may be part of a code, as in 250.10. With a comma it is only padding.
        plain = cell.rstrip("0").rstrip(",").replace(",", ".") if "," in cell else cell
        return float(plain) if spell(float(plain)) == plain else cell
    is_number = isinstance(cell, int | float) and abs(cell) < 1e15
    # A workbook has no zones, and takes 1900 for a leap year.
    is_local = isinstance(cell, datetime.date) and not getattr(cell, "tzinfo", None)
    return cell if is_number or (is_local and (cell.year, cell.month) > (1900, 2)) else spell(cell)
