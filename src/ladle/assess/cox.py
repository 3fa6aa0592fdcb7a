"""Cox's regression, as a baseline for models of times. With rival events it is Fine and Gray's."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from ladle.arrays import Array
from ladle.estimators.measured import RuleSurvival
from ladle.outcomes.baseline import Curve
from ladle.outcomes.effects import fitted_line
from ladle.rules.scale import POINT


class CoxRegression(BaseEstimator):  # type: ignore[misc]
    """It takes a matrix of standardized numbers, and has a ridge of 1. ``predict`` gives points, as rules do."""

    def fit(self, X: Array, y: Any, sample_weight: Array | None = None) -> Self:
        target = RuleSurvival.outcome_kind.read(y, len(X), pos_label=1)
        weight = np.ones(len(X)) if sample_weight is None else sample_weight
        line, outcome = fitted_line(target.outcome, target, X.T, weight, ridge=1.0, tolerance=1e-3)
        self.coef_ = line.coefficients[:-1]
        self.link_: Any = outcome.finished(target, weight, (X @ self.coef_)[None])
        return self

    def predict(self, X: Array) -> Array:
        return np.asarray(X @ self.coef_ / POINT)

    def predict_survival_function(self, X: Array) -> list[Curve]:
        return list(self.link_.curves(self.predict(X)))
