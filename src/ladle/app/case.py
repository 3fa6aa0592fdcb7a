"""A case: one typed into a form, or a whole file of them."""

from collections.abc import Callable

from fastapi import APIRouter
from fastapi.responses import FileResponse, Response
from starlette.datastructures import QueryParams

from ladle.app import jobs
from ladle.app.state import Scored
from ladle.app.web import Form, Here, OfVersion, Uploaded, picked
from ladle.errors import LadleError, Note
from ladle.export.form import to_form
from ladle.files.read import file_format
from ladle.model.model import RuleModel
from ladle.table.cells import spell
from ladle.workflows.case import judge_case
from ladle.workflows.monitor import monitor_file
from ladle.workflows.predict import predict_file
from ladle.workflows.preview import Reading

router = APIRouter(prefix="/models/{number}")
UNLISTED = "(something else)"


def _typed(model: RuleModel, form: QueryParams) -> dict[str, str]:
    typed = {}
    for at, column in enumerate(model.columns):
        if column.name in model.needed and (text := form.get(str(at), "")):
            typed[column.name] = picked(text, [*column.categories, UNLISTED]) if column.is_coded else text
    return typed


@router.get("/case")
def case(here: Here, version: OfVersion) -> Response:
    model, draft = version.evidence.model, version.drafts.get("case", QueryParams())
    answer, problem = None, ""
    try:
        typed = _typed(model, draft)
        # An untouched form must not read as a verdict.
        answer = judge_case(model, typed) if typed or not model.rules else None
    except LadleError as error:
        problem = str(error)
    inputs = {field["title"]: field["kind"] for field in to_form(model)[0]["fields"]}
    return here.page(
        "case",
        version=version,
        draft=draft,
        case=answer,
        problem=problem,
        inputs=inputs,
        unlisted=UNLISTED,
        spell=spell,
    )


@router.post("/case")
def save_case(here: Here, version: OfVersion, form: Form) -> Response:
    version.drafts["case"] = form
    return here.go(f"/models/{version.number}/case")


@router.post("/score")
def score(here: Here, version: OfVersion, upload: Uploaded) -> Response:
    model, path = version.evidence.model, str(upload.path)
    ending = {"workbook": ".xlsx", "parquet": ".parquet"}.get(file_format(upload.path), ".csv")
    output = here.space.new_file(f"scored{ending}").path

    def work(reading: Reading) -> Callable[[], str]:
        predicted = predict_file(model, path, reading.options, output, False, model.has_one_score)
        try:
            found = monitor_file(model, path, reading.options, None)
        except LadleError as error:  # an outcome such as "pending" must not hold back the predictions
            found = monitor_file(model, path, reading.options, None, outcomes=False)
            unchecked = f"The outcomes in the file were not checked. {error.problem}"
            predicted.notes.append(Note("data", unchecked))
        scored = Scored(upload.name, output, predicted, found)

        def keep() -> str:
            version.scored.append(scored)
            return f"/models/{version.number}/scored/{len(version.scored) - 1}"

        return keep

    back = f"/models/{version.number}/case"
    return jobs.outcome(here, jobs.start(here.space, f"Scoring {upload.name}", back, work, for_model=True))


@router.get("/scored/{at}")
def scored(here: Here, version: OfVersion, at: str) -> Response:
    return here.page("scored", version=version, scored=picked(at, version.scored), at=at)


@router.get("/scored/{at}/file")
def scored_file(version: OfVersion, at: str) -> Response:
    path = picked(at, version.scored).path
    return FileResponse(path, media_type="application/octet-stream", filename=f"scored{path.suffix}")
