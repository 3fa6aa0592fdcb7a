"""Fit and validate. The steps are separate, so that the rules can be shown while validation runs."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ladle.assess.evaluate import evaluate, score
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError, LadleWarning, Note, warn
from ladle.model.model import RuleModel
from ladle.table.table import Table
from ladle.workflows.edit import with_weight_column


@dataclass(frozen=True)
class Fit:
    """A fitted estimator with its table. ``model`` gains the figures of the ``validation``, once there is one."""

    estimator: Any
    table: Table
    y: Any
    model: RuleModel
    weights: pd.Series | None = None
    validation: Evaluation | None = None
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any, weights: pd.Series | None = None) -> "Fit":
        table = fit_quietly(estimator, X, y, weights)
        return cls(estimator, table, y, with_weight_column(estimator.model_, weights), weights)

    def validated(self, cv: int) -> "Fit":
        """The fit with its cross-validation or, if the table cannot be cross-validated, with a note that says why."""
        if not cv:
            return self
        try:
            given = {"cv": cv, "sample_weight": self.weights, **running(self.estimator)}
            found = evaluate(self.estimator, self.table, self.y, **given)
        except LadleError as error:
            return replace(self, notes=(Note("data", f"Not cross-validated. {error.template}"),))
        return replace(self, model=with_validation(self.model, found), validation=found)

    @property
    def evaluation(self) -> Evaluation:
        """The validation or, without one, the figures on the training rows."""
        return self.validation or score(self.model, self.table, self.y, sample_weight=self.weights)

    @property
    def cut_matters(self) -> bool:
        notes = self.model.history.notes
        return self.model.cut is not None or any(note.kind == "one answer" for note in notes)


def with_validation(model: RuleModel, found: Evaluation) -> RuleModel:
    """The model with the main figures of its cross-validation on record."""
    figures = {name: figure.value for name, figure in found.leading.items() if not math.isnan(figure.value)}
    return model.with_history(validation={"method": found.method, **figures})


def running(estimator: Any) -> dict[str, Any]:
    """The settings that an estimator's validation takes over from it."""
    return {name: getattr(estimator, name) for name in ("n_jobs", "random_state", "verbose")}


def fit_quietly(estimator: Any, X: Any, y: Any, weights: pd.Series | None = None) -> Table:
    """Fit, and return the typed table. Only warnings about settings are passed on: the audit holds the others."""
    table: Table = estimator.type_table(X)
    with warnings.catch_warnings(record=True, action="always", category=LadleWarning) as caught:
        estimator.fit(table, y, weights)
    for note in dict.fromkeys(getattr(warning.message, "args", [None])[0] for warning in caught):
        if isinstance(note, Note) and note.kind == "setting":
            warn(note)
    return table
