"""Reading class labels and weights, and finding the class that a user names."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array, all_whole
from ladle.errors import LadleError, excerpt, setting, suggestion
from ladle.limits import MAX_CLASSES, MAX_TOTAL_WEIGHT
from ladle.table.cells import spell
from ladle.table.table import name_key

Label = str | int | float | bool
# Fractional weights are rounded to this step, so that their sums are exact in any order.
WEIGHT_STEP = 2.0**-20
# Labels that may mark a missing value. "None" is not among them, since it is a real grade of many outcomes.
NO_LABEL = ("na", "n/a", "nan", "null", "<na>")
_NEGATIVE_POSITIVE = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes")]


def column_title(y: Any, otherwise: str) -> str:
    return y.name if isinstance(getattr(y, "name", None), str) and y.name else otherwise


def as_cells(y: Any, n_rows: int, noun: str) -> pd.Series:
    """``y`` with one cell for each row. ``noun`` names such a cell in errors."""
    if not isinstance(y, pd.Series):
        is_mixed = isinstance(y, Sequence) and len({isinstance(cell, str) for cell in y}) > 1
        if (given := np.array(y, dtype=object) if is_mixed else np.asarray(y)).ndim != 1:
            raise LadleError(f"y should be a 1d array with one {noun} per row; its shape is {given.shape}.")
        y = pd.Series(given, copy=False)
    if len(y) != n_rows:
        raise LadleError(f"X and y have inconsistent numbers of samples: {n_rows} rows, {len(y)} {noun}s.")
    return y


def read_labels(y: Any, n_rows: int) -> tuple[Array, Array, tuple[int, ...]]:
    """The sorted classes in the type that they came in, each row's index among them, and their order if any."""
    name, cells = column_title(y, "class"), as_cells(y, n_rows, "label")
    codes, distinct = cells.array.factorize()
    values = [v.item() if isinstance(v, np.generic) else v for v in np.asarray(distinct, dtype=object)]
    blank = np.array([*(isinstance(value, str) and not value.strip() for value in values), True])[codes]
    if blank.any():
        raise LadleError(
            f"Target {excerpt(name)} is missing (NaN) in {blank.sum()} of {n_rows} rows, first in row "
            f"{cells.index[np.argmax(blank)]}. Leave those rows out."
        )
    _check_classes(name, values)
    if values and isinstance(values[0], str):
        dtype = y.dtype if isinstance(y, np.ndarray) and y.dtype.kind == "U" else object
    else:
        dtype = cells.dtype if isinstance(cells.dtype, np.dtype) and cells.dtype != object else None
    classes, ranks = np.unique(np.array(values, dtype), return_inverse=True)
    order = ranks[np.argsort(distinct.codes)].tolist() if getattr(cells.dtype, "ordered", False) else ()
    return classes, ranks.astype(np.uint8)[codes], tuple(order)


def _check_classes(name: str, values: list[Any]) -> None:
    if any(isinstance(value, complex) for value in values):
        raise LadleError(f"Complex data not supported: target {excerpt(name)}.")
    if not all(isinstance(value, str) for value in values):
        if not all(isinstance(value, numbers.Real) for value in values):
            raise LadleError(f"Unknown label type in target {excerpt(name)}: give all text or all numbers.")
        if odd := [value for value in values if not float(value).is_integer()]:
            raise LadleError(
                f"Unknown label type: target {excerpt(name)} holds {odd[0]}, and looks like a continuous "
                "measurement. Use RuleRegressor, or cut it into classes."
            )
    if len(values) > MAX_CLASSES:
        raise LadleError(
            f"Target {excerpt(name)} has {len(values):,} classes, over the limit of {MAX_CLASSES}. If it is "
            "a measurement or an id, cut it into classes or name another target."
        )


def find_label(wanted: object, classes: Sequence[Label], purpose: str) -> int:
    """The index of a class that the user names, as a value or as text."""
    for same in (spell, lambda label: name_key(spell(label))):
        found = [i for i, label in enumerate(classes) if same(label) == same(wanted)]
        if len(found) == 1:
            return found[0]
    if isinstance(wanted, numbers.Real | np.bool_) and wanted in list(classes):
        return [wanted == label for label in classes].index(True)
    raise LadleError(f"There is no class {excerpt(wanted)} {purpose}. {suggestion(wanted, classes)}")


def positive_class(classes: Sequence[Label], totals: Array, pos_label: object) -> tuple[int | None, bool]:
    """The index of the positive class (None for more than two), and whether it had to be guessed."""
    if pos_label is not None:
        return find_label(pos_label, classes, f"for {setting('pos_label')}"), False
    if len(classes) != 2:
        return None, False
    keys = [name_key(spell(label)) for label in classes]
    for pair in _NEGATIVE_POSITIVE:
        if set(keys) == set(pair):
            return keys.index(pair[1]), False
    return int(totals[1] <= totals[0]), True


def read_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    name = setting("sample_weight")
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise LadleError(f"{name} must hold numbers.") from error
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise LadleError(f"{name} has shape {weights.shape}; expected one weight for {n_rows} rows.")
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise LadleError(f"{name} is {weights[bad][0]} in row {np.argmax(bad)}; it must be 0 or more.")
    if (weights / MAX_TOTAL_WEIGHT).sum() > 1:
        raise LadleError(
            f"Sample weights add up to over the limit of {MAX_TOTAL_WEIGHT:.0e}. Divide them by their mean."
        )
    if not weights.any():
        raise LadleError("Sample weights must contain at least one non-zero number.")
    return weights


def normalized_weights(weights: Array | None) -> tuple[Array | None, bool]:
    """The weights, or None if all are 1, and whether they count rows. Fractional ones get a mean of 1."""
    if weights is None or (weights == 1).all():
        return None, True
    if not all_whole(weights):
        steps = np.round(weights / (math.fsum(weights) / len(weights)) / WEIGHT_STEP)
        return np.maximum(steps, 1) * WEIGHT_STEP, False
    return weights, True


def class_factors(class_weight: Any, classes: Sequence[Label], totals: Array) -> Array:
    """Each class's weight, rescaled so that rows weigh 1 on average."""
    factors, name = np.ones(len(totals)), setting("class_weight")
    if isinstance(class_weight, Mapping):
        for label, factor in class_weight.items():
            if not isinstance(factor, numbers.Real) or not 0 < float(factor) < np.inf:
                raise LadleError(f"{name} for {excerpt(label)} must be a number above 0.")
            factors[find_label(label, classes, f"for {name}")] = float(factor)
    elif isinstance(class_weight, str) and class_weight == "balanced":
        factors = 1 / totals
    elif class_weight is not None:
        raise LadleError(f"{name} must be 'balanced' or map classes to weights; got {class_weight!r}.")
    return np.asarray(factors * totals.sum() / (factors * totals).sum())
