"""Rules for numbers and times to an event: accuracy on five folds beside peers, and fit time."""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks import tables
from benchmarks.learners import ebm
from benchmarks.planted import smooth
from benchmarks.timing import seconds, show
from ladle import LADClassifier, RuleRegressor, RuleSurvival

NUMBERS = ["airfoil", "auto", "concrete", "saratoga", "visits", "wage", "wine_quality"]
TIMES = ["flchain", "gbsg", "nwtco", "pbc", "rossi", "rotterdam", "veteran"]


def load(folder, name):
    if name not in TIMES:
        return tables.load(folder / "numbers", name)
    X, event = tables.load(folder / "times", name)
    return X.drop(columns="time"), np.rec.fromarrays([event == 1, X.time * 1.0], names=["event", "time"])


def cross_validated(make, X, y, seed):
    """The mean score, rules and conditions."""
    found, y = [], np.asarray(y)
    for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
        fitted = make().fit(X.iloc[train], y[train])
        model = getattr(fitted, "model_", None)
        found.append(
            [
                fitted.score(X.iloc[test], y[test]),
                *((len(model.rules), model.n_conditions) if model else (0, 0)),
            ]
        )
    return np.mean(found, axis=0)


def accuracy(folder, seeds, only):
    from lightgbm import LGBMRegressor
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    learners = [
        ("Numbers, R²", NUMBERS, "Ladle", RuleRegressor),
        ("", NUMBERS, "LightGBM", lambda: tables.prepared(LGBMRegressor(n_jobs=1, verbose=-1))),
        ("", NUMBERS, "forest", lambda: tables.prepared(RandomForestRegressor(random_state=0))),
        ("", NUMBERS, "EBM", lambda: ebm("Regressor")),
        ("Times, concordance", TIMES, "Ladle", RuleSurvival),
        ("", TIMES, "Cox", lambda: tables.prepared(StandardScaler(), CoxPHSurvivalAnalysis(1.0))),
    ]
    rows = []
    for title, names, learner, make in learners:
        if only and learner not in only:
            continue
        data = [load(folder, name) for name in names]
        by_seed = pd.DataFrame(
            np.mean([cross_validated(make, X, y, seed) for X, y in data], axis=0) for seed in seeds
        )
        rows.append(
            [title, learner, f"{by_seed[0].mean():.3f} ± {by_seed[0].sem():.3f}", *by_seed.mean()[1:]]
        )
    show("Accuracy", ["outcome", "learner", "figure", "rules", "conditions"], rows)


def speed(folder):
    from lightgbm import LGBMRegressor
    from sksurv.ensemble import RandomSurvivalForest

    (big, labels), rng = smooth(10**6, seed=1), np.random.default_rng(1)
    score = big.c0 - big.c1 / 2 + big.c2 * big.c3 / 2
    times = pd.DataFrame(
        {"time": np.ceil(rng.exponential(np.exp(-score)) * 500), "event": rng.random(len(big)) < 0.5}
    )
    stones, price = load(folder, "diamonds")
    stones = stones.astype(dict.fromkeys(stones.select_dtypes(exclude="number"), "category"))
    booster, number = LGBMRegressor(n_jobs=1, verbose=-1), score + rng.normal(size=len(big))
    cases = {
        "diamonds, over LightGBM": (RuleRegressor(), booster, stones, price, price),
        "1,000,000 x 20 numbers, over LightGBM": (RuleRegressor(), booster, big, number, number),
        "flchain, over a survival forest": (
            RuleSurvival(),
            tables.prepared(RandomSurvivalForest(random_state=0, low_memory=True)),
            *load(folder, "flchain"),
            load(folder, "flchain")[1],
        ),
        "1,000,000 x 20 times, over two classes": (RuleSurvival(), LADClassifier(), big, times, labels),
    }
    rows = []
    for title, (ours, theirs, X, y, their_y) in cases.items():
        ours.fit(X[:40_000], y[:40_000])  # enough rows to load the kernels that sample
        repeats = 5 if theirs is booster else 1
        pair = partial(ours.fit, X, y), partial(theirs.fit, X, their_y)
        first, second = (seconds(fit, repeats, warm=False) for fit in pair)
        rows.append([title, f"{first:.2f} / {second:.2f}", f"{first / second:.2f}"])
    show("Fit time", ["table", "seconds", "ratio"], rows)


def variants():
    """Each further outcome's fit time over that of its nearest plain one."""
    rows = []
    for size in (1000, 10**6):
        (X, _), rng = smooth(size, seed=1), np.random.default_rng(1)
        score, years = (X.c0 - X.c1 / 2 + X.c2 * X.c3 / 2) / 2, rng.uniform(0.5, 2, size)
        times = pd.DataFrame(
            {"days": np.ceil(rng.exponential(np.exp(-score)) * 500), "how": rng.integers(0, 3, size)}
        )
        plain, counts = (
            (RuleSurvival(), X, times.assign(how=times.how == 1)),
            rng.poisson(np.exp(score) * years),
        )
        count, grades = (
            (RuleRegressor(loss="poisson"), X, counts),
            np.digitize(rng.logistic(2 * score), [-1, 0, 1]),
        )
        pairs = {
            "horizons, over a time": ((RuleSurvival(horizons=[365]), *plain[1:]), plain),
            "rival events, over a time": ((RuleSurvival(pos_label=1), X, times), plain),
            "late entry, over a time": (
                (*plain[:2], plain[2].assign(start=times.days * rng.random(size) // 2)),
                plain,
            ),
            "an exposure, over a count": (
                (RuleRegressor(loss="poisson", exposure="years"), X.assign(years=years), counts),
                count,
            ),
            "an amount, over a count": ((RuleRegressor(loss="tweedie"), X, rng.gamma(counts, 100)), count),
            "ordered, over unordered classes": (
                (LADClassifier(ordered=True), X, grades),
                (LADClassifier(), X, grades),
            ),
        }
        for title, pair in pairs.items():
            first, second = (
                seconds(partial(m.fit, *data), 5 if size < 10**6 else 1, size < 10**6) for m, *data in pair
            )
            rows.append([title, f"{size:,}", f"{first:.3f} / {second:.3f}", f"{first / second:.2f}"])
    show("Fit time of the further outcomes", ["outcome", "rows", "seconds", "ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it holds the folders numbers and times")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5], help="develop on 0 only")
    parser.add_argument("--learners", nargs="+", help="measure only the accuracy of these")
    arguments = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if not arguments.learners:
            speed(arguments.folder)
            variants()
        accuracy(arguments.folder, arguments.seeds, arguments.learners)
