"""Newton's method: the loop that every fit runs, and a small regression built on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from ladle.arrays import Array

# From raw scores of shape (outputs, rows) to each row's cumulant, and each output's mean and variance.
Moments = Callable[[Array], tuple[Array, Array, Array]]


class Point(Protocol):
    @property
    def objective(self) -> float: ...


P = TypeVar("P", bound=Point)


def descend(point: P, next_step: Callable[[P], Array | None], moved: Callable[[P, Array, float], P]) -> P:
    """Take steps until ``next_step`` gives None. A step is halved until it lowers the objective."""
    for _ in range(200):
        if (step := next_step(point)) is None:
            break
        for halvings in range(20):
            if (trial := moved(point, step, 0.5**halvings)).objective < point.objective:
                break
        else:
            break
        point = trial
    return point


@dataclass(frozen=True, eq=False)
class Regression:
    """A generalized linear model: raw scores are ``offset + slopes @ columns``, plus an intercept for each output.

    ``columns`` has shape (slopes, outputs, rows). ``sums`` has each row's weight, and then its weighted targets.
    ``coefficients`` are the slopes and then the intercepts. ``ridge`` draws each toward its ``prior``, and ``floor``
    is its least value.
    """

    moments: Moments
    columns: Array
    sums: Array
    coefficients: Array
    offset: Array | float = 0.0
    ridge: Array | float = 0.0
    prior: Array | float = 0.0
    floor: Array | float = -np.inf

    @cached_property
    def raw(self) -> Array:
        slopes, intercepts = self.coefficients[: len(self.columns)], self.coefficients[len(self.columns) :]
        return np.asarray(self.offset + np.einsum("s,ski->ki", slopes, self.columns) + intercepts[:, None])

    @cached_property
    def fitted(self) -> tuple[Array, Array, Array]:
        return self.moments(self.raw)

    @cached_property
    def objective(self) -> float:
        penalty = np.sum(self.ridge * (self.coefficients - self.prior) ** 2) / 2
        return float(penalty + self.sums[0] @ self.fitted[0] - np.vdot(self.sums[1:], self.raw))

    @cached_property
    def errors(self) -> Array:
        return np.asarray(self.sums[0] * self.fitted[1] - self.sums[1:])

    @cached_property
    def hessian(self) -> Array:
        """The Hessian, without the terms that join different outputs."""
        curvature, slopes = self.sums[0] * self.fitted[2], len(self.columns)
        weighted, flat = self.columns * curvature, (slopes, curvature.size)
        hessian = np.diag(np.concatenate([np.zeros(slopes), curvature.sum(axis=1)]) + self.ridge)
        hessian[:slopes, :slopes] += weighted.reshape(flat) @ self.columns.reshape(flat).T
        hessian[:slopes, slopes:] = weighted.sum(axis=2)
        hessian[slopes:, :slopes] = hessian[:slopes, slopes:].T
        return hessian

    @cached_property
    def newton(self) -> tuple[Array, float]:
        """Newton's step in the coefficients that are free to move, and the fall in the objective that it promises."""
        in_slopes = np.einsum("ski,ki->s", self.columns, self.errors)
        gradient = np.concatenate([in_slopes, self.errors.sum(axis=1)])
        gradient += self.ridge * (self.coefficients - self.prior)
        free, step = (self.coefficients > self.floor) | (gradient < 0), np.zeros(len(gradient))
        hessian = self.hessian[free][:, free]
        is_regular = np.linalg.slogdet(hessian)[1] > np.log(1e-300 + hessian.diagonal()).sum() - 27
        step[free] = np.linalg.solve(hessian, gradient[free]) if is_regular else np.nan
        return step, float(step @ gradient / 2)

    def solved(self, tolerance: float = 1e-12) -> "Regression":
        """The regression after Newton steps, until a step would lower the objective by at most ``tolerance``."""

        def moved(point: Regression, step: Array, share: float) -> Regression:
            return replace(point, coefficients=np.maximum(point.coefficients - share * step, self.floor))

        return descend(self, lambda point: point.newton[0] if point.newton[1] > tolerance else None, moved)

    @property
    def has_optimum(self) -> bool:
        """Whether solving converged. It does not if a column is constant or separates the classes."""
        reach = np.abs(replace(self, coefficients=self.newton[0], offset=0.0).raw).max()
        return bool(reach < 1e-3 * max(self.raw.std() / 100, 1))
