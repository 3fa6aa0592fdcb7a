"""``RiskSets``: who could have had the event at each time, and the hazard that follows.

Tied times use the grouped-time likelihood (Prentice and Gloeckler, 1978), which is exact however many share a time.
Without rules it gives the Kaplan-Meier curve. After a rival event a row stays at risk, weighted by the chance that it
would still be observed (Fine and Gray, 1999; Geskus, 2011). The curve is then the cumulative incidence.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ladle.arrays import Array

# How a row's follow-up ended.
CENSORED, EVENT, RIVAL = 0, 1, 2


def share_at_risk(hazard: Array) -> Array:
    """The expected share of a period that passes before the event, for a row that had it there under this hazard."""
    hazard = hazard.clip(1e-4, 500)
    return np.asarray(1 / hazard - 1 / np.expm1(hazard))


@dataclass(frozen=True, eq=False)
class RiskSets:
    """``actual`` has each row's time, how it ended and, with late entry, its start. ``ranks`` ranks the times.

    A row is at risk after its start, and up to and including its time.
    """

    actual: Array
    weight: Array
    ranks: Array

    @classmethod
    def of(cls, actual: Array, weight: Array) -> "RiskSets":
        return cls(actual, weight, np.unique(actual[:, 0], return_inverse=True)[1])

    @cached_property
    def times(self) -> Array:
        times = np.empty(self.ranks.max() + 1)
        times[self.ranks] = self.actual[:, 0]
        return times

    @cached_property
    def entries(self) -> Array | None:
        """The rank of the first time at which each row is at risk, or None without late entry."""
        return self.times.searchsorted(self.actual[:, 2], "right") if self.actual.shape[1] > 2 else None

    def total(self, values: Array, state: int) -> Array:
        """At each time, the sum of ``values`` over the rows that ended then in this state."""
        return np.bincount(self.ranks, values * (self.actual[:, 1] == state))

    def at_risk(self, values: Array) -> Array:
        """At each time, the sum of ``values`` over the rows that are under observation."""
        leaving = np.bincount(self.ranks, values)
        joining = 0 if self.entries is None else np.bincount(self.entries, values, len(leaving) + 1)[1:]
        return np.asarray(np.maximum((leaving - joining)[::-1].cumsum()[::-1], leaving))

    @cached_property
    def _unharmed(self) -> Array:
        """Kaplan and Meier's share with no event of any kind: at the outset, and after each time."""
        ended = self.total(self.weight, EVENT) + self.total(self.weight, RIVAL)
        return np.append(1, np.cumprod(1 - ended / self.at_risk(self.weight)))

    @cached_property
    def observed(self) -> Array:
        """At each time, the weight that would be under observation if no row had had an event."""
        return np.asarray(self.at_risk(self.weight) / np.maximum(self._unharmed[:-1], 1e-12))

    @cached_property
    def _rivals(self) -> Array:
        return np.flatnonzero(self.actual[:, 1] == RIVAL)

    def hazards(self, risks: Array) -> Array:
        """The baseline hazard of each time, given each row's relative risk."""
        weighted = self.weight * risks
        exposed, events = self.at_risk(weighted), self.total(self.weight, EVENT)
        if len(self._rivals):
            gone = self.total(weighted, RIVAL) / self.observed
            exposed += self.observed * (gone.cumsum() - gone)
        hazards = events / (exposed - self.total(weighted, EVENT) / 2)
        # That is close unless the hazard is high. Newton's method then solves Σ w·r / (1 - exp(-h·r)) = exposed.
        rows = np.flatnonzero((self.actual[:, 1] == EVENT) & (hazards[self.ranks] * risks > 0.02))
        if len(rows):
            rows = np.flatnonzero((self.actual[:, 1] == EVENT) & np.isin(self.ranks, self.ranks[rows]))
            solved, place = np.unique(self.ranks[rows], return_inverse=True)
            for _ in range(6):
                rate = risks[rows] / -np.expm1(-hazards[solved][place] * risks[rows])
                excess = np.bincount(place, self.weight[rows] * rate) - exposed[solved]
                slope = np.bincount(place, self.weight[rows] * rate * (rate - risks[rows]))
                hazards[solved] += excess.clip(0) / (slope + 1e-9 * exposed[solved] / hazards[solved])
        return np.asarray(hazards)

    def exposure(self, risks: Array) -> Array:
        """Each row's baseline hazard over its time at risk, which makes its event a Poisson count."""
        hazards = self.hazards(risks)
        reached = np.append(0, hazards.cumsum())
        before = reached[self.ranks] - (0 if self.entries is None else reached[self.entries])
        return self.with_last(before, hazards[self.ranks], hazards, risks)

    def with_last(self, before: Array, last: Array, hazards: Array, risks: Array) -> Array:
        """The exposure, from each row's hazard ``before`` its own time and at it, and the hazard of each time."""
        exposure = before + last
        events = np.flatnonzero(self.actual[:, 1] == EVENT)
        exposure[events] = before[events] + last[events] * share_at_risk(last[events] * risks[events])
        if len(self._rivals):
            reached, ranks = (hazards * self.observed).cumsum(), self.ranks[self._rivals]
            exposure[self._rivals] += (reached[-1] - reached[ranks]) / self.observed[ranks]
        return np.asarray(exposure)

    def incidence(self) -> Array:
        """The share that has had the event after each time: Aalen and Johansen's, or 1 less Kaplan and Meier's."""
        hazards = self.total(self.weight, EVENT) / self.at_risk(self.weight)
        return np.cumsum(self._unharmed[:-1] * hazards)

    def at_horizon(self, horizon: float) -> tuple[Array, Array]:
        """Whether each row had the event by the horizon, and its weight by the inverse chance of being observed.

        A row whose state at the horizon is not known has a weight of 0.
        """
        time, state = self.actual[:, 0], self.actual[:, 1]
        has_ended = (time <= horizon) & (state != CENSORED)
        is_followed = (time >= horizon) & ~has_ended & (self.actual[:, 2:] < horizon).all(axis=1)
        unharmed = self._unharmed[self.times.searchsorted(horizon, "right")]
        followed = self.weight @ is_followed or 1
        shares = has_ended / self.observed[self.ranks] + is_followed * unharmed / followed
        return has_ended & (state == EVENT), self.weight * shares * self.weight.sum()
