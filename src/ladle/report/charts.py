"""The report's charts, each as an SVG image inside a data address."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullLocator
from sklearn.metrics import roc_curve

from ladle.assess.evaluation import Evaluation
from ladle.model.model import RuleModel
from ladle.model.words import word
from ladle.report.coverage import COLOURS, plot_coverage

_STYLE = {
    "font.size": 9.5,
    "svg.fonttype": "none",  # the reader's fonts, which have every script
    "svg.hashsalt": "ladle",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "axes.prop_cycle": cycler(color=COLOURS),
}
SHOWN_COLUMNS = 12


def _chart(draw: Callable[..., None]) -> Callable[..., str]:
    @wraps(draw)
    def drawn(*arguments: Any) -> str:
        image = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):  # type: ignore[arg-type]
            figure = Figure((4.2, 3.1), layout="constrained")
            draw(figure.subplots(), *arguments)
            figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()

    return drawn


def _short(name: object) -> str:
    text = word(name)
    return text if len(text) <= 24 else text[:23] + "…"


def _unit_square(ax: Any, across: str, up: str) -> None:
    ax.plot([0, 1], [0, 1], color="#999", linestyle=":", linewidth=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up)


@_chart
def roc(ax: Any, evaluation: Evaluation) -> None:
    actual, proba = evaluation.pooled("actual"), evaluation.pooled("proba")
    classes = (
        range(min(len(evaluation.classes), len(COLOURS)))
        if evaluation.positive is None
        else [evaluation.positive]
    )
    present = [k for k in classes if 0 < (actual == k).mean() < 1]
    lines = [ax.plot(*roc_curve(actual == k, proba[:, k].round(4))[:2])[0] for k in present]
    names = [_short(evaluation.classes[k]) for k in present]
    if evaluation.positive is not None:
        lines += ax.plot(1 - evaluation.specificity, evaluation.sensitivity, "o", color=COLOURS[1])
        names.append("where the model decides")
    _unit_square(ax, "1 - specificity", "sensitivity")
    ax.legend(lines, names, loc="lower right", fontsize=8.5)


@_chart
def calibration(ax: Any, evaluation: Evaluation) -> None:
    predicted, observed, low, high = np.array(
        [(b.predicted, b.observed.value, b.observed.low, b.observed.high) for b in evaluation.calibration]
    ).T
    ax.errorbar(predicted, observed, [observed - low, high - observed], fmt="o-", markersize=4, linewidth=1)
    _unit_square(ax, "predicted probability", "share that came true")


@_chart
def sizes(ax: Any, by_size: Mapping[int, Evaluation]) -> None:
    for name, title, marker in (("auc", "AUC", "o"), ("accuracy", "accuracy", "s")):
        ax.plot(
            list(by_size),
            [getattr(e, name) for e in by_size.values()],
            marker=marker,
            markersize=4,
            label=title,
        )
    ax.set(xscale="log" if max(by_size) > 25 else "linear", xlabel="rules")
    ax.set_xticks(list(by_size), map(str, by_size))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.legend(loc="lower right")


@_chart
def coverage(ax: Any, model: RuleModel) -> None:
    plot_coverage(model, ax=ax)


@_chart
def importance(ax: Any, lost: Mapping[str, float]) -> None:
    names = list(lost)[:SHOWN_COLUMNS][::-1]
    ax.barh(range(len(names)), [lost[name] for name in names], height=0.6)
    ax.set_yticks(range(len(names)), map(_short, names))
    ax.set(xlabel="AUC lost when the column is shuffled")
