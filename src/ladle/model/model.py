"""``RuleModel``: what a user can do with a fitted model."""

import os
from typing import Any, Self

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import warn
from ladle.model import editing, printing, store
from ladle.model.evaluator import blocks
from ladle.model.explain import Explanation, explain_rows
from ladle.model.parse import Parser
from ladle.model.rule import Rule
from ladle.model.ruleset import RuleSet
from ladle.model.unusual import unusual_input


class RuleModel(RuleSet):
    """A fitted model, ``link(start + fires @ points)``, apart from any learner. It never changes.

    Wherever a method takes ``X``, that is any table, or one row as a dict.
    """

    def checked_score(self, X: Any, owner: str = "the model") -> Array:
        """The score in shape (outputs, rows), with a warning for each column unlike its training column."""
        row = self.evaluator.read_row(X)
        values, n_rows = self.read(X, owner) if row is None else (row, 1)
        for note in unusual_input(self.evaluator.columns.values(), values, n_rows):
            warn(note)
        return self.score(values, n_rows) if row is None else self.link.score(self.evaluator.fired(row), 1)

    def points(self, X: Any) -> Array:
        """The printout's score: one value a row or, where each class has a score, shape (rows, classes)."""
        score = self.checked_score(X)
        if self.link.is_logistic:
            score = score.astype(np.int64)
        return np.asarray(score[0] if len(score) == 1 else score.T)

    def predict(self, X: Any) -> Array:
        """Each row's class."""
        return np.asarray(self.classes_[self.link.winners(self.checked_score(X))])

    def predict_proba(self, X: Any) -> Array:
        """Shape (rows, classes), in the order of ``classes_``."""
        return self.link.proba(self.checked_score(X))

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

    def add_rule(self, rule: str | Rule, X: Any = None, y: Any = None) -> Self:
        """A new model with one more rule, such as "age >= 60 -> die +12". Without points it gets 10.

        Given labelled rows, the record of the edit has figures from before and after it.
        """
        return editing.add_rule(self, rule, X, y)

    def remove_rule(self, rule: str | Rule, X: Any = None, y: Any = None) -> Self:
        """A new model without a rule, given by its name ("R3") or its text. The others keep their names."""
        return editing.remove_rule(self, rule, X, y)

    def save(self, path: str | os.PathLike[str]) -> None:
        store.save(self, path)

    def plot_coverage(self, X: Any = None, y: Any = None, ax: Any = None) -> Any:
        """Plot the rules by own and opposite rows covered, in training or in ``X``, and return the axes."""
        from ladle.report.coverage import plot_coverage

        return plot_coverage(self, X, y, ax)

    def to_sql(
        self, table: str, dialect: str = "postgres", prefix: str | None = None, *, rules: bool = False
    ) -> str:
        """A SELECT of ``table`` with its predictions, for "sqlite", "duckdb", "postgres" or "spark".

        ``prefix`` starts every name that the query makes, for a table that has a ``prediction`` already. By
        default it is "ladle_" if the training table had one. ``rules`` adds the names of the rules that fired.
        """
        from ladle.export.sql import to_sql

        return to_sql(self, table, dialect, prefix, rules)

    def to_python(self) -> str:
        """The source of a module with ``predict(row)``, which needs only the standard library."""
        from ladle.export.python import to_python

        return to_python(self)

    def __str__(self) -> str:
        return printing.model_text(self)

    def __repr__(self) -> str:
        return f"<RuleModel of {self.target!r}: {len(self.rules)} rules, {self.vote} vote>"

    def _repr_html_(self) -> str:
        return printing.model_html(self)


def load(path: str | os.PathLike[str]) -> RuleModel:
    """Open a model that ``RuleModel.save`` or ``ladle fit`` wrote. Nothing in the file is executed."""
    return store.load(RuleModel, path)
