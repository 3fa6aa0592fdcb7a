"""A time to an event: Cox's model in whole points.

It is fitted as a count of 0 or 1 events, whose exposure is the cumulative baseline hazard at the row's time.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, excerpt, setting
from ladle.outcomes import estimates, survival
from ladle.outcomes.bands import banded, tally
from ladle.outcomes.count import poisson_moments, poisson_saturated
from ladle.outcomes.estimates import CalibrationBin, Estimate, Tested, in_100
from ladle.outcomes.outcome import Outcome, Target, Tuning
from ladle.outcomes.units import Units
from ladle.rules.formula import Formula
from ladle.rules.rule import Points, Rule
from ladle.rules.scale import POINT, POINTS_TO_DOUBLE
from ladle.rules.sums import Sums
from ladle.rules.words import grouped, word
from ladle.table.cells import spell
from ladle.table.labels import Label, column_title, positive_class, read_labels
from ladle.table.measurements import gap_codes, read_measurements
from ladle.table.profile import roundest
from ladle.text import plural

# The usual marks of an event and of its absence, in lower case.
_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")


@dataclass(frozen=True, kw_only=True)
class Time(Outcome):
    """A right-censored time. ``actual`` has two columns: each row's time, and 1 if it ended in the event.

    ``event`` names the column of events, and ``event_mark`` is the user's ``pos_label`` for that column. ``baseline``
    has pairs of a time and the cumulative hazard by then at a score of 0.
    """

    event: str
    event_mark: bool | int | float | str | None = None
    baseline: tuple[tuple[float, float], ...] = ()

    kind = "time"
    description = "A time to an event, such as days until relapse"
    estimator = "RuleSurvival", {}
    roles = ("event",)
    least = 0
    is_whole = True
    unit = "points"
    points_prompt = "Points"
    tuning = Tuning(0.004)
    has_dispersion = False
    main = "concordance"
    baselines: ClassVar[Mapping[str, str]] = {}
    calibration_caption = (
        "Kaplan-Meier curves by band of score",
        "Curves that lie far apart show a score that separates.",
    )

    # Reading y

    @classmethod
    def read(cls, y: Any, n_rows: int, pos_label: Any = None, names: Sequence[str] = ()) -> Target:
        times, marks = _time_and_event(y, names)
        name = column_title(times, "time")
        mark = pos_label.item() if hasattr(pos_label, "item") else pos_label
        outcome = cls(name=name, event=column_title(marks, "event"), event_mark=mark)
        events = _events(marks, n_rows, pos_label)
        return Target(outcome, np.column_stack([read_measurements(times, n_rows, name, 0, "time"), events]))

    def reread(self, y: Any, n_rows: int) -> Target:
        if isinstance(y, Target):
            return Target(self, y.actual)
        # A mark such as "dead" or 2 cannot occur among booleans, where True is the event.
        is_boolean = _time_and_event(y, self.columns)[1].dtype.kind == "b"
        mark = None if is_boolean and str(self.event_mark).lower() not in _NO else self.event_mark
        return Target(self, self.read(y, n_rows, mark, self.columns).actual)

    def as_y(self, actual: Array) -> Any:
        return pd.DataFrame({self.event: actual[:, 1] > 0, self.name: actual[:, 0]}).to_records(index=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.name, self.event

    @property
    def labels(self) -> tuple[Label, ...]:
        return ("hazard",)

    def strata(self, actual: Array) -> Array:
        return actual[:, 1].astype(np.uint8)

    def prepared(self, target: Target, count: Array | None, row_names: Any) -> tuple[Target, list[str]]:
        # Only the order of the times is fitted, so an outlier does no harm.
        return target, [*gap_codes(target.values, self.name)]

    def check_saved(self, start: Points) -> None:
        super().check_saved(start)
        if not self.baseline or (np.diff(self.baseline, axis=0, prepend=0) < 0).any():
            raise LadleError("A model of times needs a baseline hazard, which must rise.")

    # The loss and the rounding

    moments = staticmethod(poisson_moments)
    saturated = staticmethod(poisson_saturated)

    def raw_score(self, mean: Array) -> Array:
        return np.asarray(np.log(mean))

    def targets(self, target: Target) -> Array:
        return target.actual[None, :, 1]

    def exposure(self, target: Target, weight: Array, raw: Array | None = None) -> Array:
        risks = weight if raw is None else weight * np.exp(raw[0])
        hazard = survival.cumulative_hazard(target.ranks, weight * target.actual[:, 1], risks)
        return np.asarray(np.maximum(hazard, 1e-9 * hazard[-1]).take(target.ranks))

    def points(self, raw: Array, noise: float) -> Points:
        return {"hazard": round(float(raw[0]) / POINT)}

    def raw(self, points: Points) -> Array:
        return np.asarray(np.array(self.vector(points)) * POINT)

    def start(self, raw: Array, noise: float) -> Points:
        return {"hazard": 0}  # the baseline takes up the intercept

    def finished(self, target: Target, weight: Array, raw: Array) -> Self:
        times, events = target.actual.T
        return replace(self, baseline=survival.baseline(times, weight * events, weight * np.exp(raw[0])))

    def amounts(self, actual: Array, label: int) -> Array:
        return actual[:, 1]

    def counted(self, rule: Rule, rows: float, total: float) -> Rule:
        return replace(rule, rows=round(rows), right=round(total))

    # Answers

    @cached_property
    def times(self) -> list[float]:
        """A few round times within the follow-up, at which the printout gives chances."""
        end = self.baseline[-1][0]
        shares = (0.1, 0.25), (0.3, 0.5), (0.55, 0.85)
        return sorted({roundest(end * low, end * high) for low, high in shares})

    def hazard(self, times: Array | list[float]) -> Array:
        """The cumulative baseline hazard. It is NaN past the follow-up, of which nothing is known."""
        known, hazard = np.transpose(self.baseline)
        return np.asarray(np.interp(times, known, hazard, left=0, right=np.nan))

    def survival(self, score: Array, times: Array) -> Array:
        return np.asarray(np.exp(-np.outer(np.exp(score[0] * POINT), self.hazard(times))))

    def chance_formulas(self) -> dict[str, Formula]:
        risk = "exp2", ("div", ("score", 0), POINTS_TO_DOUBLE)
        return {
            f"event_free_{spell(time)}": ("exp2", ("mul", risk, -hazard / math.log(2)))
            for time, hazard in zip(self.times, self.hazard(self.times).tolist(), strict=True)
        }

    def usual_weight(self, label: Label, rules: Sequence[Rule]) -> float:
        return POINTS_TO_DOUBLE

    # Figures

    def tested(self, actual: Array, predicted: Array, proba: Array, by: Outcome | None = None) -> Tested:
        """``expected`` is the cumulative hazard at the row's time, or NaN if the model has no baseline hazard."""
        model = by if isinstance(by, Time) else self
        expected = np.full(len(actual), np.nan)
        if model.baseline:
            times = np.minimum(actual[:, 0], model.baseline[-1][0])
            expected = model.hazard(times) * np.exp(predicted * POINT)
        # The chances are left out, since each fold's model gives them at other times.
        return Tested(actual, predicted, proba[:, :0], actual[:, 1], expected, Units.of(len(actual)))

    def main_estimate(self, folds: Sequence[Tested]) -> tuple[float, Array]:
        return estimates.mean_of([survival.concordance(f.actual, f.predicted, f.units.weight) for f in folds])

    def leading_figures(self, rows: Tested, main: tuple[float, Array]) -> dict[str, Estimate]:
        return {"concordance": estimates.linearized(*main, rows.units, 0, 1)}

    def further_figures(self, rows: Tested, main: Estimate) -> dict[str, Estimate]:
        if np.isnan(rows.expected).any():  # another library's model gives no baseline hazard
            return {}
        return {"observed_expected": estimates.ratio(rows.observed, rows.expected, rows.units)}

    def calibration(self, rows: Tested, repeats: float) -> tuple[CalibrationBin, ...]:
        return ()

    def plot_calibration(self, ax: Any, rows: Tested, bins: Sequence[CalibrationBin]) -> None:
        grid = np.linspace(0, rows.actual[:, 0].max(), 101)  # so that no step of a curve is one person's time
        for name, own in _by_band(rows).items():
            times, shares = survival.kaplan_meier(own.actual, own.units.weight)
            shown = grid[grid <= times[-1]]
            ax.step(
                shown, shares[times.searchsorted(shown, "right") - 1], where="post", label=f"score {name}"
            )
        ax.set(xlabel="time", ylabel="share free of the event", ylim=(0, 1.02))
        ax.legend(loc="best", fontsize=8.5)

    # Wording

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        return [
            f"The time to the event, in the unit of {word(self.name)}. Start at 0 points; every {POINTS_TO_DOUBLE} "
            "more double the hazard. The table gives the chance of being free of the event."
        ]

    @property
    def points_hint(self) -> str:
        return f"{POINTS_TO_DOUBLE} points double the hazard, and a blank gives that many."

    @property
    def headings(self) -> tuple[str, str]:
        return "points", "events"

    def legend(self, sums: Sums) -> list[list[str]]:
        low, high = sums.reach().clip(-50, 50) / POINTS_TO_DOUBLE
        scores = POINTS_TO_DOUBLE * np.arange(np.floor(low), np.ceil(high) + 1)
        chances = zip(self.times, self.chances(scores[None]).T, strict=True)
        rows = ([f"at {grouped(time)}", *(f"{chance:.0%}" for chance in row)] for time, row in chances)
        return [["score", *(f"{score:.0f}" for score in scores)], *rows]

    @property
    def chance_names(self) -> Mapping[Label, str]:
        captions = (f"Chance of no event by {spell(time)}" for time in self.times)
        return dict(zip(self.chance_formulas(), captions, strict=True))

    def headline(self, answer: Any, chances: Mapping[Label, float]) -> str:
        return f"{self.say(answer)} points ({', '.join(f'{title} {p:.0%}' for title, p in chances.items())})"

    def main_figure(self, score: Array, answer: Any) -> tuple[str, str, Array]:
        return "Points: more mean a sooner event", ",.6g", score[0]

    def rate(self, value: float) -> str:
        return f"{value:.1%}"

    def findings(self, subject: str, figures: Mapping[str, Estimate], rows: Tested) -> list[str]:
        return [
            f"{subject} told who would have the event sooner in {in_100(figures[self.main], ' of 100 pairs')}."
        ]

    def studied(self, actual: Array, units: Units) -> str:
        return f", with {plural((units.cases * actual[:, 1]).sum(), 'event')}."

    def cohorts(self, actual: Array) -> dict[str, Array]:
        return {"No event": actual[:, 1] == 0, "Event": actual[:, 1] > 0}

    def tables(self, rows: Tested, repeats: float) -> dict[str, list[list[str]]]:
        times = [0.0, *self.times]
        counts = (
            [name, *(f"{own.units[own.actual[:, 0] >= time].total / repeats:,.0f}" for time in times)]
            for name, own in _by_band(rows).items()
        )
        return {"Numbers at risk": [["score", *(f"at {grouped(time)}" for time in times)], *counts]}


