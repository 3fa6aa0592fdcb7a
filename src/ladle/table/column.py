"""A fitted column: its kind, and how a cell of new data is matched to its categories."""

import datetime
import math
import re
import string
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.table import cells as reading
from ladle.table.fragments.column import StructureColumn
from ladle.table.notation import Notation

Kind = Literal["number", "category", "ordinal", "date", "molecule", "graph", "sequence"]
STRUCTURED = ("molecule", "graph", "sequence")
MISSING = -1
PLAIN_NUMBER = "-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][+-]?[0-9]+)?"

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class LeftOut(StrEnum):
    """Why no rule may use a column."""

    IDENTIFIER = "an id"
    FREE_TEXT = "names or free text"
    CONTACT = "contact details"
    INEXACT = "whole numbers that differ only past their 15th digit"
    FORBIDDEN = "forbidden"
    GROUP = "the group"
    NOT_SELECTED = "not selected"
    NOT_GIVEN = "not given to the model"
    EMPTY = "empty"
    CONSTANT = "constant"
    RARE = "no value is common enough to name"

    __repr__ = str.__repr__


# The reasons that Ladle infers without being told, and therefore reports in a warning.
GUESSED = LeftOut.IDENTIFIER, LeftOut.FREE_TEXT, LeftOut.CONTACT, LeftOut.INEXACT


def fold(spelling: str) -> str:
    """The spelling trimmed, with A to Z in lower case. SQL engines disagree on any further case folding."""
    return spelling.strip(" ").translate(_LOWER)


def value_of(spelling: str) -> float | datetime.datetime | None:
    """The number or time that a category spells, if any. A leading zero marks a code, which has no value."""
    if re.fullmatch(PLAIN_NUMBER, spelling):
        return float(spelling)
    try:
        return datetime.datetime.fromisoformat(spelling) if re.match("[0-9]{4}-[0-9]{2}-", spelling) else None
    except ValueError:
        return None


@dataclass(frozen=True)
class Profile:
    """What a column was like in training.

    A blank counts as ``typical``: a category, or a number on the scale of ``Column.read``. ``usual`` holds 95% of
    the numbers other than 0, and one outside ``limits`` is far from them all. ``marks`` pairs a few round numbers
    with the share of those numbers that are no larger in size, so that a change of unit shows.
    """

    typical: float | str | None = None
    usual: tuple[float, float] | None = None
    limits: tuple[float, float] | None = None
    gap_share: float | None = None
    unseen_share: float = 0.0
    marks: tuple[tuple[float, float], ...] = ()
    has_zeros: bool = True  # if so, 0 is an ordinary value even where it lies outside the limits

    def is_far(self, values: Any) -> Any:
        low, high = self.limits or (-math.inf, math.inf)
        return ((values < low) | (values > high)) & ((values != 0) | (not self.has_zeros))


@dataclass(frozen=True)
class Coding:
    """How a statistical package stored a column: each code with its label, and a format such as "stata %tm"."""

    labels: tuple[tuple[str, str], ...] = ()
    format: str = ""
    is_ordered: bool = False


