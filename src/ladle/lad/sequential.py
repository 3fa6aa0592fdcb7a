"""Sequential patterns: take the best, remove its rows, repeat (the decision lists of Kuzmich, 2016, 1.3.1)."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.errors import check_choice, check_number, setting
from ladle.kernels.bits import extent_of
from ladle.kernels.coverage import VALUE, measure_pattern
from ladle.kernels.maximum import local_search
from ladle.lad.generator import Found, PatternGenerator, Search, random_state
from ladle.lad.refining import control_rows, reduced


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
        search, found = Search(context, config, max_impurity=float(self.max_impurity)), list[Found]()
        held_back = search.rows_as_bits(control_rows(context, config.seed) & self.prune)
        left = search.everyone & ~held_back
        for _ in range(self.max_patterns):
            offers = []
            for problem, permitted in zip(search.problems, search.permitted, strict=True):
                problem = problem._replace(alive=left)
                chosen = local_search(problem, np.flatnonzero(permitted), 0, random_state(config.seed))
                offers.append((measure_pattern(problem, chosen)[VALUE] if len(chosen) else 0.0, chosen))
            label = int(np.argmax([value for value, _ in offers]))
            value, chosen = offers[label]
            if value <= 0:
                return search.pooled(found)
            kept = reduced(search.problems[label]._replace(alive=held_back), chosen) if self.prune else chosen
            covered = extent_of(search.bits, search.everyone, kept if len(kept) else chosen)
            left = left & ~covered
            if len(kept):
                found.append((label, kept.tolist(), 1))
                held_back = held_back & ~covered
        config.note(f"The sequential search stopped short, at its {setting('max_patterns')}.")
        return search.pooled(found)
