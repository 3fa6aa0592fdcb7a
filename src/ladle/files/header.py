"""Finding the table in a grid of cells: which row names the columns, and which rows hold data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.errors import LadleError, excerpt
from ladle.files.source import ReadOptions, Source, piece_rows
from ladle.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS
from ladle.table import notation
from ladle.table.cells import spell
from ladle.table.table import name_key

# A row's number, and its cells.
Row = tuple[int, Sequence[Any]]
SAMPLED_ROWS = 200
SAMPLED_COLUMNS = 200
_SUM_WORDS = {"total", "totals", "grand total", "sum"}


def grid_source(
    read: Callable[[], Iterator[Row]], options: ReadOptions, to_column: Callable[[Sequence[Any]], Any]
) -> Source:
    """A source over rows of cells. ``to_column`` makes a frame's column from a run of them."""
    skipped = set(options.skip_rows)

    def rows() -> Iterator[Row]:
        return ((n, cells) for n, cells in read() if n not in skipped and any(map(_is_filled, cells)))

    sample: list[Row] = []
    for number, cells in rows():
        if len(cells) > MAX_COLUMNS:
            raise LadleError(f"Row {number} has more columns than the limit of {MAX_COLUMNS:,}.")
        if number >= (options.header_row or 0):
            sample.append((number, [spell(cell).strip() for cell in cells]))
        if len(sample) >= min(SAMPLED_ROWS, piece_rows(len(cells))):
            break
    if not sample or options.header_row not in (None, sample[0][0]):
        raise LadleError(
            "It is empty." if options.header_row is None else f"Row {options.header_row} is empty."
        )
    at = 0 if options.header_row else _header_index(sample)
    layout = _Layout.of(sample[at], sample[at + 1 :])
    if options.header_row is None:
        _check_first_rows(sample[at:], layout)

    def pieces() -> Iterator[pd.DataFrame]:
        body = _without_totals(layout.checked(row) for row in rows() if row[0] > layout.number)
        size = piece_rows(len(layout.names))
        first = list(islice(body, size))
        for run in chain([first], iter(lambda: list(islice(body, size)), [])):
            columns = list(zip(*(cells for _, cells in run), strict=False))
            made = {name: to_column(columns[i] if run else ()) for i, name in layout.names.items()}
            yield pd.DataFrame(made, index=pd.Index([number for number, _ in run], dtype=np.int64))

    notes = [f"The header is row {layout.number}; the rows above it were skipped."] if at else []
    return Source(list(layout.names.values()), pieces, notes)


def _without_totals(rows: Iterator[Row]) -> Iterator[Row]:
    """Refuse a last row that a spreadsheet summed, unless its word is also a value further up."""
    sums, last = 0, None
    for number, cells in rows:
        first = next(filter(_is_filled, cells))
        last = (number, first) if isinstance(first, str) and first.strip(" :").lower() in _SUM_WORDS else None
        sums += last is not None
        yield number, cells
    if last and sums == 1:
        raise LadleError(
            f"Row {last[0]} looks like a sum: it starts {excerpt(last[1])}. Give --skip-row {last[0]}."
        )


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _filled(cells: Sequence[str]) -> set[int]:
    return {i for i, cell in enumerate(cells) if cell}


