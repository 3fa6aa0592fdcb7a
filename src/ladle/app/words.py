"""The app's words for each setting that a message names: the label of its control."""

from typing import Any

from ladle.outcomes.choosing import offered, task_of
from ladle.templating import template

# The pages' own labels, so that a message calls a control what its page does.
CONTROLS: Any = template("ladle.app", "controls.html.jinja").module


def screen_word(name: str, value: Any) -> str:
    if task := task_of(name, value):
        name, value = "task", task
    if name in ("group", "groups") and value is False:
        return "“Each row is its own case”"
    if name == "date_order" and "=" in str(value):  # the message names the column, which has its own control
        return f"“{CONTROLS.choices[name][value[-3:]]} first” beside that column"
    if name not in CONTROLS.labels:
        plain = f": {value}" if type(value) in (str, int, float) else ""
        return f"the ladle command's “{name.rpartition('__')[2].replace('_', ' ')}{plain}”"
    if value is None:
        return f"“{CONTROLS.labels[name]}”"
    if name == "kinds" and isinstance(value, dict):  # the message names the column, which has its own control
        value = next(("ordinal" if isinstance(kind, list) else kind for kind in value.values()), "")
    tasks = {task: kind.description.partition(",")[0] for task, kind in offered().items()}
    titles = tasks if name == "task" else CONTROLS.choices.get(name, {})
    return f"“{CONTROLS.labels[name]}: {titles.get(str(value), value)}”"
