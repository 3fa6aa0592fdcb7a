"""The app's words for each setting that a message names: the label of its control."""

import re
from typing import Any

from ladle.outcomes.choosing import offered, task_of
from ladle.table.column import LeftOut

LABELS = {
    # Data
    "kinds": "Use as",
    "group": "The person's id",
    "groups": "The person's id",
    "forbid": "Leave out",
    "header_row": "Row with the column names",
    "skip_rows": "Rows to skip",
    "sheet": "Sheet of a workbook",
    "decimal": "One and a half is written",
    "date_order": "In a date, first comes",
    "last_year": "Latest possible year",
    "separator": "Cells are separated by",
    "encoding": "Alphabet of the file",
    "missing": "Marks of a gap",
    # Fit
    "task": "It holds",
    "event": "The column that says whether the event happened",
    "start": "The time at which each row's follow-up began",
    "horizons": "Give the risk by these times",
    "exposure": "It is in proportion to",
    "sample_weight": "Each row is weighted by",
    "slopes": "A smooth effect is written",
    "max_points": "The points",
    "pos_label": "The class of interest",
    "max_rules": "The model's size",
    "max_conditions": "Most conditions in a rule",
    "min_rows": "Fewest people in a rule",
    "monotone": "The outcome may only rise (or fall) with",
    "cv": "Validation",
    "min_sensitivity": "Find at least this percentage",
    "class_weight": "Classes count",
    "patterns": "Search for rules",
    "vote": "Rules decide by",
    "select": "Keep the patterns",
    "ensemble": "For a rare class",
    "columns": "Start from",
    "support": "Conditions come from",
    # Rules and Keep
    "refit": "Fit the points again",
    "with_cut": "Use this cut",
    "points": "The cut, as a score",
    "dialect": "Database, for SQL",
    # Evidence
    "by": "Subgroups by",
    "order": "Split by time in",
    "compare": "Compare with the score in",
    "scaled": "Put it on this scale",
    "base": "This score",
    "odds": "Stands for odds against of",
    "pdo": "Points that double the odds",
    "recalibrated": "Recalibrate it",
    "prevalence": "Percentage of cases where it will be used",
}
# The titles of a control's choices, where they are not the values themselves.
CHOICES = {
    "kinds": {"number": "Numbers", "category": "Categories", "ordinal": "Ordered categories"},
    "decimal": {".": "1.5", ",": "1,5"},
    "date_order": {"dmy": "The day", "mdy": "The month"},
    "task": {name: kind.description.partition(",")[0] for name, kind in offered().items()},
    "class_weight": {"balanced": "Equally"},
    "patterns": {
        "residual": "Ladle's own",
        "maximum": "Maximum patterns",
        "pareto": "Pareto patterns",
        "enumerated": "Every short pattern",
        "sequential": "One pattern after another",
    },
    "vote": {
        "fitted": "Adding up points",
        "simple": "A simple vote",
        "weighted": "A weighted vote",
        "first": "The first that holds",
    },
    "ensemble": {"balanced": "A balanced ensemble"},
}
# What to call the settings that have no control, where their names would not do.
WITHOUT_CONTROL = {
    "rules": "rules to keep",
    "n_rules": "number of rules",
    "abstain": "declining to answer",
    "binarizer__ranks": "cuts at ranks",
    "keep_case": "keeping capitals",
    "n_cuts": "number of cuts",
    "n_features": "number of conditions",
    "n_jobs": "number of processors",
    "random_state": "random seed",
}
# Why a column was left out, where the library's own word is a parameter's.
LEFT_OUT = {LeftOut.FORBIDDEN: "you set it aside", LeftOut.GROUP: "it is the person's id"}


def screen_word(name: str, value: Any) -> str:
    if task := task_of(name, value):
        name, value = "task", task
    if name in ("group", "groups") and value is False:
        return "“Each row is its own case”"
    if name == "date_order" and "=" in str(value):  # the message names the column, which has its own control
        return f"“{CHOICES[name][value[-3:]]} first” beside that column"
    if name not in LABELS:
        title = WITHOUT_CONTROL.get(name) or name.rpartition("__")[2].replace("_", " ")
        title = re.sub("^min ", "least ", re.sub("^max ", "most ", title))
        plain = f" {value}" if type(value) in (str, int, float) else ""
        return f"{title}{plain} (an option of the ladle command)"
    if value is None:
        return f"“{LABELS[name]}”"
    if name == "kinds" and isinstance(value, dict):  # the message names the column, which has its own control
        value = next(("ordinal" if isinstance(kind, list) else kind for kind in value.values()), "")
    return f"“{LABELS[name]}: {CHOICES.get(name, {}).get(str(value), value)}”"
