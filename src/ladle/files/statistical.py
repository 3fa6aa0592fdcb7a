"""SPSS, Stata and SAS files."""

import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from ladle.errors import LadleError
from ladle.files.source import ReadOptions, Source
from ladle.table.table import check_names

_READERS = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def open_statistical(path: Path, options: ReadOptions) -> Source:
    """Open a statistical package's file. Values that it declares missing become gaps."""
    read = getattr(pyreadstat, f"read_{_READERS[path.suffix.lower()]}")
    try:
        frame, about = read(path, encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise LadleError(f"It is damaged, or not what its name says ({error}).") from error
    check_names(names := [*frame.columns])
    frame.index += 1
    for name in names:
        is_ordered = about.variable_measure.get(name) == "ordinal"
        frame[name] = _typed(frame[name], about.variable_value_labels.get(name, {}), is_ordered)
    labels = {name: label for name, label in about.column_names_to_labels.items() if label and label != name}
    return Source(names, lambda: iter([frame]), labels=labels)


def _typed(cells: pd.Series, labels: Mapping[Any, str], is_ordered: bool) -> pd.Series:
    """Labelled values become categories. A scale with labels on only some of its values stays a number."""
    present = cells.dropna().unique()
    if len(present) and all(value in labels or value == "" for value in present):
        known = sorted(value for value in labels if isinstance(value, str) == isinstance(present[0], str))
        categories = list(dict.fromkeys(labels[value] for value in known))
        return cells.map(labels).astype(pd.CategoricalDtype(categories, ordered=is_ordered))
    if len(present) and isinstance(present[0], datetime.date):
        return cells.astype("datetime64[us]")
    is_text = len(present) and isinstance(present[0], str | datetime.time)
    return cells.astype("str") if is_text else cells.infer_objects()