def _by_band(rows: Tested) -> dict[str, Tested]:
    """The rows in up to four bands of score. Bands count cases and not weight, so that none is one heavy row."""
    points = rows.predicted
    bands = banded([tally(points, rows.units.cases, points, points)], 4)
    return {band.name: rows.among((points >= band.low) & (points <= band.high)) for band in bands}


def _time_and_event(y: Any, names: Sequence[str]) -> tuple[pd.Series, pd.Series]:
    """The columns with a model's ``names``, or else those called time and event, or else the only two."""
    is_structured = bool(getattr(getattr(y, "dtype", None), "names", None))
    frame = pd.DataFrame(y) if isinstance(y, dict) or is_structured else y
    frame = frame.to_pandas() if hasattr(frame, "to_pandas") else frame
    if isinstance(frame, pd.DataFrame):
        for time, event in filter(None, [names, ("time", "event")]):
            if time in frame and event in frame:
                return frame[time], frame[event]
        if frame.shape[1] == 2:
            first = int(frame.dtypes.iloc[0].kind == "b")  # scikit-survival has the event before the time
            return frame.iloc[:, first], frame.iloc[:, 1 - first]
    raise LadleError(
        "y must be a frame of two columns, the time and the event, or a structured array of them."
    )


def _events(marks: pd.Series, n_rows: int, pos_label: Any) -> Array:
    name = excerpt(marks.name)
    if (distinct := marks.nunique()) > 2:
        raise LadleError(
            f"Column {name} must hold two values, one of them for the event, and has {distinct}."
        )
    found, codes, _ = read_labels(marks, n_rows)
    classes = found.tolist()
    marked = _YES if pos_label is None else (str(pos_label).lower(),)
    if len(classes) == 1:
        only = str(classes[0]).lower()
        if pos_label is not None or only in (*_YES, *_NO):
            return np.full(n_rows, only in marked)
    event, is_guess = positive_class(classes, np.ones(2), pos_label)
    if event is None or is_guess:
        values = " and ".join(map(excerpt, classes))
        raise LadleError(
            f"Column {name} holds {values}. Say which is the event, with {setting('pos_label')}."
        )
    return np.asarray(codes == event)
