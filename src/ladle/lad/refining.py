"""Refining a pattern: growth (Kuzmich et al., 2022, section 2.3) and reduction (Kuzmich, 2016, section 1.2)."""

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.kernels.bits import extent_of
from ladle.kernels.coverage import SLACK, N, Problem, measure, measure_pattern
from ladle.lad.generator import Search, rated


def grown(search: Search, label: int, chosen: Array, closure: bool) -> Array:
    """Add literals that lose no own row, first those that exclude most opposite rows, and with ``closure`` all."""
    context, problem = search.context, search.problems[label]
    own_rows = extent_of(problem.bits, problem.alive, chosen) * (problem.own > 0)
    is_harmless = search.permitted[label] & ~(own_rows & ~problem.bits).any(axis=1)
    candidates = np.setdiff1d(np.flatnonzero(is_harmless), chosen)
    while len(candidates):
        left = measure(problem, chosen, candidates)[:, N]
        excludes = left.min() < measure_pattern(problem, chosen)[N] - SLACK
        if not (excludes or closure):
            break
        # Once no literal excludes an opposite row, their order no longer matters and all can be tried at once.
        tried = candidates[[left.argmin()]] if excludes else candidates
        for literal in tried.tolist():
            terms = search.conjunction([*chosen.tolist(), literal])
            subjects = {context.subjects[at] for at, _ in terms}
            if len(subjects) <= problem.max_length and context.is_listable(terms):
                chosen = np.append(chosen, literal)
        candidates = np.setdiff1d(candidates, tried)
    return chosen


def control_rows(context: Context, seed: int) -> Array:
    """A boolean for each row: a random quarter of each class. A person's rows stay on one side."""
    person = np.arange(len(context)) if context.person is None else context.person
    first_rows = np.sort(np.unique(person, return_index=True)[1])
    rng = np.random.default_rng(seed)
    chosen = [rng.permutation(first_rows[context.y[first_rows] == k])[3::4] for k in range(context.n_classes)]
    held_back = np.isin(person, person[np.concatenate(chosen)])
    # A person with rows of several classes could take a rare class out of the search. Such people are not held back.
    searched = np.bincount(context.y[~held_back], minlength=context.n_classes)
    return np.asarray(held_back & ~np.isin(person, person[searched[context.y] == 0]))


def reduced(control: Problem, chosen: Array) -> Array:
    """Drop literals, one at a time, while that raises H on the control rows. Empty if H then is still negative."""
    while True:
        options = [chosen, *(chosen[chosen != literal] for literal in chosen if len(chosen) > 1)]
        merits = rated(control, np.array([measure_pattern(control, option) for option in options]))
        if merits.argmax() == 0:
            return chosen if merits[0] >= 0 else chosen[:0]
        chosen = options[merits.argmax()]
