"""Finding the person that each row belongs to. The order of the rows plays no part, and nor do copies of a row.

A column whose values repeat is taken for an id if it is named like one; or if it and one other column together name
every row, as an id and a visit do; or if the outcome, or three other columns, never vary within it.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import CellTypeError, LadleError, Note, excerpt, setting
from ladle.table import fingerprint, identifiers
from ladle.table.cells import read_dates, read_numbers, spellings
from ladle.table.column import Column, LeftOut
from ladle.table.copies import copied_rows, summed_if_tied
from ladle.table.table import People, Table
from ladle.text import plural

# To bound the time, up to CANDIDATES columns are tried, each on about JUDGED_ROWS rows against WITNESSES columns.
JUDGED_ROWS, WITNESSES, CANDIDATES = 3000, 150, 16
# Unless it is named like one, an id has at least this many values among the rows judged.
FEWEST_PEOPLE = 10
# Larger groups with columns of their own are more often categories, such as a state with its region and tax rate.
SMALL_GROUP = 20
# "Never" allows this share of the exceptions that chance would give, for slips in the data.
SLIPS = 0.01


class Outcomes(Protocol):
    """What is needed here of a ``Target``, which belongs to a higher layer."""

    @property
    def values(self) -> Array: ...
    @property
    def codes(self) -> Array: ...
    def hashed(self, row_hashes: Array) -> Array: ...


@dataclass(frozen=True)
class _Candidate:
    """A column that may be an id. It is tried on ``rows``, whose ``groups`` are numbered in the order of its values."""

    name: str
    rows: Array
    groups: Array
    n_groups: int
    is_named: bool
    is_unused: bool
    is_text: bool
    is_whole: bool
    is_serial: bool


@dataclass(frozen=True)
class _Guess:
    """An id, the reason for it, and whether it is a bare code, which is kept from the rules."""

    column: _Candidate
    why: str
    is_code: bool
    rank: tuple[int, ...]


def with_people(
    table: Table,
    target: Outcomes,
    group: Any = None,
    declared: Collection[str] = (),
    weights: Array | None = None,
) -> Table:
    """A typed table with its ``people`` settled, unless they already are.

    ``group`` is a column's name, a value for each row, None to look for an id, or False not to. Without an id,
    the copies of a row are one person, unless chance could have made them.
    """
    if isinstance(group, str):
        if table.people is not None and table.people.column == table.index.get(group):
            return table
        name = table.index.require(group, "to group by")
        left_out = {**table.left_out, name: LeftOut.GROUP}  # typing the table had only marked it as forbidden
        return replace(table, left_out=left_out, people=People(_codes(table, table[name]), name))
    if group is not None and group is not False:
        if len(group) != len(table):
            raise LadleError(f"{setting('groups')} has {len(group)} values for {len(table)} rows.")
        return replace(table, people=People(_codes(table, pd.Series(np.asarray(group, object)))))
    if table.people is not None:
        return table
    outcomes = target.hashed(np.zeros(len(table), np.uint64))
    guesses = [] if group is False else _guesses(table, target.values, outcomes)
    if guesses and guesses[0].column.name not in declared:
        return _with_guess(table, guesses, declared)
    names = [column.name for column in table.usable]
    ids = (name for name in table.left_out if not identifiers.names_a_row_number(name))
    codes = copied_rows(outcomes, target.codes, lambda: _hashes(table, names), _hashes(table, ids), weights)
    if codes is not None:
        return _with_copies(table, codes, declared)
    if not guesses:
        return replace(table, people=People())
    # Giving the likeliest id a kind overrules the guess. The next likeliest does not take its place.
    caution = (
        f"Column {excerpt(guesses[0].column.name)} looks like an id, since {guesses[0].why}, but it was given a kind. "
        f"If it says whose row each is, the figures are optimistic: name it with {setting('group')}. If each row is "
        f"its own case, say so with {setting('group', False)}."
    )
    return replace(table, people=People(note=Note("people", caution)))


def _with_guess(table: Table, guesses: list[_Guess], declared: Collection[str]) -> Table:
    best, *others = guesses
    name, codes = best.column.name, _codes(table, table[best.column.name])
    note = Note(
        "people",
        f"Column {excerpt(name)} is taken to say whose row each is, since {best.why}. So "
        f"{'no rule uses it, and ' if best.is_code else ''}the rows count as "
        f"{plural(int(codes.max()) + 1, 'person', 'people')}. If another column is the id, name it with "
        f"{setting('group')}. If there is none, say so with {setting('group', False)}, or give this one's kind in "
        f"{setting('kinds')}.",
    )
    # A second serial number for the same people is left out too.
    ids = [g.column.name for g in others if g.column.is_serial and g.column.n_groups == best.column.n_groups]
    table = _without_ids(table, [name] * best.is_code + [other for other in ids if other not in declared])
    return replace(table, people=People(codes, name, note))


def _with_copies(table: Table, codes: Array, declared: Collection[str]) -> Table:
    note = Note(
        "people",
        "Rows are repeated, or have whole weights, far more than chance would explain. So the copies of a row count "
        f"once as evidence and stay in one fold, which leaves {plural(int(codes.max()) + 1, 'case')}.",
    )
    # Typing the table took a serial number for a measurement if it was copied along with its row.
    distinct = table.take(np.unique(codes, return_index=True)[1])
    ids = [
        column.name
        for column in table.usable[:WITNESSES]
        if column.kind == "number" and column.name not in declared and len(table.positions) > 1
        if not ((values := distinct.read(column)) != np.floor(values)).any()
        and identifiers.is_serial_number(column.name, values)
    ]
    # A column named like an id may have been copied too. It is then the name for these people.
    named = (name for name in sorted(table.left_out) if identifiers.names_a_person(name))
    id_column = next((name for name in named if distinct[name].nunique() == len(distinct)), None)
    return replace(_without_ids(table, ids), people=People(codes, id_column, note, are_copies=True))


def _without_ids(table: Table, names: list[str]) -> Table:
    table = table.without(names, LeftOut.IDENTIFIER)
    return table.with_columns(replace(table.columns[name].bare(), kind=None) for name in names)


def _codes(table: Table, cells: pd.Series) -> Array:
    """A number for each row's person. Rows without an id are one person only if they are equal."""
    rows, names = spellings(cells, "groups")
    hashes = np.append(pd.util.hash_array(np.array(names, object), categorize=False), np.uint64(0))
    if (blank := np.flatnonzero(rows < 0)).size:
        rows = rows.astype(np.int64)
        rows[blank] = len(hashes) + np.arange(len(blank))
        hashes = np.append(hashes, fingerprint.row_hashes(table.take(blank), table.usable))
    hashes[len(names)] = hashes[rows[0]]
    return np.asarray(np.unique(hashes, return_inverse=True)[1].astype(np.int32)[rows])


