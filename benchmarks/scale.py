"""Ladle beside default LightGBM on large and wide tables with planted rules, with equal threads."""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.learners import lightgbm
from benchmarks.planted import planted
from benchmarks.timing import seconds, show
from ladle import LADClassifier, load

MAKERS = {"Ladle": lambda threads: LADClassifier(n_jobs=threads), "LightGBM": lightgbm}
CAP_BYTES = 2 * 10**9


def status_mb(field, process="self"):
    return int(Path(f"/proc/{process}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def one_fit(learner, threads, rows, columns, settings):
    """Seconds, test AUC, megabytes above the table's own, and the rules found. It needs a new process."""
    X, y, truth = planted(rows + min(200_000, 10 * rows), columns, **settings)
    with threadpool_limits(threads):
        MAKERS[learner](threads).fit(*planted(2000, 20)[:2])
        MAKERS[learner](threads).fit(X.iloc[:200, :20], np.arange(200) % 2)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, model = status_mb("VmRSS"), MAKERS[learner](threads)
        took = seconds(lambda: model.fit(X[:rows], y[:rows]), repeats=1, warm=False)
        memory = status_mb("VmHWM") - before
        took = min(took, seconds(lambda: model.fit(X[:rows], y[:rows]), repeats=1, warm=False))
    found = [
        frozenset(c.column for c in rule.conditions)
        for rule in getattr(getattr(model, "model_", 0), "rules", ())
    ]
    area = roc_auc_score(y[rows:], model.predict_proba(X[rows:])[:, 1])
    return took, area, memory, f"{len(set(truth) & set(found))} of {len(truth)}, in {len(found)}"


def measured(learner, rows, columns, threads=1, **settings):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(one_fit, learner, threads, rows, columns, settings).result()


def fits():
    cases = {
        "1,000,000 x 50": (10**6, 50, {}),
        "the same, two threads": (10**6, 50, {"threads": 2}),
        "the same, 1% positives": (10**6, 50, {"positives": 0.01}),
        "200 x 20,000": (200, 20_000, {"rules": 1}),
    }
    rows = []
    for title, (n, p, settings) in cases.items():
        ours, theirs = (measured(learner, n, p, **settings) for learner in MAKERS)
        areas, memory = f"{ours[1]:.3f} / {theirs[1]:.3f}", f"{ours[2]:.0f} / {theirs[2]:.0f}"
        rows.append(
            [title, f"{ours[0]:.2f} / {theirs[0]:.2f}", f"{ours[0] / theirs[0]:.2f}", areas, memory, ours[3]]
        )
    show(
        "Fitting: Ladle / LightGBM",
        ["table", "seconds", "ratio", "test AUC", "added memory, MB", "planted rules found"],
        rows,
    )


def in_turns(calls, turns=15):
    """Each call's seconds in each turn. A shared machine's speed drifts, so compare only within a turn."""
    calls[0]()
    return np.transpose([[seconds(call, 1, warm=False) for call in calls] for _ in range(turns)])


def spread(ratios):
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.quantile(ratios, [0.5, 0, 1]))


def two_threads():
    """Two separate fits, side by side, show the most that the machine can give."""

    def fit(threads=1):
        LADClassifier(n_jobs=threads).fit(X, y)

    def fit_two():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(fit, [1, 1]))

    rows = []
    for positives in (0.35, 0.01):
        X, y, _ = planted(10**6, 50, positives=positives)
        one, two, both = in_turns([fit, partial(fit, 2), fit_two])
        rows.append([f"{positives:.0%}", spread(one / two), spread(2 * one / both)])
    show("Speed over one thread's", ["positives", "one fit on two threads", "two fits side by side"], rows)


def growth():
    sizes = [(10**5, 50), (10**6, 50), (10**5, 500)]
    base, *others = in_turns([partial(LADClassifier().fit, *planted(*size)[:2]) for size in sizes])
    rows = [[f"{n:,} x {p}", spread(times / base)] for (n, p), times in zip(sizes[1:], others, strict=True)]
    show("Time over that of 100,000 x 50", ["table", "ratio"], rows)


def predictions():
    X, y, _ = planted(10**6, 50)
    ours, theirs = (make(1).fit(X[:100_000], y[:100_000]) for make in MAKERS.values())
    row, vector = X.iloc[0].to_dict(), X[:1].to_numpy()
    calls = {
        "1,000,000 rows": (lambda: ours.predict_proba(X), lambda: theirs.predict_proba(X), 3),
        "one row: a dict / an array": (
            lambda: ours.predict_proba(row),
            lambda: theirs.predict_proba(vector),
            2000,
        ),
        "the same, LightGBM's bare booster": (
            lambda: ours.predict_proba(row),
            lambda: theirs.booster_.predict(vector, num_threads=1),
            2000,
        ),
    }
    rows = []
    for title, (*pair, repeats) in calls.items():
        first, second = (seconds(call, repeats) for call in pair)
        rows.append([title, 1000 * first, 1000 * second, second / first])
    show("Predicting probabilities", ["rows", "Ladle, ms", "LightGBM, ms", "times faster"], rows)


def capped_fit(outcome):
    """``ladle fit`` with its defaults, in a process that is killed if it passes the cap."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        for part in range(20):
            X, y, _ = planted(10**6, 28, part=part)
            rng = np.random.default_rng(part)
            X = X.assign(age=rng.integers(18, 90, len(X)), region=rng.choice(list("ABCDEFG"), len(X)))
            table = pa.Table.from_pandas(X.assign(outcome=outcome(y, X.age, rng)))
            pyarrow.parquet.write_table(table, f"{folder}/{part:02}.parquet")
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        started, peak = time.perf_counter(), 0
        saved = Path(other) / "model.json"
        arguments = "fit", folder, "--target", "outcome", "-o", saved
        command = subprocess.Popen([sys.executable, "-m", "ladle", *arguments], stderr=subprocess.DEVNULL)
        while command.poll() is None:
            with suppress(IndexError):  # it has just ended
                peak = 2**20 * status_mb("VmHWM", command.pid)
            if peak > CAP_BYTES:
                command.kill()
            time.sleep(0.05)
        took, rules = time.perf_counter() - started, load(saved).rules if saved.exists() else ()
    slopes = f"{sum(rule.slope is not None for rule in rules)} of {len(rules)}"
    return f"{size / 1e9:.2f}", f"{took:.0f}", f"{peak / 1e9:.2f}", slopes, str(command.returncode)


def past_memory():
    """Beside the planted rules, each outcome rises steadily with age, so that the fit has a slope to find."""
    outcomes = {
        "two classes": lambda y, age, rng: np.where(
            4 * y + age / 30 + rng.logistic(size=len(y)) > 4, "yes", "no"
        ),
        "a number": lambda y, age, rng: 3 * y + age / 30 + rng.normal(size=len(y)),
    }
    show(
        "20,000,000 x 30 from Parquet",
        ["outcome", "on disk, GB", "seconds", "peak memory, GB", "slopes", "exit status"],
        [[title, *capped_fit(outcome)] for title, outcome in outcomes.items()],
    )


PARTS = {
    "fits": fits,
    "threads": two_threads,
    "growth": growth,
    "predictions": predictions,
    "past-memory": past_memory,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in parser.parse_args().only:
            PARTS[name]()
