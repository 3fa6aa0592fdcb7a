"""A model with the rows at hand for it, and its figures on them. An edit gives new evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.assess.evaluate import evaluate
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError
from ladle.explain.unusual import unusual_input
from ladle.model.model import RuleModel
from ladle.outcomes.estimates import title
from ladle.report.report import report_content
from ladle.rules.rule import Rule
from ladle.table.fingerprint import row_hashes, table_hash
from ladle.table.kinds import typed
from ladle.workflows.datafile import Labelled
from ladle.workflows.edit import Change
from ladle.workflows.fit import with_validation


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model and its ``evaluation``, on the ``test`` rows if there are any and otherwise on the ``training`` rows.

    ``questions`` has a column for any of ``evaluate``'s ``by``, ``order`` and ``compare``.
    """

    model: RuleModel
    training: Labelled | None = None
    evaluation: Evaluation | None = None
    cv: int = 5
    test: Labelled | None = None
    questions: Mapping[str, str] = field(default_factory=dict)

    @property
    def rows(self) -> Labelled | None:
        return self.test or self.training

    def training_for(self, work: str) -> Labelled:
        if self.training is None:
            raise LadleError(f"{work} needs the training table. Add it under Evidence.")
        return self.training

    def evaluated(self, **changes: Any) -> "Evidence":
        """The evidence with some fields changed, and with the figures that follow."""
        after = replace(self, evaluation=None, **changes)
        if (rows := after.rows) is None:
            return after
        asked: Any = {name: [own] if name == "compare" else own for name, own in after.questions.items()}
        found = evaluate(after.model, rows.table, rows.y, cv=self.cv, sample_weight=rows.weights, **asked)
        return replace(after, evaluation=found)

    def with_rows(self, rows: Labelled) -> "Evidence":
        """The evidence with a table added. The training table is cross-validated, and any other is a test set."""
        if self.model.was_fitted_on(rows.table, rows.y):
            return self.evaluated(training=rows, test=None, questions={})
        return self.evaluated(test=rows, questions={})

    def rows_for(self, change: Change) -> Labelled | None:
        """The rows that a change is made with."""
        if change.refit:
            return self.training_for("Fitting the points again")
        if change.recalibrate:
            if self.test is None:
                raise LadleError("Recalibration needs other labelled rows. Test the model on them first.")
            return self.test
        # A scale counts its bands of score again, unless they are of the rows that the model was recalibrated on.
        recounts = change.scale and self.model.history.recalibrated_on is None
        return self.training if change.edits_rules or recounts else None

    def changed(self, change: Change) -> "Evidence":
        rows = self.rows_for(change)
        model = change.made_to(self.model, *((rows.table, rows.y, rows.weights) if rows else ()))
        if change.cut_points is None or self.evaluation is None or self.questions:
            return self.evaluated(model=model)
        found = self.evaluation.at_cut_of(model)  # another cut needs no new fits
        model = with_validation(model, found) if found.basis == "cross-validation" else model
        return replace(self, model=model, evaluation=found)

    @cached_property
    def cautions(self) -> list[str]:
        """What was left out of the test rows, and how they are unlike the training rows."""
        if self.test is None or self.evaluation is None:
            return []
        model, table = self.model, self.test.table
        notes = [*table.file.notes, *unusual_input(model.evaluator.columns.values(), *model.read(table))]
        if np.isnan(self.evaluation.leading[main := self.evaluation.main].value):
            notes.append(f"The {title(main)} is not known: the outcome does not vary enough in these rows.")
        return notes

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

    def unlike(self, other: "Evidence") -> str | None:
        """Why the figures of two models cannot be set against each other. None if they can."""
        ours, theirs = self.evaluation, other.evaluation
        if not (ours and theirs and self.rows and other.rows):
            return "A model has no figures until it is given labelled rows, under its Evidence."
        if len({(e.outcome.kind, e.outcome.columns, e.classes, e.positive) for e in (ours, theirs)}) > 1:
            return "They predict different outcomes, or have different classes of interest."
        pair = (self.model, self.rows, ours), (other.model, other.rows, theirs)
        kinds = {
            name: kind
            for name, kind in self.model.kinds.items()
            if other.model.kinds.get(name) == kind and all(rows.table.index.get(name) for _, rows, _ in pair)
        }
        if not kinds:
            return "They share no column, so Ladle cannot tell whether they were tested on the same rows."
        columns = typed(self.model.align_present(self.rows.table, kinds), kinds).usable
        tables, folds = set(), set()
        for model, rows, found in pair:
            hashes = row_hashes(model.align_present(rows.table, kinds), columns)
            tables.add(table_hash(model.target_of(rows.table, rows.y).hashed(hashes)))
            hashes = row_hashes(model.align_present(found.cases.table, kinds), columns)
            folds.add(frozenset(table_hash(hashes[fold.rows]) for fold in found.folds))
        if len(tables) > 1:
            return "They were tested on different rows."
        if ours.basis != theirs.basis or bool(self.overlap) != bool(other.overlap):
            return "The rows are the same, but one model may have learned from more of them than the other."
        if len(folds) > 1:
            return "The rows are the same, but they were split into different folds."
        if not np.array_equal(np.sort(ours.units.weight), np.sort(theirs.units.weight)):
            return "The rows are the same, but they were weighted differently."
        return None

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
        content = report_content(self.model, self.rows.table, self.rows.y, evaluation, self.rows.weights)
        return content | {"cautions": self.cautions}
