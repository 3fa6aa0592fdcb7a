"""An evaluation's curves, drawn on Matplotlib axes."""

from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.rules.words import word


def axes(ax: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    return ax


def short(name: object) -> str:
    text = word(name).replace("$", "\uff04")  # a pair of dollar signs would start a formula
    return text if len(text) <= 24 else text[:23] + "…"


def roc(ax: Any, curves: dict[str, tuple[Array, Array]], point: tuple[float, float] | None) -> Any:
    """``curves`` has, by name, which rows are of a class and their chances of it."""
    from sklearn.metrics import roc_curve

    lines = [ax.plot(*roc_curve(is_own, proba.round(4))[:2])[0] for is_own, proba in curves.values()]
    names = [*curves]
    if point is not None:
        lines += ax.plot(*point, "o", color="#b35900")
        names.append("the chosen cut")
    lines += ax.plot([0, 1], [0, 1], color="#999", linestyle=":", linewidth=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="1 - specificity", ylabel="sensitivity")
    ax.legend(lines, [*names, "guessing"], loc="lower right", fontsize=8.5)
    return ax


def calibration(ax: Any, points: Array, what: str) -> Any:
    """``points`` has each bin's prediction, and what was observed with its interval."""
    predicted, observed, low, high = points.T
    ax.errorbar(
        predicted,
        observed,
        np.abs([observed - low, high - observed]),
        fmt="o-",
        markersize=4,
        linewidth=1,
        label="observed, 95% interval",
    )
    ends = [min(np.nanmin(points), 0) if what == "chance" else np.nanmin(points), np.nanmax(points)]
    ax.plot(ends, ends, color="#999", linestyle=":", linewidth=1, label="perfect")
    ax.set(xlabel=f"predicted {what}", ylabel="observed")
    ax.legend(loc="upper left", fontsize=8.5)
    return ax


def decision(ax: Any, curve: Any) -> Any:
    ax.plot(curve.index, curve["model"], label="flag by the model")
    ax.plot(curve.index, curve["all"], label="flag everybody", linestyle="--")
    ax.axhline(0, color="#999", linestyle=":", linewidth=1, label="flag nobody")
    top = max(curve.to_numpy().max(), 0.01)
    ax.set(xlabel="chance at which acting pays", ylabel="net benefit", ylim=(-0.15 * top, 1.1 * top))
    ax.legend(loc="best", fontsize=8.5)
    return ax


def kaplan_meier(actual: Array) -> tuple[Array, Array]:
    """From times and events: each distinct time from 0, and the share that is free of the event after it."""
    times, ranks = np.unique(actual[:, 0], return_inverse=True)
    at_risk = np.bincount(ranks)[::-1].cumsum()[::-1]
    return np.append(0, times), np.append(1, np.cumprod(1 - np.bincount(ranks, actual[:, 1]) / at_risk))


def survival(ax: Any, bands: dict[str, Array]) -> Any:
    """Drawn on a grid, so that no step is one person's time."""
    grid = np.linspace(0, max(actual[:, 0].max() for actual in bands.values()), 101)
    for name, actual in bands.items():
        times, shares = kaplan_meier(actual)
        shown = grid[grid <= times[-1]]
        ax.step(shown, shares[times.searchsorted(shown, "right") - 1], where="post", label=f"score {name}")
    ax.set(xlabel="time", ylabel="share free of the event", ylim=(0, 1.02))
    ax.legend(loc="best", fontsize=8.5)
    return ax
