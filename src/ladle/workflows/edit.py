"""Edit a saved model."""

from collections.abc import Sequence
from typing import Any

from ladle.model.editing import find_rule
from ladle.model.model import RuleModel


def edit_model(
    model: RuleModel,
    remove: Sequence[str],
    add: Sequence[str],
    X: Any = None,
    y: Any = None,
    refit: bool = False,
) -> RuleModel:
    """Remove, add and then refit. With labelled rows, each edit's record has figures."""
    for name in dict.fromkeys(find_rule(model, which).name for which in remove):
        model = model.remove_rule(name, X, y)
    for text in add:
        model = model.add_rule(text, X, y)
    if refit:
        from ladle.estimators.classifier import LADClassifier

        model = LADClassifier(verbose=True).refit(X, y, model=model)
    return model
