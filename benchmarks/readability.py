"""How readable, steady and well calibrated the default learner's rules are, on the folds of ``benchmarks.peers``."""

import argparse
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from benchmarks import tables
from benchmarks.timing import show
from ladle import LADClassifier


def long_cuts(model):
    ends = (getattr(c, end, None) for rule in model.rules for c in rule.conditions for end in ("low", "high"))
    return [float(f"{end:.2g}") != end for end in ends if isinstance(end, int | float)]


def near_repeats(model, X):
    """For each rule, whether its firing has a correlation beyond ±0.7 with another's."""
    correlations = pd.DataFrame(model.fires(X)).corr().abs().to_numpy()
    return list((correlations > 0.7).sum(axis=1) > 1)


def dice(sets):
    return np.mean([2 * len(a & b) / max(len(a) + len(b), 1) for a, b in combinations(sets, 2)])


def one_seed(X, y, seed):
    models, cuts, repeats, proba = [], [], [], np.zeros(len(y))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        models.append(model := LADClassifier().fit(X.iloc[train], y[train]).model_)
        cuts += long_cuts(model)
        repeats += near_repeats(model, X.iloc[train])
        proba[test] = model.predict_proba(X.iloc[test])[:, 1]
    slope = LogisticRegression(C=1e6).fit(logit(proba.clip(1e-9, 1 - 1e-9))[:, None], y).coef_[0, 0]
    return {
        "cuts of over two digits": np.mean(cuts) if cuts else np.nan,
        "near repeats": np.mean(repeats),
        "Dice, rules": dice([{frozenset(r.conditions) for r in m.rules} for m in models]),
        "Dice, sets of columns": dice(
            [{frozenset(c.column for c in r.conditions) for r in m.rules} for m in models]
        ),
        "calibration slope": slope if y.max() == 1 else np.nan,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    arguments, rows = parser.parse_args(), []
    for title, names in {"two classes": tables.TWO_CLASSES, "more classes": tables.MORE_CLASSES}.items():
        by_table = []
        for X, labels in (tables.load(arguments.folder, name) for name in names):
            y = np.unique(labels, return_inverse=True)[1]
            by_table.append(pd.DataFrame([one_seed(X, y, seed) for seed in arguments.seeds]).mean())
        figures = pd.DataFrame(by_table)
        rows.append([title, *figures.mean().iloc[:-1], f"{figures.iloc[:, -1].median():.2f}"])
    show("Means over tables; the slope is their median", ["tables", *figures], rows)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
