"""Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from ladle.errors import LadleError, excerpt, setting, suggestion
from ladle.files.header import Layout
from ladle.files.source import ReadOptions, Source
from ladle.table import notation
from ladle.table.cells import spell
from ladle.table.table import NameIndex

# A sheet is held as a rectangle, so one stray cell can cost gigabytes. A sheet of more than SPARSE_CELLS is refused
# unless a tenth of them are filled.
SPARSE_CELLS = 10_000_000


def open_workbook(path: Path, options: ReadOptions) -> Source:
    _check_extent(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name = _sheet_name(book, options.sheet)
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges or ()
            except MergedCellsNotSupported:
                sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), ()
    except CalamineError as error:
        with path.open("rb") as file:
            if not file.read(4).startswith((b"PK", b"\xd0\xcf")):
                raise LadleError(
                    "It is text, and not the workbook that its name says. Rename it to end in .txt or, if it is a web "
                    "page, open it in a spreadsheet and save it again."
                ) from error
        raise LadleError(f"It is not a workbook that can be read: {error}.") from error
    top, left = sheet.start or (0, 0)
    grid = sheet.to_python(skip_empty_area=True)
    # A cell merged down its column shows one value for all those rows, and stores it in the first.
    for (first, column), (last, end) in merged:
        if column == end and first >= top and 0 <= column - left < sheet.width:
            for row in grid[first - top + 1 : last - top + 1]:
                row[column - left] = grid[first - top][column - left]
    spanning = {first + 1 for (first, column), (_, end) in merged if column < end}
    layout = Layout(enumerate(grid, top + 1), options, spanning)
    rows = {number: cells for number, cells in enumerate(grid, top + 1) if layout.is_data(number)}

    def blocks() -> Iterator[pd.DataFrame]:
        columns = [*zip(*rows.values(), strict=True)] or [()] * sheet.width
        yield pd.DataFrame(dict(enumerate(map(_column, columns))), index=[*rows])

    return layout.source(blocks)


def _check_extent(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        # A cell takes at least 10 bytes, so a sheet with more XML may really hold SPARSE_CELLS, and is not checked.
        for member in archive.infolist():
            is_encrypted = member.flag_bits & 1
            if "worksheets/" not in member.filename or member.file_size >= 10 * SPARSE_CELLS or is_encrypted:
                continue
            xml = archive.read(member)
            cells = re.findall(rb'c r="([A-Z]{1,3})\d+"[^>/]*>', xml)
            letters = max(set(cells), key=lambda name: (len(name), name), default=b"")
            rows = max(map(int, re.findall(rb'row r="(\d{1,7})"[^>/]*>', xml)), default=0)
            width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            if width * rows > max(SPARSE_CELLS, 10 * len(cells)):
                raise LadleError(
                    f"A sheet has {len(cells):,} cells, but they reach row {rows:,} and column {letters.decode()}. "
                    "Delete the stray cells far from its table."
                )


def _sheet_name(book: CalamineWorkbook, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is None:
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        rivals = shown if len(shown) > 1 else []  # a lone sheet need not be loaded to be chosen
        widths = {name: book.get_sheet_by_name(name, load_merged_cells=False).width for name in rivals}
        tables = [name for name, width in widths.items() if width > 1]  # one column is a page of notes
        tables = tables or [name for name, width in widths.items() if width] or shown[:1]
        if len(tables) > 1:
            raise LadleError(
                f"It has several sheets: {', '.join(map(excerpt, tables))}.",
                f"Choose with {setting('sheet')}.",
                [("sheet", name) for name in tables],
            )
        if not tables:
            raise LadleError("It is empty.")
        return tables[0]
    found = NameIndex(names).get(wanted)
    if found is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    if found is None:
        raise LadleError(f"It has no sheet {excerpt(wanted)}. {suggestion(wanted, names)}")
    return found


def _column(cells: Sequence[Any]) -> Any:
    """Cells that the workbook holds as numbers or dates stay so; a column with any text becomes text."""
    types = {type(cell) for cell in cells if cell != ""}
    if types and types <= {int, float}:
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    if types and types <= {datetime.date, datetime.datetime}:
        return pd.array([None if c == "" else pd.Timestamp(c) for c in cells], dtype="datetime64[us]")
    if datetime.timedelta in types and types <= {datetime.timedelta, datetime.time}:
        return pd.to_timedelta([str(cell) for cell in cells]).array
    # A stored number has no decimal mark of its own, so it takes that of any numbers that the column holds as text.
    mark = "."
    if float in types:
        texts = notation.plain(pa.array([cell for cell in set(cells) if isinstance(cell, str)], pa.string()))
        shown = notation.evidence(texts, "number")
        mark = "," if shown[","].any() and not shown["."].any() else "."
    return pd.array([_number(c, mark) if isinstance(c, float) else spell(c) for c in cells], dtype="str")


def _number(cell: float, mark: str) -> str:
    """A stored number as text. 1.234 gains a zero, so that it cannot be taken for thousands."""
    text = spell(cell).replace(".", mark)
    return f"{text}0" if re.fullmatch(notation.AMBIGUOUS_NUMBER, text) else text
