"""Familiar learners on the same folds, so that a figure has something to be compared with."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ladle.arrays import Array
from ladle.assess.crossval import CVPlan, last_step
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError, Note, warn
from ladle.estimators.measured import RuleSurvival
from ladle.outcomes.baseline import Curve
from ladle.outcomes.effects import fitted_line
from ladle.parallel import Workers
from ladle.rules.scale import POINT
from ladle.table.column import Column
from ladle.table.kinds import listed
from ladle.table.table import People, as_table


class CoxRegression(BaseEstimator):  # type: ignore[misc]
    """Cox's regression, or with rival events Fine and Gray's, on standardized numbers. It predicts points."""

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


# The built-in baselines by class name, to which ``Outcome.baselines`` refers.
FAMILIAR = {
    type(learner).__name__: learner
    for learner in (
        DummyClassifier(),
        DecisionTreeClassifier(max_leaf_nodes=12, min_samples_leaf=5, random_state=0),
        LogisticRegression(max_iter=1000),
        AdaBoostClassifier(random_state=0),
        RandomForestClassifier(300, random_state=0),
        DummyRegressor(),
        Ridge(),
        CoxRegression(),
        RandomForestRegressor(random_state=0),
    )
}


def compare_with(challengers: Any, cv_plan: CVPlan, workers: Workers) -> dict[str, Evaluation]:
    """An evaluation of each challenger on the same folds: a list or dict of estimators, or True for the baselines."""
    if isinstance(challengers, bool | np.bool_ | None):
        return _familiar(cv_plan, workers) if challengers else {}
    if not isinstance(challengers, Mapping):
        if any(other is True for other in listed(challengers)):
            others = [other for other in challengers if other is not True]
            return _familiar(cv_plan, workers) | compare_with(others, cv_plan, workers)
        names = [type(last_step(other)[0]).__name__ for other in listed(challengers)]
        numbered = (name if names.count(name) == 1 else f"{name} {at + 1}" for at, name in enumerate(names))
        challengers = dict(zip(numbered, listed(challengers), strict=True))
    if not all(hasattr(other, "fit") for other in challengers.values()):
        raise LadleError("compare takes True, or a list or dict of estimators and names of columns.")
    return {
        str(name): replace(cv_plan, pattern=None).run(other, workers) for name, other in challengers.items()
    }


def _familiar(cv_plan: CVPlan, workers: Workers) -> dict[str, Evaluation]:
    """Evaluate the outcome's baselines, with median imputation and one-hot encoding inside each fold."""
    columns = [column for column in cv_plan.table.usable if not column.is_structured]
    if len(columns) < len(cv_plan.table.usable):
        warn(Note("data", "The baselines cannot use molecules, graphs or sequences, and go without them."))
    if exposure := cv_plan.target.outcome.exposed_by:
        columns.append(Column(cv_plan.table.index.require(exposure, "for the exposure"), "number"))
    values = {at: cv_plan.table.read(column) for at, column in enumerate(columns)}
    cells = pd.DataFrame(values or {0: np.zeros(len(cv_plan.table))})
    cells = cells.mask(np.isinf(cells))
    is_category = np.array([column.kind == "category" for column in columns] or [False])
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    encoder = ColumnTransformer([("numbers", numbers, ~is_category), ("categories", categories, is_category)])
    encoded = replace(cv_plan, table=replace(as_table(cells), people=People(cv_plan.table.person)))
    with warnings.catch_warnings(action="ignore"):
        return {
            name: encoded.run(Pipeline([("encode", encoder), ("learn", FAMILIAR[kind])]), workers)
            for name, kind in cv_plan.target.outcome.baselines.items()
        }
