"""Bringing a model file of an earlier format up to the present one. It gives the answers that it gave."""

from typing import Any

from ladle.rules.rule import Rule, largest_first
from ladle.rules.words import Phrase
from ladle.table.cells import spell
from ladle.table.kinds import column_name
from ladle.table.profile import roundest
from ladle.table.table import name_key


def from_format_1(file: dict[str, Any]) -> None:
    """Change the file in place. Format 1 numbered rules by position, and kept columns' directions in its settings.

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


def from_format_2(file: dict[str, Any]) -> None:
    """Change the file in place. Format 2 gave every outcome classes, and named those that have none in its ``vote``.

    It also kept the frequencies of a decision list's rule apart from its points.
    """
    vote, labels = file["vote"], file["classes"]
    of_classes = {name: file.pop(name) for name in ("classes", "label_dtype", "preference", "positive")}
    optional = {"order": "order", "cut": "cut", "scale": "lender", "baseline": "baseline", "event": "event"}
    outcome = {new: value for old, new in optional.items() if (value := file.pop(old, None)) is not None}
    if vote in ("number", "count", "time"):
        outcome["kind"], file["vote"] = vote, "fitted"
    else:
        outcome |= {"kind": "two classes" if len(labels) == 2 else "classes", **of_classes}
    if vote == "time":
        outcome["event_mark"] = file["history"].get("settings", {}).get("pos_label")
        end = outcome["baseline"][-1][0]  # format 2 worked out the card's times from the end of the follow-up
        outcome["times"] = sorted(
            {roundest(end * a, end * b) for a, b in ((0.1, 0.25), (0.3, 0.5), (0.55, 0.85))}
        )
    for rule in file["rules"]:
        if frequencies := rule.pop("frequencies", None):
            *premise, _ = Phrase.of(rule["rule"]).split("->")
            points = largest_first(dict(zip(labels, frequencies, strict=True)))
            rule["rule"] = f"{premise[0].raw} -> {Rule((), points).conclusion}"
    file |= {
        "outcome": {"name": file.pop("target"), **outcome},
        "label_rows": file.pop("class_rows"),
        "version": 3,
    }
