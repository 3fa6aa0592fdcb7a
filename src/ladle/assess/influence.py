"""What the accuracy rests on: which columns, and how many rules."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ladle.assess.evaluation import Evaluation
from ladle.assess.figures import Fold
from ladle.explain.reasons import distinct_firings
from ladle.table.table import Table

SHUFFLED_ROWS = 5000
SIZES = (1, 2, 3, 5, 8, 12, 20, 50)


def importance(evaluation: Evaluation, table: Table) -> dict[str, float]:
    """The main figure lost when a column is shuffled among the tested rows, averaged over folds; greatest first."""
    rng = np.random.default_rng(0)
    lost: dict[str, float] = defaultdict(float)
    for fold in evaluation.folds:
        model = fold.model
        if model is None or model.classes != evaluation.classes:
            continue
        chosen = rng.permutation(len(fold.rows))[:SHUFFLED_ROWS]
        values, n_rows = model.read(table.take(fold.rows[chosen]))
        areas = {}
        for name in (None, *model.evaluator.columns):
            order = rng.permutation(n_rows)
            shuffled = {
                subject: cells[order] if subject[0] == name else cells for subject, cells in values.items()
            }
            scores = model.score(shuffled, n_rows)
            answers = Fold(chosen, fold.actual[chosen], model.link.winners(scores), model.link.proba(scores))
            areas[name] = replace(evaluation, folds=(answers,)).influence[0]
        for name in model.evaluator.columns:
            lost[name] += float(np.nan_to_num(areas[None] - areas[name])) / len(evaluation.folds)
    used = evaluation.model.evaluator.columns if evaluation.model else lost
    return dict(sorted(((name, lost.get(name, 0.0)) for name in used), key=lambda item: -item[1]))


def by_size(evaluation: Evaluation, table: Table) -> dict[int, float]:
    """The main figure when each tested model keeps only so many of its weightiest rules.

    With fitted points, a rule that is left out gives every row its mean effect on the training rows.
    """
    most = len(evaluation.model.rules) if evaluation.model else 0
    answers: dict[int, list[Fold]] = {size: [] for size in SIZES if size < most}
    for fold in evaluation.folds:
        model = fold.model
        if model is None or model.classes != evaluation.classes:
            continue
        firings, inverse = distinct_firings(model, *model.read(table.take(fold.rows)))
        link, shares = (
            model.link,
            np.array([(rule.rows or 0) / sum(model.class_rows or [1]) for rule in model.rules]),
        )
        weights = (
            np.linalg.norm(link.points, axis=-1) * np.sqrt(shares * (1 - shares))
            if link.is_fitted
            else 0 * shares
        )
        ranks = np.argsort(np.argsort(-weights, kind="stable"))
        for size, folds in answers.items():
            fired = (
                own if rank < size else share if link.is_fitted else False
                for own, rank, share in zip(firings.T, ranks, shares, strict=True)
            )
            scores = link.score(fired, len(firings))
            folds.append(
                Fold(fold.rows, fold.actual, link.winners(scores)[inverse], link.proba(scores)[inverse])
            )
    found = {
        size: replace(evaluation, folds=tuple(folds)).influence[0] for size, folds in answers.items() if folds
    }
    return found | {most: evaluation.influence[0]}
