"""Guessing which column says whose row each is. The order of the rows plays no part.

A column whose values repeat looks like an id if it is named like one; or if it and one other column together name
every row, as an id and a visit do; or if the outcome, or three other columns, never vary within it.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ladle.arrays import Array, all_whole, run_edges
from ladle.errors import CellTypeError, excerpt
from ladle.table import identifiers
from ladle.table.cells import read_dates, read_numbers
from ladle.table.table import Table

# To bound the time, up to CANDIDATES columns are tried, each on up to JUDGED_ROWS rows against WITNESSES columns.
JUDGED_ROWS, WITNESSES, CANDIDATES = 3000, 150, 16
# Unless it is named like one, an id has at least this many values among the rows judged.
FEWEST_PEOPLE = 10
# "Never" allows this share of the exceptions that chance would give, for slips in the data.
SLIPS = 0.01
_ODD = np.uint64(0x9E3779B97F4A7C15)


class _Candidate(NamedTuple):
    """A column that may be an id. Its ``rows`` are in the order of its values, in groups of ``sizes`` equal ones."""

    name: str
    rows: Array
    sizes: Array
    is_named: bool
    is_text: bool
    is_whole: bool
    is_serial: bool
    is_code: bool  # whether it is text, a serial number or already left out, and so surely no measurement


class Guess(NamedTuple):
    """An id and the reason for it. A bare code is kept from the rules. A guess that is not sure is only reported."""

    rank: tuple[int, ...]
    column: _Candidate
    why: str
    is_code: bool
    is_sure: bool


def comparable(table: Table, name: str) -> tuple[Array, bool]:
    """Any column as floats with NaN for gaps, and whether they stand for texts, so that their order means nothing."""
    if (column := table.columns[name]).is_coded:
        # Categories that sort together are often alike, so the first in order would be a poor sample of them.
        scrambled = np.arange(column.unseen + 1) * 0x9E3779B1 % 2**32
        return np.append(scrambled, np.nan).take(table.read(column)), True
    if column.kind:
        return table.read(column), False
    if (cells := table[name]).dtype.kind == "M":
        return read_dates(cells, name), False
    if cells.dtype.kind in "iuf" and not (np.abs(values := read_numbers(cells, name)) >= 2**53).any():
        return values, False
    try:
        rows, texts = table.spellings(name)
    except CellTypeError:  # a column that no rule uses may hold anything
        return np.full(len(table), np.nan), False
    hashes = pd.util.hash_array(np.array(texts, object), categorize=False) >> 11  # 53 bits, as a float has
    return np.append(hashes, np.nan)[rows], True


def guess_ids(table: Table, outcome: Array) -> list[Guess]:
    """The columns that look like ids, the likeliest first. The table's rows must be distinct."""
    found = filter(None, (_candidate(table, name) for name in table.names))
    candidates = sorted(found, key=lambda c: (not c.is_named, not c.is_code, -len(c.sizes), c.name))
    if not (candidates := candidates[:CANDIDATES]):
        return []
    names = [column.name for column in table.usable[:WITNESSES] if not column.is_structured]
    rows = np.flatnonzero(np.bincount(np.concatenate([candidate.rows for candidate in candidates])))
    cells = np.array([outcome[rows], *(comparable(table, name)[0][rows] for name in names)], float)
    cells = np.where(np.isnan(cells), np.inf, cells + 0.0)  # so that equal cells have equal bits
    # Chance must be expected to give this many exceptions for none to be telling. More trials need more.
    enough = 6 + math.log(len(candidates) * len(cells))
    guesses = (_judged(c, table, names, cells.take(rows.searchsorted(c.rows), 1), enough) for c in candidates)
    return sorted(filter(None, guesses), key=lambda guess: guess.rank, reverse=True)


def _candidate(table: Table, name: str) -> _Candidate | None:
    """The column with the rows of its least values, unless a look at the column alone rules it out."""
    column, is_unused = table.columns[name], name in table.left_out
    if column.kind is None:
        if table[name].dtype.kind == "M" or (table[name].dtype == "str" and table[name].is_unique):
            return None
    elif column.kind != "number" and len(column.categories) < FEWEST_PEOPLE:
        return None
    values, is_text = comparable(table, name)
    # Most measurements end here: they have fractions, and their greatest or least value occurs only once.
    is_whole, ends = all_whole(values), (np.fmax, np.fmin)
    if not is_whole and any(np.count_nonzero(values == end.reduce(values)) == 1 for end in ends):
        return None
    ordered = np.sort(values)
    edges = run_edges(ordered[: ordered.searchsorted(np.inf)])
    distinct, filled = len(edges) - 1, int(edges[-1])
    is_named = is_unused and 5 <= distinct < filled and identifiers.is_id_by_name(name, distinct, filled)
    if distinct < FEWEST_PEOPLE and not is_named:
        return None
    edges = edges[: edges.searchsorted(JUDGED_ROWS, "right")]
    keys, sizes = ordered[edges[:-1]], edges[1:] - edges[:-1]
    mostly_repeats = len(sizes) >= FEWEST_PEOPLE and 2 * np.count_nonzero(sizes == 1) < edges[-1]
    if not is_named and (not mostly_repeats or _is_time(name, keys)):
        return None
    is_serial = not is_text and int(np.count_nonzero(keys[1:] - keys[:-1] == 1)) > 0.75 * (len(keys) - 1)
    rows = np.flatnonzero(values < (ordered[edges[-1]] if edges[-1] < filled else np.inf))
    rows = rows[np.argsort(values[rows])]
    is_code = is_unused or is_text or is_serial
    return _Candidate(name, rows, sizes, is_named, is_text, is_whole, is_serial, is_code)


