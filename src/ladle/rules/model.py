"""``RuleModel``: rules and their vote as plain data, apart from any learner."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, LadleWarning, excerpt, warn
from ladle.rules import printing
from ladle.rules.evaluator import Evaluator, Values, blocks
from ladle.rules.explain import Explanation, explain_rows
from ladle.rules.parse import Parser
from ladle.rules.rule import Rule
from ladle.rules.voting import Tally, Vote
from ladle.table.align import align
from ladle.table.column import Column
from ladle.table.fingerprint import row_hashes, table_hash
from ladle.table.kinds import Declared, fit_column
from ladle.table.labels import Label, read_labels
from ladle.table.table import Table, as_table, name_key
from ladle.text import plural

_PLAIN_CELLS = (str, float, int, type(None))


@dataclass(frozen=True)
class History:
    """Where a model came from. ``data_hash`` ignores the order of rows and columns."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    data_hash: str | None = None
    earlier_hashes: tuple[str, ...] = ()  # of the tables that it was fitted on before a refit
    weighted: bool = False
    notes: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    validation: Mapping[str, Any] | None = None

    def pairs(self, setting: str) -> dict[Any, Any]:
        """A recorded setting that is a mapping, or else an empty one."""
        try:
            return dict(self.settings[setting]["pairs"])
        except (KeyError, TypeError, ValueError):
            return {}


