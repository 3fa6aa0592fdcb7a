"""Made-up tables that several test files use."""

import io

import numpy as np
import pandas as pd


def clinic(n=300, seed=0, classes=2, gaps=True):
    """Mixed kinds, with a known signal: old smokers, high markers and night work are at risk."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 90, n),
            "marker": rng.normal(2, 1, n).round(2),
            "smoker": rng.choice(["yes", "no"], n),
            "job": rng.choice(["partime", "office", "night", "farm", "café"], n),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1000, n), "D"),
        }
    )
    risk = 3 * ((X.age >= 55) & (X.smoker == "yes")) + 2.5 * (X.marker > 2.7) + 2.5 * (X.job == "night")
    risk += 2 * (X.seen >= "2022-01-01") + rng.logistic(size=n) * 0.7
    labels = np.array(["well", "sick", "grave"])[np.digitize(risk, [2.5] if classes == 2 else [1.5, 4])]
    if gaps:
        X.loc[rng.random(n) < 0.08, "marker"] = np.nan
        X.loc[rng.random(n) < 0.05, "job"] = None
    return X, pd.Series(labels, name="outcome")


def clinic_table(**settings):
    X, y = clinic(**settings)
    return X.assign(outcome=y)


def from_csv(text, separator=","):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, sep=separator)


def texts(fitted):
    return [str(rule) for rule in getattr(fitted, "model_", fitted).rules]
