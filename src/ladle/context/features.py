"""Features: columns as one byte per cell, and the way back from a set of codes to a condition.

A feature's filled cells have codes below ``levels``, and a missing cell has the code ``levels``. A set
of codes is a mask: an int with a bit for each. A column too fine for a byte becomes several features.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ladle.arrays import Array, read_only
from ladle.context.cuts import shortest_cut, shortest_moment
from ladle.kernels.codes import bin_values
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing, OneOf, Slope, Subject, position
from ladle.rules.words import Bound
from ladle.table.column import MISSING, Column

MAX_SPLITS = 253


@dataclass(frozen=True, eq=False)
class Feature(ABC):
    """``flags_missing`` allows ``is missing`` as a condition."""

    column: Column
    flags_missing: bool

    @property
    def subject(self) -> Subject:
        return self.column.name, None

    @property
    @abstractmethod
    def levels(self) -> int: ...

    @property
    def centres(self) -> Array:
        """A number for each code, if the feature can have a slope."""
        return np.zeros(0)

    @property
    def filled(self) -> int:
        """The mask of every code but the missing one."""
        return (1 << self.levels) - 1

    @abstractmethod
    def encode(self, values: Array) -> Array:
        """The codes of training values, as ``Column.read`` gave them."""

    @abstractmethod
    def _condition(self, mask: int) -> Condition: ...

    def _splits(self) -> list[tuple[int, int]]:
        return []

    def _keeping(self, splits: Sequence[int]) -> tuple["Feature", Array]:
        return self, np.arange(self.levels)

    def splits(self) -> list[tuple[int, int]]:
        """LAD's binary features: the masks on which each is true and false. A gap is neither."""
        return self._splits() + [(1 << self.levels, self.filled)] * self.flags_missing

    def condition(self, mask: int) -> Condition:
        if mask in (self.filled, 1 << self.levels):
            return IsMissing(self.column.name, negated=mask == self.filled)
        return self._condition(mask)

    def listed(self, mask: int) -> int:
        """How many values the condition for ``mask`` lists."""
        return 0

    def side(self, mask: int) -> int:
        """1 if ``mask`` asks for high values, -1 for low, and 0 if it has no order."""
        return 0

    def keeping(self, splits: Sequence[int]) -> tuple["Feature", Array]:
        """The feature with only some of its ``splits``, and the new code for each old one."""
        ordinary = [split for split in splits if split < len(self._splits())]
        feature, recode = self._keeping(ordinary)
        flagged = replace(feature, flags_missing=len(ordinary) < len(splits))
        return flagged, np.append(recode, feature.levels).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Ordered(Feature):
    """Numbers, dates, ranks or fragment counts. Cut i lies between training values ``below[i]`` and ``above[i]``.

    If ``closed``, it may be printed as ``above[i]`` itself. ``is_complete`` says that every value has its own code.
    A feature of one refined cut has the feature that it came from as its ``coarse``.
    """

    below: Array
    above: Array
    closed: bool
    fragment: str | None = None
    is_complete: bool = False
    coarse: "Ordered | None" = None
    _bounds: dict[float, Bound] = field(default_factory=dict, repr=False)

    @property
    def subject(self) -> Subject:
        return self.column.name, self.fragment

    @property
    def levels(self) -> int:
        return len(self.above) + 1

    def encode(self, values: Array) -> Array:
        codes = np.empty(len(values), np.uint8)
        bin_values(read_only(self.column.as_numbers(values)), self.above, codes)
        return codes

    @cached_property
    def centres(self) -> Array:
        """The middle of each bin. The outermost bins stand at their inner ends, so no outlier stretches a slope."""
        if self.column.kind != "number" or self.flags_missing or not len(self.above):
            return np.zeros(0)
        centres = np.concatenate([self.below[:1], self.above[:-1] / 2 + self.below[1:] / 2, self.above[-1:]])
        usable = centres[np.abs(centres) < 1e100]  # larger ones would overflow when they are squared
        return centres.clip(usable[0], usable[-1]) if len(usable) > 2 else np.zeros(0)

    def bound(self, cut: int) -> Bound:
        """A cut as it is printed. Few are ever asked for, so each is worked out on demand."""
        below, above = self.below[cut].item(), self.above[cut].item()
        if above not in self._bounds:
            if self.column.kind == "ordinal":
                self._bounds[above] = self.column.categories[int(above)]
            elif self.column.kind == "date":
                self._bounds[above] = shortest_moment(below, above)
            else:
                self._bounds[above] = shortest_cut(below, above, self.closed)
        return self._bounds[above]

    def side(self, mask: int) -> int:
        return 0 if mask in (self.filled, 1 << self.levels) else -1 if mask & 1 else 1

    def is_refinable(self, mask: int) -> bool:
        """Whether ``mask`` has a cut that could move to a value between the feature's own."""
        return self.column.kind in ("number", "date") and not self.is_complete and bool(self.side(mask))

    def cut(self, mask: int) -> float:
        """The least training value above the cut of a one-sided ``mask``."""
        return float(self.above[(mask if mask & 1 else mask ^ self.filled).bit_length() - 1])

    def around(self, value: float) -> tuple[float, float]:
        """The ends of the bins on either side of a value. One in the gap between two bins has both."""
        below, above = (self.coarse or self).below, (self.coarse or self).above
        return above[above < value].max(initial=-np.inf), above[below >= value].min(initial=np.inf)

    def cut_between(self, below: float, above: float) -> "Ordered":
        """A feature whose one cut is the roundest value after ``below`` and up to ``above``."""
        bound = replace(self, below=np.array([below]), above=np.array([above]), _bounds={}).bound(0)
        at, coarse = np.array([position(bound, self.column)]), self.coarse or self
        return Ordered(self.column, False, at, at, True, coarse=coarse, _bounds={at.item(): bound})

    def _splits(self) -> list[tuple[int, int]]:
        return [(self.filled >> code << code, (1 << code) - 1) for code in range(1, self.levels)]

    def _condition(self, mask: int) -> Condition:
        first, last = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
        name, is_top = self.column.name, last == self.levels - 1
        if self.fragment is not None:
            least = int(self.below[first - 1]) + 1 if first else 0
            return Contains(name, self.fragment, least, None if is_top else int(self.below[last]))
        is_pair = self.is_complete and self.levels == 2 and self.column.kind == "number"
        if is_pair and not self.column.direction and (self.below[0], self.above[0]) == (0, 1):
            return Interval(name, float(first), float(first), True, True)  # a code for yes or no
        low, high = self.bound(first - 1) if first else None, None if is_top else self.bound(last)
        is_rank = isinstance(low, str) and isinstance(high, str)
        if is_rank and position(high, self.column) == position(low, self.column) + 1:  # type: ignore[arg-type]
            return OneOf(name, (str(low),))
        return Interval(name, low, high)

    def _keeping(self, splits: Sequence[int]) -> tuple[Feature, Array]:
        kept = np.array(splits, int)
        feature = replace(self, below=self.below[kept], above=self.above[kept], is_complete=False)
        return feature, np.searchsorted(kept, np.arange(self.levels))


