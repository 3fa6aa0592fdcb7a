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
from ladle.explain.explanation import Explanation
from ladle.explain.reasons import Reason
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
    """A column to ask for, ``at`` this place among the model's. It has ``choices``, or else an input's ``kind``."""

    at: int
    column: Column
    choices: Sequence[str]
    kind: str


def case_fields(model: RuleModel, lazy: LazyRuleClassifier | None = None) -> list[Field]:
    """The columns that the rules use, and then any others that the lazy classifier does."""
    searched = lazy.search_.columns if lazy else {}
    dates = {field["title"]: field["kind"] for field in to_form(model)[0]["fields"]}
    places, fields = {name: at for at, name in enumerate(model.column)}, []
    for name in sorted({*model.needed, *searched}, key=lambda name: (name not in model.needed, places[name])):
        column = model.needed.get(name) or searched[name]
        known = dict.fromkeys([*column.categories, *searched.get(name, column).categories])
        choices = (*known, UNLISTED) if column.is_coded else ("0", "1") if _is_flag(column) else ()
        # A browser sends a mistyped number as a blank, so numbers are typed as text and checked here.
        kind = dates.get(name, "date") if column.kind == "date" else "text"
        fields.append(Field(places[name], column, choices, kind))
    return fields


def _is_flag(column: Column) -> bool:
    """Whether training had only 0 and 1. Any 2 would have put the upper limit above ``FAR``."""
    profile = column.profile
    return profile.has_zeros and profile.usual == (1, 1) and max(profile.limits or ()) <= FAR


@dataclass(frozen=True)
class Case:
    """``figure`` is what a page shows first, under ``heading`` and in the format ``form``.

    ``spans`` has its least and greatest over the values of each unknown cell.
    """

    explanation: Explanation
    points: list[float]
    heading: str
    form: str
    figure: float
    reasons: list[Reason]
    spans: dict[str, tuple[float, float]]


def judge_case(model: RuleModel, typed: Mapping[str, str]) -> Case:
    """``typed`` has text for some of the columns that the rules use."""
    columns, link = model.needed, model.link
    row = _row(columns.values(), typed)
    if link.exposed_by:
        row = row.fillna({link.exposed_by: 1.0})  # until one is typed, the answer is the rate
    row = row if model.named and columns else row.reindex(columns=[*model.column])
    row = row if model.named else row.to_numpy(object)
    explanation = model.explain(row)[0]

    def figures(values: Mapping[Any, Any], size: int) -> tuple[str, str, Any]:
        score = model.sums.score(model.evaluator.levels(values), size)
        heading, form, figure = link.main_figure(score, explanation.prediction)
        return heading, form, model.exposed(figure, row)

    own, spans = {subject: cells.item() for subject, cells in model.read(row)[0].items()}, {}
    for name in explanation.unknown:
        if not columns[name].is_structured:
            trials = WhatIf(model).trials((name, None))
            found = figures(own | {(name, None): trials}, len(trials))[2]
            spans[name] = float(found.min()), float(found.max())
    (heading, form, figure), reasons = figures(own, 1), model.reasons(row)[0] if model.has_one_score else []
    return Case(explanation, model.points(row).ravel().tolist(), heading, form, figure.item(), reasons, spans)


@lru_cache(maxsize=1)
def lazy_classifier(evidence: Evidence) -> LazyRuleClassifier:
    """The default lazy classifier, on the training rows and the columns that the model was allowed."""
    model, rows = evidence.model, evidence.training_for("The lazy classifier")
    table = model.align_present(rows.table, [column.name for column in model.columns if column.kind])
    lazy = LazyRuleClassifier(kinds=kinds_of(model.column[name] for name in table.names))
    fit_quietly(lazy, table, rows.y, rows.weights)
    return lazy


def judge_lazily(lazy: LazyRuleClassifier, typed: Mapping[str, str]) -> Explanation:
    return lazy.explain(_row(lazy.columns_, typed))[0]


def _row(columns: Iterable[Column], typed: Mapping[str, str]) -> pd.DataFrame:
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
    raise LadleError(f"{excerpt(text)} is not a {column.kind}, as {excerpt(column.name)} needs.")
