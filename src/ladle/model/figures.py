"""The few figures that the record of an edit quotes. ``assess`` has the rest, and their intervals."""

import math

import numpy as np

from ladle.arrays import Array


def auc(is_own: Array, scores: Array) -> float:
    """The area under the ROC curve, with ties counting half; NaN without rows on both sides."""
    own, other = scores[is_own], np.sort(scores[~is_own])
    if not len(own) or not len(other):
        return math.nan
    return float((other.searchsorted(own) + other.searchsorted(own, "right")).mean() / (2 * len(other)))


def mean_auc(actual: Array, proba: Array) -> float:
    """The mean AUC of each class that is present against the rest."""
    classes = [1] if proba.shape[1] == 2 else range(proba.shape[1])
    areas = [area for k in classes if not math.isnan(area := auc(actual == k, proba[:, k]))]
    return float(np.mean(areas)) if areas else math.nan


def main_figures(actual: Array, predicted: Array, proba: Array, positive: int | None) -> dict[str, float]:
    figures = {"accuracy": float(np.mean(actual == predicted)), "AUC": mean_auc(actual, proba)}
    if positive is not None:
        agrees = (predicted == positive) == (actual == positive)
        for name, rows in (("sensitivity", actual == positive), ("specificity", actual != positive)):
            figures[name] = float(agrees[rows].mean()) if rows.any() else math.nan
    return figures
