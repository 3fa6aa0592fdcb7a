"""Writing a table a piece at a time, so that users' text stays text."""

import csv
import datetime
import gzip
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import pandas as pd

from ladle.atomic import replacing
from ladle.errors import LadleError
from ladle.table.cells import spell
from ladle.text import inert

# A spreadsheet would run these, unless they are a number or a lone sign.
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]([\d.,' \xa0]*([eE][+-]?\d+)?|inf)\s*")
WORKBOOK_ROWS, WORKBOOK_COLUMNS, WORKBOOK_CHARACTERS = 1_048_576, 16_384, 32_767


def defused(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def check_writable(path: Path | None) -> None:
    if path and path.suffix.lower() in (
        ".xls",
        ".xlsm",
        ".xlsb",
        ".ods",
        ".arff",
        ".json",
        ".zip",
        ".bz2",
        ".xz",
    ):
        raise LadleError(f"Cannot write {path}. Name a .csv, .tsv, .csv.gz, .xlsx or .parquet file.")


def write_pieces(pieces: Iterable[pd.DataFrame], path: Path | None, raw: bool = False) -> None:
    """Write CSV to standard output, or a file in the format that its name says. ``raw`` escapes nothing."""
    escape: Callable[[str], str] = str if raw else defused
    if path is None:
        _write_delimited(
            pieces, sys.stdout, ",", str if raw else lambda text: inert(defused(text), keep_layout=True)
        )
        return
    suffixes = [suffix.lower() for suffix in path.suffixes] or [""]
    with replacing(path) as scratch:
        if suffixes[-1] == ".xlsx":
            _write_workbook(pieces, scratch)
        elif suffixes[-1] in (".parquet", ".pq"):
            _write_parquet(pieces, scratch)
        else:
            opener: Any = gzip.open if suffixes[-1] == ".gz" else open
            with opener(scratch, "wt", encoding="utf-8", newline="") as file:
                _write_delimited(pieces, file, "\t" if ".tsv" in suffixes[-2:] else ",", escape)


def _texts(cells: pd.Series, escape: Callable[[str], str]) -> list[str]:
    if cells.dtype == object:
        return ["" if cell is None else escape(spell(cell)) for cell in cells]
    codes, distinct = cells.array.factorize()
    values = distinct.to_numpy() if cells.dtype.kind == "f" else distinct.astype(object)
    texts = [*(escape(spell(value)) for value in values), ""]
    return [texts[code] for code in codes.tolist()]


def _write_delimited(
    pieces: Iterable[pd.DataFrame], file: IO[str], separator: str, escape: Callable[[str], str]
) -> None:
    # Only with its own line end does csv quote a lone carriage return, which would start a new row.
    writer = csv.writer(SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n")), delimiter=separator)
    for number, piece in enumerate(pieces):
        if not number:
            writer.writerow(map(escape, piece.columns))
        writer.writerows(zip(*(_texts(piece[name], escape) for name in piece), strict=True))


def _write_parquet(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _write_workbook(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    def rows() -> Iterator[Iterable[Any]]:
        for number, piece in enumerate(pieces):
            if not number:
                yield piece.columns
            yield from piece.astype(object).where(piece.notna(), "").itertuples(index=False)

    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows()):
            for column, cell in enumerate(map(_workbook_value, cells)):
                if cell != "" and (sheet.write_string if isinstance(cell, str) else sheet.write)(
                    row, column, cell
                ):
                    raise LadleError(
                        f"A workbook holds {WORKBOOK_ROWS:,} rows, {WORKBOOK_COLUMNS:,} columns and "
                        f"{WORKBOOK_CHARACTERS:,} characters in a cell. Write a .csv or .parquet file."
                    )


def _workbook_value(cell: Any) -> Any:
    """Numbers and dates as such, where a spreadsheet would show them unchanged; anything else as text."""
    if isinstance(cell, str) and re.fullmatch(r"-?[\d.]{1,15}", cell, re.ASCII):
        try:
            return float(cell) if spell(float(cell)) == cell else cell
        except ValueError:
            return cell
    is_number = isinstance(cell, int | float) and math.isfinite(cell) and abs(cell) < 1e15
    return cell if is_number or isinstance(cell, datetime.date) else spell(cell)
