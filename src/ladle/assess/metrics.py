"""Figures of merit, each with a 95% interval."""

import math
from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array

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
        return "-" if math.isnan(self.value) else f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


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
    bins = np.searchsorted(np.quantile(proba, np.arange(1, n_bins) / n_bins), proba)
    return tuple(
        CalibrationBin(
            float(proba[rows].mean()), share(came_true[rows], units[rows]), float(rows.sum() / repeats)
        )
        for rows in (bins == b for b in np.unique(bins))
    )
