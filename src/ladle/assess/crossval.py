"""Cross-validation, with everything that is learned from labels refitted in each fold."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ladle.arrays import Array
from ladle.assess.evaluation import Evaluation, Fold
from ladle.errors import LadleError, LadleWarning, check_number
from ladle.estimators.base import TableEstimator
from ladle.model.words import word
from ladle.parallel import Workers
from ladle.table import fingerprint
from ladle.table.column import LeftOut
from ladle.table.folds import group_codes, make_folds, repeated_id, sample_rows
from ladle.table.kinds import column_name, typed
from ladle.table.labels import Labels, positive_class
from ladle.table.table import Table
from ladle.text import plural


@dataclass(frozen=True)
class CVPlan:
    """A typed table and its folds. Column kinds and the positive class are settled once, for all folds."""

    table: Table
    labels: Labels
    weights: Array | None
    positive: int | None
    assignments: list[Array]
    method: str
    independent: float

    def rows(self, estimator: Any, chosen: Array) -> Any:
        part = self.table.take(chosen)
        return part if _is_ours(estimator) else part.to_frame() if part.named else part.to_frame().to_numpy()

    def fit(self, estimator: Any, chosen: Array) -> Any:
        """A copy of ``estimator``, fitted on some of the rows."""
        name = f"{estimator.steps[-1][0]}__sample_weight" if hasattr(estimator, "steps") else "sample_weight"
        weighting = {} if self.weights is None else {name: self.weights[chosen]}
        return clone(estimator).fit(self.rows(estimator, chosen), self.labels.series(chosen), **weighting)

    def run(self, estimator: Any, workers: Workers) -> Evaluation:
        tasks = [(r, fold) for r, folds in enumerate(self.assignments) for fold in range(folds.max() + 1)]
        with warnings.catch_warnings(action="ignore", category=LadleWarning):  # the whole fit gives them once
            folds = workers.spread("Cross-validating", _run_fold, (self, estimator), tasks)
        classes = tuple(self.labels.classes.tolist())
        return Evaluation(
            "cross-validation",
            self.method,
            classes,
            self.positive,
            tuple(folds),
            len(self.assignments),
            self.independent,
        )


def plan(
    estimator: Any,
    table: Table,
    labels: Labels,
    weights: Array | None,
    cv: int,
    repeats: int,
    groups: Any,
    seed: int,
    pos_label: Any,
    max_rows: int | None,
) -> tuple[CVPlan, Any]:
    """The folds, and a copy of the estimator that need not guess in each what was settled for all."""
    check_number("cv", cv, 2, whole=True)
    check_number("repeats", repeats, 1, whole=True)
    check_number("max_rows", max_rows, 100, whole=True, optional=True)
    # An ensemble's settings are its members'.
    settings = (getattr(estimator, "estimator", None) or estimator).get_params(deep=False)
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else None
    pos_label = (
        settings.get("pos_label", getattr(last, "pos_label", None)) if pos_label is None else pos_label
    )
    groups = column_name(settings.get("group")) if groups is None else groups
    named_group = table.index.require(groups, "to group by") if isinstance(groups, str) else None
    table = estimator.type_table(table) if _is_ours(estimator) else typed(table)
    if groups is None:
        named_group = repeated_id(table, cv)
    if named_group is not None:
        table, groups = table.without([named_group], LeftOut.GROUP), table[named_group]
    used, whole = table.usable, len(table)
    if groups is not None and len(groups) != whole:
        raise LadleError(f"groups has {len(groups)} values for {whole} rows.")
    if max_rows is not None and whole > max_rows:
        rows = sample_rows(table, used, labels, groups, max_rows)
        table, labels = table.take(rows).held(), replace(labels, codes=labels.codes[rows])
        weights, groups = (None if part is None else np.asarray(part)[rows] for part in (weights, groups))
    codes = None if groups is None else group_codes(groups)
    assignments = make_folds(table, used, labels, cv, repeats, seed, codes)
    positive, _ = positive_class(
        labels.classes.tolist(), np.bincount(labels.codes, weights, len(labels.classes)), pos_label
    )
    settled: dict[str, Any] = {"group": named_group}
    if positive is not None and not (settings.get("monotone") or settings.get("min_sensitivity")):
        settled["pos_label"] = labels.classes[positive]
    estimator = clone(estimator)
    if _is_ours(estimator):
        inner = getattr(estimator, "estimator", None) or estimator
        inner.set_params(**{name: value for name, value in settled.items() if name in settings})

    method = f"{assignments[0].max() + 1}-fold cross-validation on {plural(len(table), 'row')}"
    if len(table) < whole:
        method += f", a sample of the {whole:,}"
    if repeats > 1:
        method += f", repeated {repeats} times"
    if codes is not None:
        method += f", with each {word(named_group) if named_group else 'group'} kept in one fold"
    method += ". Everything was learned again in each fold."
    if weights is not None:
        method += " The figures are unweighted."
    hashes = fingerprint.labelled(fingerprint.row_hashes(table, used), labels)
    copies = len(table) - len(pd.unique(hashes))
    if codes is None and 4 * copies >= len(table):
        method += (
            f" {copies:,} rows are copies of others; if they are the same cases, the figures are optimistic."
        )
    independent = 1.0 if codes is None else (codes.max() + 1 + (codes < 0).sum()) / len(codes)
    return CVPlan(table, labels, weights, positive, assignments, method, float(independent)), estimator


def _is_ours(estimator: Any) -> bool:
    return isinstance(estimator, TableEstimator)


def _run_fold(shared: tuple[CVPlan, Any], task: tuple[int, int]) -> Fold:
    cv_plan, estimator = shared
    tested = cv_plan.assignments[task[0]] == task[1]
    train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
    labels, is_ours = cv_plan.labels, _is_ours(estimator)
    fitted, new = cv_plan.fit(estimator, train), cv_plan.rows(estimator, test)
    proba = np.zeros((len(test), len(labels.classes)))  # a fold may lack a scarce class
    has_proba = hasattr(fitted, "predict_proba")
    known = fitted.predict_proba(new) if has_proba else fitted.predict(new)[:, None] == fitted.classes_
    proba[:, np.searchsorted(labels.classes, fitted.classes_)] = known
    model = getattr(fitted, "model_", None)
    has_cut = model is not None and model.cut is not None
    predicted = (
        np.searchsorted(labels.classes, fitted.predict(new))
        if has_cut or not is_ours
        else proba.argmax(axis=1)
    )
    uncovered = None if model is None else int((~model.covered(new)).sum())
    return Fold(test, labels.codes[test], predicted, proba, model, uncovered)
