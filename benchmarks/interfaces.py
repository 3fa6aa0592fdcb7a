"""Each feature through Python, the command and the app, on one core, beside what a user would otherwise run."""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from contextlib import chdir, contextmanager
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlencode, urljoin
from urllib.request import ProxyHandler, build_opener

import numpy as np
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.learners import lightgbm
from benchmarks.planted import mixed
from benchmarks.timing import cpu_seconds, process, show
from ladle import (
    LADClassifier,
    LazyRuleClassifier,
    ReductSelector,
    RuleSurvival,
    evaluate,
    load,
    monitor,
    read_table,
    write_report,
)
from ladle.app.web import key_of

SMALL, LARGE = 500, 100_000
FIT = "fit", "--target", "outcome"
PEER_READ = """
import pandas as pd, lightgbm
X = pd.read_csv({!r}, parse_dates=["seen"]).drop(columns="case_id")
X = X.assign(seen=X.seen.astype("int64"), **{{c: X[c].astype("category") for c in X if c.startswith("kind")}})
y = X.pop("outcome")
model = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1)
"""
PEER_FIT = PEER_READ + "model.fit(X, y)"
PEER_VALIDATED = f"""{PEER_READ}
from sklearn.model_selection import cross_val_score
print(cross_val_score(model, X, y, cv=5, scoring="roc_auc").mean())
model.fit(X, y).booster_.save_model("peer.txt")
"""
HORIZONS = [365, 730]
ladle = partial(process, "-m", "ladle")


@cache
def file(rows, ending="csv"):
    X, y = mixed(rows, seed=rows)
    getattr(X.assign(outcome=y), f"to_{ending}")(name := f"{rows}.{ending}", index=False)
    return name


@cache
def times_file(rows):
    """The same rows, with a time to an event in place of the class."""
    (X, y), rng = mixed(rows, seed=rows), np.random.default_rng(0)
    days = np.ceil(rng.exponential(np.where(y == "yes", 400, 1600)))
    X.assign(time=days, event=(rng.random(rows) < 0.7).astype(int)).to_csv(
        name := f"times{rows}.csv", index=False
    )
    return name


@cache
def model_file():
    LADClassifier().fit(*mixed(20_000)).model_.save("model.json")
    return "model.json"


def coded(X):
    """As LightGBM takes it."""
    X = X.drop(columns="case_id").assign(seen=X.seen.astype("int64"))
    return X.assign(**{name: X[name].astype("category").cat.codes for name in X if name.startswith("kind")})


def report(title, rows):
    lines = [[name, f"{ours:.3g}", f"{theirs:.3g}", f"{ours / theirs:.2f}"] for name, ours, theirs in rows]
    show(title, ["work", "Ladle, s", "peer, s", "ratio"], lines)


def files():
    rows, memory = [], []
    for ending in ("csv", "parquet"):
        copy = (
            f"import pandas; pandas.read_{ending}({file(10**6, ending)!r}).to_{ending}('copy', index=False)"
        )
        ours, tenth = (
            ladle("predict", model_file(), file(n, ending), "-o", f"out.{ending}") for n in (10**6, 10**5)
        )
        theirs = process("-c", copy, repeats=1 if ending == "csv" else 3)
        rows.append((f"predict 1,000,000 rows of {ending} / pandas reads and writes", ours[0], theirs[0]))
        memory.append([ending, *(f"{run[1]:.0f}" for run in (tenth, ours, theirs))])
    ours, theirs = (
        ladle(*FIT, file(10**6), "--cv", 0, repeats=2),
        process("-c", PEER_FIT.format(file(10**6)), repeats=2),
    )
    rows.append(("fit --cv 0 on 1,000,000 rows / pandas and LightGBM", ours[0], theirs[0]))
    pair = ladle(*FIT, file(5000), "--report", "report.html"), ladle(*FIT, file(5000))
    report("Files", [*rows, ("fit --report on 5,000 rows / fit", pair[0][0], pair[1][0])])
    show("Peak memory of predict, MB", ["format", "100,000 rows", "1,000,000 rows", "pandas"], memory)


