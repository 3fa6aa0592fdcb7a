"""What a pattern generator must offer, and the problems that it may set the searches over bit columns."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig, Stage
from ladle.context.context import Context
from ladle.context.literals import Literals
from ladle.context.pattern import Pattern, Term
from ladle.errors import LadleError, check_number, excerpt, setting
from ladle.kernels.coverage import N, P, Problem, measure_pattern
from ladle.lad.selection import informativeness
from ladle.table.labels import find_label

UNLIMITED = 10**6
# A class, the literals of one of its patterns, and the number of bases that gave the pattern.
Found = tuple[int, Iterable[int], int]


class PatternGenerator(Stage):
    """A way of finding patterns. It holds settings only, and is never itself fitted."""

    # Whether the order of its patterns is that of a decision list.
    is_ordered: ClassVar[bool] = False
    binarizer_defaults: ClassVar[dict[str, Any]] = {}

    def generate(self, context: Context, config: FitConfig) -> list[Pattern]:
        """Distinct patterns, in the order found."""
        raise NotImplementedError


class Search(Literals):
    """A context's literals with, for each class, its problem and the literals that ``monotone`` permits it.

    ``aims`` are further fields of each ``Problem``.
    """

    def __init__(self, context: Context, config: FitConfig, **aims: Any) -> None:
        super().__init__(context)
        self.config, self.problems, self.permitted = config, list[Problem](), list[Array]()
        merit, longest = self.bits[:0], int(config.max_conditions or UNLIMITED)
        for label, factor in enumerate(context.factors):
            own, fewest = self.word_weight * (self.word_class == label), float(config.min_rows * factor)
            table = self.bits, own, self.word_weight - own, self.everyone
            self.problems.append(Problem(*table, merit, fewest, longest, **aims))
            directions = config.directions(context, label).tolist()
            allows = [not directions[at] or self._leads(at, mask, directions[at]) for at, mask in self.terms]
            self.permitted.append(np.array(allows, bool))

    def _leads(self, at: int, mask: int, direction: int) -> bool:
        """Whether a literal includes the highest or the lowest code, as ``direction`` asks, or is about gaps."""
        levels = self.context.features[at].levels
        return bool(mask >> (levels - 1 if direction > 0 else 0) & 1 or mask >> levels)

    def pooled(self, found: Iterable[Found]) -> list[Pattern]:
        """Distinct patterns, in the order found, each with all its bases."""
        counts: Counter[tuple[int, tuple[Term, ...]]] = Counter()
        for label, chosen, bases in found:
            counts[label, self.conjunction(chosen)] += bases
        return [Pattern(label, terms, bases) for (label, terms), bases in counts.items() if terms]


def rated(problem: Problem, found: Array) -> Array:
    """The informativeness H of each measurement, among the problem's rows."""
    totals = measure_pattern(problem, np.zeros(0, np.int64))
    return informativeness(found[:, P], found[:, N], totals[P] or 1, totals[N] or 1)


def per_class(name: str, value: Any, context: Context, low: int, high: float = math.inf) -> list[int]:
    """A whole-number setting for each class, from one value or from a mapping that names them all."""
    values = [value] * context.n_classes
    if isinstance(value, Mapping):
        purpose = f"for {setting(name)}"
        given = {find_label(label, context.classes, purpose): item for label, item in value.items()}
        if absent := [label for k, label in enumerate(context.classes) if k not in given]:
            raise LadleError(f"{setting(name)} needs a value for class {excerpt(absent[0])} too.")
        values = [given[k] for k in range(context.n_classes)]
    for item in values:
        check_number(name, item, low, high, whole=True)
    return [int(item) for item in values]


def random_state(seed: int, *task: int) -> Array:
    """A kernel's own stream, which depends on the task and not on who runs it."""
    return np.random.SeedSequence([seed, *task]).generate_state(1, np.uint64)
