"""Bringing a model file of an earlier format up to the present one. It gives the answers that it gave."""

from typing import Any

from ladle.table.cells import spell
from ladle.table.kinds import column_name
from ladle.table.table import name_key


def from_format_1(file: dict[str, Any]) -> None:
    """In place. Format 1 numbered rules by position, and kept in its settings what is now said of each column.

    Its columns have no typical values, so a blank still meets only ``is missing``.
    """
    history = file["history"]
    settings = history.get("settings", {})

    def by_column(setting: str) -> dict[str, Any]:
        pairs = (settings.get(setting) or {}).get("pairs", [])
        return {name_key(column_name(name)): value for name, value in pairs}

    monotone, kinds = by_column("monotone"), by_column("kinds")
    for column in file["columns"]:
        key = name_key(column["name"])
        column["direction"] = {"+": 1, "-": -1}.get(monotone.get(key, ""), 0)
        if column.get("kind") == "ordinal" and isinstance(kinds.get(key), list):
            column.setdefault("categories", [*map(spell, kinds[key])])
    for number, rule in enumerate(file["rules"], 1):
        rule["number"] = number
    history["class_weighted"] = bool(settings.get("class_weight"))
    history["group"] = None if settings.get("group") is None else column_name(settings["group"])
    history["notes"] = [("other", text) for text in history.get("notes", [])]
    file["version"] = 2
