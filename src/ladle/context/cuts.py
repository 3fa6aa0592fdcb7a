"""Where to cut a column of numbers, and how to write the cut.

Each way of cutting takes the column's distinct values in order and returns gaps: gap i lies between
distinct values i and i + 1.
"""

import datetime
import heapq
import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import pairwise
from sys import float_info

import numpy as np

from ladle.arrays import Array, run_edges
from ladle.table.cells import EPOCH, seconds

RUNS = 10_000
_EXACT = Context(prec=800)  # enough digits for any float64


def thinned_edges(ordered: Array) -> Array:
    """``run_edges``, but very many runs are joined into about ``RUNS``, which is enough for quantiles."""
    if len(ordered) <= 2 * RUNS or np.count_nonzero(ordered[1:] != ordered[:-1]) + 2 <= 2 * RUNS:
        return run_edges(ordered)
    places = np.arange(0, len(ordered), len(ordered) // RUNS)
    ends = np.geomspace(1, len(ordered) // 100, 200).astype(int)
    picked = ordered[np.sort(np.concatenate([places, ends - 1, len(ordered) - ends]))]
    repeated = np.append(picked[1:][picked[1:] == picked[:-1]], picked[-1])
    edges = np.sort(np.append(ordered.searchsorted(picked), ordered.searchsorted(repeated, "right")))
    return edges[run_edges(edges)[:-1]]


def width_gaps(distinct: Array, n_cuts: int) -> Array:
    finite = distinct[np.isfinite(distinct)]
    if len(finite) < 2:
        return np.arange(len(distinct) - 1)[:n_cuts]
    steps = np.arange(1, n_cuts + 1) / (n_cuts + 1)
    gaps = np.searchsorted(distinct, finite[0] * (1 - steps) + finite[-1] * steps) - 1
    return np.unique(np.clip(gaps, 0, len(distinct) - 2))


def boundary_gaps(class_mass: Array) -> Array:
    """Every gap, except between neighbours that both belong to one and the same class."""
    present = class_mass > 0
    return np.flatnonzero((present[1:] | present[:-1]).sum(axis=1) > 1)


def merged_gaps(class_mass: Array, n_cuts: int) -> Array:
    """The boundaries left after merging neighbouring zones, least loss of information first."""
    gaps = boundary_gaps(class_mass)
    zones = np.add.reduceat(class_mass, np.append(0, gaps + 1)).tolist()
    before, after = list(range(-1, len(zones) - 1)), list(range(1, len(zones) + 1))
    losses = {z: _merging_loss(zones[z], zones[z + 1]) for z in range(len(gaps))}  # by the zone on the left
    heap = [(loss, z) for z, loss in losses.items()]
    heapq.heapify(heap)
    while len(losses) > n_cuts:
        loss, left = heapq.heappop(heap)
        if losses.get(left) != loss:
            continue
        right = after[left]
        zones[right] = [a + b for a, b in zip(zones[left], zones[right], strict=True)]
        del losses[left]
        before[right] = before[left]
        if before[right] >= 0:
            after[before[right]] = right
        for z in (before[right], right):
            if z in losses:
                losses[z] = _merging_loss(zones[z], zones[after[z]])
                heapq.heappush(heap, (losses[z], z))
    return np.asarray(gaps[sorted(losses)])


def _merging_loss(left: list[float], right: list[float]) -> float:
    def entropy(zone: list[float]) -> float:
        total = sum(zone)
        return sum(mass * math.log(total / mass) for mass in zone if mass)

    return entropy([a + b for a, b in zip(left, right, strict=True)]) - entropy(left) - entropy(right)


def shortest_cut(below: float, above: float, closed: bool) -> float:
    """The shortest decimal between two neighbouring values, and of those the nearest to the middle.

    If ``closed`` it may equal ``above``, and so is whole between whole numbers. Otherwise it is strictly between
    them, also in single precision.
    """
    if math.isinf(below) and math.isinf(above):
        return 0.0
    if math.isinf(below):
        below = max(above - max(1.0, abs(above)), -float_info.max)
    if math.isinf(above):
        above = min(below + max(1.0, abs(below)), float_info.max)
    middle = Decimal(below / 2 + above / 2)
    with np.errstate(over="ignore"):
        for exponent in range(Decimal(max(abs(below), abs(above))).adjusted() + 1, -345, -1):
            step = Decimal(1).scaleb(exponent)
            pair = [float(middle.quantize(step, way, _EXACT)) for way in (ROUND_CEILING, ROUND_FLOOR)]
            for cut in sorted(pair, key=lambda cut: abs(cut - float(middle))):
                inside = below < cut < above and float(np.float32(cut)) not in (below, above)
                if inside or (closed and below < cut <= above):
                    return cut + 0.0
            if pair[0] == pair[1]:
                break
    return float(middle) if below < middle < above else above


def shortest_moment(below: float, above: float) -> datetime.datetime:
    """The roundest time after ``below`` and not after ``above``, both in seconds since 1970."""
    low, high = (EPOCH + datetime.timedelta(seconds=value) for value in (below, above))
    middle = low + (high - low) / 2
    finer = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}
    for start in range(len(finer)):
        for moment in (middle, high):
            cut = moment.replace(**dict(list(finer.items())[start:]))  # type: ignore[arg-type]
            if low < cut:
                return cut
    return high


def round_moments(marks: Array) -> Array:
    """The roundest time between each two neighbours, all in seconds since 1970."""
    return np.array([seconds(shortest_moment(*pair)) for pair in pairwise(marks.tolist())])
