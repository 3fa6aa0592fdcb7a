"""Sums over the design, which has each term's value in each row, in shape (terms, rows).

The first term is the intercept. ``sums`` has the rows' weights, and then their weighted targets. ``errors`` and
``curvature`` are the loss's first and second derivatives in each raw score, in shape (outputs, rows).
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import inline_kernel, kernel
from ladle.kernels.sums import dot

# Rows are summed in blocks of this many, so that the design stays in the processor's cache.
BLOCK = 1024


@inline_kernel
def add_multiple(target: Array, times: float, source: Array) -> None:
    """``target += times * source``."""
    for i in range(len(target) if times else 0):
        target[i] += times * source[i]


@inline_kernel
def multiply(product: Array, first: Array, second: Array) -> None:
    """``product[:] = first * second``."""
    for i in range(len(product)):
        product[i] = first[i] * second[i]


@kernel
def look_up(values: Array, table: Array, codes: Array) -> None:
    """``values[:] = table[codes]``."""
    for i in range(len(values)):
        values[i] = table[codes[i]]


@kernel
def raw_scores(design: Array, points: Array) -> Array:
    """``points @ design``, passing over the zeros in ``points``."""
    raw = np.zeros((len(points), design.shape[1]))
    for start in range(0, design.shape[1], BLOCK):
        for k in range(len(points)):
            for term in range(len(design)):
                add_multiple(raw[k, start : start + BLOCK], points[k, term], design[term, start:])
    return raw


@kernel
def gram(design: Array, active: Array, curvature: Array) -> Array:
    """For each output, the Hessian in the terms that are ``active`` for it: shape (outputs, terms, terms)."""
    found, scratch = np.zeros((len(active), len(design), len(design))), np.zeros(BLOCK)
    for start in range(0, design.shape[1], BLOCK):
        weighted = scratch[: design.shape[1] - start]
        for k in range(len(active)):
            for a in range(len(design)):
                if not active[k, a]:
                    continue
                multiply(weighted, curvature[k, start:], design[a, start:])
                for b in range(a + 1):
                    if active[k, b]:
                        found[k, a, b] += dot(weighted, design[b, start:])
                        found[k, b, a] = found[k, a, b]
    return found


@kernel
def term_weights(design: Array, weight: Array) -> Array:
    """``design @ weight``."""
    sums = np.zeros(len(design))
    for term in range(len(design)):
        sums[term] = dot(weight, design[term])
    return sums


@kernel
def scatter(sums: Array, copies: Array, mean: Array, variance: Array) -> float:
    """The variance of the targets about ``mean``, over the ``variance`` that the loss assumes."""
    squares = assumed = 0.0
    for k in range(len(mean)):
        assumed += dot(sums[0], variance[k])
        for i in range(len(copies)):
            squares += (sums[1 + k, i] - sums[0, i] * mean[k, i]) ** 2 / copies[i]
    return max(squares / assumed, 1e-12)
