"""Evidence: the report's figures, further tests of a model, and reducts."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import Job, Version, found
from ladle.app.web import Form, Here, OfVersion, Uploaded, Visit, named
from ladle.errors import LadleError
from ladle.report.report import report_page
from ladle.workflows.evidence import Evidence
from ladle.workflows.reduct import Reducts

router = APIRouter(prefix="/models/{number}")


def _report(evidence: Evidence) -> tuple[dict[str, Any], str | None]:
    """The report, or why it cannot be made. The page must open either way, since it has the controls to mend that."""
    try:
        return evidence.report if evidence.evaluation else {}, None
    except LadleError as error:
        return {}, error.problem


def _replace_evidence(here: Visit, version: Version, doing: str, find: Callable[[Job], Evidence]) -> Response:
    place, before = f"{version.address}/evidence", version.evidence

    def work(job: Job) -> str:
        after = find(job)
        if problem := _report(after)[1]:
            raise LadleError(f"These rows cannot be used. {problem}")
        job.commit()
        version.untested = version.untested if before.test else before
        version.evidence = after
        return place

    return jobs.run(here, Job(doing, place, work, for_model=True))


@router.get("/evidence")
def evidence(here: Here, version: OfVersion) -> Response:
    report, problem = _report(version.evidence)
    parts = {part: report_page(report, part) for part in ("summary", "validation") if report}
    return here.page("evidence", version, parts=parts, problem=problem)


@router.post("/test")
def test(here: Here, version: OfVersion, upload: Uploaded) -> Response:
    def find(job: Job) -> Evidence:
        return version.evidence.with_rows(job.settled(upload).labelled(version.evidence.model))

    return _replace_evidence(here, version, f"Testing on {upload.name}", find)


@router.post("/untest")
def untest(here: Here, version: OfVersion) -> Response:
    def find(_: Job) -> Evidence:
        return version.untested or version.evidence.evaluated(test=None, questions={})

    if version.evidence.test is None:  # another tab has done it
        return here.go(f"{version.address}/evidence")
    return _replace_evidence(here, version, "Putting the test rows aside", find)


@router.post("/ask")
def ask(here: Here, version: OfVersion, form: Form) -> Response:
    before = version.evidence
    if (rows := before.rows) is None:
        raise LadleError("The rows have changed since this page was drawn. Reload it.")
    asked = {name: named(form[name], rows.columns) for name in ("by", "order", "compare") if form.get(name)}

    def find(_: Job) -> Evidence:
        wider = rows.file.labelled(before.model, *asked.values())  # the fit may have left these columns out
        return before.evaluated(questions=asked, **{"test" if before.test else "training": wider})

    return _replace_evidence(here, version, "Working out the figures", find)


@router.get("/compare")
def compare(here: Here, version: OfVersion, other: int) -> Response:
    pair = version, found(here.space.versions, other)
    return here.page("compare", version, pair=pair, reports=[_report(one.evidence)[0] for one in pair])


@router.post("/reducts")
def find_reducts(here: Here, version: OfVersion) -> Response:
    evidence, rows = version.evidence, version.evidence.training_for("Finding reducts")

    def work(job: Job) -> str:
        earlier = version.findings["reducts"].get("columns")
        reducts = earlier or Reducts.for_model(evidence.model, rows.table, rows.y, evidence.cv)
        job.commit()
        return version.add_finding("reducts", "columns", reducts)

    return jobs.run(here, Job("Finding which columns are enough", f"{version.address}/evidence", work))
