"""``Units``: how much each tested row counts in a figure, and in its interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ladle.arrays import Array, all_whole


@dataclass(frozen=True)
class Units:
    """Each row's ``person``, its ``weight`` in a figure, and how many separate ``cases`` it stands for.

    A row stands for one case, unless the weights are whole and no person is known: then it stands for its weight.
    """

    person: Array
    weight: Array
    cases: Array

    @classmethod
    def of(cls, n_rows: int, weights: Array | None = None, person: Array | None = None) -> "Units":
        """A whole table's units. As in fitting, weights that are not whole are rescaled to a mean of 1."""
        ones = np.ones(n_rows)
        weight = ones if weights is None else weights
        is_whole = all_whole(weight)
        return cls(
            np.arange(n_rows) if person is None else person,
            weight if is_whole else weight / weight.mean(),
            weight if is_whole and person is None else ones,
        )

    def __getitem__(self, rows: Array) -> "Units":
        return Units(self.person[rows], self.weight[rows], self.cases[rows])

    @property
    def total(self) -> float:
        return float(self.weight.sum())

    @property
    def n_people(self) -> int:
        return round(float((self.cases / np.bincount(self.person)[self.person]).sum()))

    def squares(self, amounts: Array) -> float:
        """The sum over people of the square of each one's amount. A row's amount is split evenly among its cases."""
        return float(np.square(np.bincount(self.person, amounts / np.sqrt(self.cases))).sum())

    @property
    def effective_size(self) -> float:
        """How many independent rows of equal weight these are worth, if a person's are all alike (Kish, 1965)."""
        # Rounded, so that the square roots in ``squares`` cannot leave a whole number just short.
        return round(self.total**2 / self.squares(self.weight), 8) if len(self.weight) else 0.0

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weight))

    def quantiles(self, values: Array, shares: Any) -> Array:
        return np.asarray(np.quantile(values, shares, weights=self.weight, method="inverted_cdf"))

    def below(self, values: Array, cuts: Array) -> Array:
        """For each cut, the weight of the rows whose value is less than it."""
        order = values.argsort()
        return np.asarray(np.append(0, self.weight[order].cumsum())[values[order].searchsorted(cuts)])
