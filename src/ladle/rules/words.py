"""How names and values are written in a rule, so that they read back unchanged."""

import datetime
import json
import re

from ladle.table.cells import spell

KEYWORDS = frozenset({"and", "in", "not", "is", "missing", "contains", "always"})
BARE = re.compile(r'(?:(?!->)[^\s"{},=<>!])+')

Bound = float | datetime.datetime | str


def quoted(text: str) -> str:
    """A JSON string in which only what cannot be seen is escaped."""
    written = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in written)


def word(value: object) -> str:
    text = spell(value)
    is_bare = BARE.fullmatch(text) and text.isprintable() and text.lower() not in KEYWORDS
    return text if is_bare else quoted(text)


def bound(value: Bound) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return word(value) if isinstance(value, str) else spell(value)


def fragment(text: str) -> str:
    """SMARTS is full of signs, and is easier to copy without quotes."""
    is_bare = re.fullmatch(r'[^\s"{},]+', text) and text.isprintable() and "->" not in text
    return text if is_bare and not KEYWORDS & set(re.findall(r"[a-z]+", text.lower())) else quoted(text)
