"""``RuleSet``: the data of a fitted model, and how it reads and scores a table."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError, LadleWarning, Note
from ladle.model.bands import Band
from ladle.model.links import Link, Scorecard
from ladle.model.majority import Majority, Member
from ladle.model.votes import Vote, link_type
from ladle.rules.evaluator import Evaluator, Values, blocks
from ladle.rules.rule import Rule
from ladle.table.align import align
from ladle.table.column import Column
from ladle.table.fingerprint import row_hashes, table_hash
from ladle.table.kinds import typed
from ladle.table.labels import Label, Labels, codes_among
from ladle.table.outcomes import read_outcome
from ladle.table.table import Table, as_table


@dataclass(frozen=True)
class History:
    """Where a model came from. ``data_hash`` ignores the order of rows and columns."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    data_hash: str | None = None
    earlier_hashes: tuple[str, ...] = ()  # of the tables that it was fitted on before a refit
    group: str | None = None  # the column that said whose row each was
    people: int | None = None  # how many there were, if some had several rows
    weighted: bool = False
    class_weighted: bool = False
    notes: tuple[Note, ...] = ()
    edits: tuple[str, ...] = ()
    adjustments: tuple[str, ...] = ()  # of the scale or the cut, which cross-validation repeats in each fold
    has_own_cut: bool = False
    last_number: int = 0  # the highest that a rule has had, so that a removed rule's is not given again
    validation: Mapping[str, int | float | str | None] | None = None


