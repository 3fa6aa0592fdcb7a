"""A model with the rows at hand for it, and its figures on them. An edit gives new evidence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.assess.evaluate import evaluate, score
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError
from ladle.model.model import RuleModel
from ladle.report.report import report_content
from ladle.rules.rule import Rule
from ladle.table.fingerprint import row_hashes
from ladle.table.kinds import typed
from ladle.table.table import Table
from ladle.workflows.edit import edit_model
from ladle.workflows.recipe import Change


@dataclass(frozen=True)
class Labelled:
    """A file's name, its features, its outcome and any weights."""

    name: str
    table: Table
    y: Any
    weights: Any = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model and its ``evaluation``, on the ``test`` rows if there are any and otherwise on the ``training`` rows."""

    model: RuleModel
    training: Labelled | None = None
    test: Labelled | None = None
    evaluation: Evaluation | None = None

    @property
    def rows(self) -> Labelled | None:
        return self.test or self.training

    def with_rows(self, rows: Labelled) -> "Evidence":
        """The evidence with a table added. The training table is cross-validated, and any other is a test set."""
        training, test = (
            (rows, None) if self.model.was_fitted_on(rows.table, rows.y) else (self.training, rows)
        )
        evaluation = evaluate(self.model, rows.table, rows.y, sample_weight=rows.weights)
        return Evidence(self.model, training, test, evaluation)

    def untested(self) -> "Evidence":
        alone = Evidence(self.model)
        return alone if self.training is None else alone.with_rows(self.training)

    def changed(self, change: Change) -> "Evidence":
        if change.cut is not None:
            model = self.model.with_cut(points=change.cut)
            return replace(self, model=model, evaluation=self.evaluation and self.evaluation.at_cut_of(model))
        if change.refit and self.training is None:
            raise LadleError(
                "The points can be fitted again only with the training table. Add it under Evidence."
            )
        X, y = (None, None) if self.training is None else (self.training.table, self.training.y)
        weights, rows = self.training and self.training.weights, self.rows
        model = edit_model(
            self.model, change.remove, change.add, X, y, change.refit, change.replace.items(), weights
        )
        evaluation = score(model, rows.table, rows.y, sample_weight=rows.weights) if rows else None
        return replace(self, model=model, evaluation=evaluation)

    @cached_property
    def overlap(self) -> int:
        """How many test rows are the same as some training row, in every column that both have."""
        if self.training is None or self.test is None:
            return 0
        kinds = {name: kind for name, kind in self.model.kinds.items() if self.training.table.index.get(name)}
        training = typed(self.model.align_present(self.training.table, kinds), kinds)
        test = self.model.align_present(self.test.table, kinds)
        columns = [column for column in training.usable if column.name in test.positions]
        return int(np.isin(row_hashes(test, columns), row_hashes(training, columns)).sum())

    def is_comparable(self, other: "Evidence") -> bool:
        """Whether both have figures of one kind, for the same outcome in the same rows."""
        ours, theirs = self.evaluation, other.evaluation
        if ours is None or theirs is None:
            return False
        outcomes = [e.tested.actual[np.argsort(e.rows)] for e in (ours, theirs)]
        kinds = {(e.basis, e.classes, e.positive) for e in (ours, theirs)}
        return len(kinds) == 1 and np.array_equal(outcomes[0], outcomes[1])

    def covered_by(self, rule: Rule, rows: Labelled) -> Array:
        """The positions of the rows for which a rule counts."""
        model = self.model if self.model.parts[0].link.first_only else replace(self.model, rules=(rule,))
        return np.flatnonzero(model.counted(*model.read(rows.table))[:, model.rules.index(rule)])

    @cached_property
    def report(self) -> dict[str, Any]:
        if self.rows is None or self.evaluation is None:
            raise LadleError("A report needs labelled rows. Add a file of them under Evidence.")
        said = f" {self.overlap:,} of them are the same as training rows." if self.overlap else ""
        evaluation = replace(self.evaluation, method=self.evaluation.method + said)
        return report_content(self.model, self.rows.table, self.rows.y, evaluation, self.rows.weights)
