"""What the accuracy rests on: which columns, and how many rules."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ladle.arrays import Array
from ladle.assess.evaluation import Evaluation
from ladle.model.model import RuleModel
from ladle.outcomes.estimates import Tested
from ladle.table.table import Table

SHUFFLED_ROWS = 5000
SIZES = (1, 2, 3, 5, 8, 12, 20, 50)


def _tested(evaluation: Evaluation, model: RuleModel, rows: Tested, score: Array) -> Tested:
    answers = model.link.predict(score), model.link.chances(score)
    return replace(evaluation.outcome.tested(rows.actual, *answers, model.outcome), units=rows.units)


def importance(evaluation: Evaluation, table: Table) -> dict[str, float]:
    """The main figure lost when a column is shuffled among the tested rows, averaged over folds; greatest first."""
    rng = np.random.default_rng(0)
    lost: dict[str, float] = defaultdict(float)
    for fold in evaluation.folds:
        model = fold.model
        if model is None:
            continue
        chosen = fold.among(rng.permutation(len(fold.rows))[:SHUFFLED_ROWS])
        values, n_rows = model.read(table.take(chosen.rows))
        # Each row hands out its cell in proportion to its weight, so that a shuffled column keeps its distribution.
        givers = chosen.units.quantiles(np.arange(n_rows), (np.arange(n_rows) + 0.5) / n_rows)
        areas = {}
        for name in (None, *model.evaluator.columns):
            order = rng.permutation(givers)
            shuffled = {
                subject: cells[order] if subject[0] == name else cells for subject, cells in values.items()
            }
            answers = _tested(evaluation, model, chosen, model.score(shuffled, n_rows))
            areas[name] = evaluation.outcome.main_estimate([answers])[0]
        for name in model.evaluator.columns:
            lost[name] += float(np.nan_to_num(areas[None] - areas[name])) / len(evaluation.folds)
    used = evaluation.model.evaluator.columns if evaluation.model else lost
    return dict(sorted(((name, lost.get(name, 0.0)) for name in used), key=lambda item: -item[1]))


def by_size(evaluation: Evaluation, table: Table) -> dict[int, float]:
    """The main figure when each tested model keeps only so many of its weightiest rules.

    With fitted points, a rule that is left out gives every row its mean effect on the training rows.
    """
    most = len(evaluation.model.rules) if evaluation.model else 0
    answers: dict[int, list[Tested]] = {size: [] for size in SIZES if size < most}
    for fold in evaluation.folds:
        model = fold.model
        if model is None:
            continue
        levels = model.counted(*model.read(table.take(fold.rows)))
        is_fitted = model.link.is_fitted
        ranks = np.argsort(np.argsort(-model.rule_importances * is_fitted, kind="stable"))
        means = [model.level_of(rule).mean * is_fitted for rule in model.rules]
        for size, folds in answers.items():
            rules = zip(levels.T, ranks, means, strict=True)
            score = model.sums.score((own if rank < size else mean for own, rank, mean in rules), len(levels))
            folds.append(_tested(evaluation, model, fold, score))
    found = {size: evaluation.outcome.main_estimate(folds)[0] for size, folds in answers.items() if folds}
    return found | {most: evaluation.influence[0]}
