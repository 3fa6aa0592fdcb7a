"""Reading and scoring a CSV file of a million rows, beside pandas. Times are processor seconds."""

import tempfile
from contextlib import chdir
from functools import partial

import pandas as pd
import pyarrow.csv

from benchmarks.planted import mixed
from benchmarks.timing import cpu_seconds, process, show
from ladle import LADClassifier, read_table
from ladle.cli import run

ROWS = 10**6
SHORT = ["level0", "level1", "count1", "kind2", "kind4"]
COPY = "import pandas; pandas.read_csv('short.csv').to_csv('copy.csv', index=False)"
PREDICT = "predict", "model.json", "short.csv", "-o", "out.csv"


def reading(path):
    """Arrow's own reader, on which ``read_table`` is built, shows how much of the time is parsing."""
    arrow = partial(pyarrow.csv.read_csv, path, pyarrow.csv.ReadOptions(use_threads=False))
    theirs = cpu_seconds(partial(pd.read_csv, path))
    yield f"read_table of {path} / read_csv", cpu_seconds(partial(read_table, path)), theirs
    yield f"Arrow alone on {path} / read_csv", cpu_seconds(arrow), theirs


def scoring():
    yield "ladle predict of short.csv / a script", process("-m", "ladle", *PREDICT)[0], process("-c", COPY)[0]
    yield "the same without start-up", cpu_seconds(partial(run, PREDICT)), cpu_seconds(partial(exec, COPY))


def main():
    X, y = mixed(ROWS)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        X.to_csv("mixed.csv", index=False)
        X[SHORT].to_csv("short.csv", index=False)
        LADClassifier().fit(X[SHORT][:20_000], y[:20_000]).model_.save("model.json")
        rows = [*reading("mixed.csv"), *reading("short.csv"), *scoring()]
    lines = [[name, f"{ours:.3g}", f"{theirs:.3g}", f"{ours / theirs:.2f}"] for name, ours, theirs in rows]
    show(f"{ROWS:,} rows of 20 columns (mixed) and of 5 (short)", ["work", "time", "pandas", "ratio"], lines)


if __name__ == "__main__":
    main()
