"""The report's charts, each as an SVG image inside a data address."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ladle.assess.plots import COLOURS, short
from ladle.model.model import RuleModel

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


def _image(draw: Callable[[Figure], Any]) -> str:
    image, quiet = io.BytesIO(), warnings.catch_warnings(action="ignore", category=UserWarning)
    with _DRAWING, matplotlib.rc_context(_STYLE), quiet:
        draw(figure := Figure((4.2, 3.1)))
        # This is quicker than a layout engine, with which the whole chart is drawn twice.
        top = 1 - 0.3 * len(figure.legends) / figure.get_figheight()
        figure.tight_layout(pad=0.4, h_pad=1, w_pad=1, rect=(0, 0, 1, top))
        figure.set_layout_engine(None)
        figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def chart(plot: Callable[..., Any], *arguments: Any) -> str:
    """The image of what ``plot`` draws on the axes ``ax``."""
    return _image(lambda figure: plot(*arguments, ax=figure.subplots()))


def columns(model: RuleModel) -> str:
    return _image(model.plot_columns)


def plot_sizes(by_size: Mapping[int, float], title: str, ax: Any) -> None:
    ax.plot(list(by_size), list(by_size.values()), marker="o", markersize=4)
    ax.set(xscale="log" if max(by_size) > 25 else "linear", xlabel="rules", ylabel=title)
    ax.set_xticks(list(by_size), map(str, by_size))
    ax.minorticks_off()


def plot_importance(lost: Mapping[str, float], title: str, ax: Any) -> None:
    names = list(lost)[:SHOWN_COLUMNS][::-1]
    ax.barh(range(len(names)), [lost[name] for name in names], height=0.6, tick_label=[*map(short, names)])
    ax.set(xlabel=f"{title} lost when the column is shuffled")
