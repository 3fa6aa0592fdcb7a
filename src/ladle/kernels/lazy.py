"""The best concepts among the literals that are true of one row (Kashnitsky and Kuznetsov, 2016, Algorithm 1).

Premises are walked depth first and each extent is kept once, under its shortest premise. The order of
results is total (score, then size, then length, then literals), so pruning cannot change them.
"""

import math
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel
from ladle.kernels.sums import shared_weight

EVIDENCE, GINI, GAIN_RATIO, PMI = 0, 1, 2, 3
SLACK = 1e-12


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
    prunes: bool
    budget: int


class Best(NamedTuple):
    """A ranking for each class under ``EVIDENCE``, and otherwise one. An unused place scores 0."""

    scores: Array
    sizes: Array
    premises: Array
    extents: Array
    counts: Array


@kernel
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
                gain += (
                    part / total * ((ratio - 1) * totals[k] / total if criterion == GINI else math.log(ratio))
                )
    share = size / total
    entropy = -(share * math.log(share) + (1 - share) * math.log(1 - share))
    return gain / entropy if criterion == GAIN_RATIO else gain


@kernel
def split_scores(criterion: int, counts: Array, totals: Array) -> Array:
    scores = np.empty(len(counts))
    for at in range(len(counts)):
        scores[at] = round(split_score(criterion, counts[at], totals), 12)
    return scores


@kernel
def split_bound(criterion: int, inside: Array, totals: Array) -> float:
    """The most that any part of an extent can score. Gains are quasi-convex, so corners are enough."""
    if len(totals) > 6:
        return math.inf
    best, corner = 0.0, np.zeros(len(totals))
    for choice in range(2 ** len(totals)):
        for k in range(len(totals)):
            corner[k] = inside[k] * (choice >> k & 1)
        best = max(best, split_score(criterion, corner, totals))
    return best


@kernel
def precedes(premise: Array, other: Array) -> bool:
    """Shorter first, then by literals. Both are sorted, after padding of -1."""
    for at in range(len(premise)):
        if premise[at] != other[at]:
            return bool(premise[at] < other[at])
    return False


@kernel
def offer(best: Best, ranking: int, score: float, premise: Array, extent: Array, inside: Array) -> None:
    scores, sizes, premises, extents = (
        best.scores[ranking],
        best.sizes[ranking],
        best.premises[ranking],
        best.extents[ranking],
    )
    size, leaving = inside.sum(), len(scores) - 1
    for at in range(len(scores)):
        if scores[at] == score and sizes[at] == size and (extents[at] == extent).all():
            leaving = at
    at = leaving + 1
    while at:
        ours, theirs = (score, size), (scores[at - 1], sizes[at - 1])
        if ours < theirs or (ours == theirs and not precedes(premise, premises[at - 1])):
            break
        at -= 1
    for place in range(leaving, at - 1, -1):
        is_new = place == at
        scores[place], sizes[place] = (score, size) if is_new else (scores[place - 1], sizes[place - 1])
        premises[place] = premise if is_new else premises[place - 1]
        extents[place] = extent if is_new else extents[place - 1]
        best.counts[ranking, place] = inside if is_new else best.counts[ranking, place - 1]


@kernel
def closure(bits: Array, literals: Array, extent: Array, intent: Array) -> bool:
    """Write the literals common to an extent at the end of ``intent``, if they fit."""
    size = 0
    intent[:] = -1
    for literal in literals[::-1]:
        w = 0
        while w < len(extent) and not extent[w] & ~bits[literal, w]:
            w += 1
        if w == len(extent):
            size += 1
            if size > len(intent):
                return False
            intent[-size] = literal
    return True


def best_concepts(lattice: Lattice, literals: Array) -> tuple[Best, bool]:
    """The best concepts over the sorted ``literals``, and whether the search ended within its budget."""
    # Numba crashes if Ctrl-C arrives while a kernel that returns a named tuple is running.
    arrays, complete = search_concepts(lattice, literals)
    return Best(*arrays), complete


