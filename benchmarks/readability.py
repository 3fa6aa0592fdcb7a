"""How readable, steady and well calibrated the default learner's rules are, on the folds of ``benchmarks.peers``."""

import argparse
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict

from benchmarks import outcomes, tables
from benchmarks.timing import show
from ladle import LADClassifier, RuleRegressor, RuleSurvival, evaluate


def long_cuts(model):
    ends = (getattr(c, end, None) for rule in model.rules for c in rule.conditions for end in ("low", "high"))
    return [float(f"{end:.2g}") != end for end in ends if isinstance(end, int | float)]


def near_repeats(model, X):
    """For each rule, whether its level has a correlation beyond ±0.7 with another's."""
    correlations = pd.DataFrame(model.levels(X)).corr().abs().to_numpy()
    return list((correlations > 0.7).sum(axis=1) > 1)


def dice(sets):
    return np.mean([2 * len(a & b) / max(len(a) + len(b), 1) for a, b in combinations(sets, 2)])


def rules_of(model):
    return {frozenset(rule.conditions) for rule in model.rules}


def calibration_slope(estimator, X, y, splits):
    """The slope of a regression of the outcome on the scores that rows get when they are held out."""
    if not isinstance(estimator, RuleSurvival):
        return evaluate(estimator, X, y, cv=splits).metrics["calibration_slope"].value
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    score = np.zeros(len(X))
    for train, test in splits:
        fitted = clone(estimator).fit(X.iloc[train], y[train])
        score[test] = fitted.predict(X.iloc[test]) - fitted.predict(X.iloc[train]).mean()
    return CoxPHSurvivalAnalysis(1e-6).fit(score[:, None] * np.log(2) / 10, y).coef_[0]


def temperature(X, y, splits):
    """The calibration slope for more than two classes: the factor on held-out log chances that fits best."""
    logs = np.log(cross_val_predict(LADClassifier(), X, y, cv=splits, method="predict_proba"))
    codes = np.unique(y, return_inverse=True)[1]
    return minimize_scalar(
        lambda k: -log_softmax(k * logs, axis=1)[np.arange(len(y)), codes].sum(), bounds=(0, 5)
    ).x


def one_seed(estimator, X, y, seed):
    folds = StratifiedKFold if is_classifier(estimator) else KFold
    splits = list(folds(5, shuffle=True, random_state=seed).split(X, y))
    models = [clone(estimator).fit(X.iloc[train], y[train]).model_ for train, _ in splits]
    rows = splits[0][0]
    reseeded = clone(estimator).set_params(random_state=seed + 1).fit(X.iloc[rows], y[rows]).model_
    cuts = [cut for model in models for cut in long_cuts(model)]
    has_many = len(models[0].classes) > 2
    return {
        "cuts of over two digits": np.mean(cuts) if cuts else np.nan,
        "near repeats": np.mean([repeat for model in models for repeat in near_repeats(model, X)]),
        "agreement of folds": dice(
            [{frozenset(c.column for c in r.conditions) for r in m.rules} for m in models]
        ),
        "agreement of seeds": dice([rules_of(models[0]), rules_of(reseeded)]),
        "calibration slope": temperature(X, y, splits)
        if has_many
        else calibration_slope(estimator, X, y, splits),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it holds the folders tables, numbers and times")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    arguments, rows = parser.parse_args(), []
    for title, estimator, names in [
        ("two classes", LADClassifier(), tables.TWO_CLASSES),
        ("more classes", LADClassifier(), tables.MORE_CLASSES),
        ("numbers", RuleRegressor(), outcomes.NUMBERS),
        ("counts", RuleRegressor(loss="poisson"), ["visits"]),
        ("times", RuleSurvival(), outcomes.TIMES),
    ]:
        by_table = []
        for name in names:
            folder = arguments.folder
            X, y = (
                tables.load(folder / "tables", name)
                if is_classifier(estimator)
                else outcomes.load(folder, name)
            )
            by_table.append(
                pd.DataFrame(one_seed(estimator, X, np.asarray(y), seed) for seed in arguments.seeds).mean()
            )
        figures = pd.DataFrame(by_table)
        rows.append([title, *figures.mean().iloc[:-1], f"{figures.iloc[:, -1].median():.2f}"])
    show("Means over tables; the slope is their median", ["tables", *figures], rows)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
