"""Rules: the score card, each rule's rows, edits, the cut, and undoing."""

from dataclasses import replace

import pandas as pd
from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import Job, Version, found
from ladle.app.web import Form, Here, OfVersion, Visit, Window, picked
from ladle.errors import LadleError, check_number, require
from ladle.model.bins import other_rules
from ladle.model.editing import find_rule
from ladle.report import charts
from ladle.workflows.edit import Change

router = APIRouter(prefix="/models/{number}")
RULES, ROWS, OTHER_COLUMNS = 100, 25, 4


def apply(here: Visit, version: Version, change: Change) -> Response:
    before = version.evidence
    steps = *version.steps, (change, before.rows_for(change))

    def work(job: Job) -> str:
        after = before.changed(change)
        job.commit()
        edited = replace(version, evidence=after, parent=version, steps=steps, edit=next(version.edits))
        return here.space.add(edited)

    return jobs.run(here, Job(f"Changing {version.title}", version.address, work))


@router.get("")
def rules(here: Here, version: OfVersion, rule: int = 1) -> Response:
    model, evaluation = version.evidence.model, version.evidence.evaluation
    scale, cuts = model.link.scale, []
    if evaluation is not None and scale:
        points = evaluation.operating_points()
        cuts = [[cut, scale.chance(cut), *shares] for cut, *shares in points.itertuples()]
    return here.page("rules", version, rules=Window(model.rules, rule - 1, RULES), cuts=cuts, scale=scale)


@router.get("/by-column")
def by_column(here: Here, version: OfVersion) -> Response:
    return here.page("by_column", version, chart=charts.columns, others=other_rules(version.evidence.model))


@router.get("/card")
def pocket(here: Here, version: OfVersion) -> Response:
    return here.page("pocket", version)


@router.get("/rules/{name}/rows")
def rule_rows(here: Here, version: OfVersion, name: str, row: int = 1) -> Response:
    evidence, model = version.evidence, version.evidence.model
    if (labelled := evidence.training or evidence.test) is None:
        raise LadleError("This model was opened without its table. Add labelled rows under Evidence.")
    rule, table = find_rule(model, name), model.align_present(labelled.table, [*model.column])
    rows = Window(evidence.covered_by(rule, labelled), row - 1, ROWS)
    others = [name for name in model.evaluator.columns if name not in rule.columns][:OTHER_COLUMNS]
    names = [*(name for name in table.names if name == model.history.group), *rule.columns, *others]
    cells = rows.cells(table, names, *(cells for _, cells in pd.DataFrame(labelled.y).items()))
    return here.page("rule_rows", version, rule=rule, labelled=labelled, rows=rows, names=names, cells=cells)


@router.post("/rules/{name}/alternatives")
def seek_alternatives(here: Here, version: OfVersion, name: str) -> Response:
    model, rows = version.evidence.model, version.evidence.training_for("Seeking alternatives")

    def work(job: Job) -> str:
        others = model.alternatives(name, rows.table, rows.y, sample_weight=rows.weights)
        job.commit()
        return version.add_finding("alternatives", others.rule.name, others)

    return jobs.run(here, Job(f"Seeking alternatives to {name}", version.address, work))


@router.post("/rules/{name}/alternatives/{at}")
def take_alternative(here: Here, version: OfVersion, name: str, at: str) -> Response:
    chosen = picked(at, [*found(version.findings["alternatives"], name)])
    # The costs were measured with every rule's points fitted again.
    return apply(here, version, Change(replace={name: str(chosen.rule)}, refit=True))


@router.post("/edit")
def edit(here: Here, version: OfVersion, form: Form) -> Response:
    """Each of the small forms under Rules and Evidence sends one part of a change."""
    scale = [form.number(name, float, required=True) for name in ("base", "odds", "pdo") if name in form]
    percent = form.number("prevalence", float, required="prevalence" in form)
    check_number("The percentage", percent, 0.001, 99.999, optional=True)
    change = Change(
        remove=tuple(form.getlist("remove")),
        refit="refit" in form,
        recalibrate="recalibrate" in form,
        prevalence=percent and round(percent / 100, 12),
        scale=tuple(scale),
        cut_points=form.number("points", required="points" in form),
    )
    require(change != Change(), "The form asks for no change. Reload the page.")
    return apply(here, version, change)


@router.post("/undo")
def undo(here: Here, version: OfVersion) -> Response:
    version.is_undone = version.parent is not None
    return here.go((version.parent or version).address)
