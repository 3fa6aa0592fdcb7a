"""Whether a column's gaps are enough to learn from. If not, a blank counts as its typical value."""

import numpy as np
from scipy.special import rel_entr

from ladle.arrays import Array
from ladle.table.column import Column
from ladle.table.profile import blank_value, profiled
from ladle.training import Training

# Gaps are learned from, as a value of their own, if they make up this share of a column.
MANY_GAPS = 0.05
# Fewer are still learned from if their classes differ from the others' by this log likelihood ratio.
TELLING_GAPS = 5


def can_learn_from(gaps: Array, training: Training) -> bool:
    """Whether a column's gaps are common or telling enough for the condition ``is missing``."""
    weights = None if training.weights is None else training.weights[gaps]
    found = np.bincount(training.target.codes[gaps], weights, len(training.totals))
    if (count := found.sum()) < training.rarest:
        return False
    share = count / training.totals.sum()
    return bool(share >= MANY_GAPS or rel_entr(found, share * training.totals).sum() > TELLING_GAPS)


def _has_typical(column: Column, gaps: Array, training: Training) -> bool:
    """A slope needs a value in every row, so a column that may have one always gets a typical value."""
    return (training.has_slopes and column.kind == "number") or not can_learn_from(gaps, training)


def with_profile(column: Column, training: Training) -> Column:
    if training.is_profiled:
        return column
    values = training.table.read(column)
    return profiled(column, values, training.weights, _has_typical(column, column.gaps(values), training))


def filled(column: Column, training: Training, values: Array) -> Array:
    """The values as the learner sees them: a blank becomes the typical value, if the model will have one."""
    if training.fills_blanks and (gaps := column.gaps(values)).any():
        if training.is_profiled:
            return np.where(gaps, column.blank, values)
        if _has_typical(column, gaps, training):
            return np.where(gaps, blank_value(column, values, training.weights), values)
    return values
