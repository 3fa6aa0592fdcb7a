"""The report: one HTML file with the evidence for a model. It needs no network and holds no row."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import ladle
from ladle.arrays import Array
from ladle.assess import influence
from ladle.assess.alternatives import best_stand_ins
from ladle.assess.evaluate import evaluate
from ladle.assess.evaluation import Evaluation
from ladle.atomic import write_text
from ladle.context.binarizer import Binarizer
from ladle.context.building import build_context
from ladle.errors import LadleError
from ladle.export.form import to_form
from ladle.model import printing
from ladle.model.bins import other_rules
from ladle.model.model import RuleModel
from ladle.model.store import model_hash
from ladle.outcomes.estimates import proportion, title
from ladle.outcomes.outcome import Target
from ladle.outcomes.units import Units
from ladle.report import charts
from ladle.report.cohort import cohort
from ladle.table.audit import Audit
from ladle.table.cells import spell
from ladle.table.column import LeftOut
from ladle.table.kinds import typed
from ladle.table.labels import read_weights
from ladle.table.table import Table
from ladle.templating import render
from ladle.text import plural
from ladle.training import as_vector, prepare

BASES = {
    "cross-validation": "cross-validated",
    "new rows": "on the rows given",
    "training rows": "on the training rows",
}


def write_report(
    model: RuleModel,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    sample_weight: Any = None,
    evaluation: Evaluation | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Write the HTML report for a model and a labelled table, and return the evaluation in it.

    Parameters
    ----------
    model : RuleModel
        Such as a fitted classifier's ``model_``.
    X, y : table and array
        The training table is cross-validated. On other rows the model is tested as it stands.
    path : str or path
        The file to write.
    sample_weight : array or None
        Weights the figures. Give an ``evaluation`` the same weights.
    evaluation : Evaluation or None
        One of the same rows, for other folds or a comparison. None takes ``evaluate(model, X, y)``.
    n_jobs, verbose
        As for ``evaluate``.
    """
    if not isinstance(model, RuleModel):
        raise LadleError("write_report takes a RuleModel, such as a fitted classifier's model_.")
    y = as_vector(y)
    evaluation = evaluation or evaluate(
        model, X, y, sample_weight=sample_weight, n_jobs=n_jobs, verbose=verbose
    )
    write_text(path, report_page(report_content(model, X, y, evaluation, sample_weight)))
    return evaluation


def report_page(content: Mapping[str, Any], part: str = "report") -> str:
    """The whole "report", or just its "summary" or its "validation"."""
    return render("ladle.report", f"{part}.html.jinja", **content).encode(errors="replace").decode()


