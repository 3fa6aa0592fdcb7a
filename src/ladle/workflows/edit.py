"""Edit a saved model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ladle.model.editing import find_rule
from ladle.model.model import RuleModel


def edit_model(
    model: RuleModel,
    remove: Sequence[str],
    add: Sequence[str],
    X: Any = None,
    y: Any = None,
    refit: bool = False,
    replacements: Iterable[tuple[str, str]] = (),
    weights: pd.Series | None = None,
) -> RuleModel:
    """Replace, remove, add and then refit with any ``weights``. With labelled rows, each edit's record has figures."""
    for old, new in replacements:
        model = model.replace_rule(old, new, X, y)
    for name in dict.fromkeys(find_rule(model, which).name for which in remove):
        model = model.remove_rule(name, X, y)
    for text in add:
        model = model.add_rule(text, X, y)
    if refit:
        from ladle.estimators.recorded import estimator_for

        model = estimator_for(model.outcome, verbose=True).refit(X, y, weights, model=model)
        model = with_weight_column(model, weights)
    return model


def with_weight_column(model: RuleModel, weights: pd.Series | None) -> RuleModel:
    """The model with the name of the file's column that these weights were read from.

    Estimators do not record a name: a Series such as ``y.map(costs)`` has that of a column that holds no weights.
    """
    return model.with_history(weight_column=None if weights is None else str(weights.name))


def adjust_model(
    model: RuleModel,
    X: Any,
    y: Any,
    recalibrate: bool,
    prevalence: float | None,
    scale: Sequence[float],
    cut: Mapping[str, Any],
    wordings: Mapping[str, str],
) -> RuleModel:
    """Recalibrate, scale, and then move the cut, so that a cut in points is on the new scale."""
    if recalibrate:
        model = model.recalibrated(X, y)
    if prevalence is not None:
        model = model.recalibrated(prevalence=prevalence)
    if scale:
        model = model.scaled(scale[0], scale[1], scale[2], X, y)
    if any(value is not None for value in cut.values()):
        model = model.with_cut(**cut)
    for rule, wording in wordings.items():
        model = model.with_reason(rule, wording)
    return model