def _values(table: Table, name: str) -> tuple[Array, bool] | None:
    """A column as numbers with NaN for gaps, and whether they are hashes of texts. None if it cannot be read."""
    column, cells = table.columns[name], table[name]
    if column.kind == "date" or cells.dtype.kind == "M":
        return column.read(cells) if column.kind else read_dates(cells, name), False
    if column.kind == "number" or column.is_structured:
        return column.read(cells), column.is_structured
    if cells.dtype.kind in "iuf" and not abs(cells).max(skipna=True) >= 2**53:
        return read_numbers(cells, name), False
    with suppress(CellTypeError):
        rows, texts = table.spellings(name)
        if not column.kind and not np.isnan(numbers := pd.to_numeric(texts[:50], "coerce")).any():
            numbers = pd.to_numeric(texts, "coerce")
            if (np.abs(numbers) < 2**53).all():
                return np.append(numbers, np.nan)[rows], False
        hashes = pd.util.hash_array(np.array(texts, object), categorize=False) >> 11
        return np.append(hashes, np.nan)[rows], True
    return None


def _hashes(table: Table, names: Iterable[str]) -> Iterator[Array]:
    """A hash for each cell, a column at a time."""
    for name in names:
        if found := _values(table, name):
            yield fingerprint.cell_hashes(Column(name), found[0])


def _guesses(table: Table, outcome: Array, outcomes: Array) -> list[_Guess]:
    """The columns that look like ids, the likeliest first. ``outcomes`` has the hashes of the ``outcome``."""
    names = [column.name for column in table.usable[:WITNESSES] if not column.is_structured]
    # Copies are dropped first, so that they give the same answer as whole weights do.
    hashes = summed_if_tied(outcomes, _hashes(table, [*names, *sorted(table.left_out)[:WITNESSES]]))
    if hashes is not None:
        rows = np.sort(np.unique(hashes, return_index=True)[1])
        table, outcome = table.take(rows), outcome[rows]
    candidates = [c for name in table.names if (c := _candidate(table, name))]
    candidates.sort(
        key=lambda c: (not c.is_named, not c.is_unused, not c.is_text, not c.is_serial, -c.n_groups, c.name)
    )
    if not (candidates := candidates[:CANDIDATES]):
        return []
    rows = np.unique(np.concatenate([candidate.rows for candidate in candidates]))
    part = table.take(rows) if len(rows) < len(table) else table
    read = {name: found for name in names if (found := _values(part, name))}
    read[""] = outcome[rows], outcome.dtype.kind != "f"
    witnesses = {
        name: (np.unique(values, return_inverse=True)[1], is_text) for name, (values, is_text) in read.items()
    }
    # Chance must be expected to give this many exceptions for none to be telling. More trials need more.
    enough = 6 + math.log(len(candidates) * len(witnesses))
    guesses = (_judged(c, witnesses, rows.searchsorted(c.rows), enough) for c in candidates)
    return sorted(filter(None, guesses), key=lambda guess: guess.rank, reverse=True)