@kernel
def search_concepts(lattice: Lattice, literals: Array) -> tuple[tuple[Array, ...], bool]:
    """Evidence is scored as an odds ratio less 1, which ranks like its logarithm and is cheaper."""
    bits, totals, weights, starts = lattice.bits, lattice.totals, lattice.word_weight, lattice.class_start
    n_classes, n_words, most, last = len(totals), len(weights), lattice.max_length, lattice.n_rules - 1
    by_class = lattice.criterion == EVIDENCE
    shape = n_classes if by_class else 1, lattice.n_rules
    best = Best(
        np.zeros(shape),
        np.zeros(shape),
        np.full((*shape, most), -1),
        np.zeros((*shape, n_words), np.uint64),
        np.zeros((*shape, n_classes)),
    )
    scores, priors = best.scores, totals / totals.sum()
    # For each depth: the extent, and its children that are worth extending, with their class weights.
    extents, path, premise = np.zeros((most + 1, n_words), np.uint64), np.full(most, -1), np.full(most, -1)
    children, counts = np.zeros((most, len(literals)), np.int64), np.zeros((most, len(literals), n_classes))
    n_children, cursor, sizes = np.zeros(most, np.int64), np.zeros(most, np.int64), np.zeros(most + 1)
    inside, promise, extent = np.zeros(n_classes), np.zeros(len(literals)), np.zeros(n_words, np.uint64)
    extents[0], sizes[0] = lattice.everyone, totals.sum()
    depth, candidates, budget = 0, literals, lattice.budget

    while True:
        kept = 0
        for literal in candidates:
            size = rows = 0.0
            for k in range(n_classes):
                low, high = starts[k], starts[k + 1]
                weight = shared_weight(weights[low:high], extents[depth, low:high], bits[literal, low:high])
                inside[k] = weight
                size += weight
                rows += weight / lattice.factors[k]
            if size >= sizes[depth] * (1 - SLACK) or rows < lattice.min_rows - 1e-9:
                continue
            path[depth], top, is_named, fits = literal, -1.0, False, True
            for ranking in range(len(scores)):
                if by_class:
                    p, prior = inside[ranking], priors[ranking]
                    score = (p + prior) * (1 - prior) / ((size - p + 1 - prior) * prior) - 1
                else:
                    score = round(split_score(lattice.criterion, inside, totals), 12)
                top = max(top, score)
                is_contender = score > SLACK and score >= scores[ranking, last]
                if not is_named and (is_contender or (lattice.bounds_intent and depth + 1 < most)):
                    is_named = True
                    for w in range(n_words):
                        extent[w] = extents[depth, w] & bits[literal, w]
                    if lattice.bounds_intent:
                        fits = closure(bits, literals, extent, premise)
                    else:
                        premise[:] = np.sort(path)
                if is_contender and fits:
                    offer(best, ranking, score, premise, extent, inside)
            if fits and depth + 1 < most and can_improve(lattice, scores, best.sizes, inside, priors):
                children[depth, kept], promise[kept] = literal, -top
                for k in range(n_classes):
                    counts[depth, kept, k] = inside[k]
                kept += 1
        budget -= len(candidates)
        if kept > 1:  # the most promising first, so that the bound prunes early
            order = np.argsort(promise[:kept], kind="mergesort")
            children[depth, :kept], counts[depth, :kept] = children[depth][order], counts[depth][order]
        n_children[depth], cursor[depth] = kept, 0

        while True:  # on to the next child that can still lead somewhere
            at = cursor[depth]
            cursor[depth] += 1
            if at + 1 >= n_children[depth]:
                path[depth] = -1
                depth -= 1
                if depth < 0:
                    return best[:], True
            elif can_improve(lattice, scores, best.sizes, counts[depth, at], priors):
                break
        if budget <= 0:
            return best[:], False
        path[depth], sizes[depth + 1] = children[depth, at], counts[depth, at].sum()
        for w in range(n_words):
            extents[depth + 1, w] = extents[depth, w] & bits[path[depth], w]
        candidates = children[depth, at + 1 : n_children[depth]]
        depth += 1


@kernel
def can_improve(lattice: Lattice, scores: Array, sizes: Array, inside: Array, priors: Array) -> bool:
    """Whether some smaller extent within this one could enter a ranking."""
    if not lattice.prunes:
        return True
    if lattice.criterion == EVIDENCE:
        for k in range(len(priors)):
            if inside[k] > 0 and inside[k] / priors[k] >= scores[k, -1] * (1 - 1e-9):
                return True
        return False
    bound = round(split_bound(lattice.criterion, inside, lattice.totals), 12)
    return bool(bound > scores[0, -1] or (bound == scores[0, -1] and inside.sum() > sizes[0, -1]))
