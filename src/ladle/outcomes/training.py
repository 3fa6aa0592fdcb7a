"""What every learner does first: check the input, and settle the columns, classes and weights."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from ladle.arrays import Array
from ladle.errors import LadleError, Note, excerpt
from ladle.table.column import Column
from ladle.table.kinds import column_name, declared_kinds, typed
from ladle.table.labels import NO_LABEL, Labels, Task, class_factors, read_weights
from ladle.table.outcomes import read_outcome
from ladle.table.people import with_people
from ladle.table.table import Table, as_table
from ladle.text import plural

# Fractional weights are rounded to this step, so that their sums are exact in any order.
WEIGHT_STEP = 2.0**-20
SURVEY_WEIGHT = 100
# A value or a rule that fewer people share could point to one of them.
MIN_PEOPLE = 5


@dataclass(frozen=True)
class Training:
    """A typed and labelled table, without its rows of weight zero.

    ``weights`` is None where every row counts once. They are row counts if ``counts_rows``, and
    otherwise have a mean of 1. ``totals`` and ``factors`` are each class's weight of rows and its
    ``class_weight``. ``preference`` lists the classes by greater class weight, then commoner.
    """

    table: Table
    labels: Labels
    weights: Array | None
    counts_rows: bool
    totals: Array
    factors: Array
    preference: Array
    notes: tuple[Note, ...] = ()
    positive: int | None = None
    fills_blanks: bool = False  # whether a column with too few gaps is encoded with its typical value there
    is_profiled: bool = False  # whether the columns' typical values were settled on more rows than these
    rarest: int = 1  # a category of fewer people is never named

    @property
    def min_rows(self) -> int:
        """The fewest people that a rule covers by default, so that none describes one person."""
        rows = round(self.totals.sum())
        return min(min(max(rows // 20, 2), MIN_PEOPLE) if rows >= 8 else 1, max(self.n_people // 4, 1))

    @property
    def n_people(self) -> int:
        return round(self.totals.sum()) if self.table.person is None else int(self.table.person.max()) + 1

    def for_model(self, min_rows: int | None) -> "Training":
        """As a ``RuleModel`` will see it, with typical values for blanks and without the rarest categories."""
        rarest = MIN_PEOPLE if self.n_people >= 4 * MIN_PEOPLE else self.min_rows
        return replace(self, rarest=min(min_rows or rarest, rarest), fills_blanks=True)

    def people_with(self, codes: Array) -> Array:
        """How many people have each of a column's ``codes``, which start at 0."""
        if self.table.person is None:
            return np.bincount(codes, self.weights if self.counts_rows else None)
        return np.bincount(np.unique(codes.astype(np.int64) << 32 | self.table.person) >> 32)

    def take(self, rows: Array) -> "Training":
        """Some of the rows, with all that was settled for the whole."""
        labels = self.labels.take(rows)
        weights = None if self.weights is None else self.weights[rows]
        totals = np.bincount(labels.codes, weights, len(self.totals)).astype(float)
        if not totals.all():
            raise LadleError(
                f"A fold is left without class {excerpt(labels.classes[totals.argmin()])}: it has too few groups."
            )
        return replace(self, table=self.table.take(rows), labels=labels, weights=weights, totals=totals)

    def with_columns(self, columns: Iterable[Column]) -> "Training":
        return replace(self, table=self.table.with_columns(columns))