def _header_index(sample: list[Row]) -> int:
    """The first row that is not a title or a line of export details."""
    body = sample[len(sample) // 2 :]
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    in_use = set().union(*(_filled(cells) for _, cells in body if len(cells) == width))
    left = min(in_use)
    for at, (number, cells) in enumerate(sample):
        filled = _filled(cells)
        if filled != {left} and in_use - {left} <= filled:  # an exported index has no name
            return at
        if len(in_use) == 1 and filled:
            return at
        is_remark = max(filled) - min(filled) < len(filled) <= max(2, len(in_use) // 2)
        if not is_remark or at > 50:
            if len(cells) < width:
                return at  # the rows below are too long, which is reported with their numbers
            nameless = min(in_use - filled - {left}, default=left) + 1
            raise LadleError(
                f"Row {number} leaves column {nameless} without a name. If it is the header, give "
                f"--header-row {number}; if it is the upper of two header rows, give the lower one."
            )
    return 0


@dataclass(frozen=True)
class _Layout:
    number: int
    cells: Sequence[str]
    names: dict[int, str]
    unnamed: tuple[int, ...]
    width: int

    @classmethod
    def of(cls, header: Row, body: list[Row]) -> "_Layout":
        number, cells = header
        in_use = set().union(*(_filled(row) for _, row in body))
        names = {
            i: unicodedata.normalize("NFC", cell) or f"Unnamed: {i}"
            for i, cell in enumerate(cells)
            if cell or i in in_use
        }
        first: dict[str, int] = {}
        for i, name in names.items():
            check_length(name, number)
            if first.setdefault(name, i) != i:
                raise LadleError(
                    f"Row {number}: columns {first[name] + 1} and {i + 1} are both called {excerpt(name)}. Rename "
                    "one, or give --header-row if this row is not the header."
                )
        unnamed = tuple(i for i in range(max(names)) if i not in names)
        return cls(number, cells, names, unnamed, max(names) + 1)

    def checked(self, row: Row) -> Row:
        number, cells = row
        beyond = chain(cells[self.width :], (cells[i] for i in self.unnamed))
        if len(cells) < self.width or any(map(_is_filled, beyond)):
            raise LadleError(
                f"Row {number} has {len(cells)} cells, which do not fit the {len(self.names)} names in row "
                f"{self.number}. Look for a stray or missing separator or quote, or give --skip-row {number}."
            )
        last = self.width - 1
        if last and cells[last] == self.cells[last] and [spell(c).strip() for c in cells] == self.cells:
            raise LadleError(f"Row {number} repeats the header. Give --skip-row {number}.")
        return row


def check_length(cell: str, number: int) -> None:
    if len(cell) > MAX_CELL_CHARACTERS:
        raise LadleError(f"Row {number} has a cell over the limit of {MAX_CELL_CHARACTERS:,} characters.")


def _check_first_rows(sample: list[Row], layout: _Layout) -> None:
    """Refuse a header that is data, and a first row of data that is a header or holds units."""
    rows = [row for row in sample if len(row[1]) >= layout.width]
    if len(rows) < 3:
        return
    (top, _), (second, _) = rows[:2]
    numeric, words_below, numbers_above, repetitive, odd = [], [], [], [], []
    for i, name in islice(layout.names.items(), SAMPLED_COLUMNS):
        texts = [cells[i] for _, cells in rows]
        written = notation.plain(pa.array(texts, pa.string()))
        gap = notation.matches(written, notation.GAP_WORDS)
        value = notation.matches(written, f"{notation.ANY_NUMBER}|{notation.ANY_DATE}")
        if value[2:].any() and (value | gap)[2:].mean() > 0.9:
            numeric.append(name)
            if value[0]:
                numbers_above.append(name)
            if not value[1] and not gap[1]:
                words_below.append((name, texts[1]))
        elif len(rows) > 20 and 5 * len(set(texts[2:])) < len(rows):
            below = set(map(name_key, texts[2:]))
            repetitive.append(name_key(texts[0]) in below)
            if name_key(texts[1]) not in below and not gap[1]:
                odd.append((name, texts[1]))

    counts_up = numbers_above == [str(i) for i in range(len(numbers_above))] and len(numbers_above) > 2
    is_data = len(numbers_above) == len(numeric) and all(repetitive) and len(numeric) + len(repetitive) > 0
    if is_data and not counts_up:
        raise LadleError(
            f"Row {top} looks like data, not column names. Add a header, or give --header-row {top} if it is one."
        )
    if all(re.fullmatch("-*", cell) for cell in rows[1][1]):
        words_below = [(name, rows[1][1][i]) for i, name in layout.names.items() if rows[1][1][i]] * 2
    bracketed = [cell for cell in words_below if re.fullmatch(r"[(\[].*[)\]]", cell[1])]
    if bracketed or len(words_below) > 1 or len(odd) == len(repetitive) > (0 if words_below else 2):
        name, text = (words_below or odd)[0]
        raise LadleError(
            f"Row {second} looks like units or a second header: column {excerpt(name)} has {excerpt(text)}. Give "
            f"--skip-row {second} to skip it, or --header-row {second} if it holds the names."
        )
