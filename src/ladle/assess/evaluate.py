"""``evaluate``: honest figures for an estimator."""

from typing import Any

from ladle.assess.crossval import plan
from ladle.assess.evaluation import Evaluation
from ladle.parallel import Workers
from ladle.table.labels import read_labels, read_weights
from ladle.table.table import as_table


def evaluate(
    subject: Any,
    X: Any,
    y: Any,
    *,
    cv: int = 5,
    repeats: int = 1,
    groups: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> Evaluation:
    """Cross-validate an estimator."""
    table = as_table(X)
    labels, weights = read_labels(y, len(table)), read_weights(sample_weight, len(table))
    trial, estimator = plan(subject, table, labels, weights, cv, repeats, groups, random_state)
    return trial.run(estimator, Workers(n_jobs, verbose))
