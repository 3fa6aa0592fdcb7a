"""Notes on what the rules leave unexplained."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ladle.arrays import Array
from ladle.boosting.solver import Solution
from ladle.errors import Note, excerpt
from ladle.limits import MAX_LISTED_VALUES


def notes_on_misfit(solution: Solution) -> Iterator[Note]:
    """The outcome's notes on assumptions that fail. It sees each ordered feature in up to eight bins."""
    context = solution.sample.context

    def binned(at: int) -> tuple[str, Array]:
        feature, codes = context.features[at], context.codes[at]
        n_bins = feature.levels if context.nominal[at] else min(feature.levels, 8)
        return feature.column.name, codes.astype(int) * n_bins // feature.levels

    columns = map(binned, range(context.n_searched))
    weight = context.weight / solution.sample.scale
    return solution.sample.outcome.misfits(context.target, weight, solution.raw, columns)


def notes_on_categories(solution: Solution) -> Iterator[Note]:
    """A note for each column whose categories, with points of their own, would add a tenth to what is explained."""
    sample, context = solution.working, solution.sample.context
    nominal = np.flatnonzero(context.nominal)
    crowded = [at for at in nominal if context.features[at].column.unseen > 4 * MAX_LISTED_VALUES]
    if not crowded:
        return
    residuals = sample.real[1:] - sample.real[0] * solution.mean
    variances = sample.real[0] * solution.variance
    squares: dict[str, list[float]] = defaultdict(list)  # each is about 1 by chance
    for at in crowded:
        codes, listed = context.codes[at], context.levels[at] - 1
        for residual, variance in zip(residuals, variances, strict=True):
            g, h = (np.bincount(codes, per_row, 256)[:listed] for per_row in (residual, variance))
            squares[context.features[at].column.name] += (g**2 / (h + sample.ridge)).tolist()
    explained = Solution.of(solution.sample).loss - solution.loss
    for name, found in squares.items():
        lost = (sum(found) - len(found)) / 2
        if lost > max(explained / 10, 3 * np.sqrt(len(found))):
            yield Note(
                "data",
                f"Column {excerpt(name)} has too many categories for rules that list {MAX_LISTED_VALUES} at most. They "
                f"hold about {lost / (lost + explained):.0%} of the signal that was found, and the model leaves that "
                "out. To use it, add a column that groups them into a few.",
            )
