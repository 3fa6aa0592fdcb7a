"""Knowing a row of totals, or of means, by its arithmetic."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.arrays import Array
from ladle.table import notation
from ladle.table.cells import spell
from ladle.table.notation import MARKS, Mark

# A totals row is sought among the LAST_ROWS, in at most COLUMNS of numbers, and needs FEWEST_ROWS above it.
LAST_ROWS, COLUMNS, FEWEST_ROWS = 10, 40, 5


def totals_row(cells: pd.DataFrame, every: Callable[[], Iterator[pd.DataFrame]]) -> int | None:
    """The number of the first totals row near the end of ``cells``, a file's last rows. ``every`` reads all its rows.

    A long file is read again only for a row that is far above the rest, or has a fraction among whole numbers.
    """
    tail, marks = cells.iloc[-10 * LAST_ROWS :, : 2 * COLUMNS], dict[int, int]()
    if len(tail) <= FEWEST_ROWS:
        return None
    texts = pa.array([spell(c) if c == c else "" for c in tail.to_numpy(object).ravel()], pa.string())
    both = np.array([_numbers(texts, mark).reshape(tail.shape) for mark in MARKS])
    for at, counts in enumerate(np.isfinite(both).sum(axis=1).T):
        if 4 * counts.max() > len(tail) and len(marks) < COLUMNS:
            marks[at] = int(counts.argmax())
    if not marks:
        return None
    values = both[[*marks.values()], :, [*marks]].T
    if len(cells) > len(tail):
        last, before = np.nan_to_num(values[-LAST_ROWS:]), np.nan_to_num(values[:-LAST_ROWS])
        is_far = np.abs(last).max(axis=0) > min(len(cells), 1000) / 4 * np.abs(before).mean(axis=0)
        if not ((is_far & before.any(axis=0)) | ((last % 1).any(axis=0) & ~(before % 1).any(axis=0))).any():
            return None
        parts = ([_column(part.iloc[:, at], MARKS[m]) for at, m in marks.items()] for part in every())
        values = np.vstack([np.transpose(columns) for columns in parts])
    for back in range(min(LAST_ROWS, len(values) - FEWEST_ROWS), 0, -1):
        if _sums_up(values[-back], values[:-back]):
            return int(cells.index[-back])
    return None


def _numbers(texts: pa.Array, mark: Mark) -> Array:
    values = notation.parse_numbers(notation.plain(texts), mark, None)
    return np.where(np.isfinite(values), values, np.nan)


def _column(cells: pd.Series, mark: Mark) -> Array:
    if cells.dtype.kind == "f":
        return np.asarray(cells)
    codes, distinct = cells.array.factorize(use_na_sentinel=False)
    return np.asarray(_numbers(pa.array(distinct, pa.string()), mark)[codes])


def _sums_up(row: Array, above: Array) -> bool:
    """Whether most numbers in the row are their columns' sums or means, and not by chance."""
    known, filled = np.where(above == above, above, 0), np.maximum((above == above).sum(axis=0), 1)
    total, largest = known.sum(axis=0), np.abs(known).max(axis=0)
    spread = np.sqrt(np.maximum(np.square(known).sum(axis=0) / filled - (total / filled) ** 2, 0))
    # The slack allows for cells that are shown rounded.
    is_sum = np.abs(row - total) <= np.abs(total) * np.where(np.abs(row) > 2 * largest, 2e-3, 1e-9)
    is_mean = np.abs(row - total / filled) <= 0.005 * spread
    fitting, numbers = (is_sum | is_mean).sum(), (row == row).sum()
    if not fitting or 2 * fitting < numbers:
        return False
    is_new = (np.count_nonzero(known, axis=0) > 2) & (above != row).all(axis=0)
    if (sums := (is_sum & is_new).sum()) > 1 or (sums and (np.abs(row) > 2 * largest)[is_sum].any()):
        return True
    return bool(fitting == numbers > 1 and (is_mean & (row % 1 > 0) & ~(known % 1).any(axis=0)).any())