def _candidate(table: Table, name: str) -> _Candidate | None:
    column, cells, is_unused = table.columns[name], table[name], name in table.left_out
    is_named = is_unused and (identifiers.named_as_id(name) or identifiers.names_a_person(name))
    if column.kind not in (None, "number", "category", "ordinal") or cells.dtype.kind == "M":
        return None
    is_unique_text = is_unused and isinstance(cells.dtype, pd.StringDtype) and cells.is_unique
    has_few_categories = column.is_coded and len(column.categories) < FEWEST_PEOPLE
    if is_unique_text or has_few_categories or not (found := _values(table, name)):
        return None
    values, is_text = found
    # A quick way to reject most measurements: their least and greatest values do not both repeat.
    ends_repeat = all(np.count_nonzero(values == end.reduce(values)) > 1 for end in (np.fmin, np.fmax))
    if not ends_repeat and (values > np.floor(values)).any():
        return None
    rows = np.flatnonzero(np.isfinite(values))
    keys = values[rows]
    if is_named:
        distinct = len(np.unique(keys))
        is_named = 5 <= distinct < len(rows) and identifiers.is_id_by_name(name, distinct, len(rows))
    if len(rows) > JUDGED_ROWS:
        is_judged = keys <= np.partition(keys, JUDGED_ROWS)[JUDGED_ROWS]
        rows, keys = rows[is_judged], keys[is_judged]
    distinct_keys, sizes = np.unique(keys, return_counts=True)
    mostly_repeats = len(sizes) >= FEWEST_PEOPLE and 2 * np.count_nonzero(sizes == 1) < len(keys)
    if not is_named and (not mostly_repeats or identifiers.names_a_time(name) or _are_years(distinct_keys)):
        return None
    is_whole, is_serial = not (distinct_keys % 1).any(), np.mean(np.diff(distinct_keys) == 1) > 0.75
    groups = distinct_keys.searchsorted(keys)
    return _Candidate(name, rows, groups, len(sizes), is_named, is_unused, is_text, is_whole, bool(is_serial))


def _are_years(values: Array) -> bool:
    return bool(1800 <= values.min() <= values.max() <= 2100)


def _judged(
    candidate: _Candidate, witnesses: dict[str, tuple[Array, bool]], rows: Array, enough: float
) -> _Guess | None:
    """``witnesses`` has the ranks of each column's values, and whether it is text. The outcome has no name."""
    groups, sizes = candidate.groups, np.bincount(candidate.groups)
    n_rows, pairs, visits, steady = len(groups), (sizes * (sizes - 1)).sum() / 2, [], []
    for name, (ranks, is_text) in witnesses.items():
        if name == candidate.name:
            continue
        values = ranks[rows]
        cells = np.unique(groups << 32 | values)
        counts = np.bincount(values)
        clashes = pairs * (counts * (counts - 1)).sum() / max(n_rows * (n_rows - 1), 1)
        if name and clashes >= enough and n_rows - len(cells) <= SLIPS * min(clashes, n_rows):
            visits.append((not identifiers.names_a_time(name), np.count_nonzero(counts), name))
        elif len(cells) - len(sizes) <= SLIPS * n_rows:
            own = cells[np.unique(cells >> 32, return_index=True)[1]] & 2**32 - 1
            changes = (n_rows - len(sizes)) * np.count_nonzero(np.diff(own)) / len(own)
            is_steady = changes >= enough and len(cells) - len(sizes) <= SLIPS * changes
            if is_steady and (candidate.is_text or not _follows(own, is_text)):
                steady.append(name)
    outcome, is_text = witnesses[""][0][rows], witnesses[""][1]
    has_one_outcome = len(np.unique(groups << 32 | outcome)) == len(sizes)
    # A dose and a replicate also name every row. The outcome then varies within a dose, and follows the doses.
    is_dose = not (steady or has_one_outcome) and _follows(np.bincount(groups, outcome) / sizes, False)
    is_paired = bool(visits) and candidate.is_whole and (candidate.is_text or not is_dose)
    is_small = 2 * pairs <= SMALL_GROUP * n_rows
    if candidate.is_named:
        why = "it is named like an id, and repeats"
    elif is_paired:
        why = f"it and {excerpt(min(visits)[-1])} together name every row, as an id and a visit do"
    elif ("" in steady and has_one_outcome) or (len(steady) > 2 and is_small and candidate.is_whole):
        listed = [excerpt(name) if name else "the outcome" for name in sorted(steady)[:4]]
        why = f"these never vary within it: {', '.join(listed)}"
    else:
        return None
    is_code = candidate.is_unused or candidate.is_text or candidate.is_serial or is_paired
    # Of nested ids that share an outcome take the outermost, since folds split by an inner one would leak.
    is_outer = is_code and has_one_outcome
    names_it = candidate.is_named and identifiers.names_a_person(candidate.name), candidate.is_named
    rank = *names_it, has_one_outcome, is_code, bool(steady), -len(sizes) if is_outer else len(sizes)
    return _Guess(candidate, why, is_code, (*rank, candidate.is_whole))


def _follows(values: Array, is_text: bool) -> bool:
    """Whether neighbouring values are much more alike than any two, as when they depend on a measurement."""
    if is_text:
        shares = np.bincount(values) / len(values)
        return bool(np.mean(np.diff(values) != 0) < (1 - np.square(shares).sum()) / 2)
    return bool(np.abs(np.diff(values)).mean() < np.abs(values - values.mean()).mean() * 0.7)
