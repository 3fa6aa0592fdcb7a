"""Cells that the rules need and cannot read, and whether a value there could change the answer."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ladle.arrays import Array
from ladle.rules.conditions import Contains, Interval, Subject
from ladle.rules.evaluator import Values
from ladle.rules.words import word
from ladle.table.cells import spell
from ladle.table.column import Column
from ladle.table.table import Table

if TYPE_CHECKING:
    from ladle.rules.model import RuleModel

MAX_COMBINATIONS = 4096


@dataclass(frozen=True)
class Unknown:
    """A missing cell (``value`` is None), or a value that the model never saw or cannot read.

    ``could_change`` says whether some value there, alone or with values for the row's other unknown
    cells, gives another prediction. It is None where that was not settled.
    """

    column: str
    value: str | None = None
    could_change: bool | None = None

    def __str__(self) -> str:
        state = "is missing" if self.value is None else f"= {word(self.value)} is not recognized"
        effect = {True: " (could change the answer)", False: " (cannot change the answer)", None: ""}
        return f"{word(self.column)} {state}{effect[self.could_change]}"


def find_unknown(table: Table, columns: Iterable[Column], values: Values) -> dict[int, list[Unknown]]:
    """The unknown cells of each row that has any."""
    found: dict[int, list[Unknown]] = {}
    for column in columns:
        read = values[column.name, None]
        gap = Unknown(column.name)
        rows = np.flatnonzero(column.gaps(read) | (column.is_coded and read == column.unseen))
        if not len(rows):
            continue
        cells = table[column.name].iloc[rows]
        for row, cell, empty in zip(rows.tolist(), cells.tolist(), cells.isna().tolist(), strict=True):
            written = not empty and (column.is_coded or column.is_structured) and spell(cell).strip(" ")
            found.setdefault(row, []).append(Unknown(column.name, spell(cell)) if written else gap)
    return found


class WhatIf:
    """Tries, in each unknown cell, one value from every stretch that the conditions tell apart."""

    def __init__(self, model: "RuleModel") -> None:
        self.model = model
        self._trials: dict[Subject, Array] = {}

    def trials(self, subject: Subject) -> Array:
        if subject not in self._trials:
            column = self.model.column[subject[0]]
            conditions = [c for c in self.model.evaluator.conditions if c.subject == subject]
            points = [0.0]
            for condition in conditions:
                if isinstance(condition, Interval):
                    low, high = condition.limits(column)
                    points += [low, math.nextafter(low, -math.inf), high, math.nextafter(high, math.inf)]
                elif isinstance(condition, Contains):
                    points += [condition.least, (condition.most or 0) + 1]
            values = np.arange(column.unseen) if column.is_coded else np.array(points)
            answers = np.array([condition.test(column)(values) for condition in conditions])
            self._trials[subject] = values[np.unique(answers, axis=1, return_index=True)[1]]
        return self._trials[subject]

    def judged(self, unknown: list[Unknown], row: Mapping[Subject, float]) -> list[Unknown]:
        """The same cells, each with ``could_change`` settled where that is affordable."""
        subjects = {
            cell.column: [s for s in self.model.evaluator.subjects if s[0] == cell.column] for cell in unknown
        }
        together = [subject for group in subjects.values() for subject in group]
        winners = self._winners(row, together)
        judged = []
        matters: bool | None
        for cell in unknown:
            if winners is None:
                alone = self._winners(row, subjects[cell.column])
                matters = (alone is not None and bool(np.ptp(alone))) or None
            else:
                matters = any(np.ptp(winners, axis=together.index(s)).any() for s in subjects[cell.column])
            judged.append(Unknown(cell.column, cell.value, matters))
        return judged

    def _winners(self, row: Mapping[Subject, float], varied: list[Subject]) -> Array | None:
        """The class for every combination of trial values, an axis to a subject; None if too many."""
        axes = [np.append(self.trials(subject), row[subject]) for subject in varied]
        size = math.prod(map(len, axes))
        if size > MAX_COMBINATIONS:
            return None
        grids = np.meshgrid(*axes, indexing="ij")
        values = {**row, **{subject: grid.ravel() for subject, grid in zip(varied, grids, strict=True)}}
        scores = self.model.tally.scores(self.model.evaluator.fired(values), size)
        return self.model.tally.winners(scores).reshape(grids[0].shape)


def judged_unknown(model: "RuleModel", table: Table, values: Values) -> dict[int, list[Unknown]]:
    """Each row's unknown cells, with whether they matter. Rows that the rules cannot tell apart share the work."""
    found = find_unknown(table, model.evaluator.columns.values(), values)
    rows = list(found)
    if not rows:
        return found
    held = np.packbits(model.evaluator.held({s: column[rows] for s, column in values.items()}), axis=0).T
    what_if = WhatIf(model)
    settled: dict[tuple[bytes, tuple[Unknown, ...]], list[Unknown]] = {}
    for row, answers in zip(rows, held, strict=True):
        key = answers.tobytes(), tuple(found[row])
        if key not in settled:
            settled[key] = what_if.judged(found[row], {s: column[row].item() for s, column in values.items()})
        found[row] = settled[key]
    return found
