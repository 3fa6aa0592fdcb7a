"""Keep: the model, the report and the exports to download, and the lines that repeat a fit."""

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app.web import Here, OfVersion
from ladle.export.sql import DIALECTS
from ladle.model.store import to_json
from ladle.report.report import report_page
from ladle.workflows.export import EXPORTS, exported

router = APIRouter(prefix="/models/{number}")


def _download(name: str, text: str) -> Response:
    attached = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text.encode(errors="replace"), headers=attached, media_type="application/octet-stream")


@router.get("/keep")
def keep(here: Here, version: OfVersion) -> Response:
    return here.page("keep", version, exports=EXPORTS, dialects=DIALECTS.items())


@router.get("/model.json")
def model_file(version: OfVersion) -> Response:
    response = _download("model.json", to_json(version.evidence.model))
    version.is_kept = True
    return response


@router.get("/report.html")
def report_file(version: OfVersion) -> Response:
    return _download("report.html", report_page(version.evidence.report))


@router.get("/export")
def export(version: OfVersion, to: str, table: str = "data", dialect: str = "postgres") -> Response:
    text = exported(version.evidence.model, to, table, dialect)
    return _download(f"model{EXPORTS[to][1]}", text)