def prepare(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    kinds: Any = None,
    class_weight: Any = None,
    forbid: Any = None,
    group: Any = None,
    min_classes: int = 2,
    task: Task = "classes",
    pos_label: Any = None,
) -> Training:
    table = checked_table(X)
    labels = _labels(y, len(table), task, pos_label)
    weights = read_weights(sample_weight, len(table))
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        present, codes = np.unique(labels.codes[rows], return_inverse=True)
        order = tuple(int(present.searchsorted(k)) for k in labels.order if k in present)
        labels = replace(
            labels.take(rows), classes=labels.classes[present], codes=codes.astype(np.uint8), order=order
        )
        group = np.asarray(group)[rows] if np.shape(group) == weights.shape else group
        table, weights = table.take(rows), weights[rows]
    if task == "classes" and len(labels.classes) < min_classes:
        raise LadleError(
            f"Target {excerpt(labels.name)} has only one class, {excerpt(labels.classes[0])}. "
            "Rules need rows of at least two."
        )

    if task in ("count", "time") and not (labels.outcome if labels.events is None else labels.events).any():
        raise LadleError(
            f"Column {excerpt(labels.event_name or labels.name)} has no events, so there is nothing to learn."
        )

    notes = []
    if gaps := [label for label in labels.classes.tolist() if str(label).lower() in NO_LABEL]:
        notes.append(
            f"The label {excerpt(gaps[0])} is taken as a class. If it marks a gap, leave those rows out."
        )
    counts_rows = weights is None or bool((weights == np.floor(weights)).all())
    if weights is not None and not counts_rows:
        weights = (
            np.maximum(np.round(weights / (math.fsum(weights) / len(weights)) / WEIGHT_STEP), 1) * WEIGHT_STEP
        )
    elif weights is not None and (weights == 1).all():
        weights = None
    elif weights is not None and weights.mean() > SURVEY_WEIGHT:
        notes.append(
            f"Whole sample weights count as rows, and these average {weights.mean():,.0f}. If they are survey "
            "weights, divide them by their mean: the rules will otherwise be overfitted."
        )
    if task in ("number", "count"):
        labels, said = _without_absurd_values(labels, weights if counts_rows else None, y)
        notes += said
    totals = np.bincount(labels.codes, weights).astype(float)
    factors = class_factors(class_weight, labels.classes.tolist(), totals)

    preference = np.lexsort((-totals, -factors))
    found = *(Note("file", text) for text in table.file.notes), *(Note("data", text) for text in notes)
    table = with_people(
        typed(table, kinds, forbid),
        labels.outcome,
        column_name(group),
        declared_kinds(kinds, table.index) if not table.people else (),
    )
    found += (table.people.note,) if table.people and table.people.note else ()
    return Training(table, labels, weights, counts_rows, totals, factors, preference, found)


def _without_absurd_values(labels: Labels, weights: Array | None, y: Any) -> tuple[Labels, list[str]]:
    """Values too few for a rule, and three ranges beyond all the others, are fitted as the nearest of those."""
    values = labels.outcome
    counts = np.ones(len(values), int) if weights is None else np.minimum(weights, MIN_PEOPLE).astype(int)
    ordered = np.sort(values if weights is None else values.repeat(counts))
    if (len(values) if weights is None else weights.sum()) < 4 * MIN_PEOPLE or len(ordered) < 2 * MIN_PEOPLE:
        return labels, []
    low, high = ordered[MIN_PEOPLE - 1], ordered[-MIN_PEOPLE]
    is_absurd = (np.abs(values - values.clip(low, high)) > 3 * (high - low)) & (high > low)
    if not is_absurd.any():
        return labels, []
    first = (
        y.index[is_absurd.argmax()] if hasattr(y, "iloc") and len(y) == len(values) else is_absurd.argmax()
    )
    said = (
        f"Target {excerpt(labels.name)} is far from all its other values in {plural(is_absurd.sum(), 'row')}, first in "
        f"row {first}. Each was fitted as the nearest ordinary value."
    )
    return replace(labels, fitted=np.where(is_absurd, values.clip(low, high), values)), [said]


def checked_table(X: Any) -> Table:
    table = as_table(X)
    shape = len(table), len(table.positions)
    if not shape[0]:
        raise LadleError(f"The table has no rows: found 0 sample(s) (shape={shape}).")
    if not shape[1]:
        raise LadleError(f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return table


def _labels(y: Any, n_rows: int, task: Task, pos_label: Any) -> Labels:
    if y is None:
        raise LadleError("This estimator requires y to be passed, but the target y is None.")
    if not isinstance(y, list | tuple | dict | Labels) and not hasattr(y, "shape"):
        y = np.asarray(y)
    nested = isinstance(y, list | tuple) and len(y) and isinstance(y[0], list | tuple)
    if (nested or hasattr(y, "shape")) and np.shape(y)[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Its only column is used."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        y = y.iloc[:, 0] if hasattr(y, "iloc") else np.asarray(y)[:, 0]
    return read_outcome(y, n_rows, task, pos_label)