def _is_time(name: str, values: Array) -> bool:
    return identifiers.names_a_time(name) or identifiers.are_years(values.min(), values.max())


def _judged(column: _Candidate, table: Table, names: list[str], cells: Array, enough: float) -> Guess | None:
    """``cells`` has the candidate's rows of the outcome, and then of each column in ``names``."""
    sizes, n_rows, n_groups = column.sizes, len(column.rows), len(column.sizes)
    starts, pairs = sizes.cumsum() - sizes, sizes @ (sizes - 1) / 2
    # One sort counts, for every column, the rows whose cell an earlier row of their group has too.
    keys = cells.view(np.uint64) + (np.arange(n_groups, dtype=np.uint64) * _ODD).repeat(sizes)
    keys.sort()
    repeats = (keys[:, 1:] == keys[:, :-1]).sum(axis=1)
    changes = n_rows - n_groups - repeats
    has_one_outcome, is_small = not changes[0], 2 * pairs <= identifiers.SMALL_GROUP * n_rows

    visits = []  # the columns that never repeat within a group, though they do in the table
    for name, own, seen in zip(names, cells[1:], repeats[1:].tolist(), strict=True):
        if column.is_whole and seen <= SLIPS * n_rows:
            counts = np.unique(own, return_counts=True)[1]
            by_chance = pairs * (counts @ (counts - 1)) / max(n_rows * (n_rows - 1), 1)
            if by_chance >= enough and seen <= SLIPS * by_chance:
                is_time = table.columns[name].kind == "date" or _is_time(name, own)
                visits.append((not is_time, len(counts), name))
    if not (column.is_named or visits or has_one_outcome or is_small):
        return None

    steady = []  # the columns that never change within a group, though they do between neighbouring groups
    for at in np.flatnonzero(changes <= SLIPS * n_rows).tolist():
        own = np.minimum.reduceat(cells[at], starts)
        by_chance = (n_rows - n_groups) * np.count_nonzero(own[1:] != own[:-1]) / max(n_groups, 1)
        is_steady = by_chance >= enough and changes[at] <= SLIPS * by_chance
        if is_steady and (not at or names[at - 1] != column.name) and (column.is_text or not _follows(own)):
            steady.append(excerpt(names[at - 1]) if at else "the outcome")

    # A dose and a replicate also name every row. The outcome then varies within a dose, and follows the doses.
    has_traits, is_sure = bool(steady) or has_one_outcome, True
    if visits and not (has_traits or column.is_text):
        mean_ranks = np.add.reduceat(np.unique(cells[0], return_inverse=True)[1], starts) / sizes
        visits = [] if _follows(mean_ranks) else visits
    if column.is_named:
        why = "it is named like an id, and repeats"
    elif visits:
        is_timeless, _, partner = min(visits)
        why = f"it and {excerpt(partner)} together name every row, as an id and a visit do"
        # So do any two factors that an experiment has crossed, such as a city and a load.
        is_sure = has_traits or column.is_serial or not is_timeless
    elif (has_one_outcome and "the outcome" in steady) or (len(steady) > 2 and is_small and column.is_whole):
        why = f"these never vary within it: {', '.join(steady[:4])}"
    else:
        return None
    is_code, is_person = column.is_code or bool(visits), identifiers.names_a_person(column.name)
    # Of nested ids that share an outcome take the outermost, since folds split by an inner one would leak.
    level = -n_groups if is_code and has_one_outcome else n_groups
    rank = column.is_named and is_person, column.is_named, has_one_outcome, is_code, bool(steady), level
    return Guess((*rank, column.is_whole, column.is_text), column, why, is_code, is_sure)


def _follows(values: Array) -> bool:
    """Whether a value for each group follows the groups' order, as a function of a measurement does.

    It does if one interval of groups is all that differs, or if neighbours differ half as much as any two groups.
    """
    ranks, n = np.unique(values, return_inverse=True)[1], len(values)
    steps, mean_difference = np.abs(np.diff(ranks)), 2 * np.sort(ranks) @ np.arange(1 - n, n, 2) / n**2
    return bool(0 < np.count_nonzero(steps) <= 2 or steps.mean() < mean_difference / 2)
