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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ladle.arrays import Array
from ladle.assess.crossval import CVPlan
from ladle.assess.evaluation import Evaluation
from ladle.errors import Note, warn
from ladle.estimators.measured import RuleSurvival
from ladle.outcomes.baseline import Curve
from ladle.outcomes.effects import fitted_line
from ladle.rules.scale import POINT
from ladle.table.column import Column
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


def compared(learners: Mapping[str | None, Any], plan: CVPlan) -> dict[str, Evaluation]:
    """An evaluation of each learner on the same folds. The name None asks for the familiar ones."""
    found = _familiar(plan) if None in learners else {}
    return found | {name: plan.run(learner) for name, learner in learners.items() if name is not None}


def _familiar(plan: CVPlan) -> dict[str, Evaluation]:
    """Evaluate the outcome's baselines, with median imputation and one-hot encoding inside each fold."""
    table, outcome = plan.cases.table, plan.cases.target.outcome
    columns = [column for column in table.usable if not column.is_structured]
    if len(columns) < len(table.usable):
        warn(Note("data", "The baselines cannot use molecules, graphs or sequences, and go without them."))
    if exposure := outcome.exposed_by:
        columns.append(Column(table.index.require(exposure, "for the exposure"), "number"))
    values = {at: table.read(column) for at, column in enumerate(columns)}
    cells = pd.DataFrame(values or {0: np.zeros(len(table))})
    cells = cells.mask(np.isinf(cells))
    is_category = np.array([column.kind == "category" for column in columns] or [False])
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    encoder = ColumnTransformer([("numbers", numbers, ~is_category), ("categories", categories, is_category)])
    encoded = replace(plan.cases, table=replace(as_table(cells), people=People(table.person)))
    with warnings.catch_warnings(action="ignore"):
        return {
            name: replace(plan, cases=encoded).run(make_pipeline(encoder, FAMILIAR[kind]))
            for name, kind in outcome.baselines.items()
        }
