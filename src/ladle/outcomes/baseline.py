"""The baseline hazard as a model keeps it: right at any time, and without any person's own time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladle.arrays import Array, all_whole
from ladle.limits import MIN_PEOPLE
from ladle.outcomes.risk_sets import EVENT, RiskSets
from ladle.table.profile import roundest

# A jump in the hazard is stored as a rise that starts this share of its time earlier.
JUMP = 1e-9


@dataclass(frozen=True, eq=False)
class Curve:
    """A row's survival or cumulative hazard, as the function of time that scikit-survival's scorers call."""

    x: Array  # the times at which it bends
    baseline: Array  # the cumulative hazard at those times, which the row's ``ratio`` multiplies
    ratio: float
    is_hazard: bool

    def __call__(self, times: Any) -> Any:
        hazard = self.ratio * np.interp(times, self.x, self.baseline, left=0, right=np.nan)
        return hazard if self.is_hazard else np.exp(-hazard)

    @property
    def y(self) -> Array:
        return np.asarray(self(self.x))

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0, float(self.x[-1])


def baseline(sets: RiskSets, risks: Array, end: float) -> tuple[tuple[float, float], ...]:
    """Pairs of a time and the cumulative hazard by then, to be joined by straight lines, up to the ``end`` or past it.

    The times are round numbers, and those at which at least five people had the event.
    """
    events, last = sets.total(sets.weight, EVENT), max(sets.times[-1], end)
    hazard = np.append(0, sets.hazards(risks).cumsum())
    grid = _round_times(sets.times[events > 0], last)
    # One row with a large weight may be one person, so its time is kept only if it is a round one anyway.
    is_safe = (sets.total(np.ones(len(risks)), EVENT) >= MIN_PEOPLE) | np.isin(sets.times, grid)
    shared = sets.times[is_safe & (events >= max(MIN_PEOPLE, sets.weight.sum() / 1000))]
    grid = np.unique(np.concatenate([[0], grid, shared, shared * (1 - JUMP)]))
    grid = grid[: grid.searchsorted(last) + 1]
    hazard = hazard[sets.times.searchsorted(grid, "right")]
    rises = np.diff(hazard) > 0
    bends = np.r_[True, rises[1:] | rises[:-1], True][: len(grid)]
    return tuple(zip(grid[bends].tolist(), (float(f"{value:.6g}") for value in hazard[bends]), strict=True))


def _round_times(events: Array, last: float) -> Array:
    """About 300 equal steps over the times of the ``events``, and every number of two digits up to ``last``.

    Equal steps alone would miss a rush of early events in a long follow-up.
    """
    low, high = events[0], events[-1]
    step = roundest((high - low) / 500, (high - low) / 200) or 1.0
    even = [float(f"{step * n:.12g}") for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    top = math.floor(math.log10(last or 1))
    bottom = max(math.floor(math.log10(events[events > 0].min(initial=last or 1))), top - 8)
    two_digits = [float(f"{n}e{power - 1}") for power in range(bottom, top + 1) for n in range(10, 101)]
    grid = np.array(even + two_digits)
    return np.asarray(grid[grid % 1 == 0] if all_whole(events) else grid)


def card_times(actual: Array) -> tuple[float, ...]:
    """Up to three round times by which about a quarter, a half and most of the events had happened."""
    events = actual[actual[:, 1] == EVENT, 0]
    if not len(events):
        return ()
    spans = np.quantile(events, [[0.15, 0.35], [0.45, 0.65], [0.75, 0.92]], method="inverted_cdf").tolist()
    # A span of one value is widened, so that the time is not that of one person.
    return tuple(sorted({roundest(low * 0.95 if low == high else low, high) for low, high in spans}))