def calls():
    rows = []
    for size in (SMALL, LARGE):
        X, y = mixed(size, seed=size)
        parts = [(X.iloc[train], y.iloc[train]) for train, _ in StratifiedKFold(5, shuffle=True).split(X, y)]
        clf = LADClassifier().fit(X, y)
        fits = cpu_seconds(lambda parts=parts: [LADClassifier().fit(*part) for part in parts])
        for state, subject in (("a fitted", clf), ("a new", LADClassifier())):
            ours = cpu_seconds(lambda subject=subject, X=X, y=y: evaluate(subject, X, y).metrics)
            rows.append((f"evaluate {state} estimator on {size:,} rows / five fits", ours, fits))
    model, numbers = clf.model_, coded(X).to_numpy(float)
    booster = lightgbm().fit(numbers, y).booster_
    theirs = cpu_seconds(lambda: booster.predict(numbers, pred_contrib=True, num_threads=1), 1)
    for name, call in {
        "explain": model.explain,
        "reasons": model.reasons,
        "monitor": partial(monitor, model),
    }.items():
        rows.append((f"{name} on {LARGE:,} rows / pred_contrib", cpu_seconds(partial(call, X)), theirs))
    row = X.dropna().iloc[0].to_dict()
    for name, call in {"predict_proba": model.predict_proba, "predict": model.predict}.items():
        pair = partial(call, row), partial(booster.predict, numbers[:1], num_threads=1)
        times = (cpu_seconds(lambda one=one: [one() for _ in range(5000)], 5) / 5000 for one in pair)
        rows.append((f"{name} of one dict / a bare Booster", *times))
    report("Calls", rows)


def start_up():
    commands = {
        "--help": ["--help"],
        "show": ["show", model_file()],
        "predict 10 rows": ["predict", model_file(), file(10)],
    }
    rows = [
        (name, ladle(*a, repeats=7)[0], process("-c", "import pandas", repeats=7)[0])
        for name, a in commands.items()
    ]
    report("Start-up / import pandas", rows)


def small_fit():
    """The two take turns, so that a slow spell of the machine falls on both."""
    pair = ("-m", "ladle", *FIT, file(SMALL), "-o", "m.json"), ("-c", PEER_VALIDATED.format(file(SMALL)))
    ours, theirs = np.min([[process(*one, repeats=1)[0] for one in pair] for _ in range(7)], axis=0)
    report("A small fit", [(f"fit and validate {SMALL} rows / pandas and LightGBM", ours, theirs)])


def cold():
    with tempfile.TemporaryDirectory() as empty:
        first = ladle("demo", repeats=1, env=os.environ | {"NUMBA_CACHE_DIR": empty})[0]
    show("Compiling", ["work", "first, s", "later, s"], [["demo", first, ladle("demo")[0]]])


