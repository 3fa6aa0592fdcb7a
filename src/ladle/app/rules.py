"""Rules: the score card, each rule's rows, edits, the cut, and undoing."""

from collections.abc import Callable

import pandas as pd
from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import Version
from ladle.app.web import Form, Here, OfVersion, Visit, Window, number_in, picked
from ladle.app.words import LEFT_OUT
from ladle.errors import LadleError
from ladle.model import printing
from ladle.model.bins import other_rules
from ladle.model.editing import find_rule
from ladle.outcomes.estimates import title
from ladle.report import charts
from ladle.workflows.preview import Reading, shown_rows
from ladle.workflows.recipe import Change

router = APIRouter(prefix="/models/{number}")
RULES, ROWS, OTHER_COLUMNS = 100, 25, 4


def apply(here: Visit, version: Version, change: Change, doing: str) -> Response:
    space = here.space

    def work(_: Reading) -> Callable[[], str]:
        evidence = version.evidence.changed(change)

        def make(number: int) -> Version:
            edit = 1 + max(other.edit for other in space.versions.values() if other.family == version.family)
            edited = Version(number, version.family, evidence, edit, version, version.dataset, version.origin)
            edited.changes = (*version.changes, change)
            return edited

        return lambda: f"/models/{space.add(space.versions, make).number}"

    return jobs.outcome(here, jobs.start(space, doing, f"/models/{version.number}", work))


@router.get("")
def rules(here: Here, version: OfVersion, rule: int = 1) -> Response:
    model, evaluation = version.evidence.model, version.evidence.evaluation
    scale, cuts = model.link.scale, []
    if evaluation is not None and scale:
        points = evaluation.operating_points()
        cuts = [[cut, scale.chance(cut), *shares] for cut, *shares in points.itertuples()]
    return here.page(
        "rules",
        version=version,
        sentences=printing.opening(model),
        notes=[*printing.cell_notes(model), *printing.footnotes(model)],
        shown=Window.of(rule - 1, RULES, len(model.rules)),
        cuts=cuts,
        scale=scale,
        left_out=LEFT_OUT,
    )


@router.get("/by-column")
def by_column(here: Here, version: OfVersion) -> Response:
    model = version.evidence.model
    tables = printing.bin_tables(model)
    return here.page(
        "by_column",
        version=version,
        sentences=printing.opening(model),
        notes=printing.cell_notes(model),
        tables=tables,
        picture=charts.columns(model) if tables else None,
        others=other_rules(model),
    )


@router.get("/card")
def pocket(here: Here, version: OfVersion) -> Response:
    model = version.evidence.model
    notes = [*printing.cell_notes(model), *printing.footnotes(model)]
    return here.page("pocket", version=version, sentences=printing.opening(model), notes=notes)


@router.get("/rules/{name}/rows")
def rule_rows(here: Here, version: OfVersion, name: str, row: int = 1) -> Response:
    evidence, rule = version.evidence, find_rule(version.evidence.model, name)
    if (labelled := evidence.training or evidence.test) is None:
        advice = "Add a file of labelled rows under Evidence."
        raise LadleError(f"This model was opened without its table. {advice}")
    covered, model = evidence.covered_by(rule, labelled), evidence.model
    rows, names = Window.of(row - 1, ROWS, len(covered)), [*dict.fromkeys(c.column for c in rule.conditions)]
    table = model.align_present(labelled.table, [*model.column])
    others = [name for name in model.evaluator.columns if name not in names][:OTHER_COLUMNS]
    names = [*(name for name in table.names if name == model.history.group), *names, *others]
    outcome = [cells for _, cells in pd.DataFrame(labelled.y).items()]
    return here.page(
        "rule_rows",
        version=version,
        rule=rule,
        labelled=labelled,
        rows=rows,
        names=[*names, *model.outcome.columns],
        cells=shown_rows(table, covered[rows.span], names, *outcome),
    )


@router.post("/rules/{name}/alternatives")
def seek_alternatives(here: Here, version: OfVersion, name: str) -> Response:
    model, rows, back = version.evidence.model, version.evidence.training, f"/models/{version.number}"
    if rows is None:
        raise LadleError("Alternatives are sought in the training table. Add it under Evidence.")

    def work(_: Reading) -> Callable[[], str]:
        found = model.alternatives(name, rows.table, rows.y, sample_weight=rows.weights)

        def keep() -> str:
            version.alternatives[found.rule.name] = found
            return f"{back}/rules/{found.rule.name}/alternatives"

        return keep

    return jobs.outcome(here, jobs.start(here.space, f"Seeking alternatives to {name}", back, work))


@router.get("/rules/{name}/alternatives")
def alternatives(here: Here, version: OfVersion, name: str) -> Response:
    if (found := version.alternatives.get(name)) is None:
        return here.go(f"/models/{version.number}")
    return here.page("alternatives", version=version, found=found, figure=title(found.figure))


@router.post("/rules/{name}/alternatives/{at}")
def take_alternative(here: Here, version: OfVersion, name: str, at: str) -> Response:
    chosen = picked(at, [*version.alternatives.get(name, ())])
    # The costs were measured with every rule's points fitted again.
    return apply(here, version, Change(replace={name: str(chosen.rule)}, refit=True), f"Replacing {name}")


@router.post("/rules/{name}/remove")
def remove(here: Here, version: OfVersion, name: str) -> Response:
    return apply(here, version, Change(remove=[name]), f"Removing {name}")


@router.post("/refit")
def refit(here: Here, version: OfVersion) -> Response:
    return apply(here, version, Change(refit=True), "Fitting the points again")


@router.post("/cut")
def move_cut(here: Here, version: OfVersion, form: Form) -> Response:
    if (cut := number_in(form.get("cut", ""), "The cut")) is None:
        raise LadleError("Give a score for the cut.")
    return apply(here, version, Change(cut=cut), "Moving the cut")


@router.post("/undo")
def undo(here: Here, version: OfVersion) -> Response:
    version.is_undone = version.parent is not None
    return here.go(f"/models/{(version.parent or version).number}")
