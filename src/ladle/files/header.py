"""Finding the table in a grid of cells: which row names the columns, and which rows hold data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice, pairwise, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.errors import LadleError, excerpt, setting
from ladle.files.source import ReadOptions, Source, Style, piece_rows
from ladle.files.totals import totals_row
from ladle.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS
from ladle.table import notation
from ladle.table.cells import spell
from ladle.table.table import name_key

# A row's number, and its cells.
Row = tuple[int, Sequence[Any]]
SAMPLED_ROWS = 200
SAMPLED_COLUMNS = 200


class Layout:
    """Where the table lies, judged from a grid's first ``rows``. Those in ``spanning`` have cells merged across.

    ``number`` is the last row of the header, ``names`` has each column's name by its position, and ``usual_width`` is
    the usual number of cells in a row. The reader of the grid lists in ``misfits`` each row with too few or too many.
    """

    def __init__(self, rows: Iterable[Row], options: ReadOptions, spanning: Collection[int] = ()) -> None:
        sample, wanted = _sample(rows, options), options.header_rows
        headers = [row for row in sample if row[0] in wanted] if wanted else _header_rows(sample, spanning)
        self.options, self.skipped = options, {*options.skip_rows}
        self.number = headers[-1][0] if headers else 0
        body = [row for row in sample if row[0] > self.number]
        usual = Counter(len(cells) for _, cells in body).most_common(1)[0][0] if body else 0
        self.names = _names(headers, [cells for _, cells in body], usual)
        self.width = max(self.names) + 1
        self.usual_width = max(usual, self.width)
        self.misfits: dict[int, int] = {}
        self.notes = []
        if not wanted:
            _check_first_rows(body, self)
            if headers[0] != sample[0]:
                self.notes.append(f"The header is row {headers[0][0]}; the rows above it were skipped.")

    def is_data(self, number: int) -> bool:
        return number > self.number and number not in self.skipped

    def source(self, blocks: Callable[[], Iterator[pd.DataFrame]], style: Style | None = None) -> Source:
        """The table as a source. ``blocks`` reads the rows of data, with their columns by position."""

        def pieces() -> Iterator[pd.DataFrame]:
            """Reading stays one block ahead, so that the last block can be checked for totals."""
            held = None
            for cells in map(_without_blank_rows, blocks()):
                if held is not None and len(cells) > SAMPLED_ROWS:
                    yield self._checked(held)
                    held = None
                held = cells if held is None else pd.concat([held, cells])
            assert held is not None
            if number := totals_row(held, lambda: map(_without_blank_rows, blocks())):
                note = f"Row {number} holds the totals or means of the rows above, so it and later rows were left out."
                self.notes.extend({note} - {*self.notes})
                held = held[held.index < number]
            yield self._checked(held)

        return Source([*self.names.values()], pieces, self.options, self.notes, self.number + 1, style)

    def _checked(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The columns that have names. A row that does not fit them, or that repeats them, is refused."""
        unnamed = [i for i in cells if i not in self.names and i > min(self.names)]
        strays = {int(n): len(cells.columns) for i in unnamed for n in cells.index[~_are_blank(cells[i])][:1]}
        if faulty := strays.items() | {(n, width) for n, width in self.misfits.items() if n in cells.index}:
            row, width = min(faulty)
            raise LadleError(
                f"Row {row} has {width} cells, which do not fit the {len(self.names)} names in row {self.number}. "
                "Look for a stray or missing separator or quote.",
                f"To pass over it, give {setting('skip_rows', [int(row)])}.",
                [("skip_rows", row), ("separator", None)],
            )
        cells = cells[list(self.names)].set_axis(list(self.names.values()), axis=1)
        if len(self.names) > 1 and len(repeats := _rows_where(cells, _are_its_name)):
            row = int(repeats[0])
            advice = f"Give {setting('skip_rows', [row])}."
            raise LadleError(f"Row {row} repeats the header.", advice, [("skip_rows", row)])
        return cells


def _rows_where(cells: pd.DataFrame, test: Callable[[pd.Series], pd.Series]) -> pd.Index:
    """The rows in which every cell passes a test. Each column is tested only in the rows that are still left."""
    rows = np.flatnonzero(test(cells.iloc[:, 0]))
    for name in cells:
        rows = rows[test(cells[name].iloc[rows])] if len(rows) else rows
    return cells.index[rows]


def _are_blank(cells: pd.Series) -> pd.Series:
    is_text = isinstance(cells.dtype, pd.StringDtype)
    return (cells == "") | cells.str.isspace() if is_text else cells.isna()


def _are_its_name(cells: pd.Series) -> pd.Series:
    return (cells.str.strip() if isinstance(cells.dtype, pd.StringDtype) else cells) == cells.name


def _without_blank_rows(cells: pd.DataFrame) -> pd.DataFrame:
    blank = _rows_where(cells, _are_blank)
    return cells.drop(index=blank) if len(blank) else cells


def _sample(rows: Iterable[Row], options: ReadOptions) -> list[Row]:
    """The first rows that are not empty or skipped, as text."""
    sample: list[Row] = []
    for number, cells in rows:
        if len(cells) > MAX_COLUMNS:
            raise LadleError(f"Row {number} has more columns than the limit of {MAX_COLUMNS:,}.")
        if number >= min(options.header_rows, default=0) and number not in options.skip_rows:
            texts = [spell(cell).strip() for cell in cells]
            sample += [(number, texts)] if any(texts) else []
        if len(sample) >= min(SAMPLED_ROWS, piece_rows(len(cells))):
            break
    if not sample or (absent := {*options.header_rows} - {0, *(number for number, _ in sample)}):
        raise LadleError(f"Row {min(absent)} is empty." if sample else "It is empty.")
    return sample


