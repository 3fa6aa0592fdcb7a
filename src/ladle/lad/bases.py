"""The base rows from which patterns start: training rows, or k-means centroids (Kuzmich et al., 2022, 2.6)."""

import warnings
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ladle.arrays import Array
from ladle.context.literals import bit_rows, pack, unpack
from ladle.errors import check_choice, check_number, setting
from ladle.kernels.coverage import Problem
from ladle.lad.generator import Search, per_class
from ladle.parallel import batches

# A task should take a fraction of a second, so that threads share the work and Ctrl-C takes effect soon.
TASK_WORDS = 2 * 10**8
# The size of the noise that breaks ties in k-means.
JITTER = 1e-4


@dataclass(frozen=True)
class Bases:
    """One task: some bases of a class, numbered from ``first``.

    ``truths`` has each base's literals as bits, and ``votes`` the rows it stands for.
    """

    problem: Problem
    label: int
    first: int
    truths: Array
    votes: Array

    def __iter__(self) -> Iterator[tuple[Array, int]]:
        """Each base's literals and votes."""
        literals = map(np.flatnonzero, unpack(self.truths, len(self.problem.bits)))
        return zip(literals, self.votes.astype(int).tolist(), strict=True)


def choose_bases(search: Search, generator: Any, effort: list[int], offered: Array) -> list[Bases]:
    """The bases that a generator's settings ask for, in tasks, from among the ``offered`` rows.

    ``effort`` is, for each class, about how many conjunctions are measured for one base.
    """
    check_choice("bases", generator.bases, ("all", "kmeans"))
    check_number("max_bases", generator.max_bases, 1, whole=True, optional=True)
    context, config = search.context, search.config
    centroids = per_class("n_centroids", generator.n_centroids, context, 1)
    sizes = np.bincount(context.y[offered])
    # The most bases in a class. Small classes keep all theirs, and the others share what is left.
    total = generator.max_bases or len(context)
    quota = bisect(range(1, len(context) + 1), total, key=lambda most: np.minimum(sizes, most).sum()) or 1
    tasks: list[Bases] = []
    for label, problem in enumerate(search.problems):
        rows = offered[context.y[offered] == label][:quota]  # a random sample, since rows lie in hash order
        truths, votes = bit_rows(context, search.terms, rows), np.maximum(np.round(context.count[rows]), 1)
        if generator.bases == "kmeans":
            unpacked = unpack(truths, len(search.terms))
            truths = _centroids(unpacked, context.weight[rows], centroids[label], config.seed)
            votes = np.ones(len(truths))
        truths &= pack(search.permitted[label])
        size = min(64, TASK_WORDS // (effort[label] * (len(search.everyone) + 50)))
        tasks += (Bases(problem, label, at.start, truths[at], votes[at]) for at in batches(len(truths), size))
    if (used := np.minimum(sizes, quota).sum()) < len(offered):
        sampled = f"Bases came from {used:,} of {len(offered):,} distinct rows"
        config.note(f"{sampled}; {setting('max_bases')} allows more.")
    return tasks


def _centroids(truths: Array, weights: Array, count: int, seed: int) -> Array:
    """The k-means centroids of some rows. A centroid has the literals that hold for most of its cluster."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # Distances between binary rows often tie, and BLAS's rounding would settle the ties differently on each processor.
    # Seeded noise, far larger than that rounding, settles them first.
    rng = np.random.default_rng(seed)
    points, weights = rng.uniform(0, JITTER, truths.shape), weights * rng.uniform(1, 1 + JITTER, len(weights))
    points += truths
    means = KMeans(min(count, len(truths)), random_state=seed, copy_x=False)
    # One thread, because the order of its sums would otherwise depend on their number.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means.fit(points, sample_weight=weights)
    return pack(means.cluster_centers_ > 0.501)
