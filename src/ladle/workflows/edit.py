"""Edit a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ladle.model.editing import find_rule
from ladle.model.model import RuleModel


@dataclass(frozen=True)
class Change:
    """An edit, by the flags of ``ladle edit``. Its parts are made in this order, so a cut is on the new scale."""

    replace: Mapping[str, str] = field(default_factory=dict)
    remove: Sequence[str] = ()
    add: Sequence[str] = ()
    refit: bool = False
    recalibrate: bool = False
    prevalence: float | None = None
    scale: Sequence[float] = ()
    cut: float | None = None
    cut_points: int | None = None
    flagged: float | None = None
    reason: Mapping[str, str] = field(default_factory=dict)

    @property
    def edits_rules(self) -> bool:
        return bool(self.replace or self.remove or self.add)

    def made_to(self, model: RuleModel, X: Any = None, y: Any = None, weights: Any = None) -> RuleModel:
        """With labelled rows, the record of each edit has figures. Only a refit uses the ``weights``."""
        for old, new in self.replace.items():
            model = model.replace_rule(old, new, X, y)
        for name in dict.fromkeys(find_rule(model, which).name for which in self.remove):
            model = model.remove_rule(name, X, y)
        for text in self.add:
            model = model.add_rule(text, X, y)
        if self.refit:
            from ladle.estimators.recorded import estimator_for

            model = estimator_for(model.outcome, verbose=True).refit(X, y, weights, model=model)
            model = with_weight_column(model, weights)
        if self.recalibrate:
            model = model.recalibrated(X, y)
        if self.prevalence is not None:
            model = model.recalibrated(prevalence=self.prevalence)
        if self.scale:
            base, odds, pdo = self.scale
            model = model.scaled(base, odds, pdo, X, y)
        if (self.cut, self.cut_points, self.flagged) != (None, None, None):
            model = model.with_cut(self.cut, points=self.cut_points, flagged=self.flagged)
        for rule, wording in self.reason.items():
            model = model.with_reason(rule, wording)
        return model


def with_weight_column(model: RuleModel, weights: pd.Series | None) -> RuleModel:
    """The model with the name of the file's column that these weights were read from.

    Estimators do not record a name: a Series such as ``y.map(costs)`` has that of a column that holds no weights.
    """
    return model.with_history(weight_column=None if weights is None else str(weights.name))
