"""How often each band of scores occurred in training, and how its rows turned out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.model.links import Link, Logit
from ladle.model.measures import Hazard
from ladle.table.labels import Labels

# A model keeps up to this many bands, each of at least that many rows.
STORED_BANDS, FEWEST_ROWS = 100, 5


class Band(NamedTuple):
    """``observed`` and ``expected`` are the means of ``outcomes`` in its rows."""

    low: float
    high: float
    rows: int
    observed: float
    expected: float


def band_keys(link: Link, score: Array) -> Array:
    """What rows are banded by: a signed score, a prediction or, among several scores, the class predicted."""
    return np.asarray(score[0] if isinstance(link, Logit) else link.winners(score), float)


def outcomes(link: Link, score: Array, labels: Labels) -> tuple[Array, Array]:
    """What each row had, and what the model expected: the positive class, a right answer, a number or an event."""
    if isinstance(link, Hazard):
        hazard = link.hazard(np.minimum(labels.outcome, link.baseline[-1][0]))
        return labels.strata, hazard * np.exp2(score[0] / link.doubling)
    if labels.values is not None:
        return labels.values, link.winners(score)
    about = np.full(len(labels.codes), link.toward) if isinstance(link, Logit) else link.winners(score)
    return labels.codes == about, link.proba(score)[np.arange(len(about)), about]


def tally(keys: Array, count: Array, observed: Array, expected: Array) -> Array:
    """A row for each distinct key, laid out as a ``Band`` with sums for its means."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    sums = (np.bincount(inverse, count * per_row) for per_row in (1, observed, expected))
    return np.column_stack([distinct, distinct, *sums])


def banded(tallies: Iterable[Array], most: int = STORED_BANDS) -> tuple[Band, ...]:
    """Neighbouring keys joined into bands of about equal size."""
    table = np.vstack([*tallies])
    table = table[np.argsort(table[:, 0], kind="stable")]
    reached, starts = table[:, 2].cumsum(), [0]
    size = max(reached[-1] / most, FEWEST_ROWS)
    while True:
        last = min(
            reached.searchsorted((reached[starts[-1] - 1] if starts[-1] else 0) + size - 1e-6), len(table) - 1
        )
        start = int(table[:, 0].searchsorted(table[last, 0], "right"))
        if reached[-1] - reached[start - 1] < max(size / 2, FEWEST_ROWS):
            break
        starts.append(start)
    lows, highs = table[starts, 0].tolist(), np.maximum.reduceat(table[:, 1], starts).tolist()
    return tuple(
        Band(low, high, round(rows), *(float(f"{total / rows:.4g}") for total in totals))
        for low, high, (rows, *totals) in zip(lows, highs, np.add.reduceat(table[:, 2:], starts), strict=True)
    )


def coarse(bands: Sequence[Band], most: int = 10) -> tuple[Band, ...]:
    return (
        banded([np.array([(*b[:3], b.rows * b.observed, b.rows * b.expected) for b in bands])], most)
        if bands
        else ()
    )


def band_rows(link: Link, bands: Sequence[Band]) -> list[list[str]]:
    """A heading and the bands, as cells of text."""
    is_share = link.task in ("classes", "time")
    rows = [["score", "rows", "observed", "expected"]]
    for band in bands:
        rates = (
            f"{rate:.1%}" if is_share else f"{rate:,.4g}" if abs(rate) < 1000 else f"{rate:,.0f}"
            for rate in band[3:]
        )
        rows.append([band_name(link, band), f"{band.rows:,}", *rates])
    return rows


def band_name(link: Link, band: Band) -> str:
    if len(link.start) > 1:
        return " to ".join(dict.fromkeys(link.name(int(end)) for end in band[:2]))
    return " to ".join(dict.fromkeys(f"{end:,.3g}" if abs(end) < 100 else f"{end:,.0f}" for end in band[:2]))
