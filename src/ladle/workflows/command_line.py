"""Settings, written as the flags of the ``ladle`` command."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

# Python's names for the settings and methods whose flags are named otherwise.
RENAMED = {
    "skip_rows": "skip_row",
    "groups": "group",
    "horizons": "horizon",
    "sample_weight": "weight",
    "recalibrated": "recalibrate",
    "with_cut": "cut",
    "probability": "cut",
    "points": "cut_points",
    **dict.fromkeys(("scaled", "base", "odds", "pdo"), "scale"),
}


def arguments(settings: Mapping[str, Any]) -> Iterator[str]:
    """None gives no flag, and a list or a mapping gives one for each of its items."""
    for name, value in settings.items():
        flag = RENAMED.get(name, name).replace("_", "-")
        if isinstance(value, Mapping):
            value = [f"{key}={_order(own) if isinstance(own, list) else own}" for key, own in value.items()]
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, bool):
                yield f"--{flag}" if item else f"--no-{flag}"
            elif item is not None:
                yield from (f"--{flag}", str(item))


def _order(ranks: Sequence[Any]) -> str:
    """An ordinal column's ranks, written for ``--kinds``, which splits its argument at the last equals sign."""
    if any(sign in str(rank) for rank in ranks for sign in "<=["):
        return json.dumps(ranks, ensure_ascii=False).replace("=", r"\u003d")
    return "<".join(map(str, ranks))


def quoted_for_cmd(word: str) -> str:
    """An argument as Windows' Command Prompt takes it."""
    if re.fullmatch(r"[\w./+-]+", word):
        return word
    # Backslashes before a quote are doubled. A percent sign can be escaped only outside the quotes.
    parts = (re.sub(r'(\\+)(?="|\Z)', r"\1\1", part).replace('"', '""') for part in word.split("%"))
    return "^%".join(f'"{part}"' for part in parts)
