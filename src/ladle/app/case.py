"""A case: one typed into a form, or a whole file of them."""

from urllib.parse import quote, unquote

from fastapi import APIRouter
from fastapi.responses import FileResponse, Response

from ladle.app import jobs
from ladle.app.state import Job, found
from ladle.app.web import Form, Here, OfVersion, Uploaded
from ladle.errors import LadleError, Note
from ladle.files.read import file_format
from ladle.workflows.case import case_fields, judge_case, judge_lazily, lazy_classifier
from ladle.workflows.monitor import monitor_file
from ladle.workflows.predict import predict_file

router = APIRouter(prefix="/models/{number}")


@router.api_route("/case", methods=["GET", "POST"])
def case(here: Here, version: OfVersion, draft: Form) -> Response:
    """A field is named by its column's position. A choice is sent in percent codes, which keep its line ends."""
    evidence, model = version.evidence, version.evidence.model
    can_be_lazy = bool(model.classes and evidence.training)
    fields, answer, opinion, problem = case_fields(model), None, None, ""
    try:
        if lazy := lazy_classifier(evidence) if can_be_lazy and "lazy" in draft else None:
            fields = case_fields(model, lazy)
        given = ((field, draft.get(str(field.at), "")) for field in fields)
        typed = {field.column.name: unquote(text) if field.choices else text for field, text in given if text}
        # An untouched form must not read as a verdict.
        answer = judge_case(model, typed) if typed or not model.rules else None
        opinion = judge_lazily(lazy, typed) if lazy and typed else None
    except LadleError as error:
        problem = error.problem
    form = {"draft": draft, "fields": fields, "can_be_lazy": can_be_lazy, "quote": quote}
    return here.page("case", version, case=answer, opinion=opinion, problem=problem, **form)


@router.post("/score")
def score(here: Here, version: OfVersion, upload: Uploaded) -> Response:
    model, path = version.evidence.model, str(upload.path)
    ending = {"workbook": ".xlsx", "parquet": ".parquet"}.get(file_format(upload.path), ".csv")
    output = here.space.new_file(f"scored{ending}").path

    def work(job: Job) -> str:
        options = job.settled(upload).options
        predicted = predict_file(model, path, options, output, False, model.has_one_score)
        try:
            monitoring = monitor_file(model, path, options)
        except LadleError as error:  # an outcome such as "pending" must not hold back the predictions
            monitoring = monitor_file(model, path, options, outcomes=False)
            unchecked = f"The outcomes in the file were not checked. {error.problem}"
            predicted.notes.append(Note("data", unchecked))
        job.commit()
        scored = {"name": upload.name, "path": output, "predicted": predicted, "monitoring": monitoring}
        return version.add_finding("scored", str(job.number), scored)

    return jobs.run(here, Job(f"Scoring {upload.name}", f"{version.address}/case", work, for_model=True))


@router.get("/found/scored/{key}/file")
def scored_file(version: OfVersion, key: str) -> Response:
    path = found(version.findings["scored"], key)["path"]
    return FileResponse(path, media_type="application/octet-stream", filename=f"scored{path.suffix}")