@dataclass(frozen=True, repr=False)
class RuleSet:
    """Rules, their link, and what is needed to apply them to a raw table.

    ``classes`` are sorted. ``start`` (each class's starting points) and ``class_rows`` follow that
    order; ``preference`` and ``positive`` are indices into it, as is the ``order`` of ordered classes.
    With a ``cut``, the positive class is
    predicted from that score up. ``columns`` are all the training columns, in order. A model of times has
    a ``baseline`` hazard, and the name of its ``event`` column. ``scale`` is a lender's, if it has one, and
    ``bands`` are those of its training scores. An ensemble has ``members``, each of which has the ``vote``.
    """

    target: str
    classes: tuple[Label, ...]
    columns: tuple[Column, ...] = field(compare=False)
    rules: tuple[Rule, ...]
    vote: Vote
    start: tuple[float, ...]
    preference: tuple[int, ...]
    positive: int | None = None
    cut: int | None = None
    class_rows: tuple[int, ...] = field(default=(), compare=False)
    uncovered_rows: int | None = field(default=None, compare=False)
    label_dtype: str = field(default="object", compare=False)
    order: tuple[int, ...] = field(default=(), compare=False)
    baseline: tuple[tuple[float, float], ...] = ()
    scale: tuple[float, ...] = ()
    members: tuple[Member, ...] = ()
    bands: tuple[Band, ...] = field(default=(), compare=False)
    event: str | None = field(default=None, compare=False)
    named: bool = field(default=True, compare=False)
    history: History = field(default=History(), compare=False)

    def __post_init__(self) -> None:
        numbers = count(1 + max([self.history.last_number, *(rule.number or 0 for rule in self.rules)]))
        numbered = (rule if rule.number else replace(rule, number=next(numbers)) for rule in self.rules)
        object.__setattr__(self, "rules", tuple(numbered))

    @cached_property
    def classes_(self) -> Array:
        return np.array(self.classes, dtype=self.label_dtype)

    @cached_property
    def column(self) -> dict[str, Column]:
        """Each column by name."""
        return {column.name: column for column in self.columns}

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.rules, self.column)

    @cached_property
    def member_models(self) -> tuple[Self, ...]:
        """Each member of an ensemble as a model of its own."""
        rules: list[list[Rule]] = [[] for _ in self.members]
        for rule in self.rules if self.members else ():
            rules[(rule.member or 1) - 1].append(replace(rule, member=None))
        history = History(self.history.settings, edits=("taken out of its ensemble",))
        alone = replace(self, members=(), bands=(), uncovered_rows=None, history=history)
        pairs = zip(self.members, rules, strict=True)
        return tuple(replace(alone, rules=tuple(own), start=start, cut=cut) for (start, cut), own in pairs)

    @cached_property
    def link(self) -> Link:
        if self.members:
            members = tuple(member.link for member in self.member_models)
            about = self.classes, self.rules, self.start, self.preference, self.positive
            return Majority(*about, cut=None, order=self.order, members=members)
        kind = Scorecard if self.scale else link_type(self.vote, len(self.classes))
        return kind(
            self.classes,
            self.rules,
            self.start,
            self.preference,
            self.positive,
            self.cut,
            self.order,
            self.baseline,
            self.scale,
        )

    @property
    def n_conditions(self) -> int:
        return sum(len(rule.conditions) for rule in self.rules)

    @property
    def kinds(self) -> dict[str, str]:
        """The ``kinds`` under which any table is read as the training table was. Ranks may be new ones."""
        return {c.name: "category" if c.is_coded else c.kind for c in self.columns if c.kind}

    def align(self, X: Any, owner: str = "the model") -> Table:
        """The columns of ``X`` that the rules use."""
        return align(X, list(self.column), self.named, self.evaluator.columns, owner)

    def align_present(self, X: Any, wanted: Iterable[str]) -> Table:
        """Those of the ``wanted`` training columns that ``X`` has."""
        table = as_table(X)
        present = [name for name in wanted if not (self.named and table.named) or table.index.get(name)]
        return replace(align(table, list(self.column), self.named, present, "the model"), named=self.named)

    @property
    def event_label(self) -> Any:
        return self.history.settings.get("pos_label")

    def outcome(self, y: Any, n_rows: int) -> Labels:
        """``y`` in this model's terms."""
        labels = read_outcome(y, n_rows, self.link.task, self.event_label)
        codes = codes_among(labels, self.classes) if labels.values is None else labels.codes
        return replace(labels, classes=self.classes_, codes=codes, order=self.order)

    def predicted(self, score: Array) -> Array:
        """Each row's class, number or points."""
        winners = self.link.winners(score)
        return np.asarray(self.classes_[winners] if self.link.task == "classes" else winners)

    def hash_of(self, X: Any, y: Any) -> str | None:
        """The hash that ``history.data_hash`` would be for this table; None if it lacks a column or cannot be read."""
        try:
            with warnings.catch_warnings(action="ignore", category=LadleWarning):
                table = typed(align(X, list(self.column), self.named, self.kinds, "the model"), self.kinds)
                labels = read_outcome(y, len(table), self.link.task, self.event_label)
                named = labels if labels.values is None else replace(labels, classes=self.classes_)
                return table_hash(row_hashes(table, table.columns.values()), named)
        except LadleError:
            return None

    def was_fitted_on(self, X: Any, y: Any) -> bool:
        return self.history.data_hash is not None and self.hash_of(X, y) == self.history.data_hash

    def read(self, X: Any, owner: str = "the model") -> tuple[Values, int]:
        """What the rules look at in ``X``, and the number of rows."""
        table = self.align(X, owner)
        return self.evaluator.read(table), len(table)

    def score(self, values: Values, n_rows: int) -> Array:
        """Shape (outputs, rows)."""
        score = np.empty((len(self.link.start), n_rows))
        for rows, block in blocks(values, n_rows):
            score[:, rows] = self.link.score(self.evaluator.fired(block), rows.stop - rows.start)
        return score

    def counted(self, values: Values, n_rows: int) -> Array:
        """Whether each rule's points count for each row, in shape (rows, rules)."""
        counting = self.link.counting(self.evaluator.matrix(values, n_rows).T)
        return np.array([*counting], bool).reshape(len(self.rules), n_rows).T

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone; the evaluator holds closures."""
        return {f.name: getattr(self, f.name) for f in fields(self)}


def as_stored(columns: Iterable[Column], rules: Iterable[Rule]) -> tuple[Column, ...]:
    """The columns with values from the data only where a rule needs them."""
    used = {condition.column for rule in rules for condition in rule.conditions}
    return tuple(column if column.name in used else column.bare() for column in columns)
