"""The statistics of times to an event. ``actual`` has each row's time, and 1 if that ended in the event."""

import math

import numpy as np

from ladle.arrays import Array
from ladle.table.profile import roundest


def cumulative_hazard(ranks: Array, events: Array, risks: Array) -> Array:
    """Breslow's estimate at each distinct time, from the rank of each row's time and its weighted event and risk."""
    at_risk = np.bincount(ranks, risks)[::-1].cumsum()[::-1]
    return np.asarray((np.bincount(ranks, events) / np.maximum(at_risk, 1e-300)).cumsum())


def baseline(times: Array, events: Array, risks: Array) -> tuple[tuple[float, float], ...]:
    """The cumulative hazard on a grid of up to 500 round times, so that no person's own time is stored."""
    distinct, ranks = np.unique(times, return_inverse=True)
    step = roundest(distinct[-1] / 500, distinct[-1] / 150) or 1.0
    step = max(step, 1.0) if (distinct % 1 == 0).all() else step
    grid = np.array([float(f"{step * n:.12g}") for n in range(math.ceil(distinct[-1] / step) + 1)])
    hazard = np.append(0, cumulative_hazard(ranks, events, risks))[distinct.searchsorted(grid, "right")]
    rises = np.diff(hazard) > 0
    bends = np.r_[True, rises[1:] | rises[:-1], True][: len(grid)]
    return tuple(zip(grid[bends].tolist(), (float(f"{value:.6g}") for value in hazard[bends]), strict=True))


def kaplan_meier(actual: Array, weight: Array) -> tuple[Array, Array]:
    """Each distinct time from 0, and the share of rows that are free of the event after it."""
    times, ranks = np.unique(actual[:, 0], return_inverse=True)
    hazards = np.diff(cumulative_hazard(ranks, weight * actual[:, 1], weight), prepend=0)
    return np.append(0, times), np.append(1, np.cumprod(1 - hazards))


def concordance(actual: Array, risks: Array, weight: Array) -> tuple[float, Array]:
    """Harrell's concordance, with a tie counting half, and each row's influence on it. NaN if there is no pair.

    A pair counts as the product of its two weights. Over 500 distinct risks are taken in 500 bands.
    """
    levels = np.unique(risks, return_inverse=True)[1]
    levels = levels * 500 // (levels.max() + 1) if levels.max() >= 500 else levels
    is_event, ranks = actual[:, 1] > 0, np.unique(actual[:, 0], return_inverse=True)[1]
    # Someone whose follow-up ends at the time of an event has outlasted it.
    places = np.unique(2 * ranks + ~is_event, return_inverse=True)[1]
    agreeing, pairs, size = np.zeros(len(risks)), np.zeros(len(risks)), places.max() + 1
    for level in range(levels.max() + 1):
        own = levels == level
        everyone, events = (np.bincount(places[rows], weight[rows], size) for rows in (own, own & is_event))
        reached = everyone.cumsum()
        later = (reached[-1] - reached)[places] * is_event
        earlier = (events.cumsum() - events)[places]
        higher = (np.sign(levels - level) + 1) / 2
        agreeing += later * higher + earlier * (1 - higher)
        pairs += later + earlier
    agreeing, pairs = agreeing * weight, pairs * weight
    value = agreeing.sum() / pairs.sum() if pairs.any() else math.nan
    return value, 2 * (agreeing - value * pairs) / (pairs.sum() or 1)