@dataclass(frozen=True, eq=False)
class Nominal(Feature):
    """Categories. Code i is the column's category ``members[i]``; the last code is any other category."""

    members: Array

    @property
    def levels(self) -> int:
        return len(self.members) + 1

    def encode(self, values: Array) -> Array:
        codes = np.full(self.column.unseen + 2, self.levels - 1, np.uint8)
        codes[self.members] = np.arange(len(self.members))
        codes[MISSING] = self.levels
        return codes.take(values)

    def listed(self, mask: int) -> int:
        return (mask ^ self.filled if mask >> len(self.members) == 1 else mask & self.filled).bit_count()

    def _is_pair(self) -> bool:
        return len(self.members) == 2 == self.column.unseen

    def _splits(self) -> list[tuple[int, int]]:
        if self._is_pair():
            return [(0b10, 0b01)]
        return [(1 << code, self.filled ^ (1 << code)) for code in range(len(self.members))]

    def _condition(self, mask: int) -> Condition:
        negated = bool(mask >> len(self.members) & 1)
        if negated and len(self.members) == self.column.unseen <= 2 * self.listed(mask):
            negated = False  # the other categories are no more, and "= yes" reads better than "!= no"
        listed = (member for code, member in enumerate(self.members) if (mask >> code & 1) != negated)
        return OneOf(self.column.name, tuple(self.column.categories[member] for member in listed), negated)

    def _keeping(self, splits: Sequence[int]) -> tuple[Feature, Array]:
        kept = np.array([0, 1] if self._is_pair() and splits else splits, int)
        recode = np.full(self.levels, len(kept))
        recode[kept] = np.arange(len(kept))
        return replace(self, members=self.members[kept]), recode


@dataclass(frozen=True, eq=False)
class Given(Feature):
    """One settled condition, which is never searched. Its code is 1 where it holds or, for a slope, the steps."""

    given: Condition

    @property
    def subject(self) -> Subject:
        return self.given.subject

    @property
    def levels(self) -> int:
        return len(self.given.cuts) + 1 if isinstance(self.given, Slope) else 2

    @property
    def centres(self) -> Array:
        return np.arange(self.levels if isinstance(self.given, Slope) else 0, dtype=float)

    def encode(self, values: Array) -> Array:
        return np.asarray(self.given.test(self.column)(values), np.uint8)

    def _condition(self, mask: int) -> Condition:
        return self.given
