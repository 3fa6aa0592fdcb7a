"""A second look at the cuts that some patterns use, with many round cuts in the bins beside each."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ladle.arrays import Array
from ladle.context.binarizer import Binarizer
from ladle.context.blanks import with_profile
from ladle.context.context import Context, build_context
from ladle.context.features import MAX_SPLITS, Feature, Ordered
from ladle.context.pattern import Pattern
from ladle.context.training import Training
from ladle.errors import Note
from ladle.parallel import Workers
from ladle.table.column import Column


class ThresholdRefiner(Binarizer):
    """Encodes only the features that ``patterns`` use. It keeps no rows, so their context can be let go."""

    def __init__(self, context: Context, patterns: Sequence[Pattern]) -> None:
        super().__init__()
        self.given, self.patterns = context.given, patterns
        self.old = {at: context.features[at] for pattern in patterns for at, _ in pattern.terms}
        self.new: dict[int, Feature] = {}
        self.used: dict[int, set[int]] = defaultdict(set)
        for at, mask in (term for pattern in patterns for term in pattern.terms):
            if self.old[at].column.kind in ("number", "date"):
                changes = mask ^ mask >> 1
                self.used[at] |= {cut for cut in range(self.old[at].levels - 1) if changes >> cut & 1}

    @property
    def is_useful(self) -> bool:
        return any(self.used.values()) and not any(f.column.is_structured for f in self.old.values())

    def encode(
        self, column: Column, training: Training
    ) -> tuple[Array, list[tuple[Feature, Array]], list[Note]]:
        values = column.read(training.table[column.name])
        if (gaps := column.gaps(values)).any():
            values = np.where(gaps, with_profile(column, training, values).blank, values)
        own = sorted(at for at, feature in self.old.items() if feature.column.name == column.name)
        for at in own:
            old = self.old[at]
            self.new[at] = (
                _finer(old, self.used[at], values) if isinstance(old, Ordered) and self.used[at] else old
            )
        return values, [(self.new[at], self.new[at].encode(values)) for at in own], []

    def apply(self, training: Training, workers: Workers) -> tuple[Context, list[Pattern]]:
        """The finer context, and the patterns in its terms."""
        used = {feature.column.name for feature in self.old.values()}
        context = build_context(
            training, self, self.given, workers, [c for c in training.table.usable if c.name in used]
        )

        def moved(at: int, mask: int) -> tuple[int, int]:
            old, new = self.old[at], self.new[at]
            if isinstance(old, Ordered) and isinstance(new, Ordered):
                within = [0, *old.above.searchsorted(new.above, "right").tolist(), old.levels]
                mask = sum((mask >> code & 1) << bit for bit, code in enumerate(within))
            return context.features.index(new), mask

        return context, [
            Pattern(p.label, tuple(sorted(moved(*term) for term in p.terms))) for p in self.patterns
        ]


def _finer(feature: Ordered, used: set[int], values: Array) -> Ordered:
    edges = np.concatenate([[-np.inf], feature.above, [np.inf]])
    gaps = {(feature.below[cut], feature.above[cut]) for cut in used}
    room = MAX_SPLITS // len(used) - 2
    for cut in used:
        near = values[(values >= edges[cut]) & (values < edges[cut + 2])]
        near = np.sort(near[np.abs(near) < 1e300])
        if room > 0 and len(near) and near[-1] - near[0] > 1e-300:
            step = 10.0 ** math.ceil(math.log10((near[-1] - near[0]) / room))
            grid = (np.ceil(near[0] / step) + np.arange(room)) * step
            is_few = len(near) <= room
            starts = np.flatnonzero(np.diff(near)) + 1 if is_few else near.searchsorted(grid)
            gaps |= {(near[at - 1], near[at]) for at in starts if 0 < at < len(near)}
    below, above = np.array(sorted(gaps)).T.copy()
    return replace(feature, below=below, above=above)
