"""A model with the rows at hand for it, and its figures on them. An edit gives new evidence."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.assess.evaluate import evaluate
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError
from ladle.explain.unusual import unusual_input
from ladle.files.read import opened
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.outcomes.estimates import title
from ladle.report.report import report_content
from ladle.rules.rule import Rule
from ladle.table.fingerprint import row_hashes, table_hash
from ladle.table.kinds import typed
from ladle.table.table import Table
from ladle.workflows.edit import edit_model
from ladle.workflows.fit import with_validation
from ladle.workflows.inputs import model_data
from ladle.workflows.preview import Reading
from ladle.workflows.recipe import Change


@dataclass(frozen=True)
class Origin:
    """A file, how it is read, and all its columns, of which a model may use only some."""

    name: str
    path: str
    options: ReadOptions
    columns: tuple[str, ...]

    @classmethod
    def of(cls, name: str, path: str, options: ReadOptions) -> "Origin":
        with opened(path, options) as source:
            return cls(name, path, options, tuple(source.names))

    def labelled(self, model: RuleModel, *also: str | None) -> "Labelled":
        return Labelled(self.name, *model_data(self.path, model, None, self.options, *also), origin=self)


@dataclass(frozen=True)
class Questions:
    """The columns that give subgroups, the order in time, and a score in use."""

    by: str | None = None
    order: str | None = None
    score: str | None = None


@dataclass(frozen=True)
class Labelled:
    """A file's name, its features, its outcome and any weights."""

    name: str
    table: Table
    y: Any
    weights: Any = None
    origin: Origin | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model and its ``evaluation``, on the ``test`` rows if there are any and otherwise on the ``training`` rows."""

    model: RuleModel
    training: Labelled | None = None
    test: Labelled | None = None
    evaluation: Evaluation | None = None
    questions: Questions = Questions()
    earlier_folds: int = 5  # of the last cross-validation, for when the evaluation is of another kind

    @property
    def rows(self) -> Labelled | None:
        return self.test or self.training

    @property
    def folds(self) -> int:
        """How many folds a cross-validation has, so that one which is run again is the same."""
        found = self.evaluation
        is_usual = found is not None and found.basis == "cross-validation" and not self.questions.order
        return len(found.folds) if found and is_usual else self.earlier_folds

    def _evaluated(self, **changes: Any) -> "Evidence":
        """The evidence with some fields changed, and with the figures that follow."""
        after = replace(self, evaluation=None, earlier_folds=self.folds, **changes)
        if (rows := after.rows) is None:
            return after
        by, order, score = astuple(after.questions)
        asked = {"by": by, "order": order, "compare": [score] if score else False}
        found = evaluate(after.model, rows.table, rows.y, cv=self.folds, sample_weight=rows.weights, **asked)
        return replace(after, evaluation=found)

    def with_rows(self, rows: Labelled) -> "Evidence":
        """The evidence with a table added. The training table is cross-validated, and any other is a test set."""
        training, test = (
            (rows, None) if self.model.was_fitted_on(rows.table, rows.y) else (self.training, rows)
        )
        return self._evaluated(training=training, test=test, questions=Questions())

    def untested(self) -> "Evidence":
        return self._evaluated(test=None, questions=Questions())

    def asked(self, questions: Questions, origin: Origin) -> "Evidence":
        """The evidence with answers. The rows are read again from their ``origin``, for columns that were left out."""
        rows = origin.labelled(self.model, *astuple(questions))
        return self._evaluated(questions=questions, **{"test" if self.test else "training": rows})

    def scaling(self, base: float, odds: float, pdo: float) -> Change:
        # The bands of a recalibrated model are those of the rows that it was recalibrated on.
        recount = self.training is not None and self.model.history.recalibrated_on is None
        return Change(scale=(base, odds, pdo), recount=recount)

    def recalibration(self) -> Change:
        if self.test is None or self.test.origin is None:
            raise LadleError("Recalibration needs other labelled rows. Test the model on them first.")
        kinds = {name: self.model.kinds[name] for name in self.model.evaluator.columns}
        coded = {
            name: kind
            for name, kind in kinds.items()
            if kind == "category" and name in self.test.origin.columns
        }
        return Change(recalibrate=(self.test.name, Reading(self.test.origin.options, coded)))

    def _with_cut(self, cut: int) -> "Evidence":
        model = self.model.with_cut(points=cut)
        if self.evaluation is None or self.questions != Questions():
            return self._evaluated(model=model)
        found = self.evaluation.at_cut_of(model)
        if found.basis == "cross-validation":
            model = with_validation(model, found)
        return replace(self, model=model, evaluation=found)

    def changed(self, change: Change) -> "Evidence":
        if change.cut is not None:
            return self._with_cut(change.cut)
        if change.refit and self.training is None:
            raise LadleError(
                "The points can be fitted again only with the training table. Add it under Evidence."
            )
        X, y = (None, None) if self.training is None else (self.training.table, self.training.y)
        weights = self.training and self.training.weights
        model = edit_model(
            self.model, change.remove, change.add, X, y, change.refit, change.replace.items(), weights
        )
        if change.scale:
            model = model.scaled(*change.scale, X, y) if change.recount else model.scaled(*change.scale)
        if change.prevalence is not None:
            model = model.recalibrated(prevalence=change.prevalence)
        if change.recalibrate and self.test:
            model = model.recalibrated(self.test.table, self.test.y)
        return self._evaluated(model=model)

    @cached_property
    def cautions(self) -> list[str]:
        """What was left out of the test rows, and how they are unlike the training rows."""
        if self.test is None or self.evaluation is None:
            return []
        model, table = self.model, self.test.table
        notes = [*table.file.notes, *unusual_input(model.evaluator.columns.values(), *model.read(table))]
        if np.isnan(self.evaluation.leading[main := self.evaluation.main].value):
            notes.append(
                f"The {title(main)} is not known, since the outcome does not vary enough in these rows."
            )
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
