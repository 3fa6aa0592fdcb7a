"""Reading a command's labelled file."""

import warnings
from typing import TYPE_CHECKING, Any

from ladle.cli.output import note
from ladle.errors import LadleWarning

if TYPE_CHECKING:
    import pandas as pd

    from ladle.rules.model import RuleModel
    from ladle.table.files.source import ReadOptions
    from ladle.table.table import Table


def training_data(
    path: str, target: str, options: "ReadOptions", estimator: Any, ignore: list[str] | None
) -> "tuple[Table, pd.Series]":
    """The features and labels. The estimator keeps only the kinds of columns that it will see."""
    from ladle.table.identifiers import may_be_id
    from ladle.table.labelled import read_labelled

    # An ignored id is read all the same, so that its rows stay in one fold.
    ids = [name for name in ignore or () if may_be_id(name)] if hasattr(estimator, "group") else []
    table, y = read_labelled(
        path, target, options, estimator.kinds, [n for n in ignore or () if n not in ids]
    )
    if ids:
        estimator.set_params(forbid=[*(estimator.forbid or ()), *ids])
    kinds = {name: kind for name, kind in (estimator.kinds or {}).items() if table.index.get(name)}
    estimator.set_params(kinds=kinds or None)
    return table, y


def fit_quietly(estimator: Any, X: Any, y: Any) -> Any:
    """Fit and print the audit, which says all that the warnings would."""
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        estimator.fit(X, y)
    note(f"{estimator.audit_}\n")
    return estimator


def model_data(
    path: str, model: "RuleModel", target: str | None, options: "ReadOptions", group: str | None = None
) -> "tuple[Table, pd.Series]":
    """A labelled file, read by a model's kinds. Columns that it was never given stay unread."""
    from ladle.table.labelled import read_labelled

    target = target or model.target
    kinds = {c.name: "category" if c.is_coded else c.kind for c in model.columns if c.kind}
    kinds |= {target: "category"} if isinstance(model.classes[0], str) else {}
    return read_labelled(
        path, target, options.with_gaps_of(model.columns), kinds, only=[*model.column, *filter(None, [group])]
    )
