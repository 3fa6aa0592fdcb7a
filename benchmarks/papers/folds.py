"""What the papers' tables share: cross-validation that keeps each fold's model, and figures side by side."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import RepeatedStratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.timing import seconds


@dataclass(frozen=True)
class Validation:
    """All folds' test rows, end to end. ``models`` is empty for a learner that has no ``RuleModel``."""

    actual: np.ndarray
    predicted: np.ndarray
    models: list
    uncovered: float

    @property
    def accuracy(self):
        return float(np.mean(self.actual == self.predicted))

    def recall(self, label):
        return float(np.mean(self.predicted[self.actual == label] == label))

    @property
    def mean_rules(self):
        return float(np.mean([len(model.rules) for model in self.models]))

    def rules(self):
        """Every fold's rules in one frame, with H, their informativeness on that fold's training rows."""
        frames = []
        for model in self.models:
            frame, rows = model.to_frame(), dict(zip(model.classes, model.label_rows, strict=True))
            own = frame.then.map(rows).astype(float)
            frame["H"] = np.sqrt(frame.own / own) - np.sqrt(frame.opposite / (sum(rows.values()) - own))
            frames.append(frame)
        return pd.concat(frames)


def validate(estimator, X, y, repeats, cv=5, count_uncovered=False):
    """Stratified folds, the same for every learner. Unlike ``evaluate``, it fits nothing on the whole table."""
    actual, predicted, models, uncovered = [], [], [], 0
    for train, test in RepeatedStratifiedKFold(n_splits=cv, n_repeats=repeats, random_state=1).split(X, y):
        fitted = clone(estimator).fit(X.iloc[train], y.iloc[train])
        actual.append(y.iloc[test])
        predicted.append(fitted.predict(X.iloc[test]))
        if hasattr(fitted, "model_"):
            models.append(fitted.model_)
        if count_uncovered:
            uncovered += (~fitted.model_.covered(X.iloc[test])).sum()
    return Validation(np.concatenate(actual), np.concatenate(predicted), models, uncovered / repeats / len(y))


def fewer(repeats):
    """The repeats of a slow table."""
    return max(repeats // 3, 1)


def beside(ours, published, digits=0):
    """Our figure and, if there is one, the published figure in brackets."""
    if published is None:
        return f"{ours:.{digits}f}"
    return (
        f"{ours:.{digits}f} ({published:.{digits}f})" if digits > 1 else f"{ours:.{digits}f} ({published:g})"
    )


def fit_alone(estimator, X, y):
    """Fit in a new process: the estimator, its seconds, and that process's peak memory in MB (Linux only)."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_fit_and_measure, estimator, X, y).result()


def _fit_and_measure(estimator, X, y):
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        sample = X.sample(500, random_state=0)
        estimator.fit(sample, y[sample.index])  # loads the kernels
        took = seconds(lambda: estimator.fit(X, y), 1, warm=False)
    # Not getrusage, whose peak is inherited from the parent.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return estimator, took, int(status["VmHWM"].split()[0]) // 1024
