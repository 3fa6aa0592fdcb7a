"""Cells that the rules need and cannot read, and whether a value there could change the answer."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from ladle.arrays import Array, distinct_rows
from ladle.rules.conditions import Subject
from ladle.rules.evaluator import Values, blocks, take
from ladle.rules.ruleset import RuleSet
from ladle.rules.stretches import Stretches
from ladle.rules.words import word
from ladle.table.cells import spell, spellings
from ladle.table.column import Column
from ladle.table.table import Table

MAX_COMBINATIONS = 4096
# How many trial rows are scored at once.
TRIED_AT_ONCE = 2**17
# Whether a value in an unknown cell could change the answer. Arrays of verdicts hold indices into this.
VERDICTS = False, True, None
UNSETTLED = VERDICTS.index(None)


@dataclass(frozen=True)
class Unknown:
    """A missing cell (``value`` is None), a value that the model does not know, or one far out of range.

    ``could_change`` says whether some value there, alone or with values for the row's other unknown
    cells, gives another prediction. It is None where that was not settled.
    """

    column: str
    value: str | None = None
    could_change: bool | None = None
    kind: Literal["missing", "unrecognized", "out of range"] = "missing"

    def __str__(self) -> str:
        problem = "far outside the training range" if self.kind == "out of range" else "not recognized"
        state = "is missing" if self.value is None else f"= {word(self.value)} is {problem}"
        effect = {True: " (could change the answer)", False: " (cannot change the answer)", None: ""}
        return f"{word(self.column)} {state}{effect[self.could_change]}"


@dataclass(frozen=True)
class UnknownCells:
    """Row i has the unknown cells ``sets[places[i]]``. The first set is empty."""

    sets: list[tuple[Unknown, ...]]
    places: Array

    def __getitem__(self, row: int) -> tuple[Unknown, ...]:
        return self.sets[int(self.places[row])]

    @property
    def open_blanks(self) -> list[list[str]]:
        """For each of the ``sets``, the blank columns in which a value is not known to leave the answer alone."""
        return [
            [cell.column for cell in cells if cell.kind == "missing" and cell.could_change is not False]
            for cells in self.sets
        ]

    @property
    def has_open_blank(self) -> Array:
        return np.asarray(np.array([*map(bool, self.open_blanks)])[self.places])


def find_unknown(
    table: Table, columns: Iterable[Column], values: Values, verdicts: Array | None = None
) -> UnknownCells:
    """Each row's unknown cells. ``verdicts`` indexes ``VERDICTS``, in shape (columns, rows)."""
    sets, places = list[tuple[Unknown, ...]]([()]), np.zeros(len(table), np.int64)
    for at, column in enumerate(columns):
        read = values[column.name, None]
        if not len(rows := np.flatnonzero(column.is_unknown(read))):
            continue
        # A structure that cannot be parsed is read as a gap too.
        is_written = column.is_structured | ~column.gaps(read[rows])
        codes, written = np.full(len(rows), -1), table[column.name].iloc[rows[is_written]]
        written = written.map(spell, "ignore") if written.dtype == object else written
        codes[is_written], texts = spellings(written, column.name)
        kind: Any = "unrecognized" if column.is_coded or column.is_structured else "out of range"
        cells = [Unknown(column.name, None, can) for can in VERDICTS]
        cells += (Unknown(column.name, text, can, kind) for text in texts for can in VERDICTS)
        codes = (codes + 1) * len(VERDICTS) + (UNSETTLED if verdicts is None else verdicts[at, rows])
        inverse, pairs = pd.factorize(places[rows] * len(cells) + codes)
        places[rows] = len(sets) + inverse
        sets += [(*sets[pair // len(cells)], cells[pair % len(cells)]) for pair in pairs.tolist()]
    return UnknownCells(sets, places)


class WhatIf:
    """Tries, in each unknown cell, one value from every stretch that the conditions tell apart."""

    def __init__(self, model: RuleSet) -> None:
        self.model, self.trials = model, cache(self._trials)

    def _trials(self, subject: Subject, corners_only: bool = False) -> Array:
        """The values to try, in rising order. ``corners_only`` leaves out the inner steps of a slope.

        Scores are linear in a slope's level, so an answer that holds at both ends holds in between. That is not so
        for an ensemble, whose members can change their votes in opposite ways.
        """
        column = self.model.column[subject[0]]
        conditions = [own for own in self.model.evaluator.conditions if own.subject == subject]
        values = Stretches(conditions, column).values[: -1 if column.is_coded else None]
        answers = np.array([own.test(column)(values) for own in conditions], int)
        kept = np.sort(np.unique(answers, axis=1, return_index=True)[1])
        if corners_only and not self.model.member_models:
            kept = np.delete(kept, 1 + np.flatnonzero(~np.diff(answers[:, kept], 2).any(axis=0)))
        return np.asarray(values[kept])

    def judged(self, table: Table, values: Values) -> UnknownCells:
        """Each row's unknown cells, with whether they matter. Rows that the rules cannot tell apart share the work."""
        evaluator = self.model.evaluator
        columns = [*evaluator.columns.values()]
        is_unknown = np.array([column.is_unknown(values[column.name, None]) for column in columns])
        verdicts = np.zeros(is_unknown.shape, np.uint8)
        if len(rows := np.flatnonzero(is_unknown.any(axis=0))):
            held = evaluator.held(take(values, rows))
            examples, kinds = distinct_rows([*is_unknown[:, rows], *held], len(rows))
            examples = rows[examples]
            # Rows with the same unknown columns are tried together.
            patterns = distinct_rows(is_unknown[:, examples], len(examples))[1]
            for places in pd.Series(examples).groupby(patterns).indices.values():
                alike: Array = examples[places]
                unknown = np.flatnonzero(is_unknown[:, alike[0]])
                groups = [[s for s in evaluator.subjects if s[0] == columns[at].name] for at in unknown]
                verdicts[np.ix_(unknown, alike)] = self._settled(take(values, alike), groups).T
            verdicts[:, rows] = verdicts[:, examples[kinds]]
        return find_unknown(table, columns, values, verdicts)

    def _settled(self, rows: Values, groups: list[list[Subject]]) -> Array:
        """The verdicts in shape (rows, groups). A group has the subjects of one unknown column."""
        found = self._verdicts(rows, groups, corners_only=True)
        # Where one column matters, another may matter only at an inner step of the first one's slope.
        unsure = np.flatnonzero(found.any(axis=1) & ~found.all(axis=1))
        if len(unsure) and any(len(self.trials(s, True)) < len(self.trials(s)) for s, *_ in groups):
            closer = self._verdicts(take(rows, unsure), groups, corners_only=False)
            found[unsure] = np.where(found[unsure] == 1, 1, closer)
        return found

    def _verdicts(self, rows: Values, groups: list[list[Subject]], corners_only: bool) -> Array:
        """Whether a group's values change the answer, in any combination with the other groups' values."""
        trials = {subject: self.trials(subject, corners_only) for group in groups for subject in group}
        shape, n_rows = [len(own) + 1 for own in trials.values()], len(rows[groups[0][0]])
        if (size := math.prod(shape)) > MAX_COMBINATIONS:
            if len(groups) == 1:
                return np.full((n_rows, 1), UNSETTLED)
            # A group that changes nothing alone might still do so together with another.
            alone = np.hstack([self._verdicts(rows, [group], corners_only) for group in groups])
            return np.where(alone == 1, 1, UNSETTLED)
        found, choices = np.zeros((n_rows, len(groups)), np.uint8), np.indices(shape).reshape(-1, size)
        owners = [at for at, group in enumerate(groups) for _ in group]  # the group of each subject
        for span, block in blocks(rows, n_rows, TRIED_AT_ONCE // size):
            length = span.stop - span.start
            tried = {subject: own.repeat(size) for subject, own in block.items()}
            for (subject, own), chosen in zip(trials.items(), choices, strict=True):
                # The row's own value is the last option.
                options = np.column_stack([np.tile(own, (length, 1)), block[subject]])
                tried[subject] = options[:, chosen].ravel()
            grid = self.model.link.predict(self.model.score(tried, length * size)).reshape(length, *shape)
            for axis, at in enumerate(owners, 1):
                found[span, at] |= np.diff(grid, axis=axis).reshape(length, -1).any(axis=1)
        return found
