"""Which outcome a target holds, where the user has not said."""

import re
from typing import Any

import pandas as pd

from ladle.errors import LadleError, Note, check_choice, excerpt, setting
from ladle.outcomes import follow_up
from ladle.outcomes.classes import Classes
from ladle.outcomes.number import Number
from ladle.outcomes.outcome import Outcome, outcome_kinds
from ladle.outcomes.time import Time
from ladle.table.cells import spell
from ladle.table.table import Table

# A target with more distinct whole numbers than this is a measurement.
MEASUREMENT_VALUES = 20
# The usual names of a time and of its event, in lower case and with spaces between their words.
_NAMES_TIME = re.compile(
    r"(fu|surv|survival|os|pfs|rfs|event)? ?time|(follow ?up|survival|os|pfs|rfs|time to)( .*)?"
)
_NAMES_SPAN = re.compile(r"duration|tenure|days|weeks?|months|years|aval|(time|days|months|years) .*")
_NAMES_EVENT = re.compile(r"(.* )?(event|died|dead|death|relapsed?|cnsr|cens|censor(ed)?)( .*)?")
_NAMES_STATE = re.compile(r"(fu|vital|os|pfs|rfs|survival)? ?stat(us)?")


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
    grade, count, classes = (setting("task", task) for task in ("ordered", "count", "classes"))
    if y.dtype.kind == "f" or distinct > MEASUREMENT_VALUES or distinct > max(5, len(y) // 3):
        others = f"{count} or {classes}" if could_count else setting("task")
        text = f"Target {name} has {distinct:,} distinct numbers, and is taken for a measurement."
        return Number, Note("file", f"{text} See {others}.")
    text = f"Target {name} is taken for classes. If it is a grade, give {grade}; if a count, {count}."
    return Classes, Note("file", text) if could_count and distinct > 2 else None


def time_and_event(table: Table) -> tuple[str, str] | None:
    """Two columns of a typed table whose names and values suggest a time and how it ended."""
    words = {column.name: " ".join(re.findall("[a-z]+", column.name.lower())) for column in table.usable}

    def called(pattern: re.Pattern[str]) -> list[str]:
        return [name for name in words if pattern.fullmatch(words[name])]

    def is_time(name: str) -> bool:
        return table.columns[name].kind == "number" and table[name].min() >= 0 and table[name].nunique() > 5

    def is_event(name: str) -> bool:
        values = {spell(value).lower() for value in table[name].dropna().unique()[:5]}
        has_no_event = bool(values & {*follow_up.CENSORING_MARKS, "alive"}) or values == {"1", "2"}
        return has_no_event and 2 <= len(values) <= 4

    # A bare "status" beside "months" is as often that of a loan, so one of the two names must be plain.
    for times, events in (
        (called(_NAMES_TIME), called(_NAMES_STATE) + called(_NAMES_EVENT)),
        (called(_NAMES_SPAN), called(_NAMES_EVENT)),
    ):
        time, event = next(filter(is_time, times), None), next(filter(is_event, events), None)
        if time and event:
            return time, event
    return None


def names_its_event(marks: pd.Series) -> bool:
    """Whether it is plain which value of a column is the event."""
    try:
        follow_up.check_not_censoring(marks)
        follow_up.found_states(marks, len(marks), None)
    except LadleError:
        return False
    return True


def for_other_estimator(y: Any, is_regressor: bool) -> type[Outcome]:
    """The outcome that an estimator from another library predicts."""
    has_fields = getattr(getattr(y, "dtype", None), "names", None)
    if has_fields or (isinstance(y, pd.DataFrame) and y.shape[1] in (2, 3)):
        return Time
    return Number if is_regressor else Classes
