"""The decision cut: how far the positive class must lead for a row to be flagged."""

from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array


@dataclass(frozen=True)
class OperatingPoint:
    """The sensitivity and specificity of flagging the rows whose positive class leads by at least ``cut`` points."""

    cut: int
    sensitivity: float
    specificity: float

    @classmethod
    def at(cls, cut: int, lead: Array, is_positive: Array, weights: Array | None = None) -> "OperatingPoint":
        right = (lead >= cut) == is_positive
        shares = (
            np.average(right[rows], weights=None if weights is None else weights[rows])
            for rows in (is_positive, ~is_positive)
        )
        return cls(cut, *map(float, shares))

    @classmethod
    def reaching(
        cls, sensitivity: float, lead: Array, is_positive: Array, weights: Array | None = None
    ) -> "OperatingPoint":
        """The highest cut, and so the most specific, that finds this share of the positive rows."""
        cuts, inverse = np.unique(-lead[is_positive], return_inverse=True)
        found = np.bincount(inverse, None if weights is None else weights[is_positive]).cumsum()
        enough = found >= sensitivity * found[-1] * (1 - 1e-12)
        return cls.at(-int(cuts[enough.argmax()]), lead, is_positive, weights)

    def __str__(self) -> str:
        return f"sensitivity {self.sensitivity:.3f} and specificity {self.specificity:.3f}"
