"""CSV, TSV and their kin, plain or compressed. Python reads the first rows, and Arrow all of them."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ladle.errors import LadleError, setting
from ladle.files.header import Layout, Row, check_length
from ladle.files.source import ReadOptions, Source, Style
from ladle.limits import MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS
from ladle.table.column import PLAIN_NUMBER

SEPARATORS = "\t;,|"
_BYTE_ORDER_MARKS = {b"\xef\xbb\xbf": "utf-8-sig", b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}
BLOCK_CHARACTERS = 2**23
_END = "\x03end"  # put after a block's last line, to tell whether a quote was left open
# How PNG, JPEG, GIF, TIFF, BMP, WebP or WAV, HEIC or MP4, PDF and Word files begin.
_NO_TABLE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}W[EA]|\0{3}.ftyp"
    rb"|%PDF-|PK\x03\x04.{26,4000}word/",
    re.DOTALL,
)


def _open_zip(path: Path, _mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not (m.is_dir() or m.filename.startswith("__MACOSX"))]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise LadleError("A zip archive must hold one file, without a password. Unpack it.")
        return archive.open(members[0])


DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


@contextmanager
def opened_text(path: Path, options: ReadOptions) -> Iterator[io.TextIOWrapper]:
    """The file as text, unpacked if need be. A byte-order mark overrules the ``encoding`` of the options."""
    with DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as raw:
        if _NO_TABLE.match(start := raw.read(2**13)):
            raise LadleError(
                "It is a picture, a recording or a document, and not a table. Ladle reads Excel, CSV, SPSS, Stata, "
                "SAS, Parquet and ARFF files."
            )
        raw.seek(0)
        marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark))
        try:
            yield io.TextIOWrapper(raw, next(marked, options.encoding or "utf-8"))
        except UnicodeError as error:
            raise LadleError(
                f"It is not {options.encoding or 'UTF-8'} text.",
                f"Save it again as CSV UTF-8, or give {setting('encoding')} with the code page of the system that "
                "saved it. A file of another format needs its own ending.",
                [("encoding", None)],
            ) from error


def whole_lines(file: IO[str], size: int = 0) -> Iterator[str]:
    """The text a line at a time, or in runs of lines of about ``size`` characters. Each ends in a line feed."""
    while text := file.read(size) + file.readline(MAX_LINE_CHARACTERS + 1):
        if "\0" in text:
            raise UnicodeError
        if len(text) - text.rfind("\n") - 1 > MAX_LINE_CHARACTERS:
            raise LadleError(f"A row is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
        yield text if text.endswith("\n") else text + "\n"


def open_delimited(path: Path, options: ReadOptions) -> Source:
    with opened_text(path, options) as file:
        head = []
        for line in whole_lines(file):
            head.append(line)
            if len(head) >= 200 or (len(head) > 10 and len(line) * len(head) > 1e6):
                break
        if not head:
            raise LadleError("It is empty.")
        declared = re.fullmatch(r'"?sep=([^"\n])"?\s*', head[0])
        separator = options.separator or (declared[1] if declared else _separator(head))
        rows = _rows(chain(head, whole_lines(file)), separator)
        layout = Layout(islice(rows, 1, None) if declared else rows, options)
        line_end = "\r\n" if "\r\n" in (file.newlines or "") else "\n"
    is_padded = any(f'{separator} "' in line for line in head)

    def blocks() -> Iterator[pd.DataFrame]:
        first, pending = 1, ""
        with opened_text(path, options) as file:
            for text in whole_lines(file, BLOCK_CHARACTERS):
                pending += text
                cells, count = _parsed(pending, first, separator, layout, is_padded)
                if cells is not None:
                    first, pending = first + count, ""
                    yield cells
                elif len(pending) > 2 * MAX_LINE_CHARACTERS:
                    break
        if pending:
            raise _open_quote(first + count - 1)

    return layout.source(blocks, Style(separator, encoding=file.encoding, line_end=line_end))


def _rows(lines: Iterator[str], separator: str, first: int = 1) -> Iterator[Row]:
    number = first - 1
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), first):
            yield number, cells
    except csv.Error as error:
        raise LadleError(
            f"Row {number + 1} has a cell over the limit of {MAX_CELL_CHARACTERS:,} characters, or a quote that is "
            "never closed."
        ) from error


def _open_quote(number: int) -> LadleError:
    return LadleError(f'Row {number} opens a quote (") that it does not close.')


def _parsed(
    text: str, first: int, separator: str, layout: Layout, is_padded: bool
) -> tuple[pd.DataFrame | None, int]:
    """The data in a text that starts with row ``first``, or None if it ends in a quote; and its count of rows."""
    width, odd = layout.usual_width, {}
    names, data = [*map(str, range(width))], (text + _END + separator * (width - 1) + "\n").encode()

    def set_aside(row: Any) -> str:
        odd[first + row.number - 1] = row.text
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
    )
    count = len(table) + len(odd) - 1
    if first + count in odd or table[0][-1].as_py() != _END:
        return None, count + 1
    numbers = np.delete(np.arange(first, first + count), [number - first for number in odd])
    columns, has_quotes = table[:-1].columns, '"' in text
    for column in columns:
        if (pc.max(pc.binary_length(column)).as_py() or 0) > MAX_CELL_CHARACTERS:
            longest = np.argmax(pc.utf8_length(column))
            check_length(column[longest].as_py(), numbers[longest])
        # A cell of several lines may be rows that were caught between two stray quotes.
        for at in np.flatnonzero(pc.match_substring(column, "\n")) if has_quotes and width > 2 else ():
            parts = separator.join(other[at].as_py() for other in columns).split("\n")
            if all(part.count(separator) >= width - 1 for part in parts):
                raise _open_quote(numbers[at])
    if is_padded:  # Arrow takes a quote after a space for part of the cell
        columns = [pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1") for column in columns]
    cells = pd.DataFrame(dict(enumerate(pd.array(c, dtype="str") for c in columns)), numbers, copy=False)
    if first <= max([layout.number, *layout.skipped]):
        cells = cells.loc[layout.number + 1 :].drop(index=layout.skipped, errors="ignore")

    # Arrow set aside the rows with another number of cells. Short ones are padded, and the last cell of a long
    # one takes the rest, so that the row cannot pass for an empty one.
    padded = {}
    for number in filter(layout.is_data, odd):
        _, row = next(_rows(iter([odd[number]]), separator, number))
        if len(row) < layout.width or "".join(row[width:]).strip():
            layout.misfits[number] = len(row)
        row = [*row, *[""] * width]
        padded[number] = [*row[: width - 1], "".join(row[width - 1 :])]
    if padded:
        cells = pd.concat([cells, pd.DataFrame(padded.values(), [*padded], dtype="str")]).sort_index()
    return cells, count


def _separator(head: list[str]) -> str:
    """The separator that splits the most rows into equally many cells. A space counts only between quoted names."""

    def regularity(separator: str) -> tuple[int, int]:
        rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
        try:
            widths = Counter(len(cells) for cells in rows if cells)
        except csv.Error:
            return 0, 0
        split = [(count, width) for width, count in widths.items() if width > 1]
        return max(split) if split and 2 * sum(count for count, _ in split) >= widths.total() else (0, 0)

    best = max(SEPARATORS, key=regularity)
    if regularity(best)[0]:
        return best
    if re.match('"[^"]*" "', head[0]):
        return " "
    rows = [line.split() for line in head if line.strip()]
    has_numbers = any(re.fullmatch(PLAIN_NUMBER, cell) for row in rows[1:] for cell in row)
    if has_numbers and len(rows[0]) > 1 and {*map(len, rows)} == {len(rows[0])}:
        raise LadleError(
            "Its cells seem to be separated by spaces.",
            f"If so, give {setting('separator', ' ')}. If it has one column, give {setting('separator', ',')}.",
            [("separator", " "), ("separator", ",")],
        )
    return ","
