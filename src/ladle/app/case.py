"""A case: one typed into a form, or a whole file of them."""

from collections.abc import Callable
from urllib.parse import quote, unquote

from fastapi import APIRouter
from fastapi.responses import FileResponse, Response
from starlette.datastructures import QueryParams

from ladle.app import jobs
from ladle.app.state import Scored, Version
from ladle.app.web import Form, Here, OfVersion, Uploaded, Visit, picked
from ladle.errors import LadleError, Note
from ladle.files.read import file_format
from ladle.table.cells import spell
from ladle.workflows.case import case_fields, judge_case, judge_lazily, lazy_classifier
from ladle.workflows.monitor import monitor_file
from ladle.workflows.predict import predict_file
from ladle.workflows.preview import Reading

router = APIRouter(prefix="/models/{number}")


def _page(here: Visit, version: Version, draft: QueryParams) -> Response:
    """A field is named by its column's position. A choice is sent in percent codes, which keep its line ends."""
    evidence, model = version.evidence, version.evidence.model
    can_be_lazy = bool(model.classes and evidence.training)
    is_lazy = can_be_lazy and "lazy" in draft
    fields, answer, opinion, problem = case_fields(model), None, None, ""
    try:
        fields = case_fields(model, lazy_classifier(evidence)) if is_lazy else fields
        given = ((field, draft.get(str(field.at), "")) for field in fields)
        typed = {field.column.name: unquote(text) if field.choices else text for field, text in given if text}
        # An untouched form must not read as a verdict.
        answer = judge_case(model, typed) if typed or not model.rules else None
        opinion = judge_lazily(lazy_classifier(evidence), typed) if is_lazy and typed else None
    except LadleError as error:
        problem = error.problem
    return here.page(
        "case",
        version=version,
        draft=draft,
        fields=fields,
        case=answer,
        opinion=opinion,
        problem=problem,
        can_be_lazy=can_be_lazy,
        quote=quote,
        spell=spell,
    )


@router.get("/case")
def case(here: Here, version: OfVersion) -> Response:
    return _page(here, version, QueryParams())


@router.post("/case")
def answer_case(here: Here, version: OfVersion, form: Form) -> Response:
    return _page(here, version, form)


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
