"""The report: one HTML file with the evidence for a model. It needs no network and holds no row."""

import hashlib
import math
import os
from typing import Any

import ladle
from ladle.assess import influence
from ladle.assess.evaluate import evaluate
from ladle.assess.evaluation import TITLES, Evaluation
from ladle.assess.metrics import proportion
from ladle.atomic import write_text
from ladle.errors import LadleError
from ladle.parallel import Workers
from ladle.publish import charts
from ladle.publish.rendering import render
from ladle.rules import printing
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing
from ladle.rules.model import RuleModel
from ladle.rules.store import to_json
from ladle.rules.voting import POINTS_TO_DOUBLE
from ladle.table.cells import spell
from ladle.text import plural


def write_report(
    model: RuleModel,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    evaluation: Evaluation | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Write the report for a model and a labelled table, and return the evaluation in it.

    By default that is ``evaluate(model, X, y)``: cross-validation for the training table, and otherwise a
    test of the model as it stands. Pass an ``evaluation`` of the same rows for other folds or a comparison.
    """
    from ladle.context.context import audit_table

    if not isinstance(model, RuleModel):
        raise LadleError("write_report takes a RuleModel, such as a fitted classifier's model_.")
    evaluation = evaluation or evaluate(model, X, y, n_jobs=n_jobs, verbose=verbose)
    table = model.align_present(X, model.column)
    audit = audit_table(table, y, model.column)
    by_size = influence.by_size(model, evaluation, table, Workers(n_jobs, verbose))
    lost = influence.importance(
        evaluation, table if evaluation.design is None else evaluation.design[0].table
    )
    stability = evaluation.stability if evaluation.model == model else ()
    page = render(
        "report.html.jinja",
        model=model,
        names=[spell(label) for label in model.classes],
        summary=_summary(model, evaluation),
        sentences=printing.vote_sentences(model),
        footnotes=printing.footnotes(model),
        weight_heading=printing.WEIGHT_HEADINGS[model.vote],
        rules=[
            (
                cells[0],
                rule.conditions,
                spell(rule.label),
                cells[3],
                cells[4],
                proportion(rule.right or 0, rule.rows or 0),
            )
            for cells, rule in zip(printing.rule_rows(model)[1:], model.rules, strict=True)
        ],
        stability=stability,
        evaluation=evaluation,
        titles=TITLES,
        audit=audit,
        roc=charts.roc(evaluation),
        calibration=charts.calibration(evaluation),
        sizes=charts.sizes(by_size) if model.rules else None,
        coverage=charts.coverage(model) if model.rules else None,
        importance=charts.importance(lost) if lost else None,
        calculator=_calculator(model),
        model_hash=hashlib.sha256(to_json(model).encode()).hexdigest(),
        data_hash=model.hash_of(X, y),
        version=ladle.__version__,
    )
    write_text(path, page.encode(errors="replace").decode())
    return evaluation


def _summary(model: RuleModel, evaluation: Evaluation) -> list[str]:
    """The findings in words that need no statistics."""

    def in_100(share: float) -> str:
        return "an unknown number" if math.isnan(share) else f"{100 * share:.0f}"

    figures, actual = evaluation.metrics, evaluation.confusion.sum(axis=1)
    tested = {
        "cross-validation": "Tested on cases that it had not learned from, the method",
        "new rows": "On the table given, which is not its training table, the model",
        "training rows": "On its own training cases, which flatter it, the model",
    }[evaluation.basis]
    accuracy = figures["accuracy"]
    lines = [
        f"{tested} was right for {in_100(accuracy.value)} of every 100 cases (plausibly {in_100(accuracy.low)} to "
        f"{in_100(accuracy.high)}). Always answering {printing.class_name(model, int(actual.argmax()))} would be right "
        f"for {in_100(actual.max() / actual.sum())}."
    ]
    if evaluation.positive is not None:
        name = printing.class_name(model, evaluation.positive)
        lines.append(
            f"Of every 100 cases that really were {name}, it flagged {in_100(evaluation.sensitivity)}. "
            f"Of every 100 that were not, it wrongly flagged {in_100(1 - evaluation.specificity)}."
        )
        if not math.isnan(figures["ppv"].value):
            lines[-1] += f" Of every 100 that it flagged, {in_100(figures['ppv'].value)} were {name}."
    size = f"{plural(len(model.rules), 'rule')} over {plural(len(model.evaluator.columns), 'column')}"
    return [f"This model has {size}, learned from {plural(sum(model.class_rows), 'case')}.", *lines]


def _calculator(model: RuleModel) -> dict[str, Any]:
    """The model as the page's script evaluates it: a field for each subject, and what each condition passes."""
    evaluator, tally = model.evaluator, model.tally

    def passing(condition: Condition) -> dict[str, Any]:
        column = model.column[condition.column]
        if isinstance(condition, IsMissing):
            return {"missing": not condition.negated}
        if column.is_coded:
            return {"codes": [code for code in range(column.unseen + 1) if condition.test(column)(code)]}
        if isinstance(condition, Contains):
            return {"low": condition.least, "high": condition.most}
        assert isinstance(condition, Interval)
        return {
            end: None if math.isinf(at) else at
            for end, at in zip(("low", "high"), condition.limits(column), strict=True)
        }

    def has_times(name: str) -> bool:
        limits = (at for c in evaluator.conditions if c.column == name for at in passing(c).values())
        return any(isinstance(at, float) and round(at, 3) % 86400 for at in limits)

    fields = []
    for name, fragment in evaluator.subjects:
        column = model.column[name]
        kind = "choice" if column.is_coded else "number"
        if column.kind == "date":
            kind = "datetime-local" if has_times(name) else "date"
        title = name if fragment is None else f"{name}: count of {fragment}"
        fields.append(
            {
                "title": title,
                "name": name,
                "kind": kind,
                "categories": column.categories,
                "gaps": column.gap_values,
            }
        )
    return {
        "fields": fields,
        "conditions": [
            {"field": evaluator.subjects.index(c.subject), **passing(c)} for c in evaluator.conditions
        ],
        "rules": [
            {"conditions": slots, "class": k, "units": units, "frequencies": rule.frequencies}
            for rule, slots, k, units in zip(
                model.rules, evaluator.slots, tally.classes, tally.units, strict=True
            )
        ],
        "classes": [spell(label) for label in model.classes],
        "divisors": tally.divisors,
        "doubling": POINTS_TO_DOUBLE,
        **{name: getattr(model, name) for name in ("vote", "start", "preference", "positive", "cut")},
    }
