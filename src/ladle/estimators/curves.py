"""A row's survival as a function of time, in the form that scikit-survival's scorers call."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.rules.link import Link


@dataclass(frozen=True)
class Curve:
    """Call it with a time, or with several. ``x`` has the times at which it bends, and ``y`` its values there."""

    link: Link
    points: float
    is_hazard: bool = False

    def __call__(self, times: Any) -> Any:
        survival = self.link.survival(np.array([[self.points]]), np.ravel(times).astype(float))
        values = -np.log(survival.clip(1e-300)) if self.is_hazard else survival
        return values.reshape(np.shape(times))[()]

    @property
    def x(self) -> Array:
        return self.link.curve_times

    @property
    def y(self) -> Array:
        return np.asarray(self(self.x))

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0, float(self.x[-1])


def curves_of(link: Link, points: Array, is_hazard: bool = False) -> list[Curve]:
    return [Curve(link, own, is_hazard) for own in points.tolist()]
