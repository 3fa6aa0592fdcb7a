"""Harrell's concordance."""

import math

import numpy as np

from ladle.arrays import Array
from ladle.outcomes.risk_sets import EVENT, RIVAL


def concordance(actual: Array, risks: Array, weight: Array) -> tuple[float, Array]:
    """The concordance, with a tie counting half, and each row's influence on it. NaN if there is no pair.

    An event is paired with each row that was at risk at its time. A row with a rival event never has the event, and so
    outlasts them all. A pair counts as the product of its two weights. Over 500 distinct risks are taken in 500 bands.
    """
    levels = np.unique(risks, return_inverse=True)[1]
    levels = levels * 500 // (levels.max() + 1) if levels.max() >= 500 else levels
    is_event = actual[:, 1] == EVENT
    times, ranks = np.unique(np.where(actual[:, 1] == RIVAL, np.inf, actual[:, 0]), return_inverse=True)
    # Someone whose follow-up ends at the time of an event has outlasted it.
    distinct, places = np.unique(2 * ranks + ~is_event, return_inverse=True)
    entries = np.zeros(len(risks), int)  # the first place at which each row is at risk
    if actual.shape[1] > 2:
        entries = distinct.searchsorted(2 * times.searchsorted(actual[:, 2], "right"))
    agreeing, pairs, size = np.zeros(len(risks)), np.zeros(len(risks)), len(distinct)
    for level in range(levels.max() + 1):
        own = np.flatnonzero(levels == level)
        joined, left = (np.bincount(at[own], weight[own], size) for at in (entries, places))
        events = np.append(0, np.bincount(places[own], weight[own] * is_event[own], size).cumsum())
        later = (joined - left).cumsum()[places] * is_event
        earlier = events[places] - events[entries]
        higher = (np.sign(levels - level) + 1) / 2
        agreeing += later * higher + earlier * (1 - higher)
        pairs += later + earlier
    agreeing, pairs = agreeing * weight, pairs * weight
    total = pairs.sum() if pairs.sum() > 1e-9 * weight.min() ** 2 else math.nan
    value = agreeing.sum() / total
    return value, np.nan_to_num(2 * (agreeing - value * pairs) / total)
