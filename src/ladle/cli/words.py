"""The command's word for each setting that a message names."""

import inspect
import shlex
from collections.abc import Collection
from typing import Any

from ladle.cli.commands import command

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
# Messages advise changing these settings of a fit's stages. --set needs the stage's name before them.
STAGE_OF = {
    **dict.fromkeys(("fragment_size", "max_fragments", "n_cuts", "ranks"), "binarizer"),
    **dict.fromkeys(("max_bases", "max_patterns", "budget"), "patterns"),
    "time_limit": "support",
}


def command_word(running: str, name: str, value: Any) -> str:
    """The flag of the ``running`` command or, if it has none, the flag that fits, evaluates or edits a model."""
    from ladle.outcomes.choosing import task_of

    if task := task_of(name, value):
        return f"--task {task}"
    flag = RENAMED.get(name, name)
    if flag == "group" and value is False:
        return "--no-group"
    if any(flag in _flags(owner) for owner in (running, "evaluate")):
        return _written(flag, value)
    if flag in _flags("edit"):
        return f"ladle edit {_written(flag, value)}"
    if name in STAGE_OF and running != "reduct":
        name = f"{STAGE_OF[name]}__{name}"
    return f"--set {name}={'' if value is None else shlex.quote(str(value))}"


def _flags(name: str) -> Collection[str]:
    return inspect.signature(command(name)).parameters


def _written(name: str, value: Any) -> str:
    flag = f"--{name.replace('_', '-')}"
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{key}={'<'.join(map(str, v)) if isinstance(v, list) else v}" for key, v in value.items()]
    items = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(item))}" for item in items)
