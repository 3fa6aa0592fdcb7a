"""The command's word for each setting that a message names."""

import inspect
import shlex
from collections.abc import Collection
from typing import Any

from ladle.cli.commands import command
from ladle.workflows.command_line import RENAMED, arguments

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
    written = shlex.join(arguments({flag: True if value is None else value}))
    if flag in _flags(running) or flag in _flags("evaluate"):
        return written
    if flag in _flags("edit"):
        return f"ladle edit {written}"
    if name in STAGE_OF and running != "reduct":
        name = f"{STAGE_OF[name]}__{name}"
    return f"--set {name}={'' if value is None else shlex.quote(str(value))}"


def _flags(name: str) -> Collection[str]:
    return inspect.signature(command(name)).parameters
