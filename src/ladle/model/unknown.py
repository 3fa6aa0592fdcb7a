"""Cells that the rules need and cannot read, and whether a value there could change the answer."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ladle.arrays import Array
from ladle.model.conditions import Contains, Interval, Subject
from ladle.model.evaluator import Values
from ladle.model.ruleset import RuleSet
from ladle.model.words import word
from ladle.table.cells import spell
from ladle.table.column import Column
from ladle.table.table import Table

MAX_COMBINATIONS = 4096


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


def find_unknown(table: Table, columns: Iterable[Column], values: Values) -> dict[int, list[Unknown]]:
    """The unknown cells of each row that has any."""
    found: dict[int, list[Unknown]] = {}
    for column in columns:
        read = values[column.name, None]
        rows = np.flatnonzero(column.is_unknown(read))
        if not len(rows):
            continue
        cells, blank = table[column.name].iloc[rows], Unknown(column.name)
        is_worded = column.is_coded or column.is_structured
        are_empty = cells.isna() if is_worded else np.isnan(read[rows])
        for row, cell, is_empty in zip(rows.tolist(), cells.tolist(), are_empty.tolist(), strict=True):
            text = "" if is_empty else spell(cell)
            written = Unknown(column.name, text, kind="unrecognized" if is_worded else "out of range")
            found.setdefault(row, []).append(written if text.strip(" ") else blank)
    return found


class WhatIf:
    """Tries, in each unknown cell, one value from every stretch that the conditions tell apart."""

    def __init__(self, model: RuleSet) -> None:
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

    def could_change(self, names: tuple[str, ...], row: Mapping[Subject, float]) -> list[bool | None]:
        """For each of a row's unknown columns, whether it matters; None where that would take too long to settle."""
        groups = [[s for s in self.model.evaluator.subjects if s[0] == name] for name in names]
        together = [subject for group in groups for subject in group]
        if (winners := self._winners(row, together)) is not None:
            return [any(np.ptp(winners, axis=together.index(s)).any() for s in group) for group in groups]
        each = (self._winners(row, group) for group in groups)
        return [(alone is not None and bool(np.ptp(alone))) or None for alone in each]

    def _winners(self, row: Mapping[Subject, float], varied: list[Subject]) -> Array | None:
        """The class for every combination of trial values, an axis to a subject; None if too many."""
        axes = [np.append(self.trials(subject), row[subject]) for subject in varied]
        size = math.prod(map(len, axes))
        if size > MAX_COMBINATIONS:
            return None
        grids = np.meshgrid(*axes, indexing="ij")
        values = {**row, **{subject: grid.ravel() for subject, grid in zip(varied, grids, strict=True)}}
        scores = self.model.link.score(self.model.evaluator.fired(values), size)
        return self.model.link.winners(scores).reshape(grids[0].shape)


def judged_unknown(model: RuleSet, table: Table, values: Values) -> dict[int, list[Unknown]]:
    """Each row's unknown cells, with whether they matter. Rows that the rules cannot tell apart share the work."""
    found = find_unknown(table, model.evaluator.columns.values(), values)
    rows = list(found)
    if not rows:
        return found
    held = np.packbits(model.evaluator.held({s: column[rows] for s, column in values.items()}), axis=0).T
    what_if = WhatIf(model)
    settled: dict[tuple[bytes, tuple[str, ...]], list[bool | None]] = {}
    for row, answers in zip(rows, held, strict=True):
        key = answers.tobytes(), tuple(cell.column for cell in found[row])
        if key not in settled:
            settled[key] = what_if.could_change(
                key[1], {s: column[row].item() for s, column in values.items()}
            )
        found[row] = [replace(c, could_change=can) for c, can in zip(found[row], settled[key], strict=True)]
    return found
