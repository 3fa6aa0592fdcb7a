"""What the accuracy rests on: which columns, and how many rules."""

from collections import defaultdict

import numpy as np

from ladle.assess.cases import Fold
from ladle.assess.evaluation import Evaluation

SHUFFLED_ROWS = 5000
SIZES = (1, 2, 3, 5, 8, 12, 20, 50)


def importance(evaluation: Evaluation) -> dict[str, float]:
    """The main figure lost when a column is shuffled among the tested rows, averaged over folds; greatest first."""
    rng, cases, lost = np.random.default_rng(0), evaluation.cases, defaultdict[str, float](float)
    for rows, model in ((fold.rows, fold.model) for fold in evaluation.folds if fold.model):
        rows = rng.permutation(rows)[:SHUFFLED_ROWS]
        values, n_rows = model.read(cases.table.take(rows))
        # Each row hands out its cell in proportion to its weight, so that a shuffled column keeps its distribution.
        givers = cases.units[rows].quantiles(np.arange(n_rows), (np.arange(n_rows) + 0.5) / n_rows)
        figures = {}
        for name in (None, *model.evaluator.columns):
            order = rng.permutation(givers)
            shuffled = {key: cells[order] if key[0] == name else cells for key, cells in values.items()}
            answers = cases.scored(rows, model, model.score(shuffled, n_rows))
            figures[name] = evaluation.outcome.main_estimate([answers])[0]
        for name in model.evaluator.columns:
            lost[name] += float(np.nan_to_num(figures[None] - figures[name])) / len(evaluation.folds)
    used = evaluation.model.evaluator.columns if evaluation.model else lost
    return {name: lost[name] for name in sorted(used, key=lambda name: -lost[name])}


def by_size(evaluation: Evaluation) -> dict[int, float]:
    """The main figure when each tested model keeps only so many of its weightiest rules.

    With fitted points, a rule that is left out gives every row its mean effect on the training rows.
    """
    most, cases = len(evaluation.model.rules) if evaluation.model else 0, evaluation.cases
    answers: dict[int, list[Fold]] = {size: [] for size in SIZES if size < most}
    for rows, model in ((fold.rows, fold.model) for fold in evaluation.folds if fold.model):
        levels, is_fitted = model.counted(*model.read(cases.table.take(rows))), model.link.is_fitted
        ranks = np.argsort(np.argsort(-model.rule_importances * is_fitted, kind="stable"))
        means = [model.level_of(rule).mean * is_fitted for rule in model.rules]
        for size, folds in answers.items():
            rules = zip(levels.T, ranks, means, strict=True)
            score = model.sums.score((own if rank < size else mean for own, rank, mean in rules), len(rows))
            folds.append(cases.scored(rows, model, score))
    found = {size: evaluation.outcome.main_estimate(folds)[0] for size, folds in answers.items() if folds}
    return found | {most: evaluation.influence[0]}
