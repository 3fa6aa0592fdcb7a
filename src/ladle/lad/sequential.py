"""Sequential patterns: take the best, remove its rows, repeat. With ``vote="first"``, a decision list."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.literals import Literals
from ladle.context.pattern import Pattern
from ladle.errors import check_choice, check_number
from ladle.kernels.coverage import VALUE, N, P, Problem, measure_pattern
from ladle.kernels.maximum import local_search
from ladle.lad.generator import PatternGenerator
from ladle.lad.problem import permitted, pooled, pose, random_state
from ladle.lad.selection import informativeness


@dataclass(eq=False, repr=False)
class SequentialPatterns(PatternGenerator):
    """Patterns that each maximize √p - √n on the rows that those before it left uncovered.

    Parameters
    ----------
    max_impurity : float
        The most that n / (p + n) may be, on the rows that a pattern is sought on.
    prune : bool
        The thesis's reduction: hold back a stratified quarter of the rows, drop each condition that
        does not help on them, and drop a rule that misleads on them.
    max_patterns : int
        The most patterns sought. The model notes if more could have been found.
    """

    is_ordered = True

    max_impurity: float = 0.25
    _: KW_ONLY
    prune: bool = False
    max_patterns: int = 100

    def check(self) -> None:
        check_number("max_impurity", self.max_impurity, 0, 1)
        check_choice("prune", self.prune, (True, False))
        check_number("max_patterns", self.max_patterns, 1, whole=True)

    def generate(self, context: Context, config: FitConfig) -> list[Pattern]:
        literals, labels = Literals.of(context), range(context.n_classes)
        problems = [pose(literals, config, k, max_impurity=float(self.max_impurity)) for k in labels]
        usable = [np.flatnonzero(permitted(literals, config, k)) for k in labels]
        held_back = literals.rows_as_bits(_every_fourth(context, config.seed) & self.prune)
        left = literals.everyone & ~held_back
        found: list[tuple[int, list[int], int]] = []
        for _ in range(self.max_patterns):
            best: tuple[float, int, Array] | None = None
            for label in labels:
                problem = problems[label]._replace(alive=left)
                chosen = local_search(problem, usable[label], 0, random_state(config))
                value = measure_pattern(problem, chosen, -1)[VALUE] if len(chosen) else 0.0
                best = (value, label, chosen) if value > (best[0] if best else 0) else best
            if best is None:
                return pooled(literals, found)
            _, label, chosen = best
            kept = _reduced(problems[label]._replace(alive=held_back), chosen) if self.prune else chosen
            covered = np.bitwise_and.reduce(literals.bits[chosen if kept is None else kept])
            left = left & ~covered
            if kept is not None:
                found.append((label, kept.tolist(), 1))
                held_back = held_back & ~covered
        config.note("The sequential search stopped short, at its max_patterns.")
        return pooled(literals, found)


def _every_fourth(context: Context, seed: int) -> Array:
    rng, chosen = np.random.default_rng(seed), np.zeros(len(context), bool)
    for label in range(context.n_classes):
        chosen[rng.permutation(np.flatnonzero(context.y == label))[3::4]] = True
    return chosen


def _reduced(control: Problem, chosen: Array) -> Array | None:
    """The pattern without the literals that do harm on the control rows; None if it misleads there."""
    totals = np.maximum(measure_pattern(control, chosen[:0], -1), 1)

    def merit(skipped: int) -> float:
        found = measure_pattern(control, chosen, skipped)
        return float(informativeness(found[P], found[N], totals[P], totals[N]))

    while len(chosen) > 1 and merit(worst := max(range(len(chosen)), key=merit)) > merit(-1):
        chosen = np.delete(chosen, worst)
    return chosen if merit(-1) >= 0 else None
