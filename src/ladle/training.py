"""What every learner does first: settle the columns, the outcome, the weights and the people."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from ladle.arrays import Array
from ladle.errors import LadleError, Note, excerpt, setting
from ladle.limits import MIN_PEOPLE
from ladle.outcomes.classes import Classes
from ladle.outcomes.outcome import Outcome, Target
from ladle.table.column import Column
from ladle.table.kinds import column_name, declared_kinds, typed
from ladle.table.labels import class_factors, normalized_weights, read_weights
from ladle.table.people import with_people
from ladle.table.table import Table, checked_table, people_by_code


@dataclass(frozen=True)
class Training:
    """A typed and labelled table, without its rows of weight zero.

    ``weights`` is None where every row counts once. They are row counts if ``counts_rows``, and
    otherwise have a mean of 1. ``totals`` and ``factors`` are each class's weight of rows and its
    ``class_weight``. ``preference`` lists the classes by greater class weight, then commoner.
    """

    table: Table
    target: Target
    weights: Array | None
    counts_rows: bool
    totals: Array
    factors: Array
    preference: Array
    notes: tuple[Note, ...] = ()

    fills_blanks: bool = False  # whether a column with too few gaps is encoded with its typical value there
    is_profiled: bool = False  # whether the columns' typical values were settled on more rows than these
    has_slopes: bool = False
    rarest: int = 1  # a category of fewer people is never named

    @property
    def outcome(self) -> Outcome:
        return self.target.outcome

    @property
    def row_counts(self) -> Array | None:
        """The weights, if they count rows."""
        return self.weights if self.counts_rows else None

    @property
    def min_rows(self) -> int:
        """The fewest people that a rule covers by default, so that none describes one person."""
        rows = round(self.totals.sum())
        return min(min(max(rows // 20, 2), MIN_PEOPLE) if rows >= 8 else 1, max(self.n_people // 4, 1))

    @property
    def n_people(self) -> int:
        return round(self.totals.sum()) if self.table.person is None else int(self.table.person.max()) + 1

    def for_model(self, min_rows: int | None, has_slopes: bool = False) -> "Training":
        """The table as a model will see it: with typical values for blanks, and without the rarest categories."""
        rarest = MIN_PEOPLE if self.n_people >= 4 * MIN_PEOPLE else self.min_rows
        return replace(self, rarest=min(min_rows or rarest, rarest), fills_blanks=True, has_slopes=has_slopes)

    def people_with(self, codes: Array) -> Array:
        """How many people have each of a column's ``codes``, which start at 0."""
        if self.table.person is None:
            return np.bincount(codes, self.row_counts)
        return people_by_code(codes, self.table.person)

    def take(self, rows: Array, weights: Array | None = None) -> "Training":
        """Some rows, perhaps with other weights, and with the kinds and class weights of the whole table."""
        target = self.target.take(rows)
        weights = self.weights[rows] if weights is None and self.weights is not None else weights
        totals = np.bincount(target.codes, weights, len(self.totals)).astype(float)
        if not totals.all():
            raise LadleError(
                f"A fold is left without class {excerpt(self.outcome.labels[totals.argmin()])}: it has too few groups."
            )
        return replace(self, table=self.table.take(rows), target=target, weights=weights, totals=totals)

    def with_outcome(self, **changes: Any) -> "Training":
        return replace(self, target=self.target.with_outcome(**changes))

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
    outcome: type[Outcome] = Classes,
    pos_label: Any = None,
    options: Mapping[str, Any] | None = None,
    is_to_learn: bool = True,
) -> Training:
    """Check and type a labelled table. Unless ``is_to_learn``, the target may have only one class, or no event."""
    table = checked_table(X)
    target = y if isinstance(y, Target) else outcome.read(as_vector(y), len(table), pos_label)
    weights = read_weights(sample_weight, len(table))
    row_names = y.index if hasattr(y, "iloc") else pd.RangeIndex(len(table))
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        group = np.asarray(group)[rows] if np.shape(group) == weights.shape else group
        table, target, weights = table.take(rows), target.outcome.subset(target, rows), weights[rows]
        row_names = row_names[rows]
    target = target.outcome.settled(target, table, options or {})
    if is_to_learn:
        target.outcome.check_learnable(target)
    weights, counts_rows = normalized_weights(weights)
    target, of_target = target.outcome.prepared(target, weights if counts_rows else None, row_names)
    totals = np.bincount(target.codes, weights).astype(float)
    factors = class_factors(class_weight, target.outcome.classes, totals)
    preference = np.lexsort((-totals, -factors))
    if target.outcome.classes:
        target = target.with_outcome(preference=tuple(preference.tolist()))
    notes = [text if isinstance(text, Note) else Note("file", text) for text in table.file.notes]
    notes += (text if isinstance(text, Note) else Note("data", text) for text in of_target)
    declared = () if table.people else declared_kinds(kinds, table.index)
    table = typed(table, kinds, forbid)
    if is_to_learn and not isinstance(y, Target):
        target.outcome.check_columns(target, table)
    table = with_people(table, target, column_name(group), declared, weights if counts_rows else None)
    if is_to_learn and table.person is not None and not table.person.any() and group is not None:
        raise LadleError(f"Every row has the same {setting('group')}, and evidence needs several.")
    notes += [table.people.note] if table.people and table.people.note else []
    return Training(table, target, weights, counts_rows, totals, factors, preference, tuple(notes))


def as_vector(y: Any) -> Any:
    """``y`` without a second axis of length 1, which scikit-learn allows with a warning."""
    if y is None:
        raise LadleError("This estimator requires y to be passed, but the target y is None.")
    if not isinstance(y, list | tuple | dict | Target) and not hasattr(y, "shape"):
        y = np.asarray(y)
    nested = isinstance(y, list | tuple) and len(y) and isinstance(y[0], list | tuple)
    if (nested or hasattr(y, "shape")) and np.shape(y)[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Its only column is used."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        return y.iloc[:, 0] if hasattr(y, "iloc") else np.asarray(y)[:, 0]
    return y
