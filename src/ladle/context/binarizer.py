"""From typed columns to features."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from ladle.arrays import Array, all_whole, in_order, run_edges
from ladle.context import cuts
from ladle.context.blanks import can_learn_from, filled
from ladle.context.features import MAX_SPLITS, Feature, Nominal, Ordered
from ladle.context.fragments import fragment_features
from ladle.errors import Note, check_choice, check_number, excerpt
from ladle.kernels.quantiles import quantile_gaps, round_numbers
from ladle.table.audit import column_notes
from ladle.table.column import Column
from ladle.training import Training

METHODS = ("quantile", "width", "boundaries", "merged")
# By default a column gets a cut for every ROWS_PER_BIN rows. More cuts are less round, and predict no better.
ROWS_PER_BIN, FEWEST_CUTS, MOST_CUTS = 400, 16, 100
# Features, each with its code in every row.
Coded = list[tuple[Feature, Array]]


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

    def encode(self, column: Column, training: Training) -> tuple[Array, Coded, list[Note]]:
        """A column's values, its features with their codes (none if its cells are all alike), and notes."""
        if column.is_structured:
            cells = column.structures(training.table[column.name])
            coded, notes = list(fragment_features(column, cells, training.weights, self)), [*cells.notes]
            if len(coded) == self.max_fragments:
                text = f"is described by its {len(coded):,} commonest fragments only."
                notes.append(Note("data", f"Column {excerpt(column.name)} {text}"))
            return cells.identities(), coded, notes
        values = training.table.read(column)
        known = filled(column, training, values)
        is_nominal = column.kind == "category" or (column.kind == "ordinal" and self.ranks == "equality")
        features = (self._nominal if is_nominal else self._ordered)(column, known, training)
        coded = [(feature, feature.encode(known)) for feature in features]
        if known is not values and self.flag_missing and can_learn_from(column.gaps(values), training):
            blank = Ordered(column, True, np.zeros(0), np.zeros(0), True)
            coded.append((blank, blank.encode(values)))
        return values, coded, [*column_notes(column, values)]

    def _nominal(self, column: Column, values: Array, training: Training) -> Iterator[Feature]:
        people = training.people_with(values + 1)  # gaps first, and then each category
        members = np.flatnonzero(people[1 : column.unseen + 1] >= training.rarest)
        for start in range(0, len(members) if np.count_nonzero(people) > 1 else 0, MAX_SPLITS):
            flags_missing = bool(self.flag_missing and people[0] and not start)
            yield Nominal(column, flags_missing, members[start : start + MAX_SPLITS])

    def _ordered(self, column: Column, values: Array, training: Training) -> Iterator[Feature]:
        needs_rows = training.weights is not None or self.needs_labels
        ordered, order = in_order(column.as_numbers(values), needs_rows)
        ordered = ordered[: ordered.searchsorted(np.nan)]
        flags_missing = self.flag_missing and 0 < len(ordered) < len(values)
        edges = cuts.thinned_edges(ordered) if self.method == "quantile" else run_edges(ordered)
        n_cuts = self.n_cuts or round(min(max(training.totals.sum() / ROWS_PER_BIN, FEWEST_CUTS), MOST_CUTS))
        is_complete = self.has_free_cuts and len(edges) <= n_cuts + 2
        starts = edges[:0]  # the place in ``ordered`` of the first value above each cut
        if len(edges) > 2:
            starts = edges[self._gaps(ordered, order[: len(ordered)], edges, n_cuts, training) + 1]
        if self.has_free_cuts and not is_complete:
            marks = np.concatenate([ordered[:1], ordered[starts], ordered[-1:]])
            round_cuts = cuts.round_moments(marks) if column.kind == "date" else round_numbers(marks)
            starts = np.array(sorted({*ordered.searchsorted(round_cuts).tolist()}))
        closed = self.has_free_cuts or all_whole(ordered)
        for at in range(0, max(len(starts), flags_missing), MAX_SPLITS):
            part, flags = starts[at : at + MAX_SPLITS], flags_missing and not at
            yield Ordered(column, flags, ordered[part - 1], ordered[part], closed, is_complete=is_complete)

    def _gaps(self, ordered: Array, order: Array, edges: Array, n_cuts: int, training: Training) -> Array:
        """Which gaps to cut, between the runs of ``ordered`` values that start at ``edges``."""
        if self.method == "width":
            return cuts.width_gaps(ordered[edges[:-1]], n_cuts)
        lengths = edges[1:] - edges[:-1]
        weights = None if training.weights is None else training.weights[order]
        if self.method == "quantile":
            mass = lengths.astype(float) if weights is None else np.add.reduceat(weights, edges[:-1])
            return quantile_gaps(mass, n_cuts, self.n_cuts is None).nonzero()[0]
        n_classes = len(training.totals)
        slots = np.repeat(np.arange(len(lengths)) * n_classes, lengths) + training.target.codes[order]
        mass = np.bincount(slots, weights, len(lengths) * n_classes).reshape(-1, n_classes)
        return cuts.merged_gaps(mass, n_cuts) if self.method == "merged" else cuts.boundary_gaps(mass)


class UnthinnedBinarizer(Binarizer):
    """Keeps fragments that always occur together in training, since a new row may share only one of them."""

    thins_fragments = False
