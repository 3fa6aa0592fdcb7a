"""CSV, TSV and their kin, plain or compressed."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd

from ladle.errors import LadleError
from ladle.files.header import Row, check_length, grid_source
from ladle.files.source import ReadOptions, Source
from ladle.limits import MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SEPARATORS = "\t;,|"
_END = "\0end"  # put after the last line, to tell whether a quote was left open


@contextmanager
def open_text(path: Path, options: ReadOptions) -> Iterator[IO[str]]:
    with ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            members = [
                m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")
            ]
            if len(members) != 1 or members[0].flag_bits & 1:
                raise LadleError("A zip archive must hold one file, without a password. Unpack it.")
            raw = stack.enter_context(archive.open(members[0]))
        else:
            raw = stack.enter_context(DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb"))
        # Bytes that do not decode are kept apart, so that ``lines`` can name their row.
        yield io.TextIOWrapper(raw, options.codec, errors="surrogateescape")


_UNDECODED = re.compile("[\0\udc80-\udcff]")


def lines(path: Path, options: ReadOptions) -> Iterator[str]:
    with open_text(path, options) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise LadleError(f"Row {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
            if ("\0" in line or not line.isascii()) and _UNDECODED.search(line):
                raise LadleError(
                    f"Row {number} is not {options.encoding or 'UTF-8'} text. Give --encoding: cp1252 for "
                    "CSV from Excel on Western Windows, utf-16 for its Unicode text."
                )
            yield line


def open_delimited(path: Path, options: ReadOptions) -> Source:
    head, size = [], 0
    with closing(lines(path, options)) as opened:  # type: ignore[type-var]
        for line in opened:
            head.append(line)
            size += len(line)
            if len(head) >= 200 or (size > 1e6 and len(head) > 10):
                break
    declared = re.fullmatch(r'"?sep=([^"\n])"?\s*', head[0]) if head else None
    separator = options.separator or (declared[1] if declared else _separator(head))

    def rows() -> Iterator[Row]:
        number = 0
        text = chain(lines(path, options), [_END])
        reader = csv.reader(text, delimiter=separator, skipinitialspace=separator != " ")
        try:
            for number, cells in enumerate(reader, 1):
                if cells == [_END]:
                    return
                joined = "".join(cells)
                if len(joined) > MAX_CELL_CHARACTERS:
                    check_length(max(cells, key=len), number)
                if joined.endswith(_END) or ("\n" in joined and _swallows_rows(cells, separator)):
                    raise LadleError(f'Row {number} opens a quote (") that it does not close.')
                if not (declared and number == 1):
                    yield number, cells
        except csv.Error as error:
            raise LadleError(
                f"Row {number + 1} has a cell over the limit of {MAX_CELL_CHARACTERS:,} characters, or a quote "
                "that is never closed."
            ) from error

    source = grid_source(rows, options, lambda cells: pd.array(list(cells), dtype="str"))
    source.separator = separator
    return source


def _swallows_rows(cells: Sequence[str], separator: str) -> bool:
    """Whether a cell of several lines is really rows, caught between two stray quotes."""
    parts = separator.join(cells).split("\n")
    return len(cells) > 2 and all(part.count(separator) >= len(cells) - 1 for part in parts)


def _separator(head: list[str]) -> str:
    """The one that splits the most rows into the same number of cells."""

    def regularity(separator: str) -> tuple[int, int]:
        try:
            widths = Counter(
                len(cells) for cells in csv.reader(head, delimiter=separator, skipinitialspace=True) if cells
            )
        except csv.Error:
            return 0, 0
        split = [(rows, width) for width, rows in widths.items() if width > 1]
        return max(split) if split and 2 * sum(rows for rows, _ in split) >= widths.total() else (0, 0)

    best = max(SEPARATORS, key=regularity)
    return best if regularity(best)[0] else ","
