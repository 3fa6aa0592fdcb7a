"""Whose row each is. This is the one place that decides, and row order plays no part.

A person's id is a column of many small groups within which other columns, or the outcome, hardly vary, though they
do between one value and the next. The second part tells an id from a measurement, whose neighbouring values are alike.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import CellTypeError, LadleError, Note, excerpt, setting
from ladle.table import fingerprint, identifiers
from ladle.table.cells import read_dates, read_numbers, spellings
from ladle.table.column import GUESSED, LeftOut
from ladle.table.table import People, Table
from ladle.text import plural

# Up to CANDIDATES columns are tested as ids, each on about JUDGED_ROWS rows and against up to WITNESSES columns.
JUDGED_ROWS, WITNESSES, CANDIDATES = 3000, 150, 16
# With fewer groups, or larger ones, only its name can make a column an id.
FEWEST_GROUPS, LARGEST_GROUPS = 10, 200
# A column is steady within groups if it differs there by under this share of what it does between them.
SOMEWHAT, HARDLY, NOT_AT_ALL = 0.6, 0.25, 0.02
# About this many pairs of rows within groups are compared.
PAIRS = 150
COPIES = "rows that share it are copies of each other"


@dataclass(frozen=True)
class _Candidate:
    """``rows`` are those judged, and ``keys`` their values. ``is_unused`` if no rule would use it anyway."""

    name: str
    rows: Array
    keys: Array
    groups: int
    is_text: bool
    is_named: bool
    is_unused: bool

    @property
    def is_code(self) -> bool:
        return self.is_text or self.is_unused or self.is_serial

    @cached_property
    def is_serial(self) -> bool:
        distinct = np.unique(self.keys)
        return len(distinct) > 1 and bool(np.mean(np.diff(distinct) == 1) > 0.9)


def with_people(table: Table, outcome: Array, group: Any = None, declared: Collection[str] = ()) -> Table:
    """A typed table with its ``people`` settled, unless they already are.

    ``group`` is a column's name or a value for each row. Without it an id is sought among the columns whose kind
    was not ``declared``.
    """
    if group is not None and not isinstance(group, str):
        if len(group) != len(table):
            raise LadleError(f"{setting('groups')} has {len(group)} values for {len(table)} rows.")
        return replace(table, people=People(_codes(table, pd.Series(np.asarray(group, object)))))
    if table.people is not None and (group is None or table.people.column == table.index.get(group)):
        return table
    if group is not None:
        name = table.index.require(group, "to group by")
        left_out = {**table.left_out, name: LeftOut.GROUP}  # typing the table had only marked it as forbidden
        return replace(table, left_out=left_out, people=People(_codes(table, table[name]), name))
    candidates = [c for name in table.names if name not in declared and (c := _candidate(table, name))]
    candidates.sort(key=lambda c: (not c.is_named, not c.is_text, -c.groups, c.name))
    found = sorted(_verdicts(table, outcome, candidates[:CANDIDATES]), key=lambda verdict: verdict[0])
    if not found:
        return replace(table, people=People())
    _, best, why = found[-1]
    codes = _codes(table, table[best.name])
    # Another column with a serial number for each person is an id too. A measurement that only shows who is who stays.
    is_measured = (best.keys % 1).any() or (why == COPIES and not best.is_code)
    ids = [
        c.name
        for _, c, _ in found
        if (c is best and not is_measured) or (c.is_serial and c.groups == best.groups)
    ]
    unused = "" if is_measured else "no rule uses it, and "
    note = Note(
        "people",
        f"Column {excerpt(best.name)} is taken to say whose row each is, since {why}. So {unused}the {len(table):,} "
        f"rows count as {plural(int(codes.max()) + 1, 'person', 'people')}. If it is a plain predictor, give its kind "
        f"in {setting('kinds')}; if another column is the id, name it with {setting('group')}.",
    )
    table = table.without(ids, LeftOut.IDENTIFIER)
    table = table.with_columns(replace(table.columns[name].bare(), kind=None) for name in ids)
    return replace(table, people=People(codes, best.name, note))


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
    """A column as numbers with NaN for gaps, and whether those only stand for texts. None if it is neither."""
    column, cells = table.columns[name], table[name]
    if column.kind == "date" or cells.dtype.kind == "M":
        return column.read(cells) if column.kind else read_dates(cells, name), False
    if column.kind == "number":
        return column.read(cells), False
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


def _candidate(table: Table, name: str) -> _Candidate | None:
    column, reason = table.columns[name], table.left_out.get(name)
    has_few_categories = column.kind == "category" and len(column.categories) < FEWEST_GROUPS
    if column.kind not in (None, "number", "category") or has_few_categories:
        return None
    cells = table[name]
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f":
        # A quick test that rejects most measurements: an id's least and greatest values both repeat.
        values = cells.to_numpy()
        ends = (np.count_nonzero(values == end.reduce(values)) for end in (np.fmax, np.fmin))
        if not all(count > 1 for count in ends) and ((values[:64] % 1 > 0).any() or (values % 1 > 0).any()):
            return None
    is_unique_text = reason and isinstance(cells.dtype, pd.StringDtype) and cells.is_unique
    if is_unique_text or not (found := _values(table, name)):
        return None
    values, is_text = found
    rows = np.flatnonzero(np.isfinite(values))
    is_named = reason is not None and (identifiers.named_as_id(name) or identifiers.names_a_person(name))
    if is_named:
        distinct = len(np.unique(values[rows]))
        is_named = 5 <= distinct < len(rows) and identifiers.is_id_by_name(name, distinct, len(rows))
    if len(rows) > JUDGED_ROWS:
        filled = values if len(rows) == len(values) else values[rows]
        is_integer = column.kind == "number" and cells.dtype.kind != "f"
        if is_integer and not is_named and (np.ptp(filled) + 1) * LARGEST_GROUPS < len(rows):
            return None
        rows = rows[filled <= np.partition(filled, JUDGED_ROWS)[JUDGED_ROWS]]
    keys = values[rows]
    groups = len(np.unique(keys))
    is_many_and_small = max(FEWEST_GROUPS, len(keys) / LARGEST_GROUPS) <= groups < len(keys)
    if not is_named and not is_many_and_small:
        return None
    return _Candidate(name, rows, keys, groups, is_text, is_named, reason in GUESSED)


def _verdicts(
    table: Table, outcome: Array, candidates: list[_Candidate]
) -> Iterator[tuple[Any, _Candidate, str]]:
    """Each candidate that is an id, with its rank among them and the reason."""
    if not candidates:
        return
    rows = np.unique(np.concatenate([candidate.rows for candidate in candidates]))
    part = table.take(rows) if len(rows) < len(table) else table
    witnesses = (column.name for column in table.usable[:WITNESSES] if not column.is_structured)
    read = {name: found for name in witnesses if (found := _values(part, name))}
    names, cells = ["", *read], np.array([outcome[rows], *(values for values, _ in read.values())], float)
    cells[np.isinf(cells)] = np.nan
    is_text = np.array([outcome.dtype.kind != "f", *(is_text for _, is_text in read.values())])
    hashes = fingerprint.number_hashes(cells)
    for candidate in candidates:
        own = rows.searchsorted(candidate.rows)
        order = np.lexsort((hashes[own], candidate.keys))
        own, keys = own[order], candidate.keys[order]
        # Copies of a row say nothing of what varies, and whole weights must stay equal to them.
        is_new = np.append(True, (keys[1:] != keys[:-1]) | (hashes[own[1:]] != hashes[own[:-1]]))
        size, are_copies = len(keys) / candidate.groups, is_new.sum() == candidate.groups
        own, keys = (own, keys) if are_copies else (own[is_new], keys[is_new])
        repeats = np.arange(len(keys)) - keys.searchsorted(keys)
        few = np.flatnonzero(repeats <= max(2, PAIRS // max(int((repeats == 1).sum()), 1)))
        few = few[: np.cumsum(repeats[few] > 0).searchsorted(2 * PAIRS)]
        ratios = _variation(cells.take(own[few], axis=1), keys[few], is_text)
        ratios[[name == candidate.name for name in names]] = np.inf
        steady = [
            excerpt(name) if name else "the outcome"
            for name, ratio in zip(names, ratios, strict=True)
            if ratio <= SOMEWHAT
        ]
        is_whole = not (keys % 1).any()
        if are_copies and steady and size >= 1.5 and is_whole:
            why = COPIES
        elif not are_copies and _is_enough(candidate, ratios[0], ratios[1:], size):
            why = f"these vary little within each of its values: {', '.join(steady[:4])}"
        elif candidate.is_named:
            why = "it is named like an id, and repeats"
        else:
            continue
        # Of nested ids, prefer the outermost whose groups share an outcome: folds split by an inner id would leak.
        is_outer = candidate.is_code and ratios[0] <= HARDLY and len(steady) > 1
        names_it = identifiers.names_a_person(candidate.name), candidate.is_named
        evidence = len(steady) > 1, is_outer, size if is_outer else -size, candidate.is_code, is_whole
        yield (*names_it, *evidence), candidate, why


def _is_enough(candidate: _Candidate, outcome: float, others: Array, size: float) -> bool:
    """Whether the outcome and other columns are steady enough. A number may be a measurement that others follow."""
    if (candidate.keys % 1).any():
        return bool(outcome <= HARDLY and (others <= NOT_AT_ALL).any())
    steady = HARDLY if candidate.is_code else NOT_AT_ALL
    if outcome <= steady or (outcome <= SOMEWHAT and (others <= SOMEWHAT).any()):
        return True
    # A large group may be a category, from which a column or two were looked up.
    needed = 1 if candidate.is_unused or (candidate.is_text and size < 20) else 2 if size < 20 else 3
    return bool(np.count_nonzero(others <= steady) >= needed)


def _variation(cells: Array, keys: Array, is_text: Array) -> Array:
    """How much each column of ``cells`` differs among rows with one of the sorted ``keys``, over how much between them.

    It is infinite where that could be chance, or where the column follows the order of the keys.
    """
    is_within = keys[1:] == keys[:-1]
    firsts = cells.compress(np.append(True, ~is_within), axis=1)
    steps = np.abs(np.hstack([np.diff(cells), firsts - np.roll(firsts, firsts.shape[1] // 2, axis=1)]))
    # Each pair of rows is of one sort: within a group, in neighbouring groups, or in groups far apart.
    sorts = np.eye(3)[np.append(~is_within, np.full(firsts.shape[1], 2))]
    pairs, steps = (steps == steps) @ sorts, np.fmax(steps, 0)
    # A difference counts for 1 at most, so that one outlier cannot pass for a spread.
    scale = (steps @ sorts[:, 2] / np.maximum((steps > 0) @ sorts[:, 2], 1) * ~is_text + 1e-300)[:, None]
    within, between, _ = sums = (np.minimum(steps, scale) @ sorts / scale).T
    _, nearby, overall = sums / np.maximum(pairs.T, 1)
    expected = pairs[:, 0] * np.minimum(nearby, overall)
    is_clear = (expected - within > 3.5 * np.sqrt(expected)) & (between >= 3) & (nearby >= overall / 2)
    return np.where(is_clear, within / np.maximum(expected, 1), np.inf)
