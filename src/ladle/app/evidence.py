"""Evidence: the report's own figures and charts, a test on other rows, and two models side by side."""

from collections.abc import Callable

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import found
from ladle.app.web import Here, OfVersion, Uploaded
from ladle.model import printing
from ladle.outcomes.estimates import title
from ladle.report.report import report_page
from ladle.workflows.evidence import Labelled
from ladle.workflows.inputs import model_data
from ladle.workflows.preview import Reading

router = APIRouter(prefix="/models/{number}")


@router.get("/evidence")
def evidence(here: Here, version: OfVersion) -> Response:
    parts = ("summary", "validation") if version.evidence.evaluation else ()
    pages = {part: report_page(version.evidence.report, part) for part in parts}
    return here.page("evidence", version=version, parts=pages, title=title)


@router.post("/test")
def test(here: Here, version: OfVersion, upload: Uploaded) -> Response:
    place = f"/models/{version.number}/evidence"

    def work(reading: Reading) -> Callable[[], str]:
        rows = model_data(str(upload.path), version.evidence.model, None, reading.options)
        tested = version.evidence.with_rows(Labelled(upload.name, *rows))

        def keep() -> str:
            version.untested, version.evidence = version.untested or version.evidence, tested
            return place

        return keep

    job = jobs.start(here.space, f"Testing on {upload.name}", place, work, for_model=True)
    return jobs.outcome(here, job)


@router.post("/untest")
def untest(here: Here, version: OfVersion) -> Response:
    version.evidence, version.untested = version.untested or version.evidence.untested(), None
    return here.go(f"/models/{version.number}/evidence")


@router.get("/compare")
def compare(here: Here, version: OfVersion, other: int) -> Response:
    pair = version, found(here.space.versions, other)
    return here.page("compare", version=version, pair=pair, title=title, printing=printing)
