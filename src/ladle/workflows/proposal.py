"""What a table suggests before a fit, for the user to confirm: its outcome, and whose row each is."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ladle.errors import LadleError
from ladle.files.meaning import narrowed
from ladle.outcomes import choosing
from ladle.outcomes.outcome import Outcome
from ladle.table.people import with_people
from ladle.table.table import Table


@dataclass(frozen=True)
class Proposal:
    """``declared`` are the columns that were given a kind, and ``unused`` those that were left out."""

    table: Table
    declared: Collection[str]
    unused: Collection[object]
    _ids: dict[str, str | None] = field(default_factory=dict)

    @cached_property
    def time_and_event(self) -> tuple[str, str] | tuple[None, None]:
        pair = choosing.time_and_event(self.table)
        return pair if pair and not any(name in self.unused for name in pair) else (None, None)

    @property
    def target(self) -> str:
        usable = [name for name in self.table.names if name not in self.unused] or self.table.names
        return self.time_and_event[0] or usable[-1]

    def kind(self, target: str) -> type[Outcome]:
        if target == self.time_and_event[0]:
            return choosing.named(None, ("event",)) or self.kind_by_values(target)
        if self.table.columns[target].kind == "ordinal" and self.table[target].nunique() > 2:
            return choosing.offered()["ordered"]
        return self.kind_by_values(target)

    def kind_by_values(self, target: str) -> type[Outcome]:
        return choosing.guessed(narrowed(self.table[target].dropna()))[0]

    def person(self, target: str) -> str | None:
        """The column that looks like the person's id, by the test that a fit makes."""
        if target not in self._ids:
            self._ids[target] = self._find_person(target)
        return self._ids[target]

    def _find_person(self, target: str) -> str | None:
        rows = np.flatnonzero(self.table[target].notna())
        labelled = self.table.take(rows) if len(rows) < len(self.table) else self.table
        features = labelled.select(name for name in labelled.names if name != target)
        if not len(rows) or not features.names:
            return None
        try:
            outcomes = self.kind_by_values(target).read(narrowed(labelled[target]), len(rows))
            people = with_people(features, outcomes, None, self.declared).people
        except LadleError:  # the column cannot be an outcome, which a fit will say
            return None
        return people.column if people else None
