"""Noticing a column of new data that is unlike its training column: emptied, rescaled or recoded."""

import math
from collections.abc import Iterable

import numpy as np

from ladle.arrays import Array
from ladle.errors import Note, excerpt
from ladle.rules.evaluator import Values
from ladle.table.cells import spell
from ladle.table.column import Column

# A longer table is checked on this many evenly spaced rows.
CHECKED_ROWS = 20_000


def count_unusual(column: Column, values: Array) -> Array:
    """The cells in all, and those that are blank, unseen, not zero, outside the usual range, and far outside."""
    values, profile = np.atleast_1d(values), column.profile
    counts = [len(values), np.count_nonzero(column.gaps(values)), 0, 0, 0, 0]
    if column.is_coded:
        counts[2] = np.count_nonzero(values == column.unseen)
    elif profile.usual:
        is_far = profile.is_far(values)
        measured = values[(np.abs(values) > 0) | is_far]
        outside = (measured < profile.usual[0]) | (measured > profile.usual[1])
        counts[3:] = len(measured), np.count_nonzero(outside), np.count_nonzero(is_far)
    return np.array(counts)


def _is_improbable(count: int, total: int, expected: float, least: float, nats: float) -> bool:
    """Whether a share is over ``least``, and has by Chernoff's bound a chance under exp(-nats) of arising."""
    if count <= max(least, expected) * total:
        return False
    pairs = (count, expected), (total - count, 1 - expected)
    return not expected or sum(n * math.log(n / total / share) for n, share in pairs if n) > nats


def describe_unusual(column: Column, counts: Array) -> list[Note]:
    """A note for each way in which ``count_unusual`` found more than a sample of ordinary rows would hold."""
    rows, blank, unseen, measured, outside, far = counts.tolist()
    profile, name, notes = column.profile, excerpt(column.name), []
    gaps = profile.gap_share or 0
    # New rows are seldom a random sample, so blanks and outlying values are expected in a tenth of them.
    if _is_improbable(blank, rows, max(gaps, 0.1), (1 + gaps) / 2, nats=9):
        before = "" if profile.gap_share is None else f", against {gaps:.0%} in training"
        notes.append(f"Column {name} is empty in {blank / rows:.0%} of the rows{before}.")
    if profile.usual and (2 * far > measured or _is_improbable(outside, measured, 0.1, 0.5, nats=14)):
        low, high = map(spell, profile.usual)
        notes.append(
            f"Column {name} is outside its usual range in training, {low} to {high}, in "
            f"{outside / measured:.0%} of its values. Check its unit."
        )
    if _is_improbable(unseen, rows, profile.unseen_share, 2 * profile.unseen_share + 0.02, nats=5):
        notes.append(
            f"Column {name} has categories that are new to the model, or were too rare to store, in "
            f"{unseen / rows:.0%} of the rows."
        )
    return [Note("unusual input", note) for note in notes]


def has_new_blanks(column: Column, values: Array) -> bool:
    """Whether there are more blanks than the training column's share of them explains."""
    count = int(np.count_nonzero(column.gaps(values)))
    return _is_improbable(count, np.size(values), column.profile.gap_share or 0, 0, nats=9)


def unusual_input(columns: Iterable[Column], values: Values, n_rows: int) -> list[Note]:
    notes, step = [], 1 + n_rows // CHECKED_ROWS
    for column in columns:
        cells = values[column.name, None]
        if isinstance(cells, np.ndarray):
            notes += describe_unusual(column, count_unusual(column, cells[::step]))
        elif column.is_unknown(cells):  # one row from a dict, which is seldom worth NumPy's overhead
            notes += describe_unusual(column, count_unusual(column, cells))
    return notes
