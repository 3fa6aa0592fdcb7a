"""Choosing the decision cut for ``min_sensitivity``, on scores from rows that each model did not see."""

import warnings
from dataclasses import replace
from typing import Protocol

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.training import Training
from ladle.errors import LadleWarning, Note, excerpt
from ladle.model.cut import OperatingPoint
from ladle.model.model import RuleModel
from ladle.table.folds import FOLDED_ROWS, group_codes, make_folds, repeated_id, sample_rows

FOLDS = 5
# With few positive rows one draw of the folds gives a shaky cut.
FEW_POSITIVES, REPEATS = 500, 3


class Learns(Protocol):
    def learn(self, training: Training) -> tuple[RuleModel, object]: ...


def choose_cut(
    learner: Learns, training: Training, sensitivity: float, group: object, config: FitConfig
) -> tuple[int, Note]:
    """The cut, and a note of what it costs."""
    table = training.table
    subject = repeated_id(table, FOLDS) if group is None else table.index.require(group, "to group by")
    if len(table) > FOLDED_ROWS:
        subjects = None if subject is None else table[subject]
        training = training.take(sample_rows(table, table.usable, training.labels, subjects, FOLDED_ROWS))
        training = replace(training, table=(table := training.table.held()))
    is_positive = training.labels.codes == training.positive
    groups = None if subject is None else group_codes(table[subject])
    repeats = REPEATS if is_positive.sum() < FEW_POSITIVES else 1
    assignments = make_folds(table, table.usable, training.labels, FOLDS, repeats, config.seed, groups)
    tasks = [np.flatnonzero(folds == fold) for folds in assignments for fold in range(folds.max() + 1)]
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        score = np.concatenate(config.workers.spread("Choosing the cut", _score, (learner, training), tasks))
    rows = np.concatenate(tasks)
    tested = score, is_positive[rows], None if training.weights is None else training.weights[rows]
    chosen = OperatingPoint.reaching(sensitivity, *tested)
    usual = OperatingPoint.at(int(training.preference[0] != training.positive), *tested)
    return chosen.cut, Note(
        "cut",
        f"The cut was chosen for a sensitivity of {sensitivity:g} to "
        f"{excerpt(training.labels.classes[training.positive])}. Out of fold it gave {chosen}; without it, {usual}.",
    )


def _score(shared: tuple[Learns, Training], test: Array) -> Array:
    learner, training = shared
    model = learner.learn(training.take(np.setdiff1d(np.arange(len(training.table)), test)))[0]
    return model.points(training.table.take(test))
