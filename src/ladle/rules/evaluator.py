"""The one evaluator: which rules fire on which rows, and at what level.

A rule's level is how many times its points count: 1 if it fires, or with a slope the number of cuts reached.
"""

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.errors import warn
from ladle.rules.conditions import Subject
from ladle.rules.rule import Rule
from ladle.table.column import Column
from ladle.table.table import Table

# Each subject's values: an array with one for each row, or a single value.
Values = Mapping[Subject, Any]
_PLAIN_CELLS = str, float, int, datetime.date, type(None)


def read_subjects(table: Table, columns: Mapping[str, Column], subjects: Iterable[Subject]) -> Values:
    """Read each column once, however many subjects look at it."""
    fragments: dict[str, list[str]] = {}
    for name, fragment in subjects:
        fragments.setdefault(name, []).extend([] if fragment is None else [fragment])
    values: dict[Subject, Array] = {}
    for name, wanted in fragments.items():
        if not columns[name].is_structured:
            values[name, None] = table.read(columns[name])
            continue
        cells = columns[name].structures(table[name])
        for note in cells.notes:
            warn(note)
        values[name, None] = np.array([np.nan if s is None else 0.0 for s in cells.structures])
        values |= {
            (name, fragment): counts for fragment, counts in zip(wanted, cells.counts(wanted), strict=True)
        }
    return values


class Evaluator:
    """Rules bound to their columns. The same tests serve one row and a million."""

    def __init__(self, rules: Sequence[Rule], columns: Mapping[str, Column]) -> None:
        conditions = dict.fromkeys(condition for rule in rules for condition in rule.conditions)
        slot = {condition: i for i, condition in enumerate(conditions)}
        self.conditions = list(conditions)
        self.columns = {c.column: columns[c.column] for c in conditions}
        self.subjects = list(dict.fromkeys(c.subject for c in conditions))
        self.slots = [[slot[condition] for condition in rule.conditions] for rule in rules]
        self._tests = [(c.subject, c.test(columns[c.column])) for c in conditions]

    def read(self, table: Table) -> Values:
        return read_subjects(table, self.columns, self.subjects)

    def read_row(self, X: Any) -> Values | None:
        """One row from a dict of plain cells, read without building a table; None if ``X`` is anything else."""
        columns = self.columns
        if type(X) is not dict or not columns or any(c.is_structured for c in columns.values()):
            return None
        if not all(isinstance(X.get(name, X), _PLAIN_CELLS) for name in columns):
            return None
        return {(name, None): column.read_one(X[name]) for name, column in columns.items()}

    def held(self, values: Values) -> list[Any]:
        """For each distinct condition, whether it holds; for a slope, how many of its cuts are reached."""
        return [test(values[subject]) for subject, test in self._tests]

    def levels(self, values: Values) -> Iterator[Any]:
        """For each rule, its level: booleans or, if it has a slope, unsigned bytes."""
        held = self.held(values)
        for slots in self.slots:
            level = held[slots[0]] if slots else True
            for slot in slots[1:]:
                level = level * held[slot]
            yield level

    def matrix(self, values: Values, n_rows: int, dtype: type = bool) -> Array:
        """Shape (rows, rules): whether each rule fires or, with a numeric ``dtype``, its level."""
        matrix: Array = np.empty((len(self.slots), n_rows), dtype)
        for row, level in zip(matrix, self.levels(values), strict=True):
            row[:] = level
        return matrix.T


def blocks(values: Values, n_rows: int, size: int = 1 << 15) -> Iterator[tuple[slice, Values]]:
    """Runs of rows small enough for every condition's answers to stay in cache."""
    for start in range(0, n_rows, size):
        rows = slice(start, min(start + size, n_rows))
        yield rows, take(values, rows)


def take(values: Values, rows: Array | slice) -> Values:
    return {subject: column[rows] for subject, column in values.items()}
