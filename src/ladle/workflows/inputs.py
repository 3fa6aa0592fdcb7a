"""Reading a labelled file, to fit on or to test a model with."""

from typing import Any

import pandas as pd

from ladle.errors import LadleError, excerpt
from ladle.files.labelled import read_labelled
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.table.kinds import declared_kinds, typed
from ladle.table.labels import read_labels
from ladle.table.people import with_people
from ladle.table.table import Table, name_key


def training_data(
    path: str, target: str, options: ReadOptions, estimator: Any, ignore: list[str] | None
) -> tuple[Table, pd.Series]:
    """The features and labels. The estimator keeps only the kinds of columns that it will see."""
    # Ignored columns are read as they are written, since one of them may say whose row each is.
    ignore = list(ignore or ())
    if name_key(target) in map(name_key, ignore):
        raise LadleError(f"Column {excerpt(target)} is the target, and cannot be ignored.")
    as_text = dict.fromkeys(ignore if hasattr(estimator, "group") else (), "category")
    table, y = read_labelled(
        path, target, options, {**(estimator.kinds or {}), **as_text}, [] if as_text else ignore
    )
    if as_text:
        table = _without_ignored(
            table, y, estimator, {table.index.require(name, "to ignore") for name in ignore}
        )
    kinds = {name: kind for name, kind in (estimator.kinds or {}).items() if table.index.get(name)}
    estimator.set_params(kinds=kinds or None)
    return table, y


def _without_ignored(table: Table, y: pd.Series, estimator: Any, ignored: set[str]) -> Table:
    declared = declared_kinds(estimator.kinds, table.index)
    kinds = {name: kind for name, kind in declared.items() if name not in ignored}
    people = with_people(
        typed(table, kinds, ignored), read_labels(y, len(y)).codes, estimator.group, kinds
    ).people
    if people and people.column in ignored:
        estimator.set_params(group=people.column)
        ignored = ignored - {people.column}
    return table.select(name for name in table.names if name not in ignored)


def model_data(
    path: str, model: RuleModel, target: str | None, options: ReadOptions, group: str | None = None
) -> tuple[Table, pd.Series]:
    """A labelled file, read by a model's kinds. Columns that it was never given stay unread."""
    target = target or model.target
    kinds = model.kinds | ({target: "category"} if isinstance(model.classes[0], str) else {})
    return read_labelled(
        path, target, options.with_gaps_of(model.columns), kinds, only=[*model.column, *filter(None, [group])]
    )
