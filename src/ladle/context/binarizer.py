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
from ladle.table.column import Column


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
        distinct, gaps = self._cut(as_numbers(column, values), training)
        whole = _all_whole(distinct[:: max(1, len(distinct) // 16)]) and _all_whole(distinct)
        for start in range(0, max(len(gaps), flagged and len(distinct) > 0), MAX_SPLITS):
            part = gaps[start : start + MAX_SPLITS]
            yield Ordered(column, flagged and not start, distinct[part], distinct[part + 1], whole)

    def _cut(self, values: Array, training: Training) -> tuple[Array, Array]:
        """The distinct values in order, and the gaps between them to cut at."""
        weights = training.weights
        order = np.argsort(values) if weights is not None or self.needs_labels else None
        ordered = np.sort(values) if order is None else values[order]
        ordered = ordered[: np.searchsorted(ordered, np.nan)]
        if not len(ordered) or ordered[0] == ordered[-1]:
            return ordered[:1], np.zeros(0, int)
        is_new = np.ones(len(ordered) + 1, bool)
        np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:-1])
        edges = np.flatnonzero(is_new)
        distinct = ordered if len(edges) > len(ordered) else ordered[edges[:-1]]
        n_cuts = self.n_cuts or int(min(max(training.totals.sum() // 100, 32), 230))
        if self.method == "width":
            return distinct, cuts.width_gaps(distinct, n_cuts)
        if order is None:
            mass = edges[1:] - edges[:-1]
        else:
            order, n_classes = order[: len(ordered)], len(training.totals)
            slots = (np.cumsum(is_new[:-1]) - 1) * n_classes + training.labels.codes[order]
            class_mass = np.bincount(
                slots, None if weights is None else weights[order], len(distinct) * n_classes
            )
            class_mass = class_mass.reshape(-1, n_classes)
            if self.method == "boundaries":
                return distinct, cuts.boundary_gaps(class_mass)
            if self.method == "merged":
                return distinct, cuts.merged_gaps(class_mass, n_cuts)
            mass = class_mass.sum(axis=1)
        gaps = cuts.quantile_gaps(mass, n_cuts)
        if self.n_cuts is None and len(gaps) < len(mass) - 1:
            gaps = np.union1d(gaps, cuts.tail_gaps(mass, n_cuts))
        return distinct, gaps


def _all_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())
