"""Laying out plain text that holds users' words."""

import html
import re
import unicodedata
from collections.abc import Sequence

# Control characters, and the marks that reorder or break the lines around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_UNSAFE_BUT_LAYOUT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(text: str, *, keep_layout: bool = False) -> str:
    """Text that cannot drive a terminal. ``keep_layout`` spares line feeds and tabs."""
    unsafe = _UNSAFE_BUT_LAYOUT if keep_layout else _UNSAFE
    return unsafe.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def plural(count: float, noun: str, many: str = "") -> str:
    return f"{count:,.0f} {noun if abs(count) == 1 else many or noun + 's'}"


def first_few(items: Sequence[object], most: int) -> str:
    """The items with commas between them, and dots for any after the first ``most``."""
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def grid(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Lines of aligned cells; ``align`` has a ``<`` or ``>`` for each column. Nothing is cut short."""
    cells = [[inert(cell) for cell in row] for row in rows]
    widths = [min(100, max(map(_width, column))) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        parts = [c + pad if side == "<" else pad + c for c, pad, side in zip(row, pads, align, strict=True)]
        lines.append("  ".join(parts).rstrip())
    return lines


def html_text(lines: Sequence[str]) -> str:
    return f'<p class="tex2jax_ignore mathjax_ignore">{"<br>".join(map(html.escape, lines))}</p>'


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is its heading."""
    if len(rows) < 2:
        return ""
    tags = ["th", *["td"] * len(rows)]
    lines = (
        "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(tags, rows, strict=False)
    )
    return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{"</tr><tr>".join(lines)}</tr></table>'
