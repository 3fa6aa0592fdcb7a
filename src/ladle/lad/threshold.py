"""Choosing the decision cut for ``min_sensitivity``, on scores from rows that each model did not see."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.estimator import draw_seed
from ladle.context.training import Training
from ladle.errors import LadleWarning, excerpt
from ladle.parallel import Workers
from ladle.rules.cut import OperatingPoint
from ladle.rules.model import RuleModel
from ladle.table.folds import FOLDED_ROWS, group_codes, make_folds, repeated_id, sample_rows
from ladle.table.kinds import column_name

FOLDS = 5
# With few positive rows one draw of the folds gives a shaky cut.
FEW_POSITIVES, REPEATS = 500, 3

Fitter = Callable[[Training], RuleModel]


def with_cut(model: RuleModel, training: Training, fit: Fitter, estimator: Any) -> RuleModel:
    assert model.positive is not None
    table, columns = training.table, training.usable or list(model.evaluator.columns.values())
    sensitivity, seed = estimator.min_sensitivity, draw_seed(estimator.random_state)
    workers = Workers(estimator.n_jobs, estimator.verbose)
    subject = repeated_id(table, training.left_out, FOLDS)
    if estimator.group is not None:
        subject = table.index.require(column_name(estimator.group), "to group by")
    if len(table) > FOLDED_ROWS:
        subjects = None if subject is None else table[subject]
        training = training.take(sample_rows(table, columns, training.labels, subjects, FOLDED_ROWS))
        training = replace(training, table=(table := training.table.held()))
    is_positive = training.labels.codes == model.positive
    groups = None if subject is None else group_codes(table[subject])
    repeats = REPEATS if is_positive.sum() < FEW_POSITIVES else 1
    assignments = make_folds(
        table,
        columns,
        training.labels,
        FOLDS,
        repeats,
        seed,
        groups,
    )
    tasks = [np.flatnonzero(folds == fold) for folds in assignments for fold in range(folds.max() + 1)]
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        lead = np.concatenate(workers.spread("Choosing the cut", _lead, (fit, training), tasks))
    rows = np.concatenate(tasks)
    tested = lead, is_positive[rows], None if training.weights is None else training.weights[rows]
    chosen = OperatingPoint.reaching(sensitivity, *tested)
    usual = OperatingPoint.at(int(model.preference[0] != model.positive), *tested)
    note = (
        f"The cut was chosen for a sensitivity of {sensitivity:g} to {excerpt(model.classes[model.positive])}. "
        f"Out of fold it gave {chosen}; without it, {usual}."
    )
    return replace(model, cut=chosen.cut, history=replace(model.history, notes=(*model.history.notes, note)))


def _lead(shared: tuple[Fitter, Training], test: Array) -> Array:
    fit, training = shared
    model = fit(training.take(np.setdiff1d(np.arange(len(training.table)), test)))
    assert model.positive is not None
    scores = model.scores(training.table.take(test))
    return np.asarray(scores[model.positive] - scores[1 - model.positive])
