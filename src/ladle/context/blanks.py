"""Whether a column's gaps are enough to learn from. If not, a blank counts as its typical value."""

import numpy as np
from scipy.special import rel_entr

from ladle.arrays import Array
from ladle.table.column import Column
from ladle.table.profile import profiled
from ladle.training import Training

# Gaps are learned from, as a value of their own, if they make up this share of a column.
MANY_GAPS = 0.05
# Fewer are still learned from if their classes differ from the others' by this log likelihood ratio.
TELLING_GAPS = 5


def can_learn_from(gaps: Array, training: Training) -> bool:
    """Whether a column's gaps are common or telling enough for the condition ``is missing``."""
    weights = None if training.weights is None else training.weights[gaps]
    found = np.bincount(training.target.codes[gaps], weights, len(training.totals))
    share = found.sum() / training.totals.sum()
    is_telling = rel_entr(found, share * training.totals).sum() > TELLING_GAPS
    return bool(found.sum() >= training.rarest and (share >= MANY_GAPS or is_telling))


def fills_blanks(column: Column, gaps: Array, training: Training) -> bool:
    """A slope needs a value in every row, so a column that may have one always gets a typical value."""
    return (training.has_slopes and column.kind == "number") or not can_learn_from(gaps, training)


def with_profile(column: Column, training: Training, values: Array | None = None) -> Column:
    if training.is_profiled:
        return column
    values = training.table.read(column) if values is None else values
    return profiled(column, values, training.weights, fills_blanks(column, column.gaps(values), training))


def filled(column: Column, training: Training, values: Array) -> Array:
    """The values as the learner sees them: a blank becomes the typical value, if the model will have one."""
    gaps = column.gaps(values)
    if not (
        training.fills_blanks
        and gaps.any()
        and (training.is_profiled or fills_blanks(column, gaps, training))
    ):
        return values
    return np.where(gaps, with_profile(column, training, values).blank, values)
