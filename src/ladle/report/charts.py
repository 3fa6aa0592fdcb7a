"""The report's charts, each as an SVG image inside a data address."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullLocator

from ladle.assess.plots import short
from ladle.model.model import RuleModel
from ladle.report.columns import plot_columns
from ladle.report.coverage import COLOURS, plot_coverage

_STYLE: Any = {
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
# Matplotlib has one style for all threads.
_DRAWING = threading.Lock()


def _chart(draw: Callable[..., None]) -> Callable[..., str]:
    @wraps(draw)
    def drawn(*arguments: Any) -> str:
        image = io.BytesIO()
        with (
            _DRAWING,
            matplotlib.rc_context(_STYLE),
            warnings.catch_warnings(action="ignore", category=UserWarning),
        ):
            figure = Figure((4.2, 3.1), layout="constrained")
            draw(figure.subplots(), *arguments)
            figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()

    return drawn


@_chart
def curve(ax: Any, plot: Callable[[Any], Any]) -> None:
    plot(ax)


@_chart
def sizes(ax: Any, by_size: Mapping[int, float], title: str) -> None:
    ax.plot(list(by_size), list(by_size.values()), marker="o", markersize=4)
    ax.set(xscale="log" if max(by_size) > 25 else "linear", xlabel="rules", ylabel=title)
    ax.set_xticks(list(by_size), map(str, by_size))
    ax.xaxis.set_minor_locator(NullLocator())


@_chart
def coverage(ax: Any, model: RuleModel) -> None:
    plot_coverage(model, ax=ax)


@_chart
def columns(ax: Any, model: RuleModel) -> None:
    """This chart has axes of its own for each column."""
    figure = ax.figure
    ax.remove()
    plot_columns(model, figure)


@_chart
def importance(ax: Any, lost: Mapping[str, float], title: str) -> None:
    names = list(lost)[:SHOWN_COLUMNS][::-1]
    ax.barh(range(len(names)), [lost[name] for name in names], height=0.6)
    ax.set_yticks(range(len(names)), map(short, names))
    ax.set(xlabel=f"{title} lost when the column is shuffled")
