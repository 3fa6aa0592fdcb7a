"""A fitted column: its kind, and how a cell of new data is matched to its categories."""

import datetime
import math
import string
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.table import cells as reading
from ladle.table.fragments.column import StructureColumn

Kind = Literal["number", "category", "ordinal", "date", "molecule", "graph", "sequence"]
STRUCTURED = ("molecule", "graph", "sequence")
MISSING = -1

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def fold(spelling: str) -> str:
    """Drop outer spaces and the case of A to Z: as much as every SQL engine can do alike."""
    return spelling.strip(" ").translate(_LOWER)


@dataclass(frozen=True)
class Column:
    """A column as a model knows it.

    ``kind`` is None for a column that was left out. ``categories`` are in rank order for an ordinal
    column, and ``aliases`` pairs each further known spelling with its category.
    """

    name: str
    kind: Kind | None
    categories: tuple[str, ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()

    @property
    def is_coded(self) -> bool:
        return self.kind in ("category", "ordinal")

    @property
    def is_structured(self) -> bool:
        return self.kind in STRUCTURED

    @property
    def unseen(self) -> int:
        """The code of a spelling that matches no category."""
        return len(self.categories)

    @cached_property
    def exact(self) -> dict[str, int]:
        """The code of each stored spelling."""
        codes = {category: code for code, category in enumerate(self.categories)}
        return {spelling: codes[category] for spelling, category in self.aliases} | codes

    @cached_property
    def folded(self) -> dict[str, int]:
        """The code of each folded spelling that only one category has."""
        owners: dict[str, set[int]] = {}
        for spelling, code in self.exact.items():
            owners.setdefault(fold(spelling), set()).add(code)
        return {key: min(codes) for key, codes in owners.items() if len(codes) == 1}

    def code(self, spelling: str) -> int:
        found = self.exact.get(spelling)
        if found is not None:
            return found
        return self.folded.get(fold(spelling), self.unseen) if spelling.strip(" ") else MISSING

    def read(self, cells: pd.Series) -> Array:
        """Category codes (``MISSING`` for gaps), or else float64 values (NaN for gaps)."""
        if self.is_coded:
            rows, texts = reading.spellings(cells, self.name)
            return np.asarray(np.array([*map(self.code, texts), MISSING], np.int32)[rows])
        if self.is_structured:
            return self.structures(cells).identities()
        if self.kind == "date":
            return reading.read_dates(cells, self.name)
        return reading.read_numbers(cells, self.name)

    def structures(self, cells: pd.Series) -> StructureColumn:
        return StructureColumn(cells, self.name, str(self.kind))

    def read_one(self, cell: Any) -> float:
        """``read`` for one cell, sparing the common types the cost of a Series."""
        if cell is None:
            return MISSING if self.is_coded else math.nan
        if self.is_coded and isinstance(cell, str | int):
            return self.code(str(cell))
        if self.kind == "number" and isinstance(cell, float | int):
            return float(cell)
        if self.kind == "date" and type(cell) is datetime.datetime and cell.tzinfo is None:
            return reading.seconds(cell)
        value: float = self.read(pd.Series([cell])).item()
        return value

    def gaps(self, values: Array) -> Array:
        """Which of the values that ``read`` gave are missing."""
        return np.asarray(values == MISSING if self.is_coded else np.isnan(values))
