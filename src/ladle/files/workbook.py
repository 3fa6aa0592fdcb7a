"""Excel and OpenDocument workbooks."""

import datetime
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ladle.errors import LadleError, excerpt, suggestion
from ladle.files.header import Row, grid_source
from ladle.files.source import ReadOptions, Source
from ladle.table.cells import spell
from ladle.table.notation import AMBIGUOUS_NUMBER
from ladle.table.table import NameIndex


def open_workbook(path: Path, options: ReadOptions) -> Source:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = book.get_sheet_by_name(_sheet_name(book, options.sheet), load_merged_cells=True)
    except CalamineError as error:
        raise LadleError(f"It is not a workbook that can be read: {error}.") from error
    top, left = sheet.start or (0, 0)
    grid = sheet.to_python(skip_empty_area=True)
    # A cell merged down its column shows one value for all those rows, and stores it in the first.
    for (first, column), (last, end) in sheet.merged_cell_ranges or ():
        if column == end and first >= top and 0 <= column - left < sheet.width:
            for row in grid[first - top + 1 : last - top + 1]:
                row[column - left] = grid[first - top][column - left]

    def rows() -> Iterator[Row]:
        return enumerate(grid, top + 1)

    return grid_source(rows, options, _column)


def _sheet_name(book: CalamineWorkbook, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is None:
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        widths = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).width
            for name in shown[len(shown) == 1 :]
        }
        tables = [name for name, width in widths.items() if width > 1]  # one column is a page of notes
        tables = tables or [name for name, width in widths.items() if width] or shown[:1]
        if len(tables) > 1:
            raise LadleError(
                f"It has several sheets: {', '.join(map(excerpt, tables))}. Choose with --sheet."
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
        return pd.array(
            [None if cell == "" else pd.Timestamp(cell) for cell in cells], dtype="datetime64[us]"
        )
    return pd.array([_text(cell) for cell in cells], dtype="str")


def _text(cell: Any) -> str:
    text = spell(cell)
    # A stored 1.234 has no doubt about its decimal mark, and must not gain one as text.
    return f"{text}0" if isinstance(cell, float) and re.fullmatch(AMBIGUOUS_NUMBER, text) else text
