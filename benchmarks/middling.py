"""Ladle beside default LightGBM on ordinary tables of some size, which no short list of rules matches exactly."""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import tables
from benchmarks.planted import smooth
from benchmarks.scale import MAKERS, status_mb
from benchmarks.timing import show


def public(folder, name):
    X, y = tables.load(folder, name)
    order = np.random.default_rng(1).permutation(len(y))
    y = y > y.median() if name == "diamonds" else y
    return X.iloc[order], np.unique(y, return_inverse=True)[1][order]


def cases(folder):
    """Each table has a quarter more rows than its title says, for testing."""
    found = {name: partial(public, folder / "tables", name) for name in ("adult", "spambase", "letter")}
    found["diamonds, cut in two"] = partial(public, folder / "numbers", "diamonds")
    for rows in (20_000, 50_000, 200_000, 1_000_000):
        found[f"{rows:,} x 20"] = partial(smooth, rows * 5 // 4, seed=1)
    for count in (100, 1000):
        found[f"50,000 x 20, and {count:,} categories"] = partial(smooth, 62_500, categories=count, seed=1)
    return found | {"20,000 x 20, 50 classes": partial(smooth, 25_000, classes=50, seed=1)}


def one_fit(learner, make_table):
    """Seconds, megabytes above the table's own, and accuracy on the last fifth. It needs a new process."""
    X, y = make_table()
    X, end = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), len(y) * 4 // 5
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for rows in (500, 9000):  # load the kernels before the clock runs
            MAKERS[learner](1).fit(*smooth(rows, 3))
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, started = status_mb("VmRSS"), time.process_time()
        model = MAKERS[learner](1).fit(X[:end], y[:end])
        return time.process_time() - started, status_mb("VmHWM") - before, model.score(X[end:], y[end:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it holds the folders tables and numbers")
    rows, ratios = [], []
    for title, make_table in cases(parser.parse_args().folder).items():
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            ours, theirs = pool.map(one_fit, MAKERS, [make_table] * 2)
        ratios.append(ours[0] / theirs[0])
        pairs = (
            f"{a:.{digits}f} / {b:.{digits}f}" for a, b, digits in zip(ours, theirs, (2, 0, 3), strict=True)
        )
        rows.append([title, f"{ratios[-1]:.2f}", *pairs])
    rows.append(["geometric mean", f"{np.exp(np.log(ratios).mean()):.2f}", "", "", ""])
    show("Fitting: Ladle / LightGBM", ["table", "ratio", "fit, s", "added memory, MB", "accuracy"], rows)


if __name__ == "__main__":
    main()
