"""One case, typed into a form: its answer, its reasons, and what each blank could change."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ladle.errors import LadleError, excerpt
from ladle.explain.explanation import Explanation
from ladle.explain.reasons import Reason
from ladle.explain.unknown import WhatIf
from ladle.model.model import RuleModel
from ladle.table.column import Column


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
    row = pd.DataFrame({name: [_cell(column, typed.get(name, ""))] for name, column in columns.items()}, [0])
    if link.exposed_by:
        row = row.fillna({link.exposed_by: 1.0})  # until one is typed, the answer is the rate
    row = row if model.named and columns else row.reindex(columns=[*model.column])
    row = row if model.named else row.to_numpy(object)
    explanation = model.explain(row)[0]

    def figures(values: Mapping[Any, Any], size: int) -> tuple[str, str, Any]:
        return link.main_figure(
            model.sums.score(model.evaluator.levels(values), size), explanation.prediction
        )

    own, spans = {subject: cells.item() for subject, cells in model.read(row)[0].items()}, {}
    for name in explanation.unknown:
        if not columns[name].is_structured:
            trials = WhatIf(model).trials((name, None))
            found = figures(own | {(name, None): trials}, len(trials))[2]
            spans[name] = float(found.min()), float(found.max())
    (heading, form, figure), reasons = figures(own, 1), model.reasons(row)[0] if model.has_one_score else []
    return Case(explanation, model.points(row).ravel().tolist(), heading, form, figure.item(), reasons, spans)


def _cell(column: Column, text: str) -> Any:
    if not text.strip():
        return None
    try:
        if column.kind == "number" and not math.isfinite(float(text)):
            raise ValueError(text)
        return (
            float(text) if column.kind == "number" else pd.Timestamp(text) if column.kind == "date" else text
        )
    except ValueError as error:
        raise LadleError(
            f"{excerpt(text)} is not a {column.kind}, as {excerpt(column.name)} needs."
        ) from error
