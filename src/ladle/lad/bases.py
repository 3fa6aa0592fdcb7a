"""The base rows from which patterns start: training rows, or k-means centroids (Kuzmich et al., 2022, 2.6)."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.literals import Literals, pack, unpack
from ladle.errors import check_choice, check_number, setting
from ladle.lad.problem import per_class, permitted
from ladle.parallel import batches

# A task should take a fraction of a second, so that threads share the work and Ctrl-C takes effect soon.
TASK_WORDS = 2 * 10**8
# The size of the noise that breaks ties in k-means.
JITTER = 1e-4


@dataclass(frozen=True)
class Bases:
    """Bases of one class. ``truths`` has each base's literals as bits, and ``votes`` the rows it stands for."""

    label: int
    first: int
    truths: Array
    votes: Array

    def each(self, n_literals: int) -> Iterator[tuple[int, Array, int]]:
        """Each base's number, literals and votes."""
        for at, truths in enumerate(unpack(self.truths, n_literals)):
            yield self.first + at, np.flatnonzero(truths), int(self.votes[at])


def choose_bases(
    literals: Literals, config: FitConfig, generator: Any, effort: list[int], held_back: Array | None = None
) -> list[Bases]:
    """The bases that a generator's settings ask for, in tasks. No row that is ``held_back`` is one.

    ``effort`` is, for each class, about how many conjunctions are measured for one base.
    """
    check_choice("bases", generator.bases, ("all", "kmeans"))
    check_number("max_bases", generator.max_bases, 1, whole=True, optional=True)
    context = literals.context
    centroids = per_class("n_centroids", generator.n_centroids, context, 1)
    offered = np.arange(len(context)) if held_back is None else np.flatnonzero(~held_back)
    sizes = np.bincount(context.y[offered])
    quota = _quota(sizes, generator.max_bases or len(context))
    tasks: list[Bases] = []
    for label in range(context.n_classes):
        rows = offered[context.y[offered] == label][:quota]  # a random sample, since rows lie in hash order
        parts = batches(len(rows), 2**22 // len(literals.terms))
        truths = np.vstack([pack(literals.truths(rows[part])) for part in parts])
        votes = np.maximum(np.round(context.count[rows]), 1)
        if generator.bases == "kmeans":
            unpacked = unpack(truths, len(literals.terms))
            truths = _centroids(unpacked, context.weight[rows], centroids[label], config.seed)
            votes = np.ones(len(truths))
        truths &= pack(permitted(literals, config, label))
        size = min(64, TASK_WORDS // (effort[label] * (len(literals.everyone) + 50)))
        tasks += (Bases(label, at.start, truths[at], votes[at]) for at in batches(len(truths), size))
    if (used := np.minimum(sizes, quota).sum()) < len(offered):
        sampled = f"Bases came from {used:,} of {len(offered):,} distinct rows"
        config.note(f"{sampled}; {setting('max_bases')} allows more.")
    return tasks


def _quota(sizes: Array, total: int) -> int:
    """The most bases in a class, such that small classes keep all theirs."""
    for rank, size in enumerate(np.sort(sizes)):
        if size * (len(sizes) - rank) > total:
            return max(1, total // (len(sizes) - rank))
        total -= size
    return int(sizes.max())


def _centroids(truths: Array, weights: Array, count: int, seed: int) -> Array:
    """The k-means centroids of some rows. A centroid has the literals that hold for most of its cluster."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # Distances between binary rows often tie, and BLAS's rounding would settle the ties differently on each processor.
    # Seeded noise, far larger than that rounding, settles them first.
    rng = np.random.default_rng(seed)
    points, weights = rng.uniform(0, JITTER, truths.shape), weights * rng.uniform(1, 1 + JITTER, len(weights))
    points += truths
    # One thread, because the order of its sums would otherwise depend on their number.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means = KMeans(min(count, len(truths)), random_state=seed, copy_x=False).fit(
            points, sample_weight=weights
        )
    return pack(means.cluster_centers_ > 0.501)
