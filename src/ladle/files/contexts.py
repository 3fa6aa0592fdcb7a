"""Formal contexts: Burmeister's ``.cxt``, and cross tables in any format that holds a table."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from ladle.errors import LadleError, excerpt
from ladle.files.codes import decode
from ladle.files.delimited import opened_text, whole_lines
from ladle.files.read import naming, opened
from ladle.files.source import ReadOptions
from ladle.table.cells import refuse_cell, spell
from ladle.table.table import check_names

_CROSSES = ("x", "\u00d7", "\u2713", "1", "1.0", "true", "yes")
_BLANKS = ("", ".", "-", "0", "0.0", "false", "no")


def read_context(
    path: str | os.PathLike[str], *, encoding: str | None = None, sheet: str | int | None = None
) -> pd.DataFrame:
    """A formal context as a DataFrame of booleans, with objects down and attributes across.

    A cross table has the attributes in its first row. Its first column names the objects, unless it has
    a heading and holds only crosses. X, 1, true and yes are crosses; nothing, ".", 0, false and no are not.

    Parameters
    ----------
    path : str or path
        A Burmeister ``.cxt`` file, or a cross table.
    encoding, sheet
        As for ``read_table``.
    """
    options = ReadOptions(sheet=sheet, encoding=encoding)
    if Path(path).suffix.lower() == ".cxt":
        with naming(path), opened_text(Path(path), options) as file:
            return _burmeister([*(line.strip() for line in whole_lines(file)), ""])
    with opened(path, options) as source:
        decode(source, {}, {})
        table = pd.concat(source.pieces())
        cells = table.astype(object).where(table.notna(), "").map(lambda cell: spell(cell).strip())
        marks = cells.map(str.lower)
        is_mark = marks.isin(_CROSSES + _BLANKS)
        named = source.names[0].startswith("Unnamed") or not is_mark.iloc[:, 0].all()
        for name in source.names[named:]:
            if (stray := ~is_mark[name].to_numpy()).any():
                refuse_cell(cells[name], name, stray, "is neither a cross (X or 1) nor a blank.")
        crosses = marks.iloc[:, int(named) :].isin(_CROSSES)
        return crosses.set_axis(cells.iloc[:, 0].tolist() if named else range(len(cells)))


def _burmeister(text: list[str]) -> pd.DataFrame:
    """``B``, a name, the numbers of objects and attributes, their names, and a row of X and . for each object."""
    filled = [line for line in text[1:] if line]
    has_name = text[1:2] != [""] and (
        not filled[:1] or not filled[0].isdecimal() or (len(text) > 3 and text[3].isdecimal())
    )
    sizes, rest = filled[has_name : has_name + 2], filled[has_name + 2 :]
    if text[:1] != ["B"] or len(sizes) < 2 or not all(size.isdecimal() and len(size) < 10 for size in sizes):
        raise LadleError(
            "A Burmeister file starts with B, a name, and the numbers of objects and attributes."
        )
    n_objects, n_attributes = map(int, sizes)
    n_names = n_objects + n_attributes
    objects, attributes, rows = rest[:n_objects], rest[n_objects:n_names], rest[n_names:]
    if len(rest) != n_names + (n_objects if n_attributes else 0):
        raise LadleError(
            f"It declares {n_objects} objects and {n_attributes} attributes, but has other numbers of lines."
        )
    check_names(attributes)
    for name, row in zip(objects, rows, strict=False):
        if len(row) != n_attributes or row.strip("Xx."):
            raise LadleError(
                f"The row of object {excerpt(name)} must be {n_attributes} of X and '.'; it is {excerpt(row)}."
            )
    crosses = np.array([[mark != "." for mark in row] for row in rows], bool).reshape(n_objects, n_attributes)
    return pd.DataFrame(crosses, objects, attributes)
