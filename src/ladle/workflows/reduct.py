"""Find a reduct, and what keeping only its columns costs."""

from typing import Any

from ladle.assess.evaluate import evaluate
from ladle.assess.metrics import Estimate
from ladle.estimators.classifier import LADClassifier


def accuracy_of_reduct(selector: Any, X: Any, y: Any, cv: int) -> dict[str, Estimate]:
    """The default learner's cross-validated accuracy with and without the reduct, which is chosen in each fold."""
    running = {name: getattr(selector, name) for name in ("n_jobs", "random_state", "verbose")}
    return {
        title: evaluate(LADClassifier(columns=columns, kinds=selector.kinds), X, y, cv=cv, **running).metrics[
            "accuracy"
        ]
        for title, columns in {"reduct": selector, "all columns": None}.items()
    }
