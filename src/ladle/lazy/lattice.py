"""The line diagram of a small concept lattice (Ganter and Wille, 1997), as SVG."""

import html
import textwrap
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from ladle.errors import LadleError, setting
from ladle.lazy.concepts import Concept
from ladle.text import inert

MAX_DRAWN = 200
STEP, LINE = 130, 13


def draw_lattice(found: Iterable[Concept]) -> str:
    """Each attribute is written above the highest concept that has it, and each object below the lowest."""
    pairs = [(concept.extent, concept.intent) for concept in islice(found, MAX_DRAWN + 1)]
    if not 0 < len(pairs) <= MAX_DRAWN:
        limits = f"{setting('max_intent')} or {setting('min_support')}"
        raise LadleError(f"A diagram shows 1 to {MAX_DRAWN} concepts. Set {limits} to suit.")
    pairs.sort(key=lambda pair: len(pair[1]))
    intents = [set(intent) for _, intent in pairs]
    above = np.array([[upper < lower for lower in intents] for upper in intents])
    covers = above & ~(above @ above)
    level = np.zeros(len(pairs), int)
    for at in range(len(pairs)):
        level[at] = level[covers[:, at]].max(initial=-1) + 1

    tops, bottoms = [], []
    for at, (extent, intent) in enumerate(pairs):
        inherited = set().union(*(intents[upper] for upper in np.flatnonzero(covers[:, at])))
        passed_down = set().union(*(pairs[lower][0] for lower in np.flatnonzero(covers[at])))
        tops.append(_wrapped([name for name in intent if name not in inherited]))
        bottoms.append(_wrapped([name for name in extent if name not in passed_down]))

    width = STEP * (np.bincount(level).max() + 1)
    pitch = 70 + LINE * (max(map(len, tops)) + max(map(len, bottoms)))
    x, y = np.zeros(len(pairs)), pitch * (level + 0.5)
    for rank in range(level.max() + 1):  # under the mean of its upper neighbours, to avoid crossings
        members = sorted(np.flatnonzero(level == rank), key=lambda at: x[covers[:, at]].mean() if rank else 0)
        x[members] = width * np.arange(1, len(members) + 1) / (len(members) + 1)

    parts = [
        f'<line x1="{x[a]:.0f}" y1="{y[a]:.0f}" x2="{x[b]:.0f}" y2="{y[b]:.0f}" stroke="#999"/>'
        for a, b in np.argwhere(covers)
    ]
    for at in range(len(pairs)):
        parts.append(f'<circle cx="{x[at]:.0f}" cy="{y[at]:.0f}" r="6" fill="white" stroke="black"/>')
        labels = (tops[at], -LINE * len(tops[at]), "#0072b2"), (bottoms[at], 20, "black")
        for lines, start, colour in labels:
            place = f'x="{x[at]:.0f}" fill="{colour}" stroke="white" stroke-width="3" paint-order="stroke"'
            for n, line in enumerate(lines):
                parts.append(f'<text {place} y="{y[at] + start + LINE * n:.0f}">{html.escape(line)}</text>')
    size = f'width="{width}" height="{pitch * (level.max() + 1)}"'
    style = 'font-family="sans-serif" font-size="11" text-anchor="middle" style="background:white"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"])


def _wrapped(names: Sequence[object]) -> list[str]:
    return textwrap.wrap(inert(", ".join(map(str, names))), 22, max_lines=6, placeholder=" ...")
