"""``CutpointBinarizer``: from raw columns to binary features."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context import cuts
from ladle.context.features import MAX_SPLITS, Feature, Nominal, Ordered, as_numbers
from ladle.context.fragments import fragment_features
from ladle.context.training import Training
from ladle.context.transformer import ConditionTransformer
from ladle.errors import check_choice, check_number, excerpt
from ladle.kernels.quantiles import all_whole, quantile_gaps
from ladle.table.column import Column

ROWS_PER_CUT = 20
# Ages, counts and scores are cut at every value, so that a rule can name the one that matters.
UNROUNDED_VALUES = 100


class CutpointBinarizer(ConditionTransformer):
    """Turn a raw table into LAD's binary features, such as ``age >= 60`` and ``sex = male``.

    Parameters
    ----------
    method : {"quantile", "width", "boundaries", "merged"}
        Cut numbers at quantiles, at equal widths, at every boundary between classes, or at the
        boundaries left after merging those that lose the least information.
    n_cuts : int or None
        The most cuts in a column; "boundaries" ignores it. None gives 32, more on a large table, and
        with "quantile" adds cuts inside the outermost bins.
    ranks : {"threshold", "equality"}
        Whether ordinal columns are compared by order or as categories.
    flag_missing : bool
        Whether a column with gaps also gives the feature ``is missing``.
    fragment_size : int
        The most atoms, nodes or items in a fragment of a molecule, graph or sequence.
    max_fragments : int
        How many of a column's commonest fragments are kept.
    kinds : dict or None
        Column kinds, as for ``LADClassifier``, whose own take their place when this is its stage.

    Attributes
    ----------
    conditions_ : list of Condition
        One for each output column, which is 1 where it holds and otherwise 0.
    """

    def __init__(
        self,
        method: str = "quantile",
        n_cuts: int | None = 8,
        *,
        ranks: str = "threshold",
        flag_missing: bool = False,
        fragment_size: int = 5,
        max_fragments: int = 3000,
        kinds: Any = None,
    ) -> None:
        self.method = method
        self.n_cuts = n_cuts
        self.ranks = ranks
        self.flag_missing = flag_missing
        self.fragment_size = fragment_size
        self.max_fragments = max_fragments
        self.kinds = kinds

    def check(self) -> None:
        check_choice("method", self.method, ("quantile", "width", "boundaries", "merged"))
        check_choice("ranks", self.ranks, ("threshold", "equality"))
        check_number("n_cuts", self.n_cuts, 1, whole=True, optional=True)
        check_number("max_fragments", self.max_fragments, 1, whole=True)

    @property
    def needs_labels(self) -> bool:
        return self.method in ("boundaries", "merged")

    def _binarizer(self, training: Training) -> "CutpointBinarizer":
        return self

    def encode(
        self, column: Column, training: Training
    ) -> tuple[Array, list[tuple[Feature, Array]], list[str]]:
        """A column's values, its features with their codes (none if its cells are all alike), and notes."""
        if not column.is_structured:
            values = column.read(training.table[column.name])
            features = self._features(column, values, bool(column.gaps(values).any()), training)
            return values, [(feature, feature.encode(values)) for feature in features], []
        cells = column.structures(training.table[column.name])
        sizes = self.fragment_size, self.max_fragments, self.n_cuts or MAX_SPLITS
        coded = list(fragment_features(column, cells, training.weights, *sizes))
        full = f"Column {excerpt(column.name)} is described by its {len(coded):,} commonest fragments only."
        return cells.identities(), coded, cells.notes + [full] * (len(coded) == self.max_fragments)

    def _features(
        self, column: Column, values: Array, has_gaps: bool, training: Training
    ) -> Iterator[Feature]:
        flagged = self.flag_missing and has_gaps
        if column.kind == "category" or (column.kind == "ordinal" and self.ranks == "equality"):
            rows = np.bincount(values + 1, training.weights if training.counts_rows else None)[1:]
            members = np.flatnonzero(rows >= training.rarest)
            if len(members) and (has_gaps or np.count_nonzero(rows) > 1):
                for start in range(0, len(members), MAX_SPLITS):
                    yield Nominal(column, flagged and not start, members[start : start + MAX_SPLITS])
            return
        below, above, is_filled, whole = self._cut(as_numbers(column, values), training)
        for start in range(0, max(len(above), flagged and is_filled), MAX_SPLITS):
            part = slice(start, start + MAX_SPLITS)
            yield Ordered(column, flagged and not start, below[part], above[part], whole)

    def _cut(self, values: Array, training: Training) -> tuple[Array, Array, bool, bool]:
        """The values on either side of each cut, whether there is any value, and whether all are whole."""
        weights = training.weights
        order = np.argsort(values) if weights is not None or self.needs_labels else None
        ordered = np.sort(values) if order is None else values[order]
        ordered = ordered[: ordered.searchsorted(np.nan)]
        if not len(ordered) or ordered[0] == ordered[-1]:
            return ordered[:0], ordered[:0], len(ordered) > 0, True
        edges = cuts.run_edges(ordered, thinned=self.method == "quantile")
        whole = all_whole(ordered)
        n_cuts = self.n_cuts or int(min(max(training.totals.sum() // ROWS_PER_CUT, 32), 230))
        if self.method == "width":
            gaps = cuts.width_gaps(ordered[edges[:-1]], n_cuts)
        elif self.n_cuts is None and whole and len(edges) <= UNROUNDED_VALUES and not self.needs_labels:
            gaps = np.arange(len(edges) - 2)
        else:
            order = None if order is None else order[: len(ordered)]
            gaps = self._weighed_gaps(edges, order, n_cuts, training)
        starts = edges[gaps + 1]
        return ordered[starts - 1], ordered[starts], True, whole

    def _weighed_gaps(self, edges: Array, order: Array | None, n_cuts: int, training: Training) -> Array:
        mass = edges[1:] - edges[:-1]
        weights = None if order is None or training.weights is None else training.weights[order]
        if self.needs_labels:
            n_classes = len(training.totals)
            slots = np.repeat(np.arange(len(mass)) * n_classes, mass) + training.labels.codes[order]
            class_mass = np.bincount(slots, weights, len(mass) * n_classes).reshape(-1, n_classes)
            return (
                cuts.merged_gaps(class_mass, n_cuts)
                if self.method == "merged"
                else cuts.boundary_gaps(class_mass)
            )
        mass = mass.astype(float) if weights is None else np.add.reduceat(weights, edges[:-1])
        return np.flatnonzero(quantile_gaps(mass, n_cuts, self.n_cuts is None))
