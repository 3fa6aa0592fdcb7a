"""Cox's regression, as a baseline for models of times. With rival events it is Fine and Gray's."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from ladle.arrays import Array
from ladle.estimators.curves import Curve, curves_of
from ladle.estimators.measured import RuleSurvival
from ladle.outcomes.newton import Regression
from ladle.outcomes.turns import renewed_line
from ladle.rules.scale import POINT


class CoxRegression(BaseEstimator):  # type: ignore[misc]
    """It takes a matrix of standardized numbers, and has a ridge of 1. ``predict`` gives points, as rules do."""

    def fit(self, X: Array, y: Any, sample_weight: Array | None = None) -> Self:
        # ``Outcome.as_y`` marks the event with 1 or True.
        target = RuleSurvival.outcome_kind.read(y, len(X), y["event"].dtype.type(1).item())
        outcome, weight = target.outcome, np.ones(len(X)) if sample_weight is None else sample_weight
        sums = outcome.row_sums(target, weight)
        line = Regression(outcome.moments, X.T[:, None], sums, np.zeros(X.shape[1] + 1), ridge=1.0)
        self.coef_ = renewed_line(line.solved(1e-3), outcome, target, weight, 1e-3)[0].coefficients[:-1]
        self.link_ = outcome.finished(target, weight, (X @ self.coef_)[None])
        return self

    def predict(self, X: Array) -> Array:
        return np.asarray(X @ self.coef_ / POINT)

    def predict_survival_function(self, X: Array) -> list[Curve]:
        return curves_of(self.link_, self.predict(X))
