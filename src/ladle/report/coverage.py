"""The coverage plot: each rule by the own and opposite rows that it covers (Masich et al., 2022, Figures 5 to 9)."""

from itertools import cycle
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.assess.plots import COLOURS, MARKERS, new_figure
from ladle.errors import require
from ladle.model.counting import blocks_of, counted
from ladle.model.data import ModelData
from ladle.rules.words import word

NAMED_RULES = 25


def coverage(model: ModelData, X: Any = None, y: Any = None) -> tuple[Array, Array]:
    """Each rule's own and opposite rows, in the training table or else in ``X`` and ``y``."""
    require((X is None) == (y is None), "Give both X and y, or neither for the training rows.")
    rules = (model if X is None else counted(model, blocks_of(model, X, y))).rules
    own = np.array([rule.right or 0 for rule in rules], int)
    return own, np.array([rule.rows or 0 for rule in rules], int) - own


def front(own: Array, opposite: Array) -> Array:
    """The indices of the points that no other beats on both counts, by rising ``own``."""
    order = np.lexsort((opposite, -own))
    fewest_before = np.minimum.accumulate(np.append(np.inf, opposite[order]))[:-1]
    return order[opposite[order] < fewest_before][::-1]


def plot_coverage(model: ModelData, X: Any = None, y: Any = None, ax: Any = None) -> Any:
    own, opposite = coverage(model, X, y)
    ax = ax or new_figure().subplots()
    is_few = len(model.rules) <= NAMED_RULES
    for label, colour, marker in zip(model.link.labels, cycle(COLOURS), cycle(MARKERS)):
        rules = np.flatnonzero([rule.label == label for rule in model.rules])
        best, style = rules[front(own[rules], opposite[rules])], {"color": colour, "marker": marker}
        ax.scatter(own[rules], opposite[rules], 26 if is_few else 8, **style, alpha=0.55, linewidths=0)
        (line,) = ax.plot(own[best], opposite[best], **style, fillstyle="none", markersize=8, linewidth=1)
        line.set_label(f"rules for {word(label)}")
    for rule, *place in zip(model.rules if is_few else (), own, opposite, strict=False):
        ax.annotate(rule.name, place, (5, 4), textcoords="offset points", fontsize=8)
    rows = "training rows" if X is None else "rows"
    ax.set(xlabel=f"{rows} of its own class covered", ylabel="of other classes covered")
    ax.margins(0.08)
    for text in ax.legend(frameon=False).get_texts():
        text.set_parse_math(False)
    return ax
