"""Small random problems for the bit-column searches, with their answers by brute force."""

import itertools
import math

import numpy as np
import pandas as pd

from ladle import CutpointBinarizer
from ladle.context.building import build_context
from ladle.context.literals import Literals
from ladle.training import prepare


def small_table(seed, n=40, classes=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"a": rng.integers(0, 4, n), "b": rng.choice(list("xyz"), n), "c": rng.integers(0, 2, n)}
    )
    X["d"] = np.where(rng.random(n) < 0.15, np.nan, rng.integers(0, 3, n))
    y = ((X.a > 1) + 0 + (X.b == "x") + (rng.random(n) < 0.25)) % classes
    return X, y, rng.integers(1, 6, n) if seed % 2 else None


class Naive:
    """A context's literals as plain booleans."""

    def __init__(self, seed, classes=2):
        X, y, weights = small_table(seed, classes=classes)
        self.context = build_context(prepare(X, y, weights), CutpointBinarizer())
        self.literals = Literals(self.context)
        codes = self.context.codes
        self.truth = np.array(
            [[mask >> int(code) & 1 for code in codes[at]] for at, mask in self.literals.terms], bool
        )

    def base(self, row):
        return int(self.context.y[row]), np.flatnonzero(self.truth[:, row])

    def counts(self, label, chosen, margin=1):
        """Own rows covered, opposite rows covered, and opposite rows within the margin."""
        failures = (~self.truth[list(chosen)]).sum(axis=0)
        own, weight = self.context.y == label, self.context.weight
        return (
            weight[own & (failures == 0)].sum(),
            weight[~own & (failures == 0)].sum(),
            weight[~own & (failures < margin)].sum(),
        )

    def value(self, problem, label, chosen):
        p, n, near = self.counts(label, chosen, problem.margin)
        feasible = near <= min(problem.max_opposite, problem.max_impurity * (p + near)) + 1e-9
        if not (feasible and p >= problem.min_own and 0 < len(chosen) <= problem.max_length):
            return -math.inf
        return math.sqrt(p) - math.sqrt(n) if problem.objective == 1 else p


def subsets(items, most=None):
    return itertools.chain(
        *(itertools.combinations(items, size) for size in range(1, (most or len(items)) + 1))
    )
