"""From typed columns to features."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context import cuts
from ladle.context.blanks import can_learn_from, filled
from ladle.context.features import MAX_SPLITS, Feature, Nominal, Ordered, as_numbers
from ladle.context.fragments import fragment_features
from ladle.errors import Note, check_choice, check_number, excerpt
from ladle.kernels.quantiles import all_whole, quantile_gaps, round_numbers
from ladle.table.audit import gap_code_notes
from ladle.table.column import Column
from ladle.training import Training

METHODS = ("quantile", "width", "boundaries", "merged")
# By default a column gets a cut for every ROWS_PER_BIN rows. More cuts are less round, and predict no better.
ROWS_PER_BIN, FEWEST_CUTS, MOST_CUTS = 400, 16, 100


@dataclass(eq=False, repr=False)
class Binarizer:
    """How columns become features. ``CutpointBinarizer`` describes the settings."""

    method: str = "quantile"
    n_cuts: int | None = 8
    _: KW_ONLY
    ranks: str = "threshold"
    flag_missing: bool = False
    fragment_size: int = 5
    max_fragments: int = 3000

    thins_fragments: ClassVar[bool] = True

    def check(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("ranks", self.ranks, ("threshold", "equality"))
        check_number("n_cuts", self.n_cuts, 1, whole=True, optional=True)
        check_number("max_fragments", self.max_fragments, 1, whole=True)
        check_number("fragment_size", self.fragment_size, 1, whole=True)
        check_choice("flag_missing", self.flag_missing, (True, False))

    @property
    def needs_labels(self) -> bool:
        return self.method in ("boundaries", "merged")

    @property
    def has_free_cuts(self) -> bool:
        """Whether the user left the cuts to the learner, which may then move them."""
        return self.n_cuts is None and self.method == "quantile"

    def encode(
        self, column: Column, training: Training
    ) -> tuple[Array, list[tuple[Feature, Array]], list[Note]]:
        """A column's values, its features with their codes (none if its cells are all alike), and notes."""
        if not column.is_structured:
            values = training.table.read(column)
            known = filled(column, training, values)
            features = self._features(column, known, bool(column.gaps(known).any()), training)
            coded = [(feature, feature.encode(known)) for feature in features]
            if known is not values and self.flag_missing and can_learn_from(column.gaps(values), training):
                blank = Ordered(column, True, np.zeros(0), np.zeros(0), True)
                coded.append((blank, blank.encode(values)))
            return values, coded, [*gap_code_notes(column, values)]
        cells = column.structures(training.table[column.name])
        sizes = self.fragment_size, self.max_fragments, self.n_cuts or MAX_SPLITS, self.thins_fragments
        coded, notes = list(fragment_features(column, cells, training.weights, *sizes)), cells.notes
        if len(coded) == self.max_fragments:
            full = (
                f"Column {excerpt(column.name)} is described by its {len(coded):,} commonest fragments only."
            )
            notes.append(Note("data", full))
        return cells.identities(), coded, notes

    def _features(
        self, column: Column, values: Array, has_gaps: bool, training: Training
    ) -> Iterator[Feature]:
        flagged = self.flag_missing and has_gaps
        if column.kind == "category" or (column.kind == "ordinal" and self.ranks == "equality"):
            rows = training.people_with(values + 1)[1:]
            members = np.flatnonzero(rows[: column.unseen] >= training.rarest)
            if len(members) and (has_gaps or np.count_nonzero(rows) > 1):
                for start in range(0, len(members), MAX_SPLITS):
                    yield Nominal(column, flagged and not start, members[start : start + MAX_SPLITS])
            return
        below, above, is_filled, closed, is_complete = self._cut(
            as_numbers(column, values), column.kind == "date", training
        )
        for start in range(0, max(len(above), flagged and is_filled), MAX_SPLITS):
            part = slice(start, start + MAX_SPLITS)
            yield Ordered(
                column, flagged and not start, below[part], above[part], closed, is_complete=is_complete
            )

    def _cut(self, values: Array, is_date: bool, training: Training) -> tuple[Array, Array, bool, bool, bool]:
        """The values on either side of each cut, whether there is any value, and ``closed`` and ``is_complete``."""
        weights = training.weights
        order = np.argsort(values, kind="stable") if weights is not None or self.needs_labels else None
        ordered = np.sort(values) if order is None else values[order]
        ordered = ordered[: ordered.searchsorted(np.nan)]
        if not len(ordered) or ordered[0] == ordered[-1]:
            return ordered[:0], ordered[:0], len(ordered) > 0, True, True
        edges = cuts.run_edges(ordered, thinned=self.method == "quantile")
        n_cuts = self.n_cuts or round(np.clip(training.totals.sum() / ROWS_PER_BIN, FEWEST_CUTS, MOST_CUTS))
        order = None if order is None else order[: len(ordered)]
        is_complete = self.has_free_cuts and len(edges) <= n_cuts + 2
        if self.method == "width":
            starts = edges[cuts.width_gaps(ordered[edges[:-1]], n_cuts) + 1]
        else:
            starts = edges[self._weighed_gaps(edges, order, n_cuts, training) + 1]
        if self.has_free_cuts and not is_complete:
            marks = np.concatenate([ordered[:1], ordered[starts], ordered[-1:]])
            starts = np.unique(
                ordered.searchsorted(cuts.round_moments(marks) if is_date else round_numbers(marks))
            )
        return (
            ordered[starts - 1],
            ordered[starts],
            True,
            self.has_free_cuts or all_whole(ordered),
            is_complete,
        )

    def _weighed_gaps(self, edges: Array, order: Array | None, n_cuts: int, training: Training) -> Array:
        mass = edges[1:] - edges[:-1]
        weights = None if order is None or training.weights is None else training.weights[order]
        if self.needs_labels:
            n_classes = len(training.totals)
            slots = np.repeat(np.arange(len(mass)) * n_classes, mass) + training.target.codes[order]
            class_mass = np.bincount(slots, weights, len(mass) * n_classes).reshape(-1, n_classes)
            return (
                cuts.merged_gaps(class_mass, n_cuts)
                if self.method == "merged"
                else cuts.boundary_gaps(class_mass)
            )
        mass = mass.astype(float) if weights is None else np.add.reduceat(weights, edges[:-1])
        return np.flatnonzero(quantile_gaps(mass, n_cuts, self.n_cuts is None))


class UnthinnedBinarizer(Binarizer):
    """Keeps fragments that always occur together in training, since a new row may share only one of them."""

    thins_fragments = False
