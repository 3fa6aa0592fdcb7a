"""An evaluation's curves, drawn on Matplotlib axes."""

from typing import Any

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


def roc(
    ax: Any, curves: dict[str, tuple[Array, Array]], weight: Array, point: tuple[float, float] | None
) -> Any:
    """Draw ROC curves. ``curves`` maps a name to which rows are of a class, and their chances of that class."""
    from sklearn.metrics import roc_curve

    rates = (roc_curve(is_own, proba.round(4), sample_weight=weight) for is_own, proba in curves.values())
    lines = [ax.plot(alarms, hits)[0] for alarms, hits, _ in rates]
    names = [*curves]
    if point is not None:
        lines += ax.plot(*point, "o", color="#b35900")
        names.append("the chosen cut")
    lines += ax.plot([0, 1], [0, 1], color="#999", linestyle=":", linewidth=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="1 - specificity", ylabel="sensitivity")
    ax.legend(lines, [*names, "guessing"], loc="lower right", fontsize=8.5)
    return ax


def decision(ax: Any, curve: Any) -> Any:
    ax.plot(curve.index, curve["model"], label="flag by the model")
    for name in curve.columns[2:]:
        ax.plot(curve.index, curve[name], label=f"flag by {short(name)}", linestyle="-.")
    ax.plot(curve.index, curve["all"], label="flag everybody", linestyle="--")
    ax.axhline(0, color="#999", linestyle=":", linewidth=1, label="flag nobody")
    top = max(curve.to_numpy().max(), 0.01)
    ax.set(xlabel="chance at which acting pays", ylabel="net benefit", ylim=(-0.15 * top, 1.1 * top))
    ax.legend(loc="best", fontsize=8.5)
    return ax
