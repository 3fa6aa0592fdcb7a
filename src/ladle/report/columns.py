"""The picture of a model's points by column: a small chart for each column, all on one scale."""

import math
from itertools import cycle
from typing import Any

import numpy as np

from ladle.assess.plots import COLOURS, MARKERS, new_figure, short
from ladle.errors import require
from ladle.model.bins import OTHER, Bin, column_bins, score_titles
from ladle.model.data import ModelData
from ladle.numerals import grouped
from ladle.rules.conditions import Interval, OneOf

ACROSS = 3
# The inches that each chart takes.
WIDTH, HEIGHT = 2.9, 2.2


def plot_columns(model: ModelData, figure: Any = None) -> Any:
    columns, titles, multiplies = column_bins(model), score_titles(model), model.link.multiplies
    require(columns, "No rule of this model looks at one column alone, so there is nothing to draw.")
    figure = figure or new_figure()
    down, first = math.ceil(len(columns) / ACROSS), None
    figure.set_size_inches(WIDTH * ACROSS, HEIGHT * down + 0.3 * (len(titles) > 1))
    for at, (name, bins) in enumerate(columns.items()):
        ax = figure.add_subplot(down, ACROSS, at + 1, sharey=first)
        first = first or ax
        ax.axhline(int(multiplies), color="#999", linewidth=0.6)
        (_stairs if isinstance(bins[1].cells, Interval) else _dots)(ax, bins)
        ax.set_title(short(name), fontsize=10)
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=8, labelleft=at % ACROSS == 0)
        if at % ACROSS == 0:
            ax.set_ylabel(titles[0] if len(titles) == 1 else "points")
    ax.locator_params("y", nbins=5, integer=model.link.is_whole, steps=[1, 2, 5, 10])
    if len(titles) > 1:
        marks = ax.lines[-len(titles) :]
        figure.legend(marks, map(short, titles), loc="outside upper center", ncols=6, frameon=False)
    return figure


def _stairs(ax: Any, bins: list[Bin]) -> None:
    """A number or date. The open bins at both ends are drawn short, and the blank is a mark to their right."""
    *filled, blank = bins
    cuts: list[Any] = [own.cells.low for own in filled[1:] if isinstance(own.cells, Interval)]
    ax.xaxis.update_units(cuts)
    edges = np.array(ax.convert_xunits(cuts), float)
    margin = (np.ptp(edges) or abs(edges[0]) or 1) / 6
    left, right = edges[0] - margin, edges[-1] + margin
    for points, colour in zip(np.transpose([own.points for own in filled]), cycle(COLOURS)):
        ax.stairs(points, [left, *edges, right], baseline=None, color=colour, linewidth=1.6)
    _marks(ax, [right + 1.5 * margin], [blank])
    # The middle cut is named only where there is room for it.
    has_room = len(cuts) > 2 and 0.3 < (edges[len(cuts) // 2] - edges[0]) / np.ptp(edges) < 0.7
    ticks = sorted({0, len(cuts) // 2 if has_room else 0, len(cuts) - 1})
    names = [f"{cuts[at]:%Y\n%m-%d}" if hasattr(cuts[at], "year") else grouped(cuts[at]) for at in ticks]
    ax.set_xticks([*edges[ticks], right + 1.5 * margin], [*names, blank.cells])
    ax.set_xlim(left, right + 2.2 * margin)


def _dots(ax: Any, bins: list[Bin]) -> None:
    def name(cells: Any) -> str:
        if not isinstance(cells, OneOf):
            return "other" if cells == OTHER else str(cells)
        return "\n".join([*map(short, cells.values[:3]), *["…"] * (len(cells.values) > 3)])

    names = [name(own.cells) for own in bins]
    is_crowded = len(bins) * max(len(line) for name in names for line in name.split("\n")) > 36
    _marks(ax, [*range(len(bins))], bins)
    ax.set_xticks(range(len(bins)), names, **({"rotation": 40, "ha": "right"} if is_crowded else {}))
    ax.set_xlim(-0.5, len(bins) - 0.5)


def _marks(ax: Any, places: list[float], bins: list[Bin]) -> None:
    """A mark for each bin and score. Those of later scores are hollow, so that equal points hide none."""
    scores = np.transpose([own.points for own in bins])
    for k, (points, colour, marker) in enumerate(zip(scores, cycle(COLOURS), cycle(MARKERS))):
        ax.plot(places, points, marker, color=colour, markerfacecolor="none" if k else colour, markersize=6)
