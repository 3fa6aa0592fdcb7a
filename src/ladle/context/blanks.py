"""Whether a column's gaps are enough to learn from. If not, a blank counts as its typical value."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.special import rel_entr

from ladle.arrays import Array
from ladle.errors import Note, excerpt
from ladle.outcomes.training import Training
from ladle.table.column import Column
from ladle.table.profile import profiled

# With this share of gaps, a learner that ignored them would pay for it in its loss.
MANY_GAPS = 0.05
# Fewer are still learned from if their classes differ from the others' by this log likelihood ratio.
TELLING_GAPS = 5
GAP_CODE = re.compile(r"-1|-9|-?(9{2,}[0-9]?|8{3,}|7{3,})(\.9+)?")


def fills_blanks(gaps: Array, training: Training) -> bool:
    weights = None if training.weights is None else training.weights[gaps]
    found = np.bincount(training.labels.codes[gaps], weights, len(training.totals))
    share = found.sum() / training.totals.sum()
    is_telling = rel_entr(found, share * training.totals).sum() > TELLING_GAPS
    return bool(found.sum() < training.rarest or not (share >= MANY_GAPS or is_telling))


def with_profile(column: Column, training: Training, values: Array | None = None) -> Column:
    if training.is_profiled:
        return column
    values = training.table.read(column) if values is None else values
    return profiled(column, values, training.weights, fills_blanks(column.gaps(values), training))


def filled(column: Column, training: Training, values: Array) -> Array:
    """The values as the learner sees them: a blank becomes the typical value, if the model will have one."""
    gaps = column.gaps(values)
    if not (training.fills_blanks and gaps.any() and (training.is_profiled or fills_blanks(gaps, training))):
        return values
    return np.where(gaps, with_profile(column, training, values).blank, values)


def gap_code_notes(column: Column, values: Array) -> Iterator[Note]:
    """If the least or greatest number is a usual code for "missing", is common, and lies apart from the others."""
    if column.kind != "number":
        return
    for code in {np.fmin.reduce(values).item(), np.fmax.reduce(values).item()}:
        if (
            GAP_CODE.fullmatch(f"{code:.15g}")
            and np.mean(is_code := values == code) >= 0.01
            and is_code.sum() >= 3
        ):
            others = np.unique(values[~is_code & np.isfinite(values)])
            is_far = len(others) > 1 and code != -1 and np.abs(others - code).min() > np.ptp(others) / 2
            if is_far or (len(others) > 10 and code < 0 <= others[0]):
                yield Note(
                    "suspect",
                    f"Column {excerpt(column.name)} holds {code:.15g} in {is_code.mean():.0%} of its rows, apart from "
                    "its other values. If that is a code for a gap, make those cells blank, or give it to --missing.",
                )