def report_content(
    model: RuleModel, X: Any, y: Any, evaluation: Evaluation, sample_weight: Any = None
) -> dict[str, Any]:
    """The report's sentences, tables and charts."""
    table = model.align_present(X, model.column)
    outcome, target = model.outcome, model.target_of(X, y)
    weights = read_weights(sample_weight, len(table))
    if weights is not None:  # ``evaluate`` leaves out the rows of weight 0, and numbers those that remain
        rows = np.flatnonzero(weights)
        table, target, weights = table.take(rows), target.take(rows), weights[rows]
    # An evaluation of a sample knows only the people in that sample.
    is_sample = evaluation.people is not None and len(evaluation.people) != len(table)
    units = Units.of(len(table), weights, None if is_sample else evaluation.people)
    tested = table if evaluation.design is None else evaluation.design[0].table
    by_size = influence.by_size(evaluation, tested) if model.rules and not model.members else {}
    lost = influence.importance(evaluation, tested)
    stability = evaluation.stability if evaluation.model == model else ()
    share = model.history.people / model.n_rows if model.history.people else 1
    headline = [
        *outcome.headline_figures([*evaluation.leading], evaluation.tested),
        "observed_expected",
        "calibration_slope",
    ]
    form, link_script = to_form(model)
    bins = printing.bin_tables(model) if model.link.is_fitted else []
    return {
        "basis": BASES[evaluation.basis],
        "model": model,
        "names": [spell(label) for label in model.classes],
        "summary": _summary(model, evaluation),
        "sentences": printing.opening(model),
        "cell_notes": printing.cell_notes(model),
        "footnotes": printing.footnotes(model),
        "hits": [
            proportion((model.link.hits(rule) or 0) * share, (rule.rows or 0) * share) for rule in model.rules
        ],
        "has_intervals": any(model.link.hits(rule) is not None for rule in model.rules),
        "stability": stability,
        "stand_ins": _stand_ins(model, table, target, weights),
        "bins": bins,
        "columns": charts.columns(model) if bins else None,
        "other_rules": [rule.name for rule in other_rules(model)],
        "evaluation": evaluation,
        "title": title,
        "audit": _audit(model, table, target, weights),
        "headline": [name for name in headline if name in evaluation.metrics][:6],
        "studied": _studied(model, target, units)
        + ("" if weights is None else " Shares and medians are weighted."),
        "cohort": cohort(model, table, target, units),
        "bands": printing.band_rows(model) if model.has_one_score else [],
        "tables": outcome.tables(evaluation.tested, evaluation.repeats),
        "roc": charts.curve(evaluation.plot_roc) if "roc" in outcome.charts else None,
        "calibration": charts.curve(evaluation.plot_calibration),
        "decision": charts.curve(evaluation.plot_decision_curve)
        if evaluation.outcome.decisions(evaluation.tested)
        else None,
        "sizes": charts.sizes(by_size, title(evaluation.main)) if by_size else None,
        "coverage": charts.coverage(model) if model.rules and "coverage" in outcome.charts else None,
        "importance": charts.importance(lost, title(evaluation.main)) if lost else None,
        "form": form,
        "link_script": link_script,
        "model_hash": model_hash(model),
        "data_hash": model.hash_of(X, y),
        "version": ladle.__version__,
    }


def _stand_ins(model: RuleModel, table: Table, target: Target, weights: Array | None) -> list[list[str]]:
    try:
        found = best_stand_ins(model, table, target, weights)
    except LadleError:  # a paper's vote, or rows that can be scored but not learned from
        return []
    rows = [[old.name, str(new), f"{share:.0%}"] for old, new, share in found]
    return [["In place of", "Nearest rule on other columns", "Work done"], *rows] if rows else []


def _audit(model: RuleModel, table: Table, target: Target, weights: Array | None) -> Audit:
    """The audit of a table that has the model's columns. It may hold ranks that the model does not know."""
    kinds = {name: kind for name, kind in model.kinds.items() if name in table.positions}
    table = typed(table, kinds).without(table.positions.keys() - kinds, LeftOut.NOT_GIVEN)
    known = model.history.group
    declared = {name: kind for name, kind in kinds.items() if name != known}
    group = known if known in table.left_out else None if known else False
    training = prepare(table, target, weights, kinds=declared, group=group, is_to_learn=False)
    audit = build_context(training, Binarizer(n_cuts=None, flag_missing=True)).audit
    return replace(audit, columns=tuple(replace(c, kind=model.column[c.name].kind) for c in audit.columns))


def _studied(model: RuleModel, target: Target, units: Units) -> str:
    cases = round(units.cases.sum())
    people = f" of {plural(units.n_people, 'person', 'people')}" if units.n_people < cases else ""
    return plural(cases, "row") + people + model.outcome.studied(target.actual, units)


def _summary(model: RuleModel, evaluation: Evaluation) -> list[str]:
    """The findings in words that need no statistics."""

    size = f"{plural(len(model.rules), 'rule')} over {plural(len(model.evaluator.columns), 'column')}"
    opening = f"This model has {size}, learned from {plural(model.n_rows, 'case')}."
    tested = {
        "cross-validation": "Tested on cases that it had not learned from, the method",
        "new rows": "On the table given, which is not its training table, the model",
        "training rows": "On its own training cases, which flatter it, the model",
    }[evaluation.basis]
    return [opening, *evaluation.outcome.findings(tested, evaluation.metrics, evaluation.tested)]
