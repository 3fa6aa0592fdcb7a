"""Reading a command's training file."""

import warnings
from typing import TYPE_CHECKING, Any

from ladle.cli.output import note
from ladle.errors import LadleWarning

if TYPE_CHECKING:
    import pandas as pd

    from ladle.table.files.source import ReadOptions
    from ladle.table.table import Table


def training_data(
    path: str, target: str, options: "ReadOptions", estimator: Any, ignore: list[str] | None
) -> "tuple[Table, pd.Series]":
    """The features and labels. The estimator keeps only the kinds of columns that it will see."""
    from ladle.table.labelled import read_labelled

    table, y = read_labelled(path, target, options, estimator.kinds, ignore or ())
    kinds = {name: kind for name, kind in (estimator.kinds or {}).items() if table.index.get(name)}
    estimator.set_params(kinds=kinds or None)
    return table, y


def fit_quietly(estimator: Any, X: Any, y: Any) -> Any:
    """Fit and print the audit, which says all that the warnings would."""
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        estimator.fit(X, y)
    note(f"{estimator.audit_}\n")
    return estimator
