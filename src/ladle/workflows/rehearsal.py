"""Small fits on made-up rows, which make Numba compile or load the kernels that a real fit will need."""

import numpy as np
import pandas as pd

from ladle.estimators.recorded import estimator_for
from ladle.outcomes.choosing import offered
from ladle.workflows.fit import Fit

ROWS = 200


def rehearse() -> None:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(size=ROWS), "b": rng.normal(size=ROWS), "c": rng.choice([*"xyz"], ROWS)}
    )
    score = (2 * X["a"] + 3 * ((X["b"] > 0) & (X["c"] == "x")) + rng.normal(size=ROWS)).rename("y")
    times = pd.DataFrame({"time": np.exp(-score / 3), "event": rng.random(ROWS) < 0.7})
    for task, y in {"classes": score > 0, "number": score, "time": times}.items():
        Fit.of(estimator_for(offered()[task]), X, y).validated(2)
