"""Reading a labelled file, to fit on or to test a model with."""

from typing import Any

import pandas as pd

from ladle.files.labelled import read_labelled
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.table.identifiers import may_be_id
from ladle.table.table import Table


def training_data(
    path: str, target: str, options: ReadOptions, estimator: Any, ignore: list[str] | None
) -> tuple[Table, pd.Series]:
    """The features and labels. The estimator keeps only the kinds of columns that it will see."""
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


def model_data(
    path: str, model: RuleModel, target: str | None, options: ReadOptions, group: str | None = None
) -> tuple[Table, pd.Series]:
    """A labelled file, read by a model's kinds. Columns that it was never given stay unread."""
    target = target or model.target
    kinds = model.kinds | ({target: "category"} if isinstance(model.classes[0], str) else {})
    return read_labelled(
        path, target, options.with_gaps_of(model.columns), kinds, only=[*model.column, *filter(None, [group])]
    )
