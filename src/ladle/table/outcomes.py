"""Reading an outcome that is a number, a count or a time to an event."""

from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, excerpt
from ladle.table.cells import read_numbers, refuse_cell
from ladle.table.labels import Labels, Task, positive_class, read_labels

# What the rules of a model of times give points to.
HAZARD = "hazard"


def read_outcome(y: Any, n_rows: int, task: Task, pos_label: Any = None) -> Labels:
    """``pos_label`` is the value that marks an event."""
    if isinstance(y, Labels) or task == "classes":
        return y if isinstance(y, Labels) else read_labels(y, n_rows)
    events, event_name = None, None
    if task == "time":
        y, marks = _time_and_event(y)
        events, event_name = _events(marks, n_rows, pos_label), str(marks.name)
    if np.ndim(y) != 1:
        raise LadleError(f"y should be a 1d array with one value per row; its shape is {np.shape(y)}.")
    cells = y if isinstance(y, pd.Series) else pd.Series(np.asarray(y))
    name = cells.name if isinstance(cells.name, str) and cells.name else "time" if task == "time" else "y"
    if len(cells) != n_rows:
        raise LadleError(f"X and y have inconsistent numbers of samples: {n_rows} rows, {len(cells)} values.")
    if cells.dtype.kind in "cM":
        raise LadleError(
            f"Complex data not supported, nor dates: target {excerpt(name)} must hold numbers, such as days."
        )
    values = read_numbers(cells, name)
    if (faulty := ~(np.abs(values) < 1e15)).any():
        refuse_cell(cells, name, faulty, "is missing (NaN), infinite or over 1e15. Leave that row out.")
    if task != "number" and (values < 0).any():
        refuse_cell(cells, name, values < 0, f"is negative, which a {task} cannot be.")
    classes = np.array([HAZARD if task == "time" else name], object)
    return Labels(name, classes, np.zeros(n_rows, np.uint8), (), task, values, events, event_name)


def is_timed(y: Any) -> bool:
    return (isinstance(y, pd.DataFrame) and y.shape[1] == 2) or bool(
        getattr(getattr(y, "dtype", None), "names", None)
    )


def _time_and_event(y: Any) -> tuple[pd.Series, pd.Series]:
    frame = (
        pd.DataFrame(y)
        if isinstance(y, dict) or is_timed(y)
        else y.to_pandas()
        if hasattr(y, "to_pandas")
        else y
    )
    if isinstance(frame, pd.DataFrame):
        time, event = frame.attrs.get("names", ("time", "event"))
        if {"time", "event"} <= {*frame.columns}:
            return frame["time"].rename(time), frame["event"].rename(event)
        if frame.shape[1] == 2 and frame.dtypes.iloc[0].kind == "b":  # as scikit-survival has them
            return frame.iloc[:, 1], frame.iloc[:, 0]
    raise LadleError(
        "y must be a frame with columns time and event, or a structured array of event and time."
    )


def _events(marks: pd.Series, n_rows: int, pos_label: Any) -> Array:
    labels, name = read_labels(marks, n_rows), excerpt(marks.name)
    classes = labels.classes.tolist()
    if len(classes) > 2:
        raise LadleError(
            f"Column {name} must hold two values, one of them for the event, and has {len(classes)}."
        )
    if len(classes) == 1 and (
        pos_label is not None
        or str(classes[0]).lower() in ("0", "0.0", "1", "1.0", "false", "true", "no", "yes")
    ):
        marked = ("1", "1.0", "true", "yes") if pos_label is None else (str(pos_label).lower(),)
        return np.full(n_rows, str(classes[0]).lower() in marked)
    event, is_guess = positive_class(classes, np.ones(2), pos_label)
    if event is None or is_guess:
        raise LadleError(
            f"Column {name} holds {' and '.join(map(excerpt, classes))}. Say which is the event, "
            "with pos_label or --pos-label."
        )
    return np.asarray(labels.codes == event)
