"""The same data and seed give the same model on this processor and on one without its vector instructions."""

import itertools
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from ladle import LADClassifier, MaximumPatterns, RuleRegressor, RuleSurvival
from ladle.kernels.sums import dot, shared_weight
from ladle.kernels.ties import descending, first_best, rounded


def with_copies(X):
    """Every condition ties with one on a copy of its column, and with one on the mirrored column."""
    return pd.concat([X, X.add_suffix("_copy"), -X.add_suffix("_mirrored")], axis=1)


def boards():
    """Each way to fill a tic-tac-toe board, and whether x has a line. The eight symmetries make rules tie."""
    cells = np.array(list(itertools.product([False, True], repeat=9)))
    square = cells.reshape(-1, 3, 3)
    lines = [square.all(axis=1), square.all(axis=2), cells[:, [[0, 4, 8], [2, 4, 6]]].all(axis=2)]
    return pd.DataFrame(np.where(cells, "x", "o"), columns=list("abcdefghi")), np.hstack(lines).sum(axis=1)


def printed_models():
    cancer, wine, iris, digits, diabetes = (
        getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        for name in ("breast_cancer", "wine", "iris", "digits", "diabetes")
    )
    board, lines = boards()
    rng = np.random.default_rng(0)
    grades = pd.DataFrame(rng.integers(5, size=(500, 4)), columns=list("abcd"))
    rate = 2.0 ** ((grades.a > 1).astype(int) + (grades.b > 2) - (grades.c > 0))
    times = np.rec.fromarrays(
        [rng.random(500) < 0.7, np.ceil(rng.exponential(20 / rate))], names="event,time"
    )
    centroids = MaximumPatterns(bases="kmeans", n_centroids=12)
    cases = {
        "two classes": (LADClassifier(), *cancer),
        "two classes, copied columns": (LADClassifier(), with_copies(cancer[0].iloc[:, :8]), cancer[1]),
        "two classes, boards": (LADClassifier(), board, lines > 0),
        "three classes": (LADClassifier(), *wine),
        "three classes, copied columns": (LADClassifier(), with_copies(iris[0]), iris[1]),
        "three classes, boards": (LADClassifier(), board, lines.clip(0, 2)),
        "ten classes": (LADClassifier(), digits[0][:600], digits[1][:600]),
        "number": (RuleRegressor(), with_copies(diabetes[0]), diabetes[1]),
        "number, boards": (RuleRegressor(), board, lines * 1.5),
        "count": (RuleRegressor(loss="poisson"), with_copies(grades), rng.poisson(rate)),
        "count, boards": (RuleRegressor(loss="poisson"), board, lines),
        "time": (RuleSurvival(), with_copies(grades), times),
        "maximum patterns": (LADClassifier(patterns="maximum", class_weight="balanced"), board, lines > 0),
        "k-means bases": (LADClassifier(patterns=centroids, vote="weighted"), board, lines > 0),
    }
    return {name: str(learner.fit(X, y).model_) for name, (learner, X, y) in cases.items()}


def test_models_do_not_depend_on_the_processor():
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "OPENBLAS_CORETYPE": "ARMV8" if platform.machine() in ("arm64", "aarch64") else "Nehalem",
        "NPY_DISABLE_CPU_FEATURES": " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", [])),
    }
    code = "import json, tests.test_processors as here; print(json.dumps(here.printed_models()))"
    with subprocess.Popen(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[1],
        env=os.environ | generic,
        stdout=subprocess.PIPE,
    ) as process:
        native = printed_models()
        assert json.load(process.stdout) == native


def sum_in_lanes(terms, lanes):
    partial, terms = np.zeros(lanes), list(terms)
    while True:
        while len(terms) >= len(partial):
            partial, terms = partial + terms[: len(partial)], terms[len(partial) :]
        if len(partial) == 1:
            return partial[0]
        partial = np.add(*np.split(partial, 2))


@numba.njit
def kernel_sums(weights, values, flags, first, second):
    return dot(weights, values), dot(weights, flags), shared_weight(weights, first, second)


@pytest.mark.parametrize("size", [0, 1, 8, 31, 32, 33, 1003])
def test_sums_follow_their_stated_order_to_the_last_bit(size):
    rng = np.random.default_rng(size)
    (weights, values), flags = rng.normal(size=(2, size)), rng.integers(2, size=size, dtype=np.uint8)
    first, second = rng.integers(2**64, size=(2, size), dtype=np.uint64)
    assert kernel_sums(weights, values, flags, first, second) == (
        sum_in_lanes(weights * values, 32),
        sum_in_lanes(weights * flags, 32),
        sum_in_lanes(weights * np.bitwise_count(first & second), 8),
    )


@pytest.mark.parametrize("error", [-1e-13, 0, 1e-13])
def test_rounding_error_does_not_settle_a_tie(error):
    scores = np.array([0, -np.inf, 5000, error, 5000 * (1 + error), 4999.999])
    assert first_best(scores) == 2
    assert descending(scores).tolist() == [2, 4, 5, 0, 3, 1]
    assert rounded(np.array([2.5, 3.5, 2.501]) + error).tolist() == [2, 4, 3]
