"""Reduction: simplifying or dropping a pattern on rows that its search never saw (Kuzmich, 2016, section 1.2)."""

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.kernels.coverage import N, P, Problem, measure_pattern
from ladle.lad.selection import informativeness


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
    totals = np.maximum(measure_pattern(control, chosen[:0], -1), 1)

    def without(skipped: int) -> float:
        found = measure_pattern(control, chosen, skipped)
        return float(informativeness(found[P], found[N], totals[P], totals[N]))

    while len(chosen) > 1 and without(worst := max(range(len(chosen)), key=without)) > without(-1):
        chosen = np.delete(chosen, worst)
    return chosen if without(-1) >= 0 else chosen[:0]
