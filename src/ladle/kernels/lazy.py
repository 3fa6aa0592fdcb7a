"""The best concepts among the literals that are true of one row (Kashnitsky and Kuznetsov, 2016, Algorithm 1).

Premises are walked depth first and each extent is kept once, under its shortest premise. The order of
results is total (score, then size, then length, then literals), so pruning cannot change them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import copy, extent_of, is_subset
from ladle.kernels.jit import inline_kernel, inner_kernel, kernel
from ladle.kernels.sums import shared_weight

CRITERIA = "evidence", "gini", "gain_ratio", "pmi"
EVIDENCE, GINI, GAIN_RATIO, PMI = range(4)
SLACK = 1e-12
# The columns of an entry in a ranking. The score and the size are negated, so that the least entry is the best.
SCORE, SIZE, LENGTH, PREMISE = 0, 1, 2, 3


class Lattice(NamedTuple):
    """Class k has the words from ``class_start[k]``, a weight of ``totals[k]`` and a class weight of ``factors[k]``."""

    bits: Array
    everyone: Array
    word_weight: Array
    class_start: Array
    totals: Array
    factors: Array
    criterion: int
    max_length: int
    n_rules: int
    min_rows: float
    bounds_intent: bool
    budget: int


@inner_kernel
def split_score(criterion: int, inside: Array, totals: Array) -> float:
    """The merit of splitting an extent from the rest, given its weight in each class.

    ``PMI`` is the mutual information of the split and the class, which a decision tree calls information gain.
    """
    size, total = inside.sum(), totals.sum()
    if size <= 0 or total - size <= SLACK * total:
        return 0.0
    gain = 0.0
    for k in range(len(totals)):
        for part, whole in ((inside[k], size), (totals[k] - inside[k], total - size)):
            if part > 0:
                ratio = part / whole / (totals[k] / total)
                surprise = (ratio - 1) * totals[k] / total if criterion == GINI else math.log(ratio)
                gain += part / total * surprise
    share = size / total
    entropy = (
        -(share * math.log(share) + (1 - share) * math.log(1 - share)) if criterion == GAIN_RATIO else 1.0
    )
    return round(gain / entropy, 12)


@kernel
def split_scores(criterion: int, counts: Array, totals: Array) -> Array:
    return np.array([split_score(criterion, inside, totals) for inside in counts])


@inline_kernel
def can_improve(lattice: Lattice, rankings: Array, inside: Array, corner: Array) -> bool:
    """Whether some smaller extent within this one could enter a ranking. ``corner`` is room to work in."""
    totals, bound = lattice.totals, 0.0
    if lattice.criterion == EVIDENCE:
        for k in range(len(totals)):
            if inside[k] > 0 and inside[k] / totals[k] * totals.sum() >= -rankings[k, -1, SCORE] * (1 - 1e-9):
                return True
        return False
    if len(totals) > 6:
        return True
    # Gains are quasi-convex, so the best part of an extent has all of some classes' rows and none of the others'.
    for choice in range(2 ** len(totals)):
        for k in range(len(totals)):
            corner[k] = inside[k] * (choice >> k & 1)
        bound = max(bound, split_score(lattice.criterion, corner, totals))
    return bool((-bound, -inside.sum()) < (rankings[0, -1, SCORE], rankings[0, -1, SIZE]))


@inner_kernel
def precedes(entry: Array, other: Array) -> bool:
    for at in range(len(entry)):
        if entry[at] != other[at]:
            return bool(entry[at] < other[at])
    return False


@inner_kernel
def offer(ranking: Array, entry: Array, extent: Array, bits: Array) -> None:
    """Let an entry displace a worse one: the entry with the same ``extent`` if there is one, or else the last."""
    at = len(ranking) - 1
    for place, other in enumerate(ranking):
        is_same = other[SIZE] == entry[SIZE]
        for literal in other[PREMISE : PREMISE + int(other[LENGTH])]:
            is_same = is_same and is_subset(extent, bits[int(literal)])
        at = place if is_same else at
    if precedes(entry, ranking[at]):
        while at and precedes(entry, ranking[at - 1]):
            copy(ranking[at - 1], ranking[at])
            at -= 1
        copy(entry, ranking[at])


@inner_kernel
def describe(lattice: Lattice, literals: Array, path: Array, extent: Array, entry: Array) -> bool:
    """Write an extent's premise, which is its ``path`` or else its whole intent, to ``entry``. False if too long."""
    size = 0
    for literal in literals if lattice.bounds_intent else path:
        if is_subset(extent, lattice.bits[literal]):
            if size == lattice.max_length:
                return False
            at, size = PREMISE + size, size + 1
            while at > PREMISE and entry[at - 1] > literal:
                entry[at], at = entry[at - 1], at - 1
            entry[at] = literal
    entry[LENGTH], entry[PREMISE + size :] = size, 0
    return True


