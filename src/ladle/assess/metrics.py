"""Figures of merit, each with a 95% interval."""

import math
from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array
from ladle.model.figures import concordance
from ladle.model.lines import Family, fit_line

Z = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. All three are NaN where no row bears on it."""

    value: float
    low: float
    high: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        form = ",.0f" if abs(self.value) >= 1000 else ".3g" if 0 < abs(self.high) < 1e-3 else ".3f"
        return (
            "-"
            if math.isnan(self.value)
            else f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"
        )


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


def proportion(hits: float, total: float) -> Estimate:
    """With Wilson's score interval."""
    if total <= 0:
        return UNDEFINED
    share, prior = float(hits / total), float(Z**2 / total)
    centre = (share + prior / 2) / (1 + prior)
    reach = math.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return Estimate(share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)))


def area_estimate(area: float, class_rows: Array) -> Estimate:
    """With the interval of Hanley and McNeil, in Newcombe's score form, which stays open at an AUC of 1."""
    if math.isnan(area):
        return UNDEFINED
    own = class_rows[class_rows > 0].astype(float)[:, None]
    other = own.sum() - own
    grid = np.linspace(0, 1, 2001)
    spread = 1 + np.maximum((own + other) / 2 - 1, 0) * ((1 - grid) / (2 - grid) + grid / (1 + grid))
    error = np.sqrt(grid * (1 - grid) * spread / (own * other)).mean(axis=0)
    inside = np.append(grid[np.abs(grid - area) <= Z * error], area)
    return Estimate(area, float(inside.min()), float(inside.max()))


def effective_size(units: Array) -> float:
    """What rows of these people are worth, if each person's rows are all alike (Kish, 1965)."""
    return float(len(units) ** 2 / np.square(np.bincount(units)).sum()) if len(units) else 0.0


def share(holds: Array, units: Array) -> Estimate:
    """The share of rows for which something holds, with an interval that counts their people."""
    size = effective_size(units)
    return proportion(holds.mean() * size, size) if size else UNDEFINED


def class_figures(actual: Array, predicted: Array, units: Array, positive: int | None) -> dict[str, Estimate]:
    figures = {"accuracy": share(actual == predicted, units)}
    if positive is not None:
        is_own, is_flagged = actual == positive, predicted == positive
        among = {"sensitivity": is_own, "specificity": ~is_own, "ppv": is_flagged, "npv": ~is_flagged}
        figures |= {name: share((is_own == is_flagged)[rows], units[rows]) for name, rows in among.items()}
    return figures


@dataclass(frozen=True)
class CalibrationBin:
    predicted: float
    observed: Estimate
    rows: float


def calibration(came_true: Array, proba: Array, units: Array, repeats: float) -> tuple[CalibrationBin, ...]:
    """Predicted against observed frequency, in bins of about equal size."""
    n_bins = int(np.clip(effective_size(units) // 30, 2, 10))
    edges, is_share = np.quantile(proba, np.arange(1, n_bins) / n_bins), came_true.dtype == bool
    # Bins that would lie on top of each other are joined.
    near, kept = np.ptp(np.quantile(proba, [0.02, 0.98])) / 25, [proba.min()]
    for edge in edges:
        kept += [edge] if edge - kept[-1] > near else []
    bins = np.searchsorted(kept[1:] or edges[-1:], proba)
    return tuple(
        CalibrationBin(
            float(proba[rows].mean()),
            (share if is_share else mean)(came_true[rows], units[rows]),
            float(rows.sum() / repeats),
        )
        for rows in (bins == b for b in np.unique(bins))
    )


def linearized(
    value: float, influence: Array, units: Array, low: float = -math.inf, high: float = math.inf
) -> Estimate:
    """With the interval that follows from each row's ``influence`` on it, summed over each person's rows."""
    if math.isnan(value):
        return UNDEFINED
    people = max(int(np.count_nonzero(np.bincount(units))), 2)
    reach = Z * math.sqrt(np.square(np.bincount(units, influence)).sum() * people / (people - 1))
    return Estimate(float(value), float(max(value - reach, low)), float(min(value + reach, high)))


def mean(values: Array, units: Array, low: float = -math.inf) -> Estimate:
    return linearized(values.mean(), (values - values.mean()) / len(values), units, low)


def ratio(observed: Array, expected: Array, units: Array) -> Estimate:
    if not expected.sum() > 0:
        return UNDEFINED
    value = observed.sum() / expected.sum()
    return linearized(value, (observed - value * expected) / expected.sum(), units, 0)


def line_figures(family: Family, raw: Array, observed: Array, units: Array) -> dict[str, Estimate]:
    """The slope of outcomes on scores, and their intercept where the slope is held at 1."""
    slope, pull = fit_line(family, np.column_stack([np.ones(len(raw)), raw]), observed)
    start, push = fit_line(family, np.ones((len(raw), 1)), observed, raw)
    return {
        "calibration_slope": linearized(slope[1], pull[:, 1], units),
        "calibration_intercept": linearized(start[0], push[:, 0], units),
    }


def ks(is_own: Array, proba: Array, units: Array) -> Estimate:
    """The greatest gap between the shares of the two classes that a cut flags."""
    if is_own.all() or not is_own.any():
        return UNDEFINED
    cuts, ranks = np.unique(proba, return_inverse=True)
    pulls = np.where(is_own, 1 / is_own.sum(), -1 / (~is_own).sum())
    gaps = np.bincount(ranks, pulls)[::-1].cumsum()[::-1]
    flagged = proba >= cuts[gaps.argmax()]
    centred = flagged - np.where(is_own, flagged[is_own].mean(), flagged[~is_own].mean())
    return linearized(gaps.max(initial=0), pulls * centred, units, 0, 1)


def ranking(actual: Array, predicted: Array, proba: Array) -> tuple[float, Array]:
    """A fold's AUC or concordance, and each row's influence on it (DeLong's placements). NaN if it has no pair."""
    if actual.ndim == 2:
        agreeing, pairs = concordance(actual, predicted)
        value = agreeing.sum() / pairs.sum() if pairs.any() else math.nan
        return value, 2 * (agreeing - value * pairs) / max(pairs.sum(), 1)
    found = []
    for k in [1] if proba.shape[1] == 2 else range(proba.shape[1]):
        is_own, placed = actual == k, np.zeros(len(actual))
        if is_own.any() and not is_own.all():
            for rows, sign in ((is_own, 1), (~is_own, -1)):
                others, own = np.sort(sign * proba[~rows, k]), sign * proba[rows, k]
                placed[rows] = (others.searchsorted(own) + others.searchsorted(own, "right")) / (
                    2 * len(others)
                )
            value = placed[is_own].mean()
            found.append((value, (placed - value) / np.where(is_own, is_own.sum(), (~is_own).sum())))
    if not found:
        return math.nan, np.zeros(len(actual))
    return float(np.mean([value for value, _ in found])), np.mean([pull for _, pull in found], axis=0)
