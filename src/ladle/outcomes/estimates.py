"""Figures of merit, each with a 95% interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from ladle.arrays import Array
from ladle.outcomes.newton import Moments, Regression
from ladle.outcomes.units import Units
from ladle.table.cells import spell

Z = 1.959963984540054
# Any other figure is called by its name.
TITLES = {
    "auc": "AUC",
    "ppv": "PPV",
    "npv": "NPV",
    "r2": "R²",
    "mae": "mean absolute error",
    "mape": "mean relative error",
    "deviance": "mean deviance",
    "within_one": "within one class",
    "flagged": "share flagged",
    "gini": "Gini",
    "ks": "KS",
    "brier": "Brier score",
    "observed_expected": "observed over expected",
}


def at_time(figure: str, time: float) -> str:
    return f"{figure}_at_{spell(time)}"


def title(figure: str) -> str:
    return " at ".join(TITLES.get(part, part.replace("_", " ")) for part in figure.split("_at_"))


@dataclass(frozen=True)
class Tested:
    """A model's answers for some rows. ``observed`` is what happened, on the scale of what the model ``expected``."""

    actual: Array
    predicted: Array
    proba: Array
    observed: Array
    expected: Array
    units: Units

    @staticmethod
    def pooled(parts: Sequence["Tested"]) -> "Tested":
        def joined(kind: Any, owners: Sequence[Any]) -> dict[str, Array]:
            names = (f.name for f in fields(kind) if f.name != "units")
            return {name: np.concatenate([getattr(owner, name) for owner in owners]) for name in names}

        return Tested(**joined(Tested, parts), units=Units(**joined(Units, [part.units for part in parts])))

    def among(self, chosen: Array) -> Self:
        by_row = {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray | Units)}
        changes: dict[str, Any] = {name: part[chosen] for name, part in by_row.items()}
        return replace(self, **changes)


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. All three numbers are NaN if the figure is undefined."""

    value: float
    low: float
    high: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "-"
        form = ",.0f" if abs(self.value) >= 1000 else ".3g" if 0 < abs(self.high) < 1e-3 else ".3f"
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


def in_100(share: float | Estimate, noun: str = "") -> str:
    """A share as so many in a hundred, then the ``noun``, and then its interval if it has one."""
    if isinstance(share, Estimate):
        return f"{in_100(share.value)}{noun} (plausibly {in_100(share.low)} to {in_100(share.high)})"
    return "an unknown number" if math.isnan(share) else f"{100 * share:.0f}"


def proportion(hits: float, total: float) -> Estimate:
    """A share, with Wilson's score interval."""
    if total <= 0:
        return UNDEFINED
    share, prior = float(hits / total), float(Z**2 / total)
    centre = (share + prior / 2) / (1 + prior)
    reach = math.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return Estimate(share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)))


def area_estimate(area: float, class_rows: Array) -> Estimate:
    """An AUC with the interval of Hanley and McNeil, in Newcombe's score form, which stays open at an AUC of 1."""
    if math.isnan(area):
        return UNDEFINED
    own = class_rows[class_rows > 0].astype(float)[:, None]
    other = own.sum() - own
    grid = np.linspace(0, 1, 2001)
    spread = 1 + np.maximum((own + other) / 2 - 1, 0) * ((1 - grid) / (2 - grid) + grid / (1 + grid))
    error = np.sqrt(grid * (1 - grid) * spread / (own * other)).mean(axis=0)
    inside = np.append(grid[np.abs(grid - area) <= Z * error], area)
    return Estimate(area, float(inside.min()), float(inside.max()))


def share(holds: Array, units: Units) -> Estimate:
    """The share of rows for which something holds, with an interval that counts their people."""
    size = units.effective_size
    return proportion(units.mean(holds) * size, size) if size else UNDEFINED


def share_ratio(above: Estimate, below: Estimate) -> Estimate:
    """One share over another from other rows, with the interval of Donner and Zou (MOVER) from their own."""
    if not below.value > 0:
        return UNDEFINED
    product = above.value * below.value

    def end(top: float, bottom: float) -> float:
        a, b = top * (2 * above.value - top), bottom * (2 * below.value - bottom)
        return product + math.sqrt(max(product**2 - a * b, 0))

    low = above.low * (2 * above.value - above.low) / (end(above.low, below.high) or 1)
    high = end(above.high, below.low) / (below.low * (2 * below.value - below.low))
    return Estimate(above.value / below.value, low, high)


def class_figures(rows: Tested, positive: int | None) -> dict[str, Estimate]:
    figures = {"accuracy": share(rows.actual == rows.predicted, rows.units)}
    if positive is not None:
        is_own, is_flagged = rows.actual == positive, rows.predicted == positive
        among = {"sensitivity": is_own, "specificity": ~is_own, "ppv": is_flagged, "npv": ~is_flagged}
        figures |= {name: share((is_own == is_flagged)[own], rows.units[own]) for name, own in among.items()}
    return figures


@dataclass(frozen=True)
class CalibrationBin:
    predicted: float
    observed: Estimate
    rows: float


