"""The report: one HTML file with the evidence for a model. It needs no network and holds no row."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import ladle
from ladle.assess import influence
from ladle.assess.alternatives import best_stand_ins
from ladle.assess.cases import Cases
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
from ladle.report.charts import chart, columns, plot_importance, plot_sizes
from ladle.report.cohort import cohort
from ladle.table.audit import Audit
from ladle.table.cells import spell
from ladle.table.column import LeftOut
from ladle.table.kinds import typed
from ladle.templating import render
from ladle.text import plural
from ladle.training import as_vector, prepare

# For each basis of an evaluation: how figures are captioned, and the subject of the summary's findings.
BASES = {
    "cross-validation": ("cross-validated", "Tested on cases that it had not learned from, the method"),
    "new rows": ("on the rows given", "On the table given, which is not its training table, the model"),
    "training rows": ("on the training rows", "On its own training cases, which flatter it, the model"),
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
    if evaluation is None:
        evaluation = evaluate(model, X, y, sample_weight=sample_weight, n_jobs=n_jobs, verbose=verbose)
    write_text(path, report_page(report_content(model, X, y, evaluation, sample_weight)))
    return evaluation


def report_page(content: Mapping[str, Any], part: str = "report") -> str:
    """The whole "report", or just its "summary" or its "validation"."""
    return render("ladle.report", f"{part}.html.jinja", **content).encode(errors="replace").decode()


def report_content(
    model: RuleModel, X: Any, y: Any, evaluation: Evaluation, sample_weight: Any = None
) -> dict[str, Any]:
    """The report's sentences, tables and charts."""
    cases = Cases.of(model.align_present(X, model.column), model.target_of(X, y), sample_weight)
    (basis, subject), outcome, tested = BASES[evaluation.basis], model.outcome, evaluation.tested
    size = f"{plural(len(model.rules), 'rule')} over {plural(len(model.evaluator.columns), 'column')}"
    opening = f"This model has {size}, learned from {plural(model.n_rows, 'case')}."
    share = model.history.people / model.n_rows if model.history.people else 1
    hits = [(model.link.hits(rule), rule.rows or 0) for rule in model.rules]
    leading = outcome.headline_figures([*evaluation.leading], tested)
    headline = [*leading, "observed_expected", "calibration_slope"]
    form, link_script = to_form(model)
    bins = printing.bin_tables(model) if model.link.is_fitted else []
    # An evaluation of a sample knows only the people in that sample.
    is_sample = len(evaluation.cases.table) != len(cases.table)
    people = None if is_sample else evaluation.cases.table.people
    studied, described = cohort(model, replace(cases, table=replace(cases.table, people=people)))
    return _charts(model, evaluation) | {
        "basis": basis,
        "model": model,
        "names": [spell(label) for label in model.classes],
        "summary": [opening, *evaluation.outcome.findings(subject, evaluation.metrics, tested)],
        "sentences": printing.opening(model),
        "cell_notes": printing.cell_notes(model),
        "footnotes": printing.footnotes(model),
        "hits": [None if own is None else proportion(own * share, rows * share) for own, rows in hits],
        "stability": evaluation.stability if evaluation.model == model else (),
        "stand_ins": _stand_ins(model, cases),
        "bins": bins,
        "columns": columns(model) if bins else None,
        "other_rules": [rule.name for rule in other_rules(model)],
        "evaluation": evaluation,
        "title": title,
        "audit": _audit(model, cases),
        "headline": [name for name in headline if name in evaluation.metrics][:6],
        "studied": studied,
        "cohort": described,
        "bands": printing.band_rows(model) if model.has_one_score else [],
        "tables": outcome.tables(tested, evaluation.repeats),
        "form": form,
        "link_script": link_script,
        "model_hash": model_hash(model),
        "data_hash": model.hash_of(X, y),
        "version": ladle.__version__,
    }


def _charts(model: RuleModel, found: Evaluation) -> dict[str, str | None]:
    """The charts of the validation, with None for those that do not apply."""
    by_size = influence.by_size(found) if model.rules and not model.members else {}
    lost, main, wanted = influence.importance(found), title(found.main), model.outcome.charts
    return {
        "roc": chart(found.plot_roc) if "roc" in wanted else None,
        "calibration": chart(found.plot_calibration),
        "decision": chart(found.plot_decision_curve) if found.outcome.decisions(found.tested) else None,
        "sizes": chart(plot_sizes, by_size, main) if by_size else None,
        "coverage": chart(model.plot_coverage) if model.rules and "coverage" in wanted else None,
        "importance": chart(plot_importance, lost, main) if lost else None,
    }


def _stand_ins(model: RuleModel, cases: Cases) -> list[list[str]]:
    try:
        found = best_stand_ins(model, cases)
    except LadleError:  # a paper's vote, or rows that can be scored but not learned from
        return []
    rows = [[old.name, str(new), f"{share:.0%}"] for old, new, share in found]
    return [["In place of", "Nearest rule on other columns", "Work done"], *rows] if rows else []


def _audit(model: RuleModel, cases: Cases) -> Audit:
    """The audit of a table that has the model's columns. It may hold ranks that the model does not know."""
    table, known = cases.table, model.history.group
    kinds = {name: kind for name, kind in model.kinds.items() if name in table.positions}
    table = typed(table, kinds).without(table.positions.keys() - kinds, LeftOut.NOT_GIVEN)
    declared = {name: kind for name, kind in kinds.items() if name != known}
    group = known if known in table.left_out else None if known else False
    training = prepare(table, cases.target, cases.weights, kinds=declared, group=group, is_to_learn=False)
    audit = build_context(training, Binarizer(n_cuts=None, flag_missing=True)).audit
    return replace(audit, columns=tuple(replace(c, kind=model.column[c.name].kind) for c in audit.columns))
