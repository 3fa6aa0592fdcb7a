"""The figures, charts and sentences in which a model of times is judged."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.errors import require
from ladle.numerals import grouped
from ladle.outcomes import estimates
from ladle.outcomes.bands import banded, tally
from ladle.outcomes.classes import logistic_line
from ladle.outcomes.estimates import CalibrationBin, Estimate, Tested, at_time, in_100
from ladle.outcomes.reporting import Reporting
from ladle.outcomes.risk_sets import EVENT, RIVAL, RiskSets
from ladle.outcomes.units import Units
from ladle.text import plural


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


class TimeFigures(Reporting):
    """A base of ``Time``. A ``Tested``'s ``proba`` has the risk by each of the ``times``, or NaN."""

    times: tuple[float, ...]
    horizons: tuple[float, ...]
    rivals: tuple[str, ...]

    main: ClassVar[str] = "concordance"
    baselines: ClassVar[Mapping[str, str]] = {"Cox's regression": "CoxRegression"}

    def main_estimate(self, folds: Sequence[Tested]) -> tuple[float, Array]:
        return estimates.mean_of([concordance(f.actual, f.predicted, f.units.weight) for f in folds])

    def _by(self, rows: Tested, time: float) -> Tested:
        """The rows whose state at this time is known, as two classes. They stand for the censored rows too."""
        had_event, weight = RiskSets.of(rows.actual, rows.units.weight).at_horizon(time)
        risk = rows.proba[:, self.times.index(time)]
        known = replace(rows, observed=had_event, expected=risk, units=replace(rows.units, weight=weight))
        return known.among(weight > 0)

    def decisions(self, rows: Tested, horizon: float | None = None) -> Tested | None:
        require(horizon in (None, *self.horizons), "The model has no such horizon.")
        return self._by(rows, horizon or self.horizons[-1]) if self.horizons else None

    def leading_figures(self, folds: Sequence[Tested], main: tuple[float, Array]) -> dict[str, Estimate]:
        # Different folds' scores cannot be ranked together, so each row is ranked within its own fold.
        ranks = np.concatenate([_ranks(fold.predicted) for fold in folds])
        rows = replace(Tested.pooled(folds), predicted=ranks)
        figures = {"concordance": estimates.linearized(*main, rows.units, 0, 1)}
        for time in self.horizons:
            known = self._by(rows, time)
            area = estimates.auc(known.observed, known.predicted, known.units.weight)
            figures[at_time("auc", time)] = estimates.linearized(*area, known.units, 0, 1)
            errors = (known.observed - known.expected) ** 2
            figures[at_time("brier", time)] = estimates.mean(errors, known.units, 0)
        return figures

    def further_figures(self, rows: Tested, main: Estimate) -> dict[str, Estimate]:
        figures = {}
        if not np.isnan(rows.expected).any():  # another library's model gives no baseline hazard
            figures["observed_expected"] = estimates.ratio(rows.observed, rows.expected, rows.units)
        for time in self.times if not np.isnan(rows.proba).any() else ():
            known = self._by(rows, time)
            # The predicted risks of all the rows are known, so only the observed share needs the weights.
            expected = np.full(len(known.actual), rows.units.mean(rows.proba[:, self.times.index(time)]))
            is_reached = rows.actual[:, 0].max() >= time
            ratio = estimates.ratio(known.observed, expected * is_reached, known.units)
            figures[at_time("observed_expected", time)] = ratio
            if self.horizons and is_reached:
                figures[at_time("calibration_slope", time)] = logistic_line(known)["calibration_slope"]
        return figures

    def calibration(self, rows: Tested, repeats: float) -> tuple[CalibrationBin, ...]:
        known = self.decisions(rows)
        if known is None or not len(known.actual) or np.isnan(known.expected).any():
            return ()
        return estimates.calibration(known.observed, known.expected, known.units, repeats)

    @property
    def calibration_caption(self) -> tuple[str, str]:
        if self.horizons:
            title = f"Calibration of the risk by {grouped(self.horizons[-1])}"
            return title, "Near the dotted line, a risk can be taken at its word."
        curves = "Cumulative incidence" if self.rivals else "Kaplan-Meier curves"
        return f"{curves} by band of score", "Curves that lie far apart show a score that separates."

    def plot_calibration(self, ax: Any, rows: Tested, bins: Sequence[CalibrationBin]) -> None:
        if bins:
            super().plot_calibration(ax, rows, bins)
            return
        # The curves are drawn on a grid, so that no step of one is a person's own time.
        grid = np.linspace(0, 1.5 * float(rows.units.quantiles(rows.actual[:, 0], 0.99)), 151)
        for name, own in _by_band(rows).items():
            sets = RiskSets.of(own.actual, own.units.weight)
            shown = grid[grid <= sets.times[-1]]
            risk = np.append(0, sets.incidence())[sets.times.searchsorted(shown, "right")]
            ax.step(shown, risk if self.rivals else 1 - risk, where="post", label=f"score {name}")
        share = f"share {'with' if self.rivals else 'free of'} the event"
        ax.set(xlabel="time", ylabel=share, ylim=(0, 1.02))
        ax.legend(loc="best", fontsize=8.5)

    def findings(self, subject: str, figures: Mapping[str, Estimate], rows: Tested) -> list[str]:
        pairs = in_100(figures[self.main], " of 100 pairs")
        return [f"{subject} told who would have the event sooner in {pairs}."]

    def studied(self, actual: Array, units: Units) -> str:
        events, rivals = (units.cases @ (actual[:, 1] == state) for state in (EVENT, RIVAL))
        others = f" and {plural(rivals, 'rival event')}" if rivals else ""
        return f", with {plural(events, 'event')}{others}."

    def cohorts(self, actual: Array) -> dict[str, Array]:
        titles = ("No event", "Event", "Rival event")[: 2 + bool(self.rivals)]
        return {title: actual[:, 1] == state for state, title in enumerate(titles)}

    def tables(self, rows: Tested, repeats: float) -> dict[str, list[list[str]]]:
        def at_risk(own: Tested, time: float) -> str:
            is_followed = (own.actual[:, 0] >= time) & (own.actual[:, 2:] <= max(time - 1e-9, 0)).all(axis=1)
            return f"{own.units[is_followed].total / repeats:,.0f}"

        times = [0.0, *self.times]
        counts = ([name, *(at_risk(own, time) for time in times)] for name, own in _by_band(rows).items())
        return {"Numbers at risk": [["score", *(f"at {grouped(time)}" for time in times)], *counts]}


def _ranks(scores: Array) -> Array:
    """Each score's rank from 0 to 1. Equal scores share their mean rank."""
    _, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places] / len(scores))


def _by_band(rows: Tested) -> dict[str, Tested]:
    """The rows in up to four bands of score. Bands count cases and not weight, so that none is one heavy row."""
    points = rows.predicted
    bands = banded([tally(points, rows.units.cases, points, points)], 4)
    return {band.name: rows.among((points >= band.low) & (points <= band.high)) for band in bands}
