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


def concordance(actual: Array, risks: Array) -> tuple[Array, Array]:
    """For each row of times and events, its pairs that ``risks`` order rightly (a tie counts half), and all its pairs.

    Harrell's concordance is the ratio of their sums. Over 500 distinct risks are taken in 500 bands.
    """
    levels = np.unique(risks, return_inverse=True)[1]
    levels = levels * 500 // (levels.max() + 1) if levels.max() >= 500 else levels
    is_event = actual[:, 1] > 0
    # Someone whose follow-up ends at the time of an event has outlasted it.
    places = np.unique(2 * np.unique(actual[:, 0], return_inverse=True)[1] + ~is_event, return_inverse=True)[
        1
    ]
    agreeing, pairs, size = np.zeros(len(risks)), np.zeros(len(risks)), places.max() + 1
    for level in range(levels.max() + 1):
        own = levels == level
        everyone, events = (np.bincount(places[rows], minlength=size) for rows in (own, own & is_event))
        later, earlier = (
            (own.sum() - everyone.cumsum())[places] * is_event,
            (events.cumsum() - events)[places],
        )
        higher = (np.sign(levels - level) + 1) / 2
        agreeing += later * higher + earlier * (1 - higher)
        pairs += later + earlier
    return agreeing, pairs


def main_figures(actual: Array, predicted: Array, proba: Array, positive: int | None) -> dict[str, float]:
    if actual.ndim == 2:
        agreeing, pairs = concordance(actual, predicted)
        return {"concordance": agreeing.sum() / pairs.sum() if pairs.any() else math.nan}
    if actual.dtype.kind == "f":
        errors = actual - predicted
        return {
            "R²": 1 - np.mean(errors**2) / (actual.var() or math.nan),
            "mean error": np.abs(errors).mean(),
        }
    figures = {"accuracy": float(np.mean(actual == predicted)), "AUC": mean_auc(actual, proba)}
    if positive is not None:
        agrees = (predicted == positive) == (actual == positive)
        for name, rows in (("sensitivity", actual == positive), ("specificity", actual != positive)):
            figures[name] = float(agrees[rows].mean()) if rows.any() else math.nan
    return figures