def calibration(came_true: Array, proba: Array, units: Units, repeats: float) -> tuple[CalibrationBin, ...]:
    """Predicted against observed frequency, in bins of about equal size."""
    n_bins = int(np.clip(units.effective_size // 30, 2, 10))
    edges, is_share = units.quantiles(proba, np.arange(1, n_bins) / n_bins), came_true.dtype == bool
    # Bins that would lie on top of each other are joined.
    near, kept = np.ptp(units.quantiles(proba, [0.02, 0.98])) / 25, [proba.min()]
    for edge in edges:
        kept += [edge] if edge - kept[-1] > near else []
    bins = np.searchsorted(kept[1:] or edges[-1:], proba)
    return tuple(
        CalibrationBin(
            units[rows].mean(proba[rows]),
            (share if is_share else mean)(came_true[rows], units[rows]),
            units[rows].total / repeats,
        )
        for rows in (bins == b for b in np.unique(bins))
    )


def linearized(
    value: float, influence: Array, units: Units, low: float = -math.inf, high: float = math.inf
) -> Estimate:
    """A figure with its sandwich interval: each row's ``influence`` on it is summed over each person's rows.

    A row's influence includes its weight.
    """
    if math.isnan(value):
        return UNDEFINED
    people = max(units.n_people, 2)
    reach = Z * math.sqrt(units.squares(influence) * people / (people - 1))
    return Estimate(float(value), float(max(value - reach, low)), float(min(value + reach, high)))


def mean(values: Array, units: Units, low: float = -math.inf) -> Estimate:
    value = units.mean(values) if len(values) else math.nan
    return linearized(value, (values - value) * units.weight / units.total, units, low)


def ratio(observed: Array, expected: Array, units: Units) -> Estimate:
    observed, expected = observed * units.weight, expected * units.weight
    if not expected.sum() > 0:
        return UNDEFINED
    value = observed.sum() / expected.sum()
    return linearized(value, (observed - value * expected) / expected.sum(), units, 0)


def line_figures(
    moments: Moments, raw: Array, observed: Array, units: Units, exposure: Array | float = 1.0
) -> dict[str, Estimate]:
    """The slope of a regression of outcomes on raw scores, and its intercept where the slope is held at 1."""
    sums, figures = np.array([units.weight * exposure, units.weight * observed]), {}
    lines = {
        "calibration_slope": Regression(moments, raw[None, None], sums, np.array([1.0, 0.0])),
        "calibration_intercept": Regression(moments, np.zeros((0, 1, len(raw))), sums, np.zeros(1), raw),
    }
    for name, line in lines.items():
        line, figures[name] = line.solved(), UNDEFINED
        if line.has_optimum:
            design = np.vstack([line.columns[:, 0], np.ones(len(raw))])
            influence = np.linalg.solve(line.hessian, design * line.errors)[0]
            figures[name] = linearized(line.coefficients[0] - influence.sum(), influence, units)
    return figures


def _class_shares(is_own: Array, weight: Array) -> Array:
    """Each row's share of the weight of its class."""
    return np.asarray(weight / np.where(is_own, weight[is_own].sum(), weight[~is_own].sum()))


def ks(is_own: Array, proba: Array, units: Units) -> Estimate:
    """The greatest gap between the shares of the two classes that a cut flags."""
    if is_own.all() or not is_own.any():
        return UNDEFINED
    cuts, ranks = np.unique(proba, return_inverse=True)
    pulls = np.where(is_own, 1, -1) * _class_shares(is_own, units.weight)
    gaps = np.bincount(ranks, pulls)[::-1].cumsum()[::-1]
    # Rounded, so that the order of the sum cannot decide between equal gaps.
    flagged = proba >= cuts[gaps.round(12).argmax()]
    own, other = (units[rows].mean(flagged[rows]) for rows in (is_own, ~is_own))
    return linearized(gaps.max(initial=0), pulls * (flagged - np.where(is_own, own, other)), units, 0, 1)


def auc(is_own: Array, scores: Array, weight: Array) -> tuple[float, Array]:
    """The area under the ROC curve, and each row's influence on it (DeLong's placements). NaN if there is no pair."""
    if is_own.all() or not is_own.any():
        return math.nan, np.zeros(len(scores))
    ranks, shares = np.unique(scores, return_inverse=True)[1], _class_shares(is_own, weight)
    own, other = (np.bincount(ranks, weight * rows) for rows in (is_own, ~is_own))
    # The share of the other class that a row is ranked rightly against, with a tie counting half.
    above, below = 1 - (own.cumsum() - own / 2) / own.sum(), (other.cumsum() - other / 2) / other.sum()
    placed = np.where(is_own, below[ranks], above[ranks])
    value = min(float(np.average(placed[is_own], weights=weight[is_own])), 1.0)
    return value, (placed - value) * shares


def mean_auc(rows: Tested) -> tuple[float, Array]:
    """The mean AUC of each class against the rest, and each row's influence on it."""
    classes = [1] if rows.proba.shape[1] == 2 else range(rows.proba.shape[1])
    value, influences = mean_of([auc(rows.actual == k, rows.proba[:, k], rows.units.weight) for k in classes])
    return value, influences.reshape(len(classes), -1).sum(axis=0)


def mean_of(figures: Sequence[tuple[float, Array]]) -> tuple[float, Array]:
    """The mean of the figures that are not NaN, and the concatenated influences of their rows on that mean."""
    values = [value for value, _ in figures if not math.isnan(value)]
    influences = np.nan_to_num(np.concatenate([influence for _, influence in figures])) / max(len(values), 1)
    return float(np.mean(values)) if values else math.nan, influences
