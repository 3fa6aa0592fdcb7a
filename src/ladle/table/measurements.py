"""Reading a target of numbers, and pulling in its gross outliers."""

from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError, Note, excerpt
from ladle.limits import MIN_PEOPLE
from ladle.table.audit import column_notes
from ladle.table.cells import read_numbers, refuse_cell
from ladle.table.column import Column
from ladle.table.labels import as_cells
from ladle.table.table import Table
from ladle.text import plural


def read_measurements(y: Any, n_rows: int, name: str, least: float, what: str) -> Array:
    """One finite number for each row, of at least ``least``. ``what`` names the outcome in errors, as "count"."""
    cells = as_cells(y, n_rows, "value")
    if cells.dtype.kind in "cM":
        raise LadleError(
            f"Complex data not supported, nor dates: target {excerpt(name)} must hold numbers, such as days."
        )
    values = read_numbers(cells, name)
    if (faulty := ~(np.abs(values) < 1e15)).any():
        refuse_cell(cells, name, faulty, "is missing (NaN), infinite or over 1e15. Leave that row out.")
    if (values < least).any():
        problem = [f"is negative, which a {what} cannot be.", *(n.template for n in gap_codes(values, name))]
        refuse_cell(cells, name, values < least, " ".join(problem))
    return values


def read_exposures(table: Table, name: str) -> Array:
    """A column of exposures, each a finite number of 0 or more."""
    values = read_numbers(cells := table[name], name)
    if (faulty := ~((values >= 0) & (values < 1e15))).any():
        refuse_cell(
            cells, name, faulty, "is not an exposure, which must be a number of 0 or more in every row."
        )
    return values


def gap_codes(values: Array, name: str) -> list[Note]:
    """Notes on a target's values that may stand for "missing", as for a predictor."""
    return [*column_notes(Column(name, "number"), values)]


def winsorized(
    values: Array, count: Array | None, name: str, row_names: Any
) -> tuple[Array | None, list[str]]:
    """The values with gross outliers pulled in, and a note; or None if there are none.

    The ordinary range runs from the fifth least value to the fifth greatest. A gross outlier lies over three times
    that range beyond it.
    """
    ordered = np.sort(values if count is None else values.repeat(np.minimum(count, MIN_PEOPLE).astype(int)))
    if (len(values) if count is None else count.sum()) < 4 * MIN_PEOPLE or len(ordered) < 2 * MIN_PEOPLE:
        return None, []
    low, high = ordered[MIN_PEOPLE - 1], ordered[-MIN_PEOPLE]
    is_outlier = (np.abs(values - values.clip(low, high)) > 3 * (high - low)) & (high > low)
    if not is_outlier.any():
        return None, []
    note = (
        f"Target {excerpt(name)} is far from all its other values in {plural(is_outlier.sum(), 'row')}, first in "
        f"row {row_names[is_outlier.argmax()]}. Each was fitted as the nearest ordinary value."
    )
    return np.where(is_outlier, values.clip(low, high), values), [note]
