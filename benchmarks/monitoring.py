"""How often ``monitor`` alerts on unchanged rows, and how often it names a column whose unit has changed.

Run ``python -m benchmarks.monitoring [FITS [BATCHES]]``.
"""

import sys
import warnings

import numpy as np
import pandas as pd

from ladle import LADClassifier, LadleWarning, RuleRegressor, RuleSurvival, monitor

WEIGHTED = {"class_weight": "balanced"}
CASES = {
    "two classes": ("two", LADClassifier()),
    "two classes, weighted": ("two", LADClassifier(**WEIGHTED)),
    "two classes, ensemble": ("two", LADClassifier(ensemble="balanced")),
    "more classes": ("more", LADClassifier()),
    "more classes, weighted": ("more", LADClassifier(**WEIGHTED)),
    "ordered": ("ordered", LADClassifier(ordered=True)),
    "ordered, weighted": ("ordered", LADClassifier(ordered=True, **WEIGHTED)),
    "number": ("number", RuleRegressor()),
    "skewed number": ("skewed", RuleRegressor()),
    "count": ("count", RuleRegressor(loss="poisson")),
    "amount": ("amount", RuleRegressor(loss="tweedie")),
    "time": ("time", RuleSurvival()),
}
BATCH_ROWS = 200, 500, 2000


def sample(task, n, seed, shift=0.0):
    """Columns that are bell-shaped, skewed, of both signs, whole and text, with an outcome that uses them all."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "weight": rng.normal(75, 14, n).round(1),
            "income": rng.lognormal(7, 0.9, n).round(),
            "change": rng.normal(size=n).round(2),
            "visits": rng.poisson(3, n),
            "ward": rng.choice([*"abc"], n),
        }
    )
    risk = (X.weight - 75) / 28 - (np.log(X.income) - 7) / 2 + X.change / 2 + (X.visits - 3) / 4
    risk = (risk - 0.6 * (X.ward == "b")).to_numpy() + shift
    if task == "time":
        time, end = np.ceil(rng.exponential(100 / np.exp(risk))), rng.integers(1, 300, n)
        return X, pd.DataFrame({"time": np.minimum(time, end), "event": time <= end})
    draw = {
        "two": lambda: rng.logistic(risk) > 1,
        "more": lambda: rng.gumbel([risk - 1, 0 * risk, -risk - 2]).argmax(axis=0),
        "ordered": lambda: np.digitize(rng.logistic(risk), [0, 1.5, 3]),
        "number": lambda: rng.normal(30 + 5 * risk, 5),
        "skewed": lambda: rng.lognormal(5 + risk / 2, 1.2),
        "count": lambda: rng.poisson(np.exp(risk / 2)),
        "amount": lambda: rng.gamma(rng.poisson(np.exp(risk / 3)), 500 * np.exp(risk / 3)),
    }
    return X, pd.Series(draw[task](), name="outcome")


def trials(case, fits, batches):
    """Each unchanged batch's alerts and, for the same batch with one used column doubled or halved, if it was named."""
    (task, learner), false, named = CASES[case], [], []
    for fit in range(fits):
        model = learner.fit(*sample(task, 1000, fit)).model_
        numbers = [name for name in model.importances if name != "ward"]
        for batch in range(batches):
            X, y = sample(task, BATCH_ROWS[batch % 3], (1, fit, batch, 1))
            false.append(monitor(model, X, y).alerts)
            if numbers:
                name, factor = numbers[batch // 2 % len(numbers)], (2, 0.5)[batch % 2]
                alerts = monitor(model, X.assign(**{name: X[name] * factor})).alerts
                named.append(any(alert.startswith(f"Column '{name}'") for alert in alerts))
    return false, named


def main(fits=10, batches=20):
    warnings.simplefilter("ignore", LadleWarning)
    for case in CASES:
        false, named = trials(case, fits, batches)
        print(f"{case:24} false alerts {sum(map(bool, false))}/{len(false)}, named {sum(named)}/{len(named)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