@inner_kernel
def expand(lattice: Lattice, literals: Array, rankings: Array, node: Any, room: Any) -> None:
    """Offer each child of a node to the ``rankings``, and write its ``counts`` and, if it may grow, its ``promise``.

    ``path`` has the node's literals and a place for one more. ``rows`` is its extent, and ``outer`` their weight.
    """
    (path, rows, outer, candidates), (counts, promise, corner, entry, extent) = node, room
    bits, totals, weights, starts = lattice.bits, lattice.totals, lattice.word_weight, lattice.class_start
    can_grow, total = len(path) < lattice.max_length, totals.sum()
    for at, literal in enumerate(candidates):
        inside, size, n_rows, promise[at], path[-1] = counts[at], 0.0, 0.0, -np.inf, literal
        for k in range(len(totals)):
            low, high = starts[k], starts[k + 1]
            inside[k] = shared_weight(weights[low:high], rows[low:high], bits[literal, low:high])
            size, n_rows = size + inside[k], n_rows + inside[k] / lattice.factors[k]
        if size >= outer * (1 - SLACK) or n_rows < lattice.min_rows - 1e-9:
            continue
        top, is_described, fits = -1.0, False, True
        for k, ranking in enumerate(rankings):
            if lattice.criterion == EVIDENCE:
                p, prior = inside[k], totals[k] / total
                score = (p + prior) * (1 - prior) / ((size - p + 1 - prior) * prior) - 1
            else:
                score = split_score(lattice.criterion, inside, totals)
            top, is_contender = max(top, score), score > SLACK and score >= -ranking[-1, SCORE]
            if not is_described and (is_contender or (lattice.bounds_intent and can_grow)):
                for w in range(len(rows)):
                    extent[w] = rows[w] & bits[literal, w]
                is_described, fits = True, describe(lattice, literals, path, extent, entry)
            if is_contender and fits:
                entry[SCORE], entry[SIZE] = -score, -size
                offer(ranking, entry, extent, bits)
        if fits and can_grow and can_improve(lattice, rankings, inside, corner):
            promise[at] = top


@kernel
def best_concepts(lattice: Lattice, literals: Array) -> tuple[Array, bool]:
    """Rankings of the concepts over the sorted ``literals``, and whether the search ended within its budget.

    There is a ranking for each class under ``EVIDENCE``, and otherwise one. An unused place scores 0. Evidence is
    scored as an odds ratio less 1, which ranks like its logarithm and is cheaper.
    """
    n_classes, most, budget = len(lattice.totals), lattice.max_length, lattice.budget
    rankings = np.zeros((n_classes if lattice.criterion == EVIDENCE else 1, lattice.n_rules, PREMISE + most))
    path, promise, corner = np.zeros(most, np.int64), np.zeros(len(literals)), np.zeros(n_classes)
    entry, extent = np.zeros(PREMISE + most), lattice.everyone.copy()
    # A node is its depth, its last literal, its weight in each class, and the literals that may still be added.
    stack = [(0, 0, lattice.totals, literals)]
    while stack:
        depth, literal, inside, candidates = stack.pop()
        path[depth - 1] = literal
        if not can_improve(lattice, rankings, inside, corner):
            continue
        if budget <= 0:
            return rankings, False
        budget -= len(candidates)
        rows = extent_of(lattice.bits, lattice.everyone, path[:depth])
        node = path[: depth + 1], rows, inside.sum(), candidates
        counts = np.empty((len(candidates), n_classes))
        expand(lattice, literals, rankings, node, (counts, promise, corner, entry, extent))
        if depth + 1 < most:  # the most promising child is visited first, so that the bound prunes early
            kept = np.flatnonzero(promise[: len(candidates)] > -np.inf)
            kept = kept[np.argsort(-promise[kept], kind="mergesort")]
            children = candidates[kept]
            for at in range(len(kept) - 2, -1, -1):
                stack.append((depth + 1, children[at], counts[kept[at]], children[at + 1 :]))
    return rankings, True
