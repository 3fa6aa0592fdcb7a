"""One case, typed into a form: its answer, its reasons, and what each blank could change."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from ladle.errors import LadleError, excerpt
from ladle.estimators.lazy import LazyRuleClassifier
from ladle.explain.unknown import WhatIf
from ladle.export.form import to_form
from ladle.model.model import RuleModel
from ladle.table.column import Column
from ladle.table.kinds import kinds_of
from ladle.table.profile import FAR
from ladle.workflows.evidence import Evidence
from ladle.workflows.fit import fit_quietly

UNLISTED = "(something else)"


@dataclass(frozen=True)
class Field:
    """A column to ask for. It has ``choices``, or else an input's ``kind``."""

    column: Column
    choices: Sequence[str]
    kind: str


def case_fields(model: RuleModel, lazy: LazyRuleClassifier | None = None) -> list[Field]:
    """The columns that the rules use, and then any others that the lazy classifier does."""
    searched = lazy.search_.columns if lazy else {}
    dates = {field["title"]: field["kind"] for field in to_form(model)[0]["fields"]}
    asked, fields = [name for name in model.column if name in model.needed or name in searched], []
    for name in sorted(asked, key=lambda name: name not in model.needed):
        column = model.needed.get(name) or searched[name]
        known = dict.fromkeys([*column.categories, *searched.get(name, column).categories])
        choices = (*known, UNLISTED) if column.is_coded else ("0", "1") if _is_flag(column) else ()
        # A browser sends a mistyped number as a blank, so numbers are typed as text and checked here.
        kind = dates.get(name, "date") if column.kind == "date" else "text"
        fields.append(Field(column, choices, kind))
    return fields


def _is_flag(column: Column) -> bool:
    """Whether training had only 0 and 1. Any 2 would have put the upper limit above ``FAR``."""
    profile = column.profile
    return profile.has_zeros and profile.usual == (1, 1) and max(profile.limits or ()) <= FAR


class Case:
    """The model's answer to the ``typed`` text of some of its columns.

    ``figure`` is what a page shows first, under ``heading`` and in the format ``form``. ``spans`` has its least and
    greatest over the values of each unknown cell.
    """

    def __init__(self, model: RuleModel, typed: Mapping[str, str]) -> None:
        columns, link = model.needed, model.link
        row = typed_row(columns.values(), typed)
        if link.exposed_by:
            row = row.fillna({link.exposed_by: 1.0})  # until one is typed, the answer is the rate
        row = row if model.named and columns else row.reindex(columns=[*model.column])
        row = row if model.named else row.to_numpy(object)
        self.explanation, self.points = model.explain(row)[0], model.points(row).ravel().tolist()
        self.reasons = model.reasons(row)[0] if model.has_one_score else []

        def figures(values: Mapping[Any, Any], size: int) -> tuple[str, str, Any]:
            score = model.sums.score(model.evaluator.levels(values), size)
            heading, form, figure = link.main_figure(score, self.explanation.prediction)
            return heading, form, model.exposed(figure, row).ravel().tolist()

        own = {subject: cells.item() for subject, cells in model.read(row)[0].items()}
        self.heading, self.form, (self.figure,) = figures(own, 1)
        self.spans = {}
        for name in self.explanation.unknown:
            if not columns[name].is_structured:
                trials = WhatIf(model).trials((name, None))
                found = figures(own | {(name, None): trials}, len(trials))[2]
                self.spans[name] = min(found), max(found)


@lru_cache(maxsize=1)
def lazy_classifier(evidence: Evidence) -> LazyRuleClassifier:
    """The default lazy classifier, on the training rows and the columns that the model was allowed."""
    model, rows = evidence.model, evidence.training_for("The lazy classifier")
    table = model.align_present(rows.table, [column.name for column in model.columns if column.kind])
    lazy = LazyRuleClassifier(kinds=kinds_of(model.column[name] for name in table.names))
    fit_quietly(lazy, table, rows.y, rows.weights)
    return lazy


def typed_row(columns: Iterable[Column], typed: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame({column.name: [_cell(column, typed.get(column.name, ""))] for column in columns}, [0])


def _cell(column: Column, text: str) -> Any:
    if not text.strip():
        return None
    if column.kind not in ("number", "date"):
        return text
    with suppress(ValueError):
        if column.kind == "date":
            return pd.Timestamp(text)
        if math.isfinite(float(text)):
            return float(text)
    how = (
        " Type it without commas or spaces, and with a point for decimals." if column.kind == "number" else ""
    )
    raise LadleError(f"{excerpt(text)} is not a {column.kind}, as {excerpt(column.name)} needs.{how}")
