"""What the papers' tables share: Ladle's own cross-validation, and means over its folds' models."""

import numpy as np
import pandas as pd

from ladle import evaluate


def validate(estimator, X, y, repeats, cv=5):
    return evaluate(estimator, X, y, cv=cv, repeats=repeats, random_state=1)


def rules_of(evaluation):
    """Every fold's rules in one frame, with H, their informativeness on that fold's training rows."""
    frames = []
    for fold in evaluation.folds:
        frame, rows = fold.model.to_frame(), dict(zip(fold.model.classes, fold.model.class_rows, strict=True))
        own_total = frame.then.map(rows).astype(float)
        frame["H"] = np.sqrt(frame.own / own_total) - np.sqrt(
            frame.opposite / (sum(rows.values()) - own_total)
        )
        frames.append(frame)
    return pd.concat(frames)


def mean_rules(evaluation):
    return float(np.mean([len(fold.model.rules) for fold in evaluation.folds]))


def beside(ours, published, digits=0):
    return f"{ours:.{digits}f} ({published})"