@dataclass(frozen=True)
class Column:
    """A column as a model knows it.

    ``kind`` is None for a column that was left out. ``categories`` are in rank order for an ordinal
    column, and ``aliases`` pairs each further known spelling with its category. ``gap_marks`` are the
    folded words and codes, such as 999, that stood for a missing cell in the training file. ``direction`` is
    1 or -1 if the positive class's chance may only rise or fall as the column rises. ``label`` describes it, where
    its file did. ``coding`` has a number's value labels or a date's format; the codes of categories are ``aliases``.
    ``reason`` is the user's wording for a filled cell that counts against a row.
    """

    name: str
    kind: Kind | None = None
    categories: tuple[str, ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()
    gap_marks: tuple[str, ...] = ()
    direction: Literal[-1, 0, 1] = 0
    profile: Profile = Profile()
    notation: Notation = reading.PLAIN
    label: str = ""
    coding: Coding = Coding()
    reason: str = ""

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

    @property
    def blank(self) -> float:
        """What a blank counts as, on the scale of ``read``. Without a typical value it stays a gap."""
        typical = self.profile.typical
        if typical is None:
            return MISSING if self.is_coded else math.nan
        return self.exact[typical] if isinstance(typical, str) else typical

    @property
    def typical(self) -> Any:
        """The typical value as a user would write it, or None."""
        if self.kind == "date" and self.profile.typical is not None:
            return reading.EPOCH + datetime.timedelta(seconds=self.blank)
        return self.profile.typical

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

    @cached_property
    def is_valued(self) -> bool:
        """Whether the categories are all numbers or all times, so that 0.5 and 0.50 are the same category."""
        values = [*map(value_of, self.categories)]
        is_plain = all(value is not None and not getattr(value, "tzinfo", None) for value in values)
        is_one_type = len({*map(type, values)}) == 1
        return is_plain and is_one_type and tuple(map(reading.spell, values)) == self.categories

    @cached_property
    def gap_values(self) -> tuple[float, ...]:
        """The ``gap_marks`` that are numbers or dates, on the scale of ``read``."""
        values: list[float] = []
        for mark in self.gap_marks if self.kind in ("number", "date") else ():
            with suppress(LadleError):
                values += self._measures(pd.Series([mark])).tolist()
        # A float32 column holds the marks rounded to single precision.
        if self.kind == "number":
            values += [float(np.float32(value)) for value in values if abs(value) < 1e38]
        return tuple(dict.fromkeys(value for value in values if math.isfinite(value)))

    def code(self, spelling: str) -> int:
        found = self.exact.get(spelling)
        if found is not None:
            return found
        key = fold(spelling)
        if self.is_valued and (value := value_of(key)) is not None:
            key = reading.spell(value)
        return self.folded.get(key, self.unseen if key and key not in self.gap_marks else MISSING)

    def read(self, cells: pd.Series) -> Array:
        """Category codes (``MISSING`` for gaps), or else float64 values (NaN for gaps)."""
        if self.is_coded:
            return self.recode(*reading.spellings(cells, self.name))
        if self.is_structured:
            return self.structures(cells).identities()
        if self.coding.labels and cells.dtype.kind == "O":
            codes = {label: code for code, label in self.coding.labels}
            cells = cells.astype(object).map(lambda cell: codes.get(cell, cell))
        if not self.gap_marks:
            return self._measures(cells)
        if cells.dtype.kind == "O":
            cells = cells.mask(cells.map(lambda cell: fold(str(cell))).isin(self.gap_marks))
        values = self._measures(cells)
        return np.where(np.isin(values, self.gap_values), np.nan, values)

    def recode(self, rows: Array, texts: list[str]) -> Array:
        """The category codes of what ``cells.spellings`` gave."""
        return np.array([*map(self.code, texts), MISSING], np.int32).take(rows)

    def _measures(self, cells: pd.Series) -> Array:
        read = reading.read_dates if self.kind == "date" else reading.read_numbers
        return read(cells, self.name, self.notation)

    def structures(self, cells: pd.Series) -> StructureColumn:
        return StructureColumn(cells, self.name, str(self.kind))

    def read_one(self, cell: Any) -> float:
        """``read`` for one cell, sparing the common types the cost of a Series."""
        if cell is None:
            return MISSING if self.is_coded else math.nan
        if self.kind == "number" and isinstance(cell, float | int):
            return math.nan if cell in self.gap_values else float(cell)
        if self.is_coded and isinstance(cell, str | int):
            return self.code(str(cell))
        if cell != cell:
            return self.read_one(None)
        is_local_time = isinstance(cell, datetime.datetime) and not cell.tzinfo
        if self.kind == "date" and is_local_time and not self.gap_marks:
            return reading.seconds(cell)
        value: float = self.read(pd.Series([cell])).item()
        return value

    def keeping(self, categories: Collection[str]) -> "Column":
        """The column with only some of its categories."""
        aliases = tuple(pair for pair in self.aliases if pair[1] in categories)
        return replace(self, categories=tuple(c for c in self.categories if c in categories), aliases=aliases)

    def bare(self) -> "Column":
        """The column without anything learned from its cells. An ordinal column keeps the order that the user gave."""
        column = self.keeping(()) if self.kind == "category" else self
        return replace(column, profile=Profile(), coding=replace(self.coding, labels=()))

    def is_unknown(self, values: Any) -> Any:
        """Which values are missing, unseen, or far outside the training range."""
        if self.is_coded:
            return (values == MISSING) | (values == self.unseen)
        return (values != values) | self.profile.is_far(values)

    def as_numbers(self, values: Array) -> Array:
        """What ``read`` gave, as floats with NaN for gaps. Only the codes of categories are not so already."""
        return np.where(values == MISSING, np.nan, values) if self.is_coded else values

    def gaps(self, values: Array) -> Array:
        """Which of the values that ``read`` gave are missing."""
        return np.asarray(values == MISSING if self.is_coded else np.isnan(values))
