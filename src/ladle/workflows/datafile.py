"""A file in the app: how it is read, and its labelled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ladle.files.read import opened
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.table.kinds import Declared
from ladle.table.table import Table
from ladle.workflows.inputs import model_data


@dataclass(frozen=True)
class DataFile:
    """A file, with the options and declared kinds by which it is read. ``name`` is the user's, and is only shown."""

    name: str
    path: Path
    options: ReadOptions = field(default_factory=ReadOptions)
    kinds: Mapping[str, Declared] = field(default_factory=dict)

    def columns(self) -> list[str]:
        with opened(str(self.path), self.options) as source:
            return source.names

    def remedied(self, option: str, value: Any) -> "DataFile":
        """The file with one of a ``LadleError``'s remedies applied."""
        if option == "kinds":
            return replace(self, kinds={**self.kinds, value[0]: value[1]})
        if option == "date_order":
            column, _, order = value.rpartition("=")  # without a column, it is the order of all the others
            return replace(self, options=self.options.with_date_order(column, order))
        if option in ("missing", "skip_rows"):
            added = "=".join(map(str, value)) if option == "missing" else int(value)
            value = [*getattr(self.options, option), added]
        return replace(self, options=replace(self.options, **{option: value}))

    def labelled(self, model: RuleModel, *also: str) -> "Labelled":
        rows = model_data(str(self.path), model, None, self.options, *also)
        return Labelled(self, self.columns(), *rows)


@dataclass(frozen=True)
class Labelled:
    """A file and all its ``columns``, with the features that a model takes from it, the outcome and any weights."""

    file: DataFile
    columns: Sequence[str]
    table: Table
    y: Any
    weights: Any
