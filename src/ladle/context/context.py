"""The ``Context``: the training rows as one byte per cell, merged and in a canonical order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ladle.arrays import Array
from ladle.context.blanks import filled
from ladle.context.features import Feature, Given, Nominal
from ladle.context.pattern import Pattern, Term, to_arrays
from ladle.kernels.codes import cover
from ladle.kernels.design import term_weights
from ladle.limits import MAX_LISTED_VALUES
from ladle.outcomes.outcome import Outcome, Target
from ladle.parallel import batches
from ladle.rules.conditions import Condition, Slope, Subject
from ladle.rules.merge import merged
from ladle.rules.rule import Rule
from ladle.table.audit import Audit
from ladle.table.column import Column
from ladle.table.labels import Label
from ladle.table.table import people_by_code
from ladle.training import Training


@dataclass(frozen=True, eq=False)
class Context:
    """Rows against conditions.

    Equal rows are merged and then ordered by a hash, so nothing learned here depends on the order of the input.
    They are equal if their person, class and codes are or, where cuts may be refined, their values. ``rows`` says
    which row of the ``training`` table each is.

    ``codes`` has a row for each feature; the last features are the conditions of the user's ``given`` rules, and any
    refined cuts. ``y`` indexes the outcome's ``classes``, if it has any, in order of preference. ``count`` is how many
    training rows a row stands for, and ``weight`` their sample weight times their class's entry in ``factors``.
    """

    features: tuple[Feature, ...]
    codes: Array
    y: Array
    count: Array
    weight: Array
    classes: tuple[Label, ...]
    factors: Array
    given: tuple[Rule, ...] = ()
    audit: Audit = field(default_factory=Audit)
    data_hash: str = ""
    training: Training | None = None
    rows: Array = field(default_factory=lambda: np.zeros(0, int))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def totals(self) -> Array:
        """Each class's weight."""
        return np.bincount(self.y, self.weight, self.n_classes)

    @cached_property
    def levels(self) -> Array:
        return np.array([feature.levels for feature in self.features], np.int64)

    @cached_property
    def nominal(self) -> Array:
        return np.array([isinstance(feature, Nominal) for feature in self.features], bool)

    @cached_property
    def subjects(self) -> Array:
        """A number for each feature, shared by those whose conditions merge into one."""
        numbers: dict[Subject, int] = {}
        return np.array([numbers.setdefault(f.subject, len(numbers)) for f in self.features], np.int64)

    @cached_property
    def n_searched(self) -> int:
        """How many features come before the first that is given or refined."""
        return sum(not isinstance(f, Given) and not getattr(f, "coarse", None) for f in self.features)

    @property
    def has_fragments(self) -> bool:
        return any(feature.column.is_structured for feature in self.features[: self.n_searched])

    @cached_property
    def given_terms(self) -> list[tuple[Term, ...]]:
        places = {f.given: at for at, f in enumerate(self.features) if isinstance(f, Given)}
        return [
            tuple((places[c], self.features[places[c]].filled ^ 1) for c in rule.conditions)
            for rule in self.given
        ]

    def patterns(self, rules: Sequence[Rule], conjunctions: Sequence[tuple[Term, ...]]) -> list[Pattern]:
        return [Pattern(self.classes.index(r.label), t) for r, t in zip(rules, conjunctions, strict=True)]

    def values(self, column: Column) -> Array:
        """The numbers or dates of a column, for each row."""
        return self._read(column).take(self.rows)

    def _read(self, column: Column) -> Array:
        assert self.training is not None
        return filled(column, self.training, self.training.table.read(column))

    def with_feature(self, feature: Feature, codes: Array) -> "Context":
        return replace(self, features=(*self.features, feature), codes=np.vstack([self.codes, codes]))

    def narrowed(self, features: Sequence[Feature]) -> "Context":
        """The same rows against these features only. Those that it lacks are encoded from the training table."""
        known = dict(zip(self.features, self.codes, strict=True))
        codes = np.empty((len(features), len(self)), np.uint8)
        for row, feature in zip(codes, features, strict=True):
            if feature in known:
                row[:] = known[feature]
            else:  # encoded and then reordered, which moves a byte for each row and not eight
                row[:] = feature.encode(self._read(feature.column)).take(self.rows)
        return replace(self, features=tuple(features), codes=codes)

    def support(self, covered: Array) -> float:
        """How many people the ``covered`` rows belong to."""
        if self.person is not None:
            return float(np.count_nonzero(np.bincount(self.person, covered)))
        return float(term_weights(covered[None], self._cases)[0])

    def people_with(self, codes: Array, length: int) -> Array:
        """How many people have each code below ``length``."""
        if self.person is None:
            return np.bincount(codes, self._cases, length)
        return people_by_code(codes, self.person, length)

    @cached_property
    def _cases(self) -> Array:
        """How many people each row stands for. Where most rows are distinct, a row's copies are one person."""
        is_of_counts = not self.has_people and self.count.sum() > 2 * len(self)
        return self.count if is_of_counts else np.ones(len(self))

    @property
    def has_people(self) -> bool:
        """Whether the table says whose row each is. Merged rows are then one person's, and count once."""
        return self.training is not None and self.training.table.person is not None

    @property
    def outcome(self) -> Outcome:
        assert self.training is not None
        return self.training.outcome

    @property
    def target(self) -> Target:
        """Each row's outcome. It is copied at each use, since a large table cannot afford to keep it twice."""
        assert self.training is not None
        return self.training.target.take(self.rows)

    @cached_property
    def person(self) -> Array | None:
        """Each row's person, numbered from 0, if people have several rows."""
        people = None if self.training is None else self.training.table.person
        if people is None:
            return None
        distinct, person = np.unique(people[self.rows], return_inverse=True)
        return person if len(distinct) < len(person) else None

    def steps(self, conjunctions: Sequence[Sequence[Term]]) -> Array:
        """``cover``, but with a slope's number of steps in place of 1."""
        covers = self.cover(conjunctions)
        for row, terms in zip(covers, conjunctions, strict=True):
            for at, _ in terms:
                if isinstance(self.features[at], Given):
                    row *= self.codes[at]
        return covers

    def cover(self, conjunctions: Sequence[Sequence[Term]]) -> Array:
        """Bytes of shape (conjunctions, rows): 1 where the row is covered."""
        return cover(self.codes, *to_arrays(conjunctions))

    def covers(self, patterns: Sequence[Pattern]) -> Iterator[Array]:
        """``cover`` for a few patterns at a time, so that a large pool needs little memory."""
        for part in batches(len(patterns), 2**24 // max(len(self), 1)) or [range(0)]:
            yield self.cover([patterns[at].terms for at in part])

    def packed_covers(self, patterns: Sequence[Pattern]) -> Array:
        return np.vstack([np.packbits(covers, axis=1) for covers in self.covers(patterns)])

    def class_sums(self, patterns: Sequence[Pattern], per_row: Array) -> Array:
        """The sum of ``per_row`` over each pattern's rows of each class, in shape (patterns, classes)."""
        classes = range(self.n_classes)
        sums = ([term_weights(c, per_row * (self.y == k)) for k in classes] for c in self.covers(patterns))
        return np.hstack([*sums]).T

    def conditions(self, terms: Sequence[Term]) -> tuple[Condition, ...]:
        """A conjunction in words, one condition to a column."""
        conditions = [self.features[at].condition(mask) for at, mask in terms]
        is_settled = any(isinstance(self.features[at], Given) for at, _ in terms)
        if is_settled or len({c.column for c in conditions}) == len(conditions):
            return tuple(sorted(conditions, key=lambda condition: not isinstance(condition, Slope)))
        # A feature without cuts only tells blanks from the rest. The column's other features see a typical value in
        # a blank, so their conditions neither imply nor exclude it.
        apart = [c for c, (at, _) in zip(conditions, terms, strict=True) if self.features[at].levels == 1]
        columns = {self.features[at].column.name: self.features[at].column for at, _ in terms}
        return *merged([c for c in conditions if c not in apart], columns), *dict.fromkeys(apart)

    def is_listable(self, terms: Sequence[Term]) -> bool:
        """Whether no condition of a conjunction lists more values than a reader should have to scan."""
        listed: dict[str, int] = {}
        for at, mask in terms:
            if isinstance(feature := self.features[at], Nominal):
                listed[feature.column.name] = listed.get(feature.column.name, 0) + feature.listed(mask)
        return max(listed.values(), default=0) <= MAX_LISTED_VALUES

    def subset(self, rows: Array | slice) -> "Context":
        codes = self.codes[:, rows].copy() if isinstance(rows, slice) else self.codes.take(rows, axis=1)
        per_row = {name: getattr(self, name) for name in ("y", "count", "weight", "rows")}
        return replace(self, codes=codes, **{name: cells[rows] for name, cells in per_row.items()})

    def keeping(self, splits: Sequence[tuple[int, int]]) -> "Context":
        """The context of some binary features only, each a feature's index and one of its ``splits``."""
        chosen: dict[int, list[int]] = {at: [] for at in range(self.n_searched, len(self.features))}
        for at, split in sorted(splits):
            chosen.setdefault(at, []).append(split)
        narrowed = {at: self.features[at].keeping(kept) for at, kept in sorted(chosen.items())}
        rows = [recode[self.codes[at]] for at, (_, recode) in narrowed.items()]
        codes = np.array(rows, np.uint8).reshape(-1, len(self))
        return replace(self, features=tuple(feature for feature, _ in narrowed.values()), codes=codes)
