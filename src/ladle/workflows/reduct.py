"""Find a reduct, and what keeping only its columns costs."""

from typing import Any

from ladle.assess.evaluate import evaluate
from ladle.estimators.classifier import LADClassifier
from ladle.outcomes.estimates import Estimate
from ladle.workflows.fit import running


def accuracy_of_reduct(selector: Any, X: Any, y: Any, cv: int) -> dict[str, Estimate]:
    """The default learner's cross-validated accuracy with and without the reduct, which is chosen in each fold."""
    accuracy = {}
    for title, columns in {"reduct": selector, "all columns": None}.items():
        learner = LADClassifier(columns=columns, kinds=selector.kinds)
        accuracy[title] = evaluate(learner, X, y, cv=cv, **running(selector)).metrics["accuracy"]
    return accuracy
