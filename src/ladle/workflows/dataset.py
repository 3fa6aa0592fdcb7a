"""A table before a fit: what the user has said of its columns, and what it suggests for the user to confirm."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ladle.errors import LadleError, require
from ladle.files.large import table_of
from ladle.files.meaning import Reader, narrowed
from ladle.files.read import opened
from ladle.limits import MAX_CLASSES
from ladle.outcomes import choosing
from ladle.outcomes.outcome import Outcome
from ladle.table.audit import column_notes
from ladle.table.cells import spell
from ladle.table.kinds import Declared, typed
from ladle.table.labels import NO_LABEL, positive_class, read_labels
from ladle.table.people import with_people
from ladle.table.table import Table
from ladle.workflows.datafile import DataFile


def typed_table(file: DataFile) -> Table:
    with opened(str(file.path), file.options) as source:
        table = table_of(Reader(source, file.kinds))
        require(len(table), "It has no rows.")
        table = typed(table, file.kinds)
        for name in file.kinds:  # a kind that the cells cannot have is refused now, and not by the fit
            if (column := table.columns[name]).kind in ("number", "date"):
                table.read(column)
        return table


@dataclass(frozen=True)
class Dataset:
    """A file and its table. Columns go by name, so a choice outlasts a change of sheet.

    ``group`` is the person's id, False if each row is its own case, or None until the user says. ``kinds_aside`` are
    those of columns that the file lacks as it is now read.
    """

    number: int
    file: DataFile
    table: Table
    ignore: tuple[str, ...] = ()
    group: str | Literal[False] | None = None
    kinds_aside: Mapping[str, Declared] = field(default_factory=dict)
    _ids: dict[str, str | None] = field(default_factory=dict, init=False)

    def read_as(self, file: DataFile) -> "Dataset":
        """The dataset with other options or kinds."""
        kinds, aside = file.kinds, self.kinds_aside
        if file.options != self.file.options and (declared := {**aside, **kinds}):
            names = file.columns()
            kinds = {name: kind for name, kind in declared.items() if name in names}
            aside = {name: kind for name, kind in declared.items() if name not in names}
        if (file := replace(file, kinds=kinds)) == self.file:
            return self
        return replace(self, file=file, table=typed_table(file), kinds_aside=aside)

    def with_role(self, name: str, use: str) -> "Dataset":
        """``use`` is "ignore", "group", or anything else for a column that the rules may use."""
        ignore = tuple(other for other in self.ignore if other != name)
        group = name if use == "group" else None if self.group == name else self.group
        return replace(self, ignore=(*ignore, name) if use == "ignore" else ignore, group=group)

    @property
    def absent(self) -> list[str]:
        """The columns that the user has said something of, and that the table now lacks."""
        named = dict.fromkeys([*self.kinds_aside, *self.ignore, self.group])
        return [name for name in named if name and name not in self.table.positions]

    def notes_on(self, name: str) -> list[str]:
        column = self.table.columns[name]
        notes = [*filter(None, [column.label]), *(f"It {said}." for said in column.notation.remarks)]
        found = column_notes(column, self.table.read(column)) if column.kind == "number" else ()
        return [*notes, *(note for note in found if note.kind == "suspect")]

    def values_of(self, name: str) -> list[str]:
        """A column's distinct values in order, unless they are too many to be classes or ranks."""
        distinct = self.table[name].dropna().unique()
        return [*map(spell, sorted(distinct))] if len(distinct) <= MAX_CLASSES else []

    def classes_of(self, name: str) -> tuple[dict[str, int], str | None]:
        """Each class's number of rows, and the default positive class."""
        cells = self.table[name].dropna()
        unlabelled = [value for value in cells.unique()[:1000] if str(value).lower() in NO_LABEL]
        cells = cells[~cells.isin(unlabelled)]
        if not 0 < cells.nunique() <= MAX_CLASSES or cells.dtype.kind == "M":
            return {}, None
        found, codes, _ = read_labels(cells.map(spell).astype("str"), len(cells))
        classes, counts = found.tolist(), np.bincount(codes)
        positive = positive_class(classes, counts, None)[0]
        rows = dict(zip(classes, counts.tolist(), strict=True))
        return rows, None if positive is None else classes[positive]

    @cached_property
    def time_and_event(self) -> tuple[str, str] | tuple[None, None]:
        pair = choosing.time_and_event(self.table)
        return pair if pair and {*self.ignore, self.group}.isdisjoint(pair) else (None, None)

    @property
    def likely_target(self) -> str:
        usable = [name for name in self.table.names if name not in (*self.ignore, self.group)]
        return self.time_and_event[0] or (usable or self.table.names)[-1]

    def likely_outcome(self, target: str) -> type[Outcome]:
        if target == self.time_and_event[0]:
            return choosing.named(None, ("event",)) or self.outcome_by_values(target)
        if self.table.columns[target].kind == "ordinal" and self.table[target].nunique() > 2:
            return choosing.offered()["ordered"]
        return self.outcome_by_values(target)

    def outcome_by_values(self, target: str) -> type[Outcome]:
        return choosing.guessed(narrowed(self.table[target].dropna()))[0]

    def likely_id(self, target: str) -> str | None:
        """The column that looks like the person's id, by the test that a fit makes."""
        if target not in self._ids:
            self._ids[target] = self._find_id(target)
        return self._ids[target]

    def _find_id(self, target: str) -> str | None:
        rows = np.flatnonzero(self.table[target].notna())
        labelled = self.table.take(rows) if len(rows) < len(self.table) else self.table
        features = labelled.select(name for name in labelled.names if name != target)
        if not len(rows) or not features.names:
            return None
        try:
            outcomes = self.outcome_by_values(target).read(narrowed(labelled[target]), len(rows))
            people = with_people(features, outcomes, None, self.file.kinds).people
        except LadleError:  # the column cannot be an outcome, which a fit will say
            return None
        return people.column if people else None
