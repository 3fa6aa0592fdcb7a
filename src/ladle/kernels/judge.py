"""What each of a few candidates would add to a model. Arrays are laid out as in ``kernels.design``."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.beam import APART, BENDS, CONDITIONS, CREDIT, SIGN, Scoring
from ladle.kernels.design import BLOCK, look_up, multiply
from ladle.kernels.jit import kernel
from ladle.kernels.sums import dot
from ladle.kernels.ties import exceeds

# A candidate is credited with half of its gain if its correlation with a rule of the model is beyond this.
NEAR = 0.5
# The last axis of ``candidate_sums``.
RESIDUAL, HESSIAN, EXCESS, NEAREST = range(4)


@kernel
def candidate_sums(
    codes: Array,
    tables: Array,
    design: Array,
    per_row: tuple[Array, Array, Array],
    hessian: Array,
    inverse: Array,
) -> tuple[Array, Array]:
    """Sums for each candidate and output. Candidate p has the value ``tables[p, codes[p, i]]`` in row i.

    Let H be a candidate's Hessian, b its cross terms with the model's active terms, and A⁻¹ their ``inverse`` Hessian.
    The results are:

    - (candidates, outputs, 4): its residual; the Schur complement H - bᵀA⁻¹b; its rows' ``excess``; and its greatest
      absolute correlation with an active rule;
    - (candidates, outputs, terms): A⁻¹b, by which each term's weight falls per unit of the candidate's weight.
    """
    errors, curvature, excess = per_row
    n, outputs, terms = len(codes), len(errors), len(design)
    found, scratch = np.zeros((n, outputs, 4)), np.zeros((2, BLOCK))
    cross, shifts = np.zeros((n, outputs, terms)), np.zeros((n, outputs, terms))
    for start in range(0, design.shape[1], BLOCK):
        rows, left = slice(start, start + BLOCK), design.shape[1] - start
        values, weighted = scratch[0, :left], scratch[1, :left]
        for p in range(n):
            look_up(values, tables[p], codes[p, rows])
            for k in range(outputs):
                multiply(weighted, curvature[k, rows], values)
                found[p, k, RESIDUAL] -= dot(errors[k, rows], values)
                found[p, k, HESSIAN] += dot(weighted, values)
                found[p, k, EXCESS] += dot(excess[k, rows], values)
                for a in range(terms):
                    if inverse[k, a, a]:
                        cross[p, k, a] += dot(weighted, design[a, rows])
    for p in range(n):
        for k in range(outputs):
            b, gram = cross[p, k], hessian[k]
            centred = found[p, k, HESSIAN] - b[0] * b[0] / gram[0, 0]
            for a in range(terms):
                shifts[p, k, a] = dot(inverse[k, a], b) if inverse[k, a, a] else 0.0
                spreads = centred * (gram[a, a] - gram[a, 0] * gram[a, 0] / gram[0, 0])
                if a and inverse[k, a, a] and spreads > 1e-12:
                    covariance = b[a] - b[0] * gram[a, 0] / gram[0, 0]
                    found[p, k, NEAREST] = max(found[p, k, NEAREST], abs(covariance) / np.sqrt(spreads))
            found[p, k, HESSIAN] = max(found[p, k, HESSIAN] - dot(b, shifts[p, k]), 0.0)
    return found, shifts


@kernel
def credits(
    sums: Array, shifts: Array, gradient: Array, nodes: Array, scoring: Scoring, surplus: float
) -> tuple[Array, Array]:
    """What each candidate saves beyond its price, and its best weights. ``sums`` and ``shifts`` are as above.

    An interaction must gain ``surplus`` times what its columns gain one by one.
    """
    n, outputs = len(sums), sums.shape[1]
    scores, steps, saved = np.zeros(n), np.zeros((n, outputs)), np.zeros(outputs)
    for p in range(n):
        main, newton_gain, gain, nearest = 0, 0.0, 0.0, 0.0
        for k in range(outputs):
            # The second term is what the other rules could still take up.
            residual = sums[p, k, RESIDUAL] + dot(shifts[p, k], gradient[k])
            # A rule's points lean the way that its own rows do, unless it bends a slope or pays for a reversal.
            lean = residual if nodes[p, BENDS] else sums[p, k, EXCESS]
            is_reversed = outputs == 1 and residual * lean < 0
            size = abs(residual) if abs(lean) > 5e-5 and (residual * lean > 0 or is_reversed) else 0.0
            # Past a Newton step of 2 the Hessian grows with the score, so the best step grows only as its logarithm.
            newton_step = size / (sums[p, k, HESSIAN] + scoring.ridge)
            beyond = np.log(newton_step / 2) if newton_step > 2 else 0.0
            step = min(newton_step, 2.0) + beyond
            steps[p, k] = step if residual > 0 else -step
            saved[k] = size * (step + beyond) / 2
            newton_gain, nearest = newton_gain + size * newton_step / 2, max(nearest, sums[p, k, NEAREST])
            gain -= scoring.reversal * is_reversed
            main = k if exceeds(saved[k], saved[main]) else main
        # A rule names only the classes for which it saves a quarter of a condition's price.
        for k in range(outputs):
            if saved[k] >= min(scoring.penalty / 4, saved[main]):
                gain += saved[k]
            else:
                steps[p, k] = 0.0
        is_copy = nearest >= 0.9999  # it would gain only by halving a rule's ridge
        if is_copy or nodes[p, SIGN] * steps[p, 0] < 0 or not exceeds(newton_gain, surplus * nodes[p, APART]):
            continue
        gain *= nodes[p, CREDIT] * (0.5 if exceeds(sums[p, main, NEAREST], NEAR) else 1.0)
        # A rule and its mirror image gain the same, and the one that adds points reads better.
        scores[p] = gain * (1.001 if steps[p, main] > 0 else 0.999) - scoring.penalty * nodes[p, CONDITIONS]
    return scores, steps
