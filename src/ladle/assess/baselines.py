"""Familiar learners on the same folds, so that a figure has something to be compared with."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ladle.assess.crossval import CVPlan
from ladle.assess.evaluation import Evaluation
from ladle.errors import Note, warn
from ladle.parallel import Workers
from ladle.table.table import People, as_table


def compare_with_baselines(cv_plan: CVPlan, workers: Workers) -> dict[str, Evaluation]:
    """Gaps are filled with the median and categories are one-hot, both inside each fold."""
    columns = [column for column in cv_plan.table.usable if not column.is_structured]
    if len(columns) < len(cv_plan.table.usable):
        warn(Note("data", "The baselines cannot use molecules, graphs or sequences, and go without them."))
    values = {at: cv_plan.table.read(column) for at, column in enumerate(columns)}
    cells = pd.DataFrame(values or {0: np.zeros(len(cv_plan.table))})
    cells = cells.mask(np.isinf(cells))
    is_category = np.array([column.kind == "category" for column in columns] or [False])
    encoder = ColumnTransformer(
        [
            (
                "numbers",
                make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()),
                ~is_category,
            ),
            (
                "categories",
                OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False),
                is_category,
            ),
        ]
    )
    learners: dict[str, Any] = {
        "commonest class": DummyClassifier(),
        "small tree": DecisionTreeClassifier(max_leaf_nodes=12, min_samples_leaf=5, random_state=0),
        "logistic regression": LogisticRegression(max_iter=1000),
        "AdaBoost": AdaBoostClassifier(random_state=0),
        "random forest": RandomForestClassifier(300, random_state=0),
    }
    encoded = replace(cv_plan, table=replace(as_table(cells), people=People(cv_plan.table.person)))
    with warnings.catch_warnings(action="ignore"):
        return {
            name: encoded.run(Pipeline([("encode", encoder), ("learn", learner)]), workers)
            for name, learner in learners.items()
        }
