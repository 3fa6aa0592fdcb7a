"""A straight line through scores, by maximum likelihood: what calibration measures, and recalibration mends."""

from typing import Literal

import numpy as np

from ladle.arrays import Array

Family = Literal["binomial", "poisson", "normal"]


def fit_line(family: Family, columns: Array, y: Array, offset: Array | float = 0.0) -> tuple[Array, Array]:
    """The coefficients of ``columns`` (rows, k), and each row's influence on them. NaN if there is no optimum."""
    coefficients = np.zeros(columns.shape[1])
    for _ in range(60):
        raw = columns @ coefficients + offset
        odds = np.exp(raw.clip(-50, 50))
        mean = raw if family == "normal" else odds if family == "poisson" else odds / (1 + odds)
        variance = (
            np.ones(len(y)) if family == "normal" else mean if family == "poisson" else mean * (1 - mean)
        )
        hessian = (columns.T * variance) @ columns
        if not np.linalg.det(hessian) > 1e-12 * hessian.diagonal().prod():
            break
        influence = (columns * (y - mean)[:, None]) @ np.linalg.inv(hessian)
        step = influence.sum(axis=0)
        reach = np.abs(columns @ step).max()
        coefficients = coefficients + step / (1 if family == "normal" else max(reach / 5, 1))
        if reach < 1e-8 * max(np.abs(raw).max(), 1):
            return coefficients, influence
    return np.full(columns.shape[1], np.nan), np.full(columns.shape, np.nan)
