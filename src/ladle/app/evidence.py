"""Evidence: the report's figures, further tests of a model, its scale and recalibration, and reducts."""

from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs, rules
from ladle.app.state import Version, found
from ladle.app.web import Form, Here, OfVersion, Uploaded, Visit, number_in, picked
from ladle.app.words import CHOICES, LABELS
from ladle.errors import LadleError, check_number
from ladle.model import printing
from ladle.outcomes.estimates import title
from ladle.report.report import report_page
from ladle.workflows.evidence import Evidence, Origin, Questions
from ladle.workflows.preview import Reading
from ladle.workflows.recipe import Change
from ladle.workflows.reduct import Reducts

router = APIRouter(prefix="/models/{number}")


def described(version: Version) -> str:
    """What tells a model from the others: its outcome, its table and its method."""
    evidence, settings = version.evidence, version.evidence.model.history.settings
    chosen = {name: str(settings.get(name)) for name in ("patterns", "vote", "ensemble")}
    methods = [CHOICES[name][value] for name, value in chosen.items() if value in CHOICES[name]]
    methods += ["From a reduct"] if settings.get("columns") else []
    table = f" in {evidence.training.name}" if evidence.training else ""
    return f"{evidence.model.target}{table} ({'; '.join(methods)})".removesuffix(" ()")


def _origin(version: Version) -> Origin | None:
    """The file that a model's figures come from."""
    rows, dataset = version.evidence.rows, version.dataset
    if rows and rows.origin is None and dataset and version.origin:
        options = version.origin[0].reading.options
        return Origin(rows.name, str(dataset.upload.path), options, tuple(dataset.table.names))
    return rows.origin if rows else None


def _columns(version: Version) -> list[str]:
    origin, outcome = _origin(version), version.evidence.model.outcome.columns
    return [name for name in origin.columns if name not in outcome] if origin else []


def _report(evidence: Evidence) -> tuple[dict[str, Any], str | None]:
    """The report, or why it cannot be made. The page must open either way, since it has the controls to mend that."""
    try:
        return evidence.report if evidence.evaluation else {}, None
    except LadleError as error:
        return {}, error.problem


def _replace_evidence(
    here: Visit, version: Version, what: str, find: Callable[[Reading], Evidence]
) -> Response:
    place, before = f"/models/{version.number}/evidence", version.evidence

    def work(reading: Reading) -> Callable[[], str]:
        after = find(reading)
        if problem := _report(after)[1]:
            raise LadleError(f"These rows cannot be used. {problem}")

        def keep() -> str:
            version.untested = version.untested if before.test else before
            version.evidence = after
            return place

        return keep

    return jobs.outcome(here, jobs.start(here.space, what, place, work, for_model=True))


@router.get("/evidence")
def evidence(here: Here, version: OfVersion) -> Response:
    report, problem = _report(version.evidence)
    return here.page(
        "evidence",
        version=version,
        parts={part: report_page(report, part) for part in ("summary", "validation") if report},
        problem=problem,
        columns=_columns(version),
        file=Path(origin.path).name if (origin := _origin(version)) else None,
        asked=[*filter(None, astuple(version.evidence.questions))],
        title=title,
        described=described,
    )


@router.post("/test")
def test(here: Here, version: OfVersion, upload: Uploaded) -> Response:
    def find(reading: Reading) -> Evidence:
        origin = Origin.of(upload.name, str(upload.path), reading.options)
        return version.evidence.with_rows(origin.labelled(version.evidence.model))

    return _replace_evidence(here, version, f"Testing on {upload.name}", find)


@router.post("/untest")
def untest(here: Here, version: OfVersion) -> Response:
    if version.evidence.test is None:  # another tab has done it
        return here.go(f"/models/{version.number}/evidence")
    what = "Putting the test rows aside"
    return _replace_evidence(here, version, what, lambda _: version.untested or version.evidence.untested())


@router.post("/ask")
def ask(here: Here, version: OfVersion, form: Form) -> Response:
    origin, before = _origin(version), version.evidence
    # Columns are given by position, which means another column once a second tab has changed the file.
    if origin is None or form.get("file") != Path(origin.path).name:
        raise LadleError("The rows have changed since this page was drawn. Reload it.")
    chosen = (form.get(name) for name in ("by", "order", "compare"))
    questions = Questions(*(picked(at, _columns(version)) if at else None for at in chosen))
    return _replace_evidence(
        here, version, "Working out the figures", lambda _: before.asked(questions, origin)
    )


def _number(form: Form, name: str) -> float:
    what = f"“{LABELS[name]}”"
    if (value := number_in(form.get(name, ""), what, float)) is None:
        raise LadleError(f"Give a number for {what}.")
    return float(value)


@router.post("/scale")
def scale(here: Here, version: OfVersion, form: Form) -> Response:
    change = version.evidence.scaling(*(_number(form, name) for name in ("base", "odds", "pdo")))
    return rules.apply(here, version, change, "Changing the scale")


@router.post("/recalibrate")
def recalibrate(here: Here, version: OfVersion) -> Response:
    return rules.apply(here, version, version.evidence.recalibration(), "Recalibrating")


@router.post("/prevalence")
def prevalence(here: Here, version: OfVersion, form: Form) -> Response:
    check_number("The percentage", percent := _number(form, "prevalence"), 0.001, 99.999)
    return rules.apply(here, version, Change(prevalence=round(percent / 100, 12)), "Recalibrating")


@router.get("/compare")
def compare(here: Here, version: OfVersion, other: int) -> Response:
    pair = version, found(here.space.versions, other)
    return here.page(
        "compare",
        version=version,
        pair=pair,
        unlike=pair[0].evidence.unlike(pair[1].evidence),
        reports=[_report(one.evidence)[0] for one in pair],
        title=title,
        printing=printing,
        described=described,
    )


@router.post("/reducts")
def find_reducts(here: Here, version: OfVersion) -> Response:
    place, evidence = f"/models/{version.number}", version.evidence
    if (rows := evidence.training) is None:
        raise LadleError("Reducts need the training table. Add it under Evidence.")

    def work(_: Reading) -> Callable[[], str]:
        reducts = version.reducts or Reducts.for_model(evidence.model, rows.table, rows.y, evidence.folds)

        def keep() -> str:
            version.reducts = reducts
            return f"{place}/reducts"

        return keep

    return jobs.outcome(
        here, jobs.start(here.space, "Finding which columns are enough", f"{place}/evidence", work)
    )


@router.get("/reducts")
def reducts(here: Here, version: OfVersion) -> Response:
    if version.reducts is None:
        return here.go(f"/models/{version.number}/evidence")
    return here.page("reducts", version=version, found=version.reducts)
