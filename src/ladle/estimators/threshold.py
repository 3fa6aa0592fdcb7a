"""Choosing the decision cut for ``min_sensitivity``, on scores from rows that each model did not see."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.errors import LadleWarning, Note, excerpt
from ladle.estimators.folds import FOLDED_ROWS, Split, divided, make_folds, sample_rows
from ladle.model.model import RuleModel
from ladle.outcomes.units import Units
from ladle.training import Training

FOLDS = 5
# With under FEW_POSITIVES, the cut varies much with the folds, so they are drawn REPEATS times.
FEW_POSITIVES, REPEATS = 500, 3

# A fit, which returns the model and its audit.
Learn = Callable[[Training], tuple[RuleModel, object]]


def cuts_reaching(sensitivities: Any, lead: Array, is_positive: Array, units: Units) -> Array:
    """For each share of the positive rows, the highest cut that flags it. A row is flagged if ``lead >= cut``."""
    return -units[is_positive].quantiles(-lead[is_positive], np.multiply(sensitivities, 1 - 1e-12))


def operating_points(cuts: Array, lead: Array, is_positive: Array, units: Units) -> pd.DataFrame:
    """The sensitivity, specificity and share flagged at each cut."""
    own, other = units[is_positive], units[~is_positive]
    found, cleared = own.total - own.below(lead[is_positive], cuts), other.below(lead[~is_positive], cuts)
    shares = {"sensitivity": found / own.total, "specificity": cleared / other.total}
    return pd.DataFrame({**shares, "flagged": (found + other.total - cleared) / units.total}, cuts)


def choose_cut(learn: Learn, training: Training, sensitivity: float, config: FitConfig) -> tuple[int, Note]:
    """The cut, and a note of what it costs. Each person counts once in each class."""
    if len(training.table) > FOLDED_ROWS:
        training = training.take(sample_rows(training.table, training.target, FOLDED_ROWS))
        training = replace(training, table=training.table.held())
    known = training.table.people
    has_ids = known is not None and known.codes is not None and not known.are_copies
    if not has_ids and training.counts_rows:
        # Copies of a row are merged first, so that they fall in the same folds as the parts of a whole weight do.
        hashes = training.target.row_hashes(training.table)
        _, rows, copies = np.unique(hashes, return_index=True, return_inverse=True)
        counts = np.bincount(copies, training.weights).astype(float)
        if training.table.person is None:
            parts, counts = divided(counts)
            rows = rows[parts]
        training = training.take(rows, counts)
    is_positive, people = training.target.codes == training.outcome.positive, training.table.person
    weights = np.ones(len(is_positive)) if training.weights is None else training.weights
    if people is not None and has_ids:
        cells = 2 * people + is_positive
        weights = weights / np.bincount(cells, weights if training.counts_rows else None)[cells]
    repeats = REPEATS if training.people_with(is_positive)[1] < FEW_POSITIVES else 1
    splits = make_folds(training.table, training.target, FOLDS, repeats, config.seed)
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        score = np.concatenate(config.workers.spread("Choosing the cut", _score, (learn, training), splits))
    rows = np.concatenate([test for _, test in splits])
    tested = score, is_positive[rows], Units.of(len(rows), weights[rows])
    usual = int(training.preference[0] != training.outcome.positive)
    points = operating_points(np.append(cuts_reaching(sensitivity, *tested), usual), *tested)
    chosen, without = ("sensitivity {:.3f} and specificity {:.3f}".format(*row) for row in points.to_numpy())
    aim = f"a sensitivity of {sensitivity:g} to {excerpt(training.outcome.positive_label)}"
    text = f"The cut was chosen for {aim}. Out of fold it gave {chosen}; without it, {without}."
    return int(points.index[0]), Note("cut", text)


def _score(shared: tuple[Learn, Training], split: Split) -> Array:
    learn, training = shared
    return learn(training.take(split[0]))[0].points(training.table.take(split[1]))