def _header_rows(sample: list[Row], spanning: Collection[int]) -> list[Row]:
    """The rows of the header: two if the upper has merged cells that group the names below, and otherwise one."""
    for upper, lower in (pair for pair in pairwise(sample[:50]) if pair[0][0] in spanning):
        above, below = _filled(upper[1]), _filled(lower[1])
        # The lower row alone would do, unless it repeats a name or shares a cell with the upper.
        is_needed = any(lower[1][i] in ("", upper[1][i]) for i in above)
        is_needed |= len({lower[1][i] for i in below}) < len(below)
        names = pa.array([lower[1][i] for i in below], pa.string())
        is_worded = not notation.matches(names, f"{notation.ANY_NUMBER}|{notation.ANY_DATE}").any()
        if len(above) > 1 and below - above and is_needed and is_worded:
            return [upper, lower]
    return [sample[_header_index(sample)]]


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
                f"Row {number} leaves column {nameless} without a name.",
                f"If it is the header, give {setting('header_row', number)}; if it is the upper of two header rows, "
                "give the lower one, or both.",
                [("header_row", rows) for rows in ([number], [number + 1], [number, number + 1])],
            )
    return 0


def _names(headers: list[Row], body: list[Sequence[str]], usual_width: int) -> dict[int, str]:
    """The name of each column that has a heading or a cell, by its position."""
    in_use = set().union(*map(_filled, body))
    if not headers:
        return {i: f"x{i}" for i in range(max(in_use) + 1)}
    number, cells = headers[-1][0], _joined([row for _, row in headers])
    firsts = {row[0] for row in body if len(row) == usual_width}
    # R writes each row's name in a first column, which has no heading.
    shift = int(len(firsts) == len(body) > 2 and usual_width == len(cells) + 1 and len(cells) in in_use)
    positions: dict[str, int] = {}
    for i, cell in enumerate(cells):
        check_length(cell, number)
        name = unicodedata.normalize("NFC", re.sub(notation.DEFUSED, r"\1", cell)) or f"Unnamed: {i}"
        if (cell or i in in_use) and positions.setdefault(name, i + shift) != i + shift:
            raise LadleError(
                f"Row {number}: columns {positions[name] + 1} and {i + shift + 1} are both called {excerpt(name)}.",
                f"Rename one, or give {setting('header_row')} for each row of the header.",
                [("header_row", [number, number + 1])],
            )
    return {i: name for name, i in positions.items()}


def _joined(rows: list[Sequence[str]]) -> list[str]:
    """Each column's name, prefixed with the names of its groups. A group's name stands above its first column."""
    names, groups = [], [""] * (len(rows) - 1)
    for *above, own in zip_longest(*rows, fillvalue=""):
        groups = [cell or (group if own else "") for cell, group in zip(above, groups, strict=True)]
        names.append(" ".join(dict.fromkeys(filter(None, [*groups, own]))))
    return names


def check_length(cell: str, number: int) -> None:
    if len(cell) > MAX_CELL_CHARACTERS:
        raise LadleError(f"Row {number} has a cell over the limit of {MAX_CELL_CHARACTERS:,} characters.")


def _check_first_rows(body: list[Row], layout: Layout) -> None:
    """Refuse a header that is data, and a first row of data that is a header or holds units."""
    header = [layout.names.get(i, "") for i in range(layout.width)]
    rows: list[Row] = [(layout.number, header), *(row for row in body if len(row[1]) >= layout.width)]
    if len(rows) < 3:
        return
    (top, _), (second, _) = rows[:2]
    # The columns of numbers or dates; those with a word in the first row of data; those with a number for a name.
    numeric, words_below, numbers_above = [], [], []
    # For each column of a few repeated words, whether its name is one of them; and first cells that are none of them.
    repetitive, odd = [], []
    sampled = islice(layout.names.items(), SAMPLED_COLUMNS)
    columns = {name: [cells[i] for _, cells in rows] for i, name in sampled}
    written = notation.plain(pa.array([text for texts in columns.values() for text in texts], pa.string()))
    patterns = notation.GAP_WORDS, f"{notation.ANY_NUMBER}|{notation.ANY_DATE}"
    gaps, values = (notation.matches(written, pattern).reshape(-1, len(rows)) for pattern in patterns)
    for (name, texts), gap, value in zip(columns.items(), gaps, values, strict=True):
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
            f"Row {top} looks like data, not column names.",
            f"Give {setting('header_row', top)} if it holds the names, or 0 if no row does.",
            [("header_row", [top]), ("header_row", [0])],
        )
    is_dashes = all(re.fullmatch("-*", cell) for cell in rows[1][1])
    if is_dashes:
        words_below = [(name, rows[1][1][i]) for i, name in layout.names.items() if rows[1][1][i]]
    is_unit = any(is_dashes or re.fullmatch(r"[(\[].*[)\]]", text) for _, text in words_below)
    if is_unit or len(words_below) > 1 or len(odd) == len(repetitive) > (0 if words_below else 2):
        name, text = (words_below or odd)[0]
        raise LadleError(
            f"Row {second} looks like units or a second header: column {excerpt(name)} has {excerpt(text)}.",
            f"Give {setting('skip_rows', [second])} to skip it, or {setting('header_row', second)} if it holds "
            "the names.",
            [("skip_rows", second), ("header_row", [second])],
        )
