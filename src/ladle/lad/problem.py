"""Setting the bit-column searches their problem, and taking their answers back into patterns."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.literals import Literals
from ladle.context.pattern import Pattern, Term
from ladle.errors import LadleError, check_number, excerpt, setting
from ladle.kernels.coverage import BOOSTING, Problem
from ladle.table.labels import find_label

UNLIMITED = 10**6


def pose(literals: Literals, config: FitConfig, label: int, **changes: Any) -> Problem:
    """The problem for one class: by default the boosting objective, with no bound on impurity."""
    problem = Problem(
        literals.bits,
        *literals.sides(label),
        alive=literals.everyone,
        merit=np.zeros((0, len(literals.everyone)), np.uint64),
        objective=BOOSTING,
        margin=1,
        max_opposite=math.inf,
        max_impurity=1.0,
        min_own=float(config.min_rows * literals.context.factors[label]),
        max_length=int(config.max_conditions or UNLIMITED),
    )
    return problem._replace(**changes)


def permitted(literals: Literals, config: FitConfig, label: int) -> Array:
    """Which literals a pattern of this class may use under ``monotone``."""
    context = literals.context
    directions = config.directions(context, label)
    if not directions.any():
        return np.ones(len(literals.terms), bool)

    def allows(at: int, mask: int) -> bool:
        levels = context.features[at].levels
        end = levels - 1 if directions[at] > 0 else 0  # the code that a monotone literal must include
        return bool(not directions[at] or mask >> end & 1 or mask >> levels)

    return np.array([allows(*term) for term in literals.terms], bool)


def pooled(literals: Literals, found: Iterable[tuple[int, Iterable[int], int]]) -> list[Pattern]:
    """Distinct patterns from (class, literals, bases), in the order found, each with all its bases."""
    counts: Counter[tuple[int, tuple[Term, ...]]] = Counter()
    for label, chosen, bases in found:
        counts[label, literals.conjunction(chosen)] += bases
    return [Pattern(label, terms, bases) for (label, terms), bases in counts.items() if terms]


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


def random_state(config: FitConfig, *task: int) -> Array:
    """A kernel's own stream, which depends on the task and not on who runs it."""
    return np.random.SeedSequence([config.seed, *task]).generate_state(1, np.uint64)