@dataclass(frozen=True, repr=False)
class RuleModel:
    """Rules, their vote, and what is needed to apply them to a raw table. A model never changes.

    ``classes`` are sorted. ``start`` (each class's starting points) and ``class_rows`` follow that
    order; ``preference`` and ``positive`` are indices into it. With a ``cut``, the positive class is
    predicted whenever it leads by at least that many points. ``columns`` are all the training
    columns, in order, and hold categories only where a rule uses them.
    """

    target: str
    classes: tuple[Label, ...]
    columns: tuple[Column, ...] = field(compare=False)
    rules: tuple[Rule, ...]
    vote: Vote
    start: tuple[int, ...]
    preference: tuple[int, ...]
    positive: int | None = None
    cut: int | None = None
    class_rows: tuple[int, ...] = field(default=(), compare=False)
    uncovered_rows: int | None = field(default=None, compare=False)
    label_dtype: str = field(default="object", compare=False)
    named: bool = field(default=True, compare=False)
    history: History = field(default=History(), compare=False)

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
    def tally(self) -> Tally:
        return Tally(self)

    @property
    def n_conditions(self) -> int:
        return sum(len(rule.conditions) for rule in self.rules)

    def align(self, X: Any, owner: str = "the model") -> Table:
        """The columns of ``X`` that the rules use."""
        return align(X, list(self.column), self.named, self.evaluator.columns, owner)

    def align_present(self, X: Any, wanted: Iterable[str]) -> Table:
        """Those of the ``wanted`` training columns that ``X`` has."""
        table = as_table(X)
        present = [name for name in wanted if not (self.named and table.named) or table.index.get(name)]
        return replace(align(table, list(self.column), self.named, present, "the model"), named=self.named)

    def declared(self, column: Column) -> Declared:
        """The entry in ``kinds`` that gives a column again."""
        if column.kind != "ordinal":
            return str(column.kind)
        given = {name_key(name): kind for name, kind in self.history.pairs("kinds").items()}
        return list(column.categories) or given.get(name_key(column.name), "ordinal")

    def hash_of(self, X: Any, y: Any) -> str | None:
        """The hash that ``history.data_hash`` would be for this table; None if it lacks a column or cannot be read."""
        kinds = {c.name: "category" if c.is_coded else c.kind for c in self.columns if c.kind}
        try:
            with warnings.catch_warnings(action="ignore", category=LadleWarning):
                table = align(X, list(self.column), self.named, kinds, "the model")
                columns = [fit_column(table, name, kind)[0] for name, kind in kinds.items()]
                return table_hash(row_hashes(table, columns), read_labels(y, len(table)))
        except LadleError:
            return None

    def was_fitted_on(self, X: Any, y: Any) -> bool:
        return self.history.data_hash is not None and self.hash_of(X, y) == self.history.data_hash

    def read(self, X: Any, owner: str = "the model") -> tuple[Values, int]:
        """What the rules look at in ``X``, and the number of rows."""
        table = self.align(X, owner)
        return self.evaluator.read(table), len(table)

    def scores(self, X: Any, owner: str = "the model") -> Array:
        """Each class's points, or its share of the vote, in shape (classes, rows)."""
        row = self._plain_row(X)
        values, n_rows = self.read(X, owner) if row is None else (row, 1)
        if unseen := self.unseen(values):
            warn(unseen)
        return (
            self.score_values(values, n_rows)
            if row is None
            else self.tally.scores(self.evaluator.fired(row), 1)
        )

    def unseen(self, values: Values) -> str:
        """A sentence on the cells that match no stored category, if there are any."""
        coded = (column for column in self.evaluator.columns.values() if column.is_coded)
        counts = {c.name: int(np.count_nonzero(values[c.name, None] == c.unseen)) for c in coded}
        found = ", ".join(
            f"{excerpt(name)} in {plural(count, 'row')}" for name, count in counts.items() if count
        )
        return found and f"Some categories are new to the model, or were too rare to store: {found}."

    def score_values(self, values: Values, n_rows: int) -> Array:
        scores = np.empty((len(self.classes), n_rows))
        for rows, block in blocks(values, n_rows):
            scores[:, rows] = self.tally.scores(self.evaluator.fired(block), rows.stop - rows.start)
        return scores

    def _plain_row(self, X: Any) -> Values | None:
        """One row from a dict, read without building a table; None if ``X`` is anything else."""
        columns = self.evaluator.columns
        if type(X) is not dict or not columns or any(c.is_structured for c in columns.values()):
            return None
        if not all(isinstance(X.get(name, X), _PLAIN_CELLS) for name in columns):
            return None
        return {(name, None): column.read_one(X[name]) for name, column in columns.items()}

    def predict(self, X: Any) -> Array:
        """Each row's class. ``X`` is any table, or one row as a dict."""
        return np.asarray(self.classes_[self.tally.winners(self.scores(X))])

    def predict_proba(self, X: Any) -> Array:
        """Shape (rows, classes), in the order of ``classes_``."""
        return self.tally.probabilities(self.scores(X))

    def fires(self, X: Any) -> Array:
        """Whether each rule's conditions hold for each row, in shape (rows, rules)."""
        return self.evaluator.matrix(*self.read(X))

    def covered(self, X: Any) -> Array:
        """Whether any rule fires for each row. Under the papers' votes the others get the fallback class."""
        values, n_rows = self.read(X)
        covered = np.zeros(n_rows, bool)
        for rows, block in blocks(values, n_rows):
            for fires in self.evaluator.fired(block):
                covered[rows] |= fires
        return covered

    def explain(self, X: Any) -> list[Explanation]:
        """Why each row gets its answer."""
        return explain_rows(self, self.align(X))

    def parse_rule(self, text: str) -> Rule:
        """The rule that ``text`` stands for: ``model.parse_rule(str(rule)) == rule``."""
        return Parser(self.columns, self.classes).rule(text)

    def to_frame(self) -> pd.DataFrame:
        """One row for each rule, with its counts on the training rows."""
        return printing.rule_frame(self)

    def plot_coverage(self, X: Any = None, y: Any = None, ax: Any = None) -> Any:
        """Plot the rules by own and opposite rows covered, in training or in ``X``, and return the axes."""
        from ladle.publish.coverage import plot_coverage

        return plot_coverage(self, X, y, ax)

    def add_rule(self, rule: str | Rule, X: Any = None, y: Any = None) -> "RuleModel":
        """A new model with one more rule, such as "age >= 60 -> die +12". Without points it gets 10.

        Given labelled rows, the record of the edit has figures from before and after it.
        """
        from ladle.rules.editing import add_rule

        return add_rule(self, rule, X, y)

    def remove_rule(self, rule: str | Rule, X: Any = None, y: Any = None) -> "RuleModel":
        """A new model without a rule, given by its name ("R3") or its text."""
        from ladle.rules.editing import remove_rule

        return remove_rule(self, rule, X, y)

    def to_sql(self, table: str, dialect: str = "postgres", prefix: str | None = None) -> str:
        """A SELECT of ``table`` with its predictions, for "sqlite", "duckdb", "postgres" or "spark".

        ``prefix`` starts the names of the answers, for a table that has a ``prediction`` already. By default
        it is "ladle_" if the training table had one.
        """
        from ladle.publish.sql import to_sql

        return to_sql(self, table, dialect, prefix)

    def to_python(self) -> str:
        """The source of a module with ``predict(row)``, which needs only the standard library."""
        from ladle.publish.python import to_python

        return to_python(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        from ladle.rules.store import save

        save(self, path)

    def __str__(self) -> str:
        return printing.model_text(self)

    def __repr__(self) -> str:
        return f"<RuleModel of {self.target!r}: {len(self.rules)} rules, {self.vote} vote>"

    def _repr_html_(self) -> str:
        return printing.model_html(self)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone; the evaluator holds closures."""
        return {f.name: getattr(self, f.name) for f in fields(self)}


def keep_used_categories(columns: tuple[Column, ...], rules: tuple[Rule, ...]) -> tuple[Column, ...]:
    """The columns as a model stores them: values from the data only where a rule needs them."""
    used = {condition.column for rule in rules for condition in rule.conditions}
    return tuple(c if c.name in used or not c.categories else c.keeping(()) for c in columns)
