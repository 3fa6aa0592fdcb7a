"""Which outcome a target holds, where the user has not said."""

from typing import Any

import pandas as pd

from ladle.errors import Note, check_choice, excerpt, setting
from ladle.outcomes.classes import Classes
from ladle.outcomes.number import Number
from ladle.outcomes.outcome import Outcome, outcome_kinds
from ladle.outcomes.time import Time

# A target with more distinct whole numbers than this is a measurement.
MEASUREMENT_VALUES = 20


def offered() -> dict[str, type[Outcome]]:
    """The outcomes that a user can choose, by name."""
    kinds = sorted(
        outcome_kinds().values(),
        key=lambda kind: (len(kind.roles), kind.estimator[0], kind.least, len(kind.__mro__)),
    )
    return {kind.kind: kind for kind in kinds if kind.description}


def named(task: str | None, roles: tuple[str, ...]) -> type[Outcome] | None:
    """The outcome of this name that takes these further columns. None if neither says which it is."""
    fitting = {name: kind for name, kind in offered().items() if kind.roles == roles}
    check_choice("task", task, (None, *fitting))
    return fitting[task] if task else next(iter(fitting.values())) if roles else None


def task_of(name: str, value: Any) -> str | None:
    """The outcome that this setting of an estimator selects, if it selects one."""
    return next((task for task, kind in offered().items() if kind.estimator[1] == {name: value}), None)


def guessed(y: pd.Series) -> tuple[type[Outcome], Note | None]:
    """The outcome that a file's column most likely holds, and a note if the guess may be wrong."""
    if y.dtype.kind not in "iuf":
        return Classes, None
    distinct, name = y.nunique(), excerpt(y.name)
    could_count = y.dtype.kind != "f" and y.min() >= 0
    if y.dtype.kind == "f" or distinct > MEASUREMENT_VALUES or distinct > max(5, len(y) // 3):
        others = (
            f"{setting('task', 'count')} or {setting('task', 'classes')}" if could_count else setting("task")
        )
        text = (
            f"Target {name} has {distinct:,} distinct numbers, and is taken for a measurement. See {others}."
        )
        return Number, Note("file", text)
    grade, count = setting("task", "ordered"), setting("task", "count")
    text = f"Target {name} is taken for classes. If it is a grade, give {grade}; if a count, {count}."
    return Classes, Note("file", text) if could_count and distinct > 2 else None


def for_other_estimator(y: Any, is_regressor: bool) -> type[Outcome]:
    """The outcome that an estimator from another library predicts."""
    has_fields = getattr(getattr(y, "dtype", None), "names", None)
    if has_fields or (isinstance(y, pd.DataFrame) and y.shape[1] in (2, 3)):
        return Time
    return Number if is_regressor else Classes
