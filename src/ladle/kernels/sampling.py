"""Drawing the rows that stand for all the others."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel
from ladle.kernels.sums import dot
from ladle.kernels.ties import TOLERANCE


@kernel
def draw_rows(importance: Array, size: int) -> tuple[Array, Array]:
    """At most ``size`` rows, each taken with a probability in proportion to its importance, and those probabilities.

    The sampling is systematic, which is random enough since rows lie in hash order.
    """
    rate, is_uncertain = 0.0, np.zeros(len(importance), np.uint8)
    for _ in range(4):  # rows that are certain to be taken leave more room for the others
        room = size - len(importance)
        for i in range(len(importance)):
            is_uncertain[i] = importance[i] * rate < 1
            room += is_uncertain[i]
        rate = max(rate, room / (dot(importance, is_uncertain) + 1e-300))
    # A row is taken when the sum of the shares passes a whole number. The sum starts a little off a half, so that
    # round shares do not land on one, where rounding would decide.
    due, taken = 0.5 + 1e3 * TOLERANCE, 0
    rows, shares = np.zeros(size + 1, np.int64), np.zeros(size + 1)
    for i in range(len(importance)):
        rows[taken], shares[taken] = i, min(1.0, importance[i] * rate)
        due += min(1.0, importance[i] * rate)
        taken = min(int(due), size)
    return rows[:taken], shares[:taken]


@kernel
def search_sample(
    count: Array, errors: Array, curvature: Array, excess: Array, size: int
) -> tuple[Array, Array, float]:
    """Rows drawn by their gradient, their ``stats`` for ``beam_search``, and how many times more chance gains on them.

    ``excess`` is each row's target less what it would be at the mean. Gradients are centred, since the intercept
    would take up their sum.
    """
    outputs, n = errors.shape
    rows, shares, inflation = np.arange(n), np.ones(n), 1.0
    if n > size:
        pulls, importance = np.zeros(n), np.zeros(n)
        for k in range(outputs):
            for i in range(n):
                pulls[i] += abs(errors[k, i])
        floor, squares = dot(pulls, shares) / n / 4, 0.0
        for i in range(n):
            importance[i] = pulls[i] + floor
        rows, shares = draw_rows(importance, size)
        for j in range(len(rows)):
            squares += (pulls[rows[j]] / shares[j]) ** 2
        inflation = squares / (dot(pulls, pulls) + 1e-300)
    stats = np.zeros((len(rows), (2 * outputs + 4) // 4 * 4))
    for k in range(outputs):
        gradient, hessian = 0.0, 1e-300
        for j in range(len(rows)):
            i, times = rows[j], 1 / shares[j]
            stats[j, 0], stats[j, 1 + k] = count[i] * times, errors[k, i] * times
            stats[j, 1 + outputs + k] = curvature[k, i] * times
            gradient, hessian = gradient + stats[j, 1 + k], hessian + stats[j, 1 + outputs + k]
            if outputs == 1:
                stats[j, 3] = -excess[0, i] * times
        for j in range(len(rows)):
            stats[j, 1 + k] -= stats[j, 1 + outputs + k] * (gradient / hessian)
    return rows, stats, inflation
