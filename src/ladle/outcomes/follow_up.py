"""Reading times to an event: which column is which, and what each state means."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, excerpt, setting
from ladle.outcomes.risk_sets import CENSORED, EVENT, RIVAL
from ladle.table.cells import refuse_cell, spell
from ladle.table.labels import column_title, positive_class, read_labels
from ladle.table.measurements import read_measurements
from ladle.table.table import Table, name_key

# The usual marks of an event and of its absence, in lower case.
YES, NO = ("1", "true", "yes"), ("0", "false", "no")
# Among more than two states, these mark a row whose follow-up ended before any event.
CENSORING_MARKS = (*NO, "censor", "censored")
MOST_STATES = 10
_NAMES_CENSORING = re.compile(r"(^|[^a-z])(cnsr|cens|censor(ed|ing)?)([^a-z]|$)")


class Columns(NamedTuple):
    time: pd.Series
    event: pd.Series
    start: pd.Series | None = None

    @classmethod
    def of(cls, y: Any, names: Sequence[str] = ()) -> "Columns":
        """The columns with a model's ``names``; or those called time, event and start; or else by their order."""
        is_structured = bool(getattr(getattr(y, "dtype", None), "names", None))
        frame = pd.DataFrame(y) if isinstance(y, dict) or is_structured else y
        frame = frame.to_pandas() if hasattr(frame, "to_pandas") else frame
        if isinstance(frame, pd.DataFrame):
            for time, event, *start in filter(None, [names, ("time", "event", "start")]):
                if time in frame and event in frame:
                    return cls(frame[time], frame[event], *(frame[name] for name in start if name in frame))
            if frame.shape[1] in (2, 3):
                columns = [cells for _, cells in frame.items()]
                columns.sort(key=lambda cells: frame.shape[1] == 3 and name_key(cells.name) == "start")
                first = int(columns[0].dtype.kind == "b")  # scikit-survival has the event before the time
                return cls(columns[first], columns[1 - first], *columns[2:])
        raise LadleError(
            "y must be a frame of the time, the event and, with late entry, the start; or a structured array of them."
        )

    def actual(self, states: Array) -> Array:
        name = column_title(self.time, "time")
        times = read_measurements(self.time, len(states), name, 0, "time")
        if self.start is None:
            return np.column_stack([times, states])
        start_name = column_title(self.start, "start")
        starts = read_measurements(self.start, len(states), start_name, 0, "time")
        if (starts >= times).any():
            refuse_cell(self.start, start_name, starts >= times, f"is not before the row's {excerpt(name)}.")
        return np.column_stack([times, states, starts])


def found_states(marks: pd.Series, n_rows: int, pos_label: Any) -> tuple[Array, str, tuple[str, ...]]:
    """Each row's state, the value that marks the event, and those that mark its rivals."""
    name = excerpt(marks.name)
    if (distinct := marks.nunique()) > MOST_STATES:
        raise LadleError(
            f"Column {name} must say how each time ended, such as 1 for the event and 0 for none. It has {distinct:,} "
            "different values."
        )
    found, codes, _ = read_labels(marks, n_rows)
    values = [*map(spell, found.tolist())]
    which = f"Column {name} holds {', '.join(map(excerpt, found.tolist()))}. Say which is the event, with"
    if len(values) == 1 and (pos_label is not None or values[0].lower() in (*YES, *NO)):
        mark = "1" if pos_label is None else spell(pos_label).lower()
        is_event = values[0].lower() in (YES if mark in YES else (mark,))
        return np.full(n_rows, EVENT if is_event else CENSORED), values[0], ()
    event, is_guess = positive_class(found.tolist(), np.ones(2), pos_label)
    if event is None or is_guess:
        raise LadleError(f"{which} {setting('pos_label')}.")
    others = [at for at in range(len(values)) if at != event]
    rivals = [at for at in others if len(values) > 2 and values[at].lower() not in CENSORING_MARKS]
    if len(values) > 2 and len(rivals) == len(others):
        raise LadleError(
            f"Column {name} has {len(values)} states, and none is 0 or 'censored'. Give that value to the rows whose "
            "follow-up ended without any event."
        )
    states = np.full(len(values), CENSORED)
    states[event], states[rivals] = EVENT, RIVAL
    return states[codes], values[event], tuple(values[at] for at in rivals)


def known_states(marks: pd.Series, n_rows: int, event: str, rivals: Sequence[str]) -> Array:
    """Each row's state under a model that has rival events."""
    found, codes, _ = read_labels(marks, n_rows)
    meanings = {**dict.fromkeys(CENSORING_MARKS, CENSORED), **dict.fromkeys(map(name_key, rivals), RIVAL)}
    meanings[name_key(event)] = EVENT
    states = np.array([meanings.get(name_key(spell(value)), -1) for value in found.tolist()])[codes]
    if (unknown := states < 0).any():
        known = ", ".join(map(excerpt, ("0", event, *rivals)))
        refuse_cell(marks, str(marks.name), unknown, f"is not a state that the model knows: {known}.")
    return np.asarray(states)


def two_states(marks: pd.Series, n_rows: int, pos_label: Any) -> Array:
    """Each row's state under a model that has no rival events."""
    if len(counts := marks.value_counts()) > 2 and counts.iloc[2]:
        third = (marks.notna() & ~marks.isin(counts.index[:2])).to_numpy()
        refuse_cell(marks, str(marks.name), third, "is a third state, and the model knows only two.")
    # A mark such as "dead" or 2 cannot occur among booleans, where True is the event.
    is_boolean = marks.dtype.kind == "b" and str(pos_label).lower() not in NO
    return found_states(marks, n_rows, None if is_boolean else pos_label)[0]


def check_not_censoring(marks: pd.Series) -> None:
    """In a column such as CDISC's CNSR, 1 means censored. In others with such a name it means the event."""
    if _NAMES_CENSORING.search(name_key(marks.name)):
        raise LadleError(
            f"Column {excerpt(marks.name)} is named for censoring, so 1 may mean that there was no event. Say which "
            f"value is the event: {setting('pos_label', 0)} if so, and otherwise {setting('pos_label', 1)}."
        )


def check_no_periods(actual: Array, table: Table) -> None:
    """Refuse a table in which a column holds the time at which each row's earlier period was censored."""
    stops, counts = np.unique(actual[actual[:, 1] == CENSORED, 0], return_counts=True)
    for column in table.usable if len(stops) else ():
        if column.kind != "number" or not ((starts := table.read(column)) < actual[:, 0]).all():
            continue
        later, needed = np.unique(starts[starts > 0], return_counts=True)
        places = stops.searchsorted(later).clip(max=len(stops) - 1)
        matched = np.minimum(needed, counts[places] * (stops[places] == later)).sum()
        if matched >= max(0.95 * needed.sum(), len(actual) / 10, 10) and (starts == 0).any():
            raise LadleError(
                f"The rows look like periods of follow-up, each starting at {excerpt(column.name)} where another "
                f"stopped. Taken as whole lives they would give wrong chances. Give {setting('start', column.name)}, "
                "or leave that column out if it is no start."
            )
