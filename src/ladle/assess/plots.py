"""What the Matplotlib plots share."""

from typing import Any

from ladle.rules.words import word

# Okabe and Ito's colours, which survive colour blindness; the markers survive a grey printer.
COLOURS, MARKERS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"), "os^Dv"
# The style of a line that a curve is to be compared with.
GUIDE: dict[str, Any] = {"color": "#999", "linestyle": ":", "linewidth": 1}


def new_figure() -> Any:
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained")


def short(name: object) -> str:
    text = word(name).replace("$", "\uff04")  # a pair of dollar signs would start a formula
    return text if len(text) <= 24 else text[:23] + "…"