@contextmanager
def app():
    """A function that asks the app for a page, waits for any work that it starts, and returns where that leads."""
    command, opener = [sys.executable, "-m", "ladle", "app", "--no-browser"], build_opener(ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        root = server.stdout.readline().strip()

        def ask(address, body=None):
            data = urlencode(body).encode() if isinstance(body, dict) else body and Path(body).read_bytes()
            with opener.open(urljoin(root, address), data) as response:
                page, address = response.read(), response.url
            if b'id="problem"' in page:
                raise RuntimeError(page.decode())
            return ask(address) if "/jobs/" in address else address

        try:
            yield ask
        finally:
            server.terminate()


def in_app(ask, size):
    """Seconds until each page is there."""
    taken, name = {}, file(size)

    def timed(feature, *request):
        started = time.perf_counter()
        address = ask(*request)
        taken[feature] = time.perf_counter() - started
        return address

    table = timed("read", f"open?name={name}", name)
    timed("fit", f"{table}/fit/start", {"cv": 0})
    timed("pocket card", f"{table}/fit/start", {"cv": 0, "max_rules": 5, "max_points": 5})
    timed("balanced ensemble", f"{table}/fit/start", {"cv": 0, "ensemble": "balanced"})
    model = timed("fit and validate", f"{table}/fit/start", {})
    timed("report", f"{model}/report.html")
    timed("predict", f"{model}/score?name={name}", name)
    timed("explain one row", f"{model}/case", {key_of("level0"): 2.5})
    timed("by-column table", f"{model}/by-column")
    timed("alternatives", f"{model}/rules/R1/alternatives", {})
    timed("export", f"{model}/export?to=sql")
    refitted = timed("refit", f"{model}/edit", {"refit": ""})
    timed("test a model", f"{refitted}/test?name={name}", name)
    timed("compare with a score", f"{refitted}/ask", {"compare": key_of("count0")})
    times = ask("open?name=times.csv", times_file(size))
    timed("time with horizons", f"{times}/fit/start", {"cv": 0, "horizons": " ".join(map(str, HORIZONS))})
    return taken


def in_python_and_the_command(size):
    """For each feature, a call and the arguments of the command."""
    name, model, saved, X = file(size), load(model_file()), model_file(), read_table(file(size))
    y, few, unvalidated = X.pop("outcome"), X.head(100), [*FIT, file(size), "--cv", 0]
    times = read_table(times_file(size))[["time", "event"]]
    clf = LADClassifier().fit(X, y)
    tested = evaluate(clf, X, y)
    survival = ["fit", times_file(size), "--target", "time", "--event", "event", "--cv", 0]
    return {
        "read": (partial(read_table, name), None),
        "fit": (partial(LADClassifier().fit, X, y), unvalidated),
        "fit and validate": (partial(evaluate, LADClassifier(), X, y), [*FIT, name]),
        "pocket card": (
            partial(LADClassifier(max_rules=5, max_points=5).fit, X, y),
            [*unvalidated, "--max-rules", 5, "--max-points", 5],
        ),
        "time with horizons": (
            partial(RuleSurvival(horizons=HORIZONS).fit, X, times),
            [*survival, *(f"--horizon={horizon}" for horizon in HORIZONS)],
        ),
        "report": (
            partial(write_report, clf.model_, X, y, "r.html", evaluation=tested),
            ["report", saved, name, "-o", "r.html"],
        ),
        "predict": (partial(model.predict_proba, X), ["predict", saved, name, "-o", "out.csv"]),
        "reasons": (partial(model.reasons, X), ["predict", saved, name, "--reasons", "-o", "out.csv"]),
        "explain one row": (partial(model.explain, X.tail(1)), ["explain", saved, name, "--row", size]),
        "by-column table": (model.by_column, ["show", saved, "--by-column"]),
        "monitor": (partial(monitor, model, X, y), ["monitor", saved, name]),
        "test a model": (lambda: str(evaluate(model, X, y)), ["evaluate", name, "--model", saved]),
        "compare with a score": (
            lambda: str(evaluate(model, X, y, compare=["count0"])),
            ["evaluate", name, "--model", saved, "--compare-with", "count0"],
        ),
        "alternatives": (
            partial(model.alternatives, "R1", X, y),
            ["edit", saved, "--alternatives", "R1", name],
        ),
        "refit": (partial(clf.refit, X, y, model=model), ["edit", saved, "--refit", name, "-o", "m.json"]),
        "export": (partial(model.to_sql, "t"), ["export", saved, "--to", "sql"]),
        "balanced ensemble": (
            partial(LADClassifier(ensemble="balanced").fit, X, y),
            [*unvalidated, "--ensemble", "balanced"],
        ),
        "lazy, 100 rows": (
            lambda: LazyRuleClassifier().fit(X, y).explain(few),
            ["lazy", name, file(100), *FIT[1:]],
        ),
        "reduct of a twentieth": (
            partial(ReductSelector().fit, X[: size // 20], y[: size // 20]),
            ["reduct", file(size // 20), *FIT[1:], "--cv", 0],
        ),
    }


def features(sizes):
    found = {}
    with app() as ask:
        in_app(ask, SMALL + 1)  # so that the kernels are loaded
        for size in sizes:
            pages = in_app(ask, size)
            for feature, (call, command) in in_python_and_the_command(size).items():
                figures = cpu_seconds(call, 2), command and ladle(*command, repeats=1)[0], pages.get(feature)
                found.setdefault(feature, []).extend("" if one is None else f"{one:.2f}" for one in figures)
    doors = [f"{door}, {size:,}" for size in sizes for door in ("Python", "command", "app")]
    show("Seconds, by interface and rows", ["feature", *doors], [[name, *row] for name, row in found.items()])


def responsive(adult):
    """How long pages take while a fit runs."""
    if not adult:
        return
    with app() as ask:
        table, waits = ask("open?name=adult.csv.gz", adult), []
        fitting = threading.Thread(target=ask, args=(f"{table}/fit/start", {}))
        fitting.start()
        while fitting.is_alive():
            started = time.perf_counter()
            ask(f"{table}?row={len(waits) + 1}")
            waits.append(time.perf_counter() - started)
            time.sleep(0.1)
    figures = [len(waits), *np.quantile(waits, [0.5, 1]).tolist()]
    show("The Data page during a fit of adult", ["pages", "median, s", "longest, s"], [figures])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["files", "calls", "start-up", "small-fit", "cold", "features", "responsive"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rows", nargs="+", type=int, default=[SMALL, LARGE], help="for 'features'")
    parser.add_argument("--adult", type=os.path.abspath, help="adult.csv.gz, for 'responsive'")
    given = parser.parse_args()
    by_interface, during_a_fit = partial(features, given.rows), partial(responsive, given.adult)
    runs = files, calls, start_up, small_fit, cold, by_interface, during_a_fit
    # An installed package has its bytecode, and so must this checkout if it is to be timed beside one.
    compileall.compile_dir(Path(sys.modules["ladle"].__file__).parent, quiet=1)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    threadpool_limits(1)  # BLAS started its threads before the line above
    with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        for part in given.only:
            runs[parts.index(part)]()
