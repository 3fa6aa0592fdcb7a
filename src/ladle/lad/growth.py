"""Growth: narrowing a pattern with conditions that lose none of its own rows (Kuzmich et al., 2022, 2.3)."""

import numpy as np

from ladle.arrays import Array
from ladle.context.literals import Literals
from ladle.kernels.coverage import SLACK, N, Problem, measure, measure_pattern, planes_of


def grow(
    literals: Literals, problem: Problem, chosen: tuple[int, ...], allowed: Array, closure: bool
) -> tuple[int, ...]:
    """Greedily add the literal that excludes most opposite rows. With ``closure``, also add those that exclude none."""
    context = literals.context
    own_rows = planes_of(problem, np.array(chosen), -1)[0] * (problem.own > 0)
    harmless = allowed & ~(own_rows & ~problem.bits).any(axis=1)
    harmless[list(chosen)] = False
    candidates = np.flatnonzero(harmless)
    while len(candidates):
        opposite = measure_pattern(problem, np.array(chosen), -1)[N]
        left = measure(problem, planes_of(problem, np.array(chosen), -1), candidates)[:, N]
        if left.min() > opposite - SLACK and not closure:
            break
        # Once no literal excludes an opposite row, their order no longer matters and all can be tried at once.
        tried = candidates[[left.argmin()]] if left.min() < opposite - SLACK else candidates
        for literal in tried.tolist():
            terms = literals.conjunction((*chosen, literal))
            subjects = {context.subjects[at] for at, _ in terms}
            if len(subjects) <= problem.max_length and context.is_listable(terms):
                chosen = (*chosen, literal)
        candidates = np.setdiff1d(candidates, tried)
    return chosen
