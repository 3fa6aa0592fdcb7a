"""Cells that the rules need and cannot read, and whether a value there could change the answer."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Literal

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.rules.conditions import Contains, Interval, Slope, Subject
from ladle.rules.evaluator import Values, blocks
from ladle.rules.ruleset import RuleSet
from ladle.rules.words import word
from ladle.table.cells import spell
from ladle.table.column import Column
from ladle.table.table import Table

MAX_COMBINATIONS = 4096
# How many trial rows are scored at once.
TRIED_AT_ONCE = 2**17
# Gives the values to try in an unknown cell.
Trials = Callable[[Subject], Array]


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


def find_unknown(table: Table, columns: Iterable[Column], values: Values) -> UnknownCells:
    sets, places = list[tuple[Unknown, ...]]([()]), np.zeros(len(table), np.int64)
    for column in columns:
        read = values[column.name, None]
        rows = np.flatnonzero(column.is_unknown(read))
        if not len(rows):
            continue
        is_worded = column.is_coded or column.is_structured
        is_written = np.ones(len(rows), bool) if is_worded else ~np.isnan(read[rows])
        codes, cells = np.zeros(len(rows), np.int64), [Unknown(column.name)]
        if is_written.any():
            texts = table[column.name].iloc[rows[is_written]]
            found, distinct = pd.factorize(texts.map(spell, "ignore") if texts.dtype == object else texts)
            kind: Any = "unrecognized" if is_worded else "out of range"
            cells += (
                Unknown(column.name, t, kind=kind) if t.strip(" ") else cells[0] for t in map(spell, distinct)
            )
            codes[is_written] = found + 1
        inverse, pairs = pd.factorize(places[rows] * len(cells) + codes)
        places[rows] = len(sets) + inverse
        sets += [(*sets[pair // len(cells)], cells[pair % len(cells)]) for pair in pairs.tolist()]
    return UnknownCells(sets, places)


class WhatIf:
    """Tries, in each unknown cell, one value from every stretch that the conditions tell apart."""

    def __init__(self, model: RuleSet) -> None:
        self.model = model
        self._trials: dict[Subject, tuple[Array, Array]] = {}

    def trials(self, subject: Subject) -> Array:
        return self._stretches(subject)[0]

    def corners(self, subject: Subject) -> Array:
        """The ``trials`` without the inner steps of a slope.

        Scores are linear in a slope's level, so an answer that holds at both ends holds in between. That is not so
        for an ensemble, whose members can change their votes in opposite ways.
        """
        values, answers = self._stretches(subject)
        is_kept = np.ones(len(values), bool)
        if not self.model.member_models:
            is_kept[1:-1] = np.diff(answers, 2).any(axis=0)
        return np.asarray(values[is_kept])

    def _stretches(self, subject: Subject) -> tuple[Array, Array]:
        """A value from each stretch in rising order, and the conditions' answers in shape (conditions, values)."""
        if subject not in self._trials:
            column = self.model.column[subject[0]]
            conditions = [c for c in self.model.evaluator.conditions if c.subject == subject]
            points = [0.0]
            for condition in conditions:
                if isinstance(condition, Interval):
                    low, high = condition.limits(column)
                    points += [low, math.nextafter(low, -math.inf), high, math.nextafter(high, math.inf)]
                elif isinstance(condition, Slope):
                    points += [condition.low, *condition.cuts, condition.high]
                elif isinstance(condition, Contains):
                    points += [condition.least, (condition.most or 0) + 1]
            values = np.arange(column.unseen) if column.is_coded else np.unique(points)
            answers = np.array([condition.test(column)(values) for condition in conditions], int)
            firsts = np.sort(np.unique(answers, axis=1, return_index=True)[1])
            self._trials[subject] = values[firsts], answers[:, firsts]
        return self._trials[subject]

    def could_change(self, names: tuple[str, ...], rows: Values) -> Array:
        """For each row and each of these columns, 1 if it matters, 0 if not, and 2 if that takes too long to settle."""
        groups = [[s for s in self.model.evaluator.subjects if s[0] == name] for name in names]
        found = self._verdicts(rows, groups, self.corners)
        # Where one column matters, another may matter only at an inner step of the first one's slope.
        unsure = found.any(axis=1) & ~found.all(axis=1)
        if unsure.any() and any(len(self.corners(s)) < len(self.trials(s)) for s, *_ in groups):
            closer = self._verdicts({s: own[unsure] for s, own in rows.items()}, groups, self.trials)
            found[unsure] = np.where(found[unsure] == 1, 1, closer)
        return found

    def _verdicts(self, rows: Values, groups: list[list[Subject]], trials: Trials) -> Array:
        """Vary all the groups together or, if that makes too many combinations, one at a time."""
        if (together := self._matters(rows, groups, trials)) is not None:
            return together
        n_rows, each = len(rows[groups[0][0]]), (self._matters(rows, [group], trials) for group in groups)
        return np.hstack([np.full((n_rows, 1), 2) if alone is None else 2 - alone for alone in each])

    def _matters(self, rows: Values, groups: list[list[Subject]], trials: Trials) -> Array | None:
        """Whether a group's values change the answer in any combination with the others'; None if too many."""
        varied = [subject for group in groups for subject in group]
        shape = [len(trials(subject)) + 1 for subject in varied]
        if (size := math.prod(shape)) > MAX_COMBINATIONS:
            return None
        model, found, choices = self.model, [], np.indices(shape).reshape(len(shape), size)
        for span, block in blocks(rows, len(rows[varied[0]]), TRIED_AT_ONCE // size):
            n_rows = span.stop - span.start
            tried = {subject: own.repeat(size) for subject, own in block.items()}
            for subject, chosen in zip(varied, choices, strict=True):
                # The row's own value is the last choice.
                options = np.column_stack([np.tile(trials(subject), (n_rows, 1)), block[subject]])
                tried[subject] = options[:, chosen].ravel()
            winners = model.link.predict(model.sums.score(model.evaluator.levels(tried), n_rows * size))
            grid = winners.reshape(n_rows, *shape)
            moves = {
                s: np.diff(grid, axis=at).reshape(n_rows, -1).any(axis=1) for at, s in enumerate(varied, 1)
            }
            found.append(np.column_stack([np.any([moves[s] for s in group], axis=0) for group in groups]))
        return np.vstack(found).astype(np.int64)

    def judged(self, table: Table, values: Values) -> UnknownCells:
        """Each row's unknown cells, with whether they matter. Rows that the rules cannot tell apart share the work."""
        found = find_unknown(table, self.model.evaluator.columns.values(), values)
        if not len(rows := np.flatnonzero(found.places)):
            return found
        numbers: dict[tuple[str, ...], int] = {}
        by_names = np.array(
            [numbers.setdefault(tuple(c.column for c in own), len(numbers)) for own in found.sets]
        )
        patterns = by_names[found.places[rows]]
        held = self.model.evaluator.held({s: v[rows] for s, v in values.items()})
        steps = (own for own in held if own.dtype != bool)
        alike = _row_codes([patterns, *np.packbits(held, axis=0), *steps])
        firsts = np.unique(alike, return_index=True)[1]
        verdicts: dict[tuple[int, ...], int] = {}
        verdict, names = np.empty(len(firsts), np.int64), [*numbers]
        for pattern, own in pd.Series(firsts).groupby(patterns[firsts]).indices.items():
            matters = self.could_change(names[pattern], {s: v[rows[firsts[own]]] for s, v in values.items()})
            verdict[own] = [verdicts.setdefault(each, len(verdicts)) for each in map(tuple, matters.tolist())]
        inverse, pairs = pd.factorize(found.places[rows] * len(verdicts) + verdict[alike])
        places, said, sets = np.zeros_like(found.places), [*verdicts], list[tuple[Unknown, ...]]([()])
        places[rows] = 1 + inverse
        for place, at in map(divmod, pairs.tolist(), repeat(len(said))):
            cells = zip(found.sets[place], said[at], strict=True)
            sets.append(
                tuple(Unknown(c.column, c.value, (False, True, None)[can], c.kind) for c, can in cells)
            )
        return UnknownCells(sets, places)


def _row_codes(columns: Iterable[Array]) -> Array:
    """A number for each distinct row of some columns of small whole numbers, counting from 0."""
    codes: Any = 0
    for column in columns:
        codes = pd.factorize(codes * (int(column.max()) + 1) + column.astype(np.int64))[0]
    return np.asarray(codes)
