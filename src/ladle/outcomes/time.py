"""A time to an event: Cox's model in whole points or, with rival events, Fine and Gray's.

It is fitted as a count of 0 or 1 events, whose exposure is the baseline hazard over the row's time at risk.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, Note, check_number, excerpt, require
from ladle.limits import MIN_PEOPLE
from ladle.numerals import grouped
from ladle.outcomes import follow_up
from ladle.outcomes.bands import Band
from ladle.outcomes.baseline import JUMP, Curve, baseline, card_times
from ladle.outcomes.count import PoissonLoss
from ladle.outcomes.estimates import Tested
from ladle.outcomes.outcome import Outcome, Target, Tuning
from ladle.outcomes.risk_sets import EVENT, RIVAL, RiskSets, share_at_risk
from ladle.outcomes.time_figures import TimeFigures
from ladle.outcomes.units import Units
from ladle.rules.formula import Formula
from ladle.rules.rule import Points, Rule
from ladle.rules.scale import POINTS_TO_DOUBLE
from ladle.rules.sums import Sums
from ladle.rules.words import word
from ladle.table.cells import spell
from ladle.table.labels import Label, column_title
from ladle.table.measurements import gap_codes
from ladle.table.table import Table
from ladle.text import plural

# A fold, or a table for refitting, may end before a time on the card. Its hazard is taken to be flat for this much
# longer, and no more.
OVERRUN = 1.25


@dataclass(frozen=True, kw_only=True)
class Time(TimeFigures, PoissonLoss, Outcome):
    """A right-censored time. ``actual`` has each row's time, its state as in ``risk_sets``, and perhaps its start.

    ``event`` names the column of states and ``entry`` that of starts. ``event_mark`` is the user's ``pos_label``,
    ``event_value`` the value that it stood for, and ``rivals`` those of the rival events. ``baseline`` has pairs of a
    time and the cumulative hazard by then at a score of 0. The card gives chances at ``times``, which are the user's
    ``horizons`` if there are any.
    """

    event: str
    entry: str | None = None
    event_mark: bool | int | float | str | None = None
    event_value: str = ""
    rivals: tuple[str, ...] = ()
    times: tuple[float, ...] = ()
    horizons: tuple[float, ...] = ()
    baseline: tuple[tuple[float, float], ...] = ()
    pocket: float | None = None

    kind = "time"
    description = "A time to an event, such as days until relapse"
    estimator = "RuleSurvival", {}
    roles = ("event",)
    options = ("horizons",)
    labels = ("hazard",)
    least = 0
    is_whole = True
    unit = "points"
    points_prompt = "Points"
    doubled = "the hazard"
    headings = "points", "events"
    tuning = Tuning(0.004, is_thorough=False)
    has_dispersion = False

    # Reading y

    @classmethod
    def read(cls, y: Any, n_rows: int, pos_label: Any = None) -> Target:
        columns = follow_up.Columns.of(y)
        if pos_label is None:
            follow_up.check_not_censoring(columns.event)
        states, value, rivals = follow_up.found_states(columns.event, n_rows, pos_label)
        actual = columns.actual(states)
        outcome = cls(
            name=column_title(columns.time, "time"),
            event=column_title(columns.event, "event"),
            entry=None if columns.start is None else column_title(columns.start, "start"),
            event_mark=pos_label.item() if hasattr(pos_label, "item") else pos_label,
            event_value=value,
            rivals=rivals,
            times=card_times(actual),
        )
        return Target(outcome, actual)

    def reread(self, y: Any, n_rows: int) -> Target:
        if isinstance(y, Target):
            return Target(self, y.actual)
        columns = follow_up.Columns.of(y, self.columns)
        if self.entry is not None and columns.start is None:
            raise LadleError(f"The model has late entry, so y needs its column {excerpt(self.entry)}.")
        if self.rivals:
            states = follow_up.known_states(columns.event, n_rows, self.event_value, self.rivals)
        else:
            states = follow_up.two_states(columns.event, n_rows, self.event_mark)
        return Target(self, columns.actual(states))

    def settled(self, target: Target, table: Table, options: Mapping[str, Any]) -> Target:
        wanted = np.ravel(options.get("horizons", ())).tolist()
        for horizon in wanted:
            check_number("horizons", horizon, 1e-300)
        if (horizons := tuple(sorted(set(map(float, wanted))))) in ((), self.horizons):
            return target
        self._check_reach(horizons, target.values.max())
        return target.with_outcome(times=horizons, horizons=horizons)

    def _check_reach(self, horizons: Sequence[float], end: float) -> None:
        if max(horizons, default=0) > end:
            raise LadleError(
                f"The horizon {grouped(max(horizons))} is past the end of these rows' follow-up. A horizon is in the "
                f"unit of column {excerpt(self.name)}."
            )

    def check_columns(self, target: Target, table: Table) -> None:
        if self.entry is None:
            follow_up.check_no_periods(target.actual, table)

    def as_y(self, actual: Array) -> Any:
        """A structured array, with True for the event or, if there are rivals, the state's number."""
        columns = {"event": actual[:, 1].astype(int if self.rivals else bool), "time": actual[:, 0]}
        starts = {"start": actual[:, 2]} if actual.shape[1] > 2 else {}
        return pd.DataFrame(columns | starts).to_records(index=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.name, self.event, *filter(None, [self.entry])

    def strata(self, target: Target) -> Array:
        return target.actual[:, 1].astype(np.uint8)

    def prepared(self, target: Target, count: Array | None, row_names: Any) -> tuple[Target, list[str]]:
        rows = [plural(n, "row") for n in np.bincount(target.strata, count, RIVAL + 1)]
        said = f"The event is {word(self.event)} = {word(self.event_value)}, in {rows[EVENT]}."
        if self.rivals:
            said += f" Its rivals are {', '.join(map(word, self.rivals))}, in {rows[RIVAL]}."
        told = [Note("positive class", f"{said} The other rows are censored.")] if self.event_value else []
        if self.entry is not None:
            sets = RiskSets(target.actual, np.ones(len(target)) if count is None else count, target.ranks)
            at_risk, events = sets.at_risk(sets.weight), sets.total(sets.weight, EVENT)
            if ((at_risk < MIN_PEOPLE) & (events > 0))[: at_risk.argmax()].any():
                few = "Early events came while fewer than five rows were at risk, which makes all later chances unsure."
                advice = f"Consider raising the earliest values of {excerpt(self.entry)}."
                told.append(Note("data", f"{few} {advice}"))
        # Only the order of the times is fitted, so an outlier does no harm.
        return target, [*told, *gap_codes(target.values, self.name)]

    def check_saved(self, start: Points) -> None:
        super().check_saved(start)
        if not self.baseline or (np.diff(self.baseline, axis=0, prepend=0) < 0).any():
            raise LadleError("A model of times needs a baseline hazard, which must rise.")
        is_sound = all(0 <= time <= self.baseline[-1][0] for time in self.times)
        require(is_sound and self.horizons in ((), self.times), "Its times do not fit its baseline hazard.")

    # The loss and the rounding

    def targets(self, target: Target) -> Array:
        return self.amounts(target.actual, 0)[None]

    def row_sums(self, target: Target, weight: Array) -> Array:
        exposure = self.renewed(target, weight, np.zeros((1, len(target))))[1]
        return np.asarray(weight * np.vstack([exposure, self.targets(target)]))

    def renewed(self, target: Target, weight: Array, raw: Array) -> tuple[Self, Array]:
        exposure = RiskSets(target.actual, weight, target.ranks).exposure(_risks(raw))
        return self, np.maximum(exposure, 1e-9 * exposure.max())

    def losses(self, target: Target, weight: Array, raw: Array, exposure: Array) -> Array:
        risks, is_event = _risks(raw), target.actual[:, 1] == EVENT
        last = (RiskSets(target.actual, weight, target.ranks).hazards(risks)[target.ranks] * risks)[is_event]
        losses = risks * exposure
        losses[is_event] -= last * share_at_risk(last) + np.log(-np.expm1(-last))
        return np.asarray(losses)

    def answered(self, target: Target, weight: Array, raw: Array) -> tuple[Array, Array, Self]:
        # Without horizons, since these rows' follow-up may end before them.
        return Outcome.answered(replace(self, horizons=()), target, weight, raw)

    def start(self, raw: Array, noise: float) -> Points:
        return {"hazard": 0}  # the baseline takes up the intercept

    def finished(self, target: Target, weight: Array, raw: Array) -> Self:
        sets = RiskSets(target.actual, weight, target.ranks)
        self._check_reach(self.horizons, OVERRUN * sets.times[-1])
        is_reached = self.times and max(self.times) <= OVERRUN * sets.times[-1]
        times = self.times if is_reached else card_times(target.actual)
        return replace(self, times=times, baseline=baseline(sets, _risks(raw), max(times)))

    def amounts(self, actual: Array, label: int) -> Array:
        return np.asarray(actual[:, 1] == EVENT, float)

    def counted(self, rule: Rule, rows: float, total: float) -> Rule:
        return replace(rule, rows=round(rows), right=round(total))

    def stored_band(self, band: Band) -> Band:
        """The rows' mean cumulative hazard becomes the share that would have had the event under it."""
        per_hazard = -math.log1p(-band.observed) / band.observed if 0 < band.observed < 1 else 1
        share = 1.0 if band.observed >= 1 else -math.expm1(-band.expected * per_hazard)
        return band._replace(expected=float(f"{share:.4g}"))

    # Answers

    def hazard(self, times: Any) -> Array:
        """The cumulative baseline hazard. It is NaN past the follow-up, of which nothing is known."""
        known, hazard = np.transpose(self.baseline)
        return np.asarray(np.interp(times, known, hazard, left=0, right=np.nan))

    def survival(self, score: Array, times: Array) -> Array:
        return np.asarray(np.exp(-np.outer(np.exp(score[0] * self.point), self.hazard(times))))

    def median(self, score: Array) -> Array:
        known, hazard = np.transpose([(0, 0), *self.baseline])
        needed = math.log(2) * np.exp(-score[0] * self.point)
        after = hazard.searchsorted(needed * (1 - 1e-6)).clip(1, len(known) - 1)
        share = (needed - hazard[after - 1]) / np.maximum(hazard[after] - hazard[after - 1], 1e-300)
        span = known[after] - known[after - 1]
        is_jump = span < 2 * JUMP * known[after]
        times = np.where(is_jump, known[after], known[after - 1] + span * share.clip(0, 1))
        return np.where(needed * (1 - 1e-6) > hazard[-1], np.inf, times)

    def curves(self, points: Array, is_hazard: bool = False) -> list[Curve]:
        times, hazard = np.transpose(self.baseline)
        return [Curve(times, hazard, ratio, is_hazard) for ratio in np.exp(points * self.point).tolist()]

    @property
    def _gives_risks(self) -> bool:
        """With rival events, a row that is free of the event may well be dead, so its risk is given."""
        return bool(self.horizons or self.rivals)

    def chance_formulas(self) -> dict[str, Formula]:
        risk, formulas = ("exp2", ("div", ("score", 0), self.doubling)), dict[str, Formula]()
        for time, hazard in zip(self.times, self.hazard(self.times).tolist(), strict=True):
            free = "exp2", ("mul", risk, -hazard / math.log(2))
            name = "risk" if self._gives_risks else "event_free"
            formulas[f"{name}_{spell(time)}"] = ("sub", 1, free) if self._gives_risks else free
        return formulas

    # Figures

    def tested(self, actual: Array, predicted: Array, proba: Array, by: Outcome | None = None) -> Tested:
        """``expected`` is the hazard over the row's time at risk, or NaN if the model has no baseline hazard."""
        model, units = by if isinstance(by, Time) else self, Units.of(len(actual))
        expected, risks = np.full(len(actual), np.nan), np.full((len(actual), len(self.times)), np.nan)
        if model.baseline:
            sets, end = RiskSets.of(actual, units.weight), model.baseline[-1][0]
            reached, just_before = model.hazard(np.minimum(np.outer([1, 1 - 2 * JUMP], sets.times), end))
            before = just_before[sets.ranks] - model.hazard(np.minimum(actual[:, 2:], end)).sum(axis=1)
            last, ratios = (reached - just_before)[sets.ranks], np.exp(predicted * model.point)
            expected = ratios * sets.with_last(before, last, np.diff(reached, prepend=0), ratios)
            risks = 1 - model.survival(predicted[None], np.minimum(self.times, end))
        return Tested(actual, predicted, risks, actual[:, 1] == EVENT, expected, units)

    def tested_with(self, estimator: Any, X: Any, actual: Array, follows_proba: bool) -> Tested:
        predicted, times = np.asarray(estimator.predict(X), float), np.array(self.times)
        rows = replace(self, baseline=()).tested(actual, predicted, np.zeros((len(actual), 0)))
        estimator = getattr(estimator, "best_estimator_", estimator)
        if steps := getattr(estimator, "steps", None):
            estimator, X = steps[-1][1], estimator[:-1].transform(X) if steps[1:] else X
        if not (self.horizons and hasattr(estimator, "predict_survival_function")):
            return rows
        curves = estimator.predict_survival_function(X)
        return replace(rows, proba=1 - np.vstack([curve(times.clip(*curve.domain)) for curve in curves]))

    # Wording

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        hazard = "subdistribution hazard" if self.rivals else "hazard"
        given = "risk of the event by each time" if self._gives_risks else "chance of being free of the event"
        rivals = f", allowing for its rivals ({', '.join(map(word, self.rivals))})" if self.rivals else ""
        event = f"{word(self.event)} = {word(self.event_value)}" if self.event_value else "the event"
        return [
            f"The time to {event}, in the unit of {word(self.name)}. Start at 0 points; every {self.doubling:g} "
            f"more double the {hazard}. The table gives the {given}{rivals}."
        ]

    @property
    def ratio_name(self) -> str:
        return "subdistribution hazard ratio" if self.rivals else "hazard ratio"

    def legend(self, sums: Sums) -> list[list[str]]:
        """A column for each doubling that the rules can reach, as far as the chances are not all 0% or 100%."""
        names = [f"{'by' if self._gives_risks else 'at'} {grouped(time)}" for time in self.times]
        if self.pocket:
            return self.pocket_legend(sums, {name: at for at, name in enumerate(names)})
        low, high = sums.reach().clip(-2000, 2000) / POINTS_TO_DOUBLE
        scores = POINTS_TO_DOUBLE * np.arange(np.floor(low), np.ceil(high) + 1)
        cells = [[f"{chance:.0%}" for chance in row] for row in self.chances(scores[None])]
        changes = [at for at in range(1, len(cells)) if cells[at] != cells[at - 1]] or [1]
        first, stop = changes[0] - 1, changes[-1] + 1
        heads = [f"{score:.0f}" for score in scores]
        heads[first] = f"<={heads[first]}" if first else heads[first]
        if stop < len(heads):
            heads[stop - 1] = f">={heads[stop - 1]}"
        rows = map(list, zip(names, *cells[first:stop], strict=True))
        return [["score", *heads[first:stop]], *rows]

    @property
    def chance_names(self) -> Mapping[Label, str]:
        what = "Risk of the event" if self._gives_risks else "Chance of no event"
        return dict(zip(self.chance_formulas(), (f"{what} by {spell(t)}" for t in self.times), strict=True))

    def headline(self, answer: Any, chances: Mapping[Label, float]) -> str:
        return f"{self.say(answer)} points ({', '.join(f'{title} {p:.0%}' for title, p in chances.items())})"

    def main_figure(self, score: Array, answer: Any) -> tuple[str, str, Array]:
        return "Points: more mean a sooner event", "", score[0]


def _risks(raw: Array) -> Array:
    return np.asarray(np.exp(raw[0].clip(-150, 150)))
