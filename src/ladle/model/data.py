"""``ModelData``: all that a fitted model holds, and how it knows its training table."""

import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Annotated, Any, NamedTuple, Self, TypeVar, get_args

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from ladle.arrays import Array
from ladle.errors import LadleError, LadleWarning, Note, NoteKind, require
from ladle.model.majority import Majority
from ladle.model.votes import PAPER_VOTES, Vote
from ladle.outcomes.bands import Band
from ladle.outcomes.outcome import Outcome, Target
from ladle.rules.link import Link
from ladle.rules.rule import Rule
from ladle.rules.ruleset import RuleSet
from ladle.table.align import align
from ladle.table.column import Profile
from ladle.table.fingerprint import row_hashes, table_hash
from ladle.table.kinds import typed
from ladle.table.labels import Label
from ladle.table.table import Table, as_table


def _saved_note(pair: Any) -> Note:
    require(isinstance(pair, list) and [*map(type, pair)] == [str, str], "A note must be a kind and a text")
    return Note(pair[0] if pair[0] in get_args(NoteKind) else "other", pair[1])


# A model's file holds a note as its kind and its template, so that each interface can word it.
SavedNote = Annotated[
    Note, PlainValidator(_saved_note), PlainSerializer(lambda note: (note.kind, note.template))
]


@dataclass(frozen=True)
class Population:
    """The rows that monitoring compares a batch with.

    ``rules`` has, by premise, the share of rows for which a rule counts and its mean level.
    """

    rows: int
    rules: Mapping[str, tuple[float, float]]
    profiles: Mapping[str, Profile]


@dataclass(frozen=True)
class History:
    """Where a model came from. ``data_hash`` ignores the order of rows and columns."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    data_hash: str | None = None
    earlier_hashes: tuple[str, ...] = ()  # of the tables that it was fitted on before a refit
    group: str | None = None  # the column that said whose row each was
    people: int | None = None  # how many there were, if some had several rows
    target_gaps: tuple[str, ...] = ()  # what marked a gap in the training file's target
    weighted: bool = False
    weight_column: str | None = None  # the file's column that held the weights
    class_weighted: bool = False
    recalibrated_on: Population | None = None
    notes: tuple[SavedNote, ...] = ()
    edits: tuple[str, ...] = ()
    adjustments: tuple[str, ...] = ()  # of the scale or the cut, which cross-validation repeats in each fold
    has_own_cut: bool = False
    last_number: int = 0  # the highest number that a rule has had, so that no number is given twice
    validation: Mapping[str, int | float | str | None] | None = None


class BinCount(NamedTuple):
    """A bin's text, its training rows and the positives among them. Both are None where the privacy floor bars them."""

    cells: str
    rows: int | None
    positives: int | None


class Member(NamedTuple):
    """What a member of an ensemble has besides its rules: each class's starting points, and perhaps a cut."""

    start: tuple[int, ...]
    cut: int | None


@dataclass(frozen=True, repr=False, kw_only=True)
class ModelData(RuleSet):
    """An ensemble has ``members``, each of which decides by the ``vote``."""

    outcome: Outcome
    vote: Vote = "fitted"
    members: tuple[Member, ...] = ()
    uncovered_rows: int | None = field(default=None, compare=False)
    bands: tuple[Band, ...] = field(default=(), compare=False)
    bin_counts: Mapping[str, tuple[BinCount, ...]] = field(default_factory=dict, compare=False)
    history: History = field(default=History(), compare=False)

    def __post_init__(self) -> None:
        numbers = count(1 + self.last_number)
        numbered = (rule if rule.number else replace(rule, number=next(numbers)) for rule in self.rules)
        object.__setattr__(self, "rules", tuple(numbered))

    @property
    def last_number(self) -> int:
        return max([self.history.last_number, *(rule.number or 0 for rule in self.rules)])

    @property
    def target(self) -> str:
        """The name of the column that the model predicts."""
        return self.outcome.name

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes, as a tuple. It is empty for an outcome without classes."""
        return self.outcome.classes

    @property
    def classes_(self) -> Array:
        """The classes as an array, in the order of the columns of ``predict_proba``."""
        return self.outcome.answers(np.arange(len(self.classes)))

    @property
    def positive(self) -> int | None:
        """The position of the positive class in ``classes``, or None if there is none."""
        return self.outcome.positive

    @property
    def cut(self) -> int | None:
        """The stored score from which a row is flagged, or None if the model has no cut of its own."""
        return self.outcome.cut

    @cached_property
    def link(self) -> Link:
        if self.members:
            return Majority.like(self.outcome, members=self.member_models)
        return self.outcome if self.vote == "fitted" else PAPER_VOTES[self.vote].like(self.outcome)

    @cached_property
    def member_models(self) -> tuple[Self, ...]:
        """Each member of an ensemble as a model of its own. It is empty for any other model."""
        rules: list[list[Rule]] = [[] for _ in self.members]
        for rule in self.rules if self.members else ():
            rules[(rule.member or 1) - 1].append(replace(rule, member=None))
        history = History(self.history.settings, edits=("taken out of its ensemble",))
        alone = replace(self, members=(), bands=(), uncovered_rows=None, history=history)
        models = []
        for member, own in zip(self.members, rules, strict=True):
            start = dict(zip(self.classes, member.start, strict=True))
            models.append(replace(alone, rules=tuple(own), start=start).with_outcome(cut=member.cut))
        return tuple(models)

    def with_outcome(self, **changes: Any) -> Self:
        changes = {name: value for name, value in changes.items() if value != getattr(self.outcome, name)}
        return replace(self, outcome=replace(self.outcome, **changes)) if changes else self

    def with_history(self, **changes: Any) -> Self:
        return replace(self, history=replace(self.history, **changes))

    @property
    def rule_importances(self) -> Array:
        """How much each rule moves the score: the standard deviation of its points over the training rows."""
        sizes = [math.hypot(*points) for points in self.sums.points]
        return np.asarray(np.multiply(sizes, [self.level_of(rule).deviation for rule in self.rules]))

    @property
    def kinds(self) -> dict[str, str]:
        """The ``kinds`` under which any table is read as the training table was. It may hold new ranks."""
        return {c.name: "category" if c.is_coded else c.kind for c in self.columns if c.kind}

    def align_present(self, X: Any, wanted: Iterable[str]) -> Table:
        """Those of the ``wanted`` training columns that ``X`` has."""
        table = as_table(X)
        present = [name for name in wanted if not (self.named and table.named) or table.index.get(name)]
        return replace(align(table, list(self.column), self.named, present, "the model"), named=self.named)

    def target_of(self, X: Any, y: Any) -> Target:
        """Labelled rows, read as the model's outcome."""
        table = as_table(X)
        target = self.outcome.reread(y, len(table))
        return self.outcome.settled(target, self.align(table) if self.link.exposed_by else table, {})

    def hash_of(self, X: Any, y: Any) -> str | None:
        """What ``history.data_hash`` would be for this table; None if it lacks a column or cannot be read."""
        try:
            with warnings.catch_warnings(action="ignore", category=LadleWarning):
                table = typed(align(X, list(self.column), self.named, self.kinds, "the model"), self.kinds)
                target = self.target_of(X, y)
                return table_hash(target.hashed(row_hashes(table, table.columns.values())))
        except LadleError:
            return None

    def was_fitted_on(self, X: Any, y: Any) -> bool:
        """Whether the table ``X`` with the outcomes ``y`` is the training table, in any order of rows and columns."""
        return self.history.data_hash is not None and self.hash_of(X, y) == self.history.data_hash


Model = TypeVar("Model", bound=ModelData)
