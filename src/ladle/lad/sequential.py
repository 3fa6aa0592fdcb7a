"""Sequential patterns: take the best, remove its rows, repeat (the decision lists of Kuzmich, 2016, 1.3.1)."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.literals import Literals
from ladle.context.pattern import Pattern
from ladle.errors import check_choice, check_number, setting
from ladle.kernels.coverage import VALUE, measure_pattern
from ladle.kernels.maximum import local_search
from ladle.lad.generator import PatternGenerator
from ladle.lad.problem import permitted, pooled, pose, random_state
from ladle.lad.reduction import control_rows, reduced


@dataclass(eq=False, repr=False)
class SequentialPatterns(PatternGenerator):
    """Patterns that each maximize √p - √n on the rows that those before it left uncovered.

    Parameters
    ----------
    max_impurity : float
        The most that n / (p + n) may be, on the rows that a pattern is sought on.
    prune : bool
        Reduce each pattern on a quarter of the rows that is held back, as for ``MaximumPatterns``.
    max_patterns : int
        The most patterns sought. The model notes if more could have been found.

    Examples
    --------
    The second rule is credited only with the rows that the first leaves.

    >>> from ladle import LADClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["no", "no", "no", "yes"] * 5
    >>> clf = LADClassifier(patterns=SequentialPatterns(), vote="first")
    >>> clf.fit(X, y).model_.to_frame()[["if", "then", "own"]].to_numpy().tolist()
    [['x0 < 1', 'no', 10], ['x1 < 1', 'no', 5]]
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
        held_back = literals.rows_as_bits(control_rows(context, config.seed) & self.prune)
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
            kept = reduced(problems[label]._replace(alive=held_back), chosen) if self.prune else chosen
            covered = np.bitwise_and.reduce(literals.bits[kept if len(kept) else chosen])
            left = left & ~covered
            if len(kept):
                found.append((label, kept.tolist(), 1))
                held_back = held_back & ~covered
        config.note(f"The sequential search stopped short, at its {setting('max_patterns')}.")
        return pooled(literals, found)
