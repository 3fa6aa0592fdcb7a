"""The effects of a few columns on an outcome with one score, and their standard errors."""

import numpy as np

from ladle.arrays import Array
from ladle.outcomes.newton import Regression
from ladle.outcomes.outcome import Outcome, Target
from ladle.outcomes.turns import renewed_line
from ladle.outcomes.units import Units

# A normal prior with a deviation of 2.5 on the log of a ratio. It keeps an effect finite if its rows are all alike.
RIDGE = 0.16
# The change in a raw score over which derivatives are taken.
STEP = 0.01


def fitted_line(
    outcome: Outcome, target: Target, columns: Array, weight: Array, ridge: float, tolerance: float = 1e-12
) -> tuple[Regression, Outcome]:
    """The outcome's own regression on ``columns``, of shape (columns, rows)."""
    sums = outcome.row_sums(target, weight)
    mean = sums[1].sum(keepdims=True) / (sums[0].sum() or 1)
    intercept = outcome.raw_score(mean.clip(1e-12)) if outcome.least >= 0 else 0.0
    first = np.append(np.zeros(len(columns)), intercept)
    ridges = np.append(np.full(len(columns), ridge), 0)
    line = Regression(outcome.moments, columns[:, None], sums, first, ridge=ridges)
    return renewed_line(line.solved(tolerance), outcome, target, weight, tolerance)


def effects(outcome: Outcome, target: Target, columns: Array, units: Units) -> tuple[Array, Array]:
    """Each column's coefficient, and its sandwich error over people. The error is NaN if the rows cannot tell it.

    A baseline hazard or thresholds are fitted again at each step of a derivative, so the errors allow for them.
    """
    n_columns, weight = len(columns), units.weight * units.cases.sum() / units.total
    if not np.ptp(target.values) or not outcome.targets(target).any():
        return np.zeros(n_columns), np.full(n_columns, np.nan)
    columns = columns - np.average(columns, axis=1, weights=weight, keepdims=True)
    ridge = RIDGE if outcome.ratio_name else 1e-6
    line, outcome = fitted_line(outcome, target, columns, weight, ridge)
    # A baseline hazard or thresholds take up the intercept.
    has_intercept = outcome.renewed(target, weight, line.raw) is None
    design = np.vstack([columns, np.ones((int(has_intercept), len(weight)))])

    def gradient_and_losses(raw: Array) -> Array:
        own, exposure = outcome.renewed(target, weight, raw) or (outcome, line.sums[0] / weight)
        errors = weight * exposure * own.moments(raw)[1][0] - line.sums[1]
        return np.append(design @ errors, weight * own.losses(target, weight, raw, exposure))

    def derivatives(column: Array) -> Array:
        step = STEP / (np.abs(column).max() or 1)
        above, below = (gradient_and_losses(line.raw + way * step * column) for way in (1, -1))
        return np.asarray((above - below) / (2 * step))

    hessian, scores = np.hsplit(np.array([*map(derivatives, design)]), [len(design)])
    ridges = ridge * (np.arange(len(design)) < n_columns)
    inverse = np.linalg.pinv(hessian + np.diag(ridges))
    # A fit lies too near the people who pull on it most. Dividing by 1 less their leverage undoes that, as in HC3.
    leverage = line.sums[0] * line.fitted[2][0] * (design * (inverse @ design)).sum(axis=0)
    kept = 1 - np.bincount(units.person, leverage / units.cases)[units.person].clip(0, 0.75)
    variances = np.array([*map(units.squares, inverse @ scores / kept)]) + inverse**2 @ ridges
    if not outcome.has_dispersion:  # with few events, the sandwich alone is too narrow
        variances = np.maximum(variances, inverse.diagonal())
    gram = columns @ columns.T
    is_distinct = (np.linalg.pinv(gram, 1e-10, hermitian=True) @ gram).diagonal() > 1 - 1e-6
    return line.coefficients[:n_columns], np.where(is_distinct, np.sqrt(variances[:n_columns]), np.nan)
