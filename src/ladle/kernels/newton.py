"""The steps of a projected quasi-Newton method. Weights have shape (outputs, terms), as in ``kernels.design``."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.design import add_multiple
from ladle.kernels.jit import kernel
from ladle.kernels.sums import dot

# The most that one step may change a weight. For a rare class a full Newton step overshoots by far.
MAX_STEP = 4.0
# The Hessian is taken afresh after this many steps.
MEMORY = 6


@kernel
def objective(sums: Array, raw: Array, cumulant: Array, weights: Array, ridge: float) -> tuple[float, float]:
    """The loss, and the loss plus ridge · (√(1 + w²) - 1) for each weight but the intercepts.

    The penalty is linear for large w, so that a strong rule gains nothing by being split in two.
    """
    loss, penalty = dot(sums[0], cumulant), 0.0
    for k in range(len(raw)):
        loss -= dot(sums[1 + k], raw[k])
        for term in range(1, weights.shape[1]):
            penalty += np.sqrt(1 + weights[k, term] * weights[k, term]) - 1
    return loss, loss + ridge * penalty


@kernel
def gradient(
    design: Array, sums: Array, mean: Array, weights: Array, bounds: Array, ridge: float
) -> tuple[Array, Array]:
    """The projected gradient, and a mask of the free weights: those that no bound stops from moving downhill."""
    found, free = np.zeros(weights.shape), np.zeros(weights.shape, np.bool_)
    residual = np.zeros(design.shape[1])
    for k in range(len(weights)):
        for c in range(len(residual)):
            residual[c] = sums[0, c] * mean[k, c] - sums[1 + k, c]
        for term in range(len(design)):
            weight, low, high = weights[k, term], bounds[0, k, term], bounds[1, k, term]
            total = ridge * weight / np.sqrt(1 + weight * weight) if term else 0.0
            if low < high:
                total += dot(residual, design[term])
            free[k, term] = weight > low if total > 0 else weight < high
            found[k, term] = total * free[k, term]
    return found, free


@kernel
def inverses(hessians: Array, weights: Array, ridge: float, free: Array) -> Array:
    """For each output, the inverse of the ``free`` part of its Hessian with the penalty's, and zeros elsewhere."""
    swept, n = np.zeros(hessians.shape), hessians.shape[1]
    row = np.zeros(n)
    for k in range(len(hessians)):
        for i in range(n):
            for j in range(n if free[k, i] else 0):
                swept[k, i, j] = hessians[k, i, j] * free[k, j]
        for p in range(n):
            if not free[k, p]:
                continue
            square = 1 + weights[k, p] * weights[k, p]
            scale = 1 / (max(swept[k, p, p], 0.0) + (ridge / (square * np.sqrt(square)) if p else 1e-6))
            swept[k, p, p] = 1.0
            for j in range(n):
                row[j] = swept[k, p, j] * scale
            for i in range(n):
                factor, swept[k, i, p] = swept[k, i, p], 0.0
                add_multiple(swept[k, i], -factor, row)
            for j in range(n):
                swept[k, p, j] = row[j]
    return swept


@kernel
def l_bfgs(past: Array, age: int, weights: Array, gradient: Array, inverse: Array) -> tuple[Array, float]:
    """The next step, by the two-loop recursion from the ``inverse`` Hessian, and its predicted fall in the objective.

    ``past[n]`` has the changes in the weights and in the gradient over step n. It is filled in here, and ``age`` is
    how many steps have been taken.
    """
    (outputs, terms), shares = weights.shape, np.zeros((age, 2))
    for now, row in ((weights.ravel(), 0), (gradient.ravel(), 1)):
        for a in range(len(now)):  # this point ends one step's change, and starts the next one's
            past[age - 1, row, a] += now[a]
            past[age, row, a] = -now[a]
    rest, step = gradient.ravel().copy(), np.zeros(weights.size)
    for n in range(age - 1, -1, -1):
        curvature = dot(past[n, 0], past[n, 1])
        shares[n, 0] = 1 / curvature if curvature > 0 else 0.0
        shares[n, 1] = dot(past[n, 0], rest) * shares[n, 0]
        add_multiple(rest, -shares[n, 1], past[n, 1])
    for k in range(outputs):
        for a in range(terms):
            step[k * terms + a] = dot(inverse[k, a], rest[k * terms :])
    for n in range(age):
        times = shares[n, 1] - dot(past[n, 1], step) * shares[n, 0]
        for k in range(outputs):
            for a in range(terms):
                step[k * terms + a] += times * past[n, 0, k * terms + a] * (inverse[k, a, a] != 0)
    return step.reshape(weights.shape), dot(step, gradient.ravel()) / 2


@kernel
def stepped(weights: Array, step: Array, share: float, bounds: Array) -> Array:
    """The weights less a ``share`` of the step, which is first shortened to ``MAX_STEP``, within their bounds."""
    longest, moved = MAX_STEP, np.zeros(weights.shape)
    for k in range(len(weights)):
        for a in range(weights.shape[1]):
            longest = max(longest, abs(step[k, a]))
    for k in range(len(weights)):
        for a in range(weights.shape[1]):
            weight = weights[k, a] - step[k, a] * (share * MAX_STEP / longest)
            moved[k, a] = min(max(weight, bounds[0, k, a]), bounds[1, k, a])
    return moved
