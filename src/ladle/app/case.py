"""A case: one typed into a form, or a whole file of them."""

from fastapi import APIRouter
from fastapi.responses import FileResponse, Response

from ladle.app import jobs
from ladle.app.state import Job, found
from ladle.app.web import Fields, Form, Here, OfVersion, Uploaded, key_of
from ladle.errors import LadleError, Note
from ladle.files.read import file_format
from ladle.workflows.case import Case, Field, case_fields, lazy_classifier, typed_row
from ladle.workflows.monitor import monitor_file
from ladle.workflows.predict import predict_file

router = APIRouter(prefix="/models/{number}")


def _typed_in(field: Field, draft: Fields) -> str:
    text = draft.get(key_of(field.column.name), "")
    return {key_of(choice): choice for choice in field.choices}.get(text, "") if field.choices else text


@router.api_route("/case", methods=["GET", "POST"])
def case(here: Here, version: OfVersion, draft: Form) -> Response:
    """The page for a draft. Nothing is kept."""
    evidence, model = version.evidence, version.evidence.model
    can_be_lazy = bool(model.classes and evidence.training)
    fields, answer, opinion, problem = case_fields(model), None, None, ""
    try:
        if lazy := lazy_classifier(evidence) if can_be_lazy and "lazy" in draft else None:
            fields = case_fields(model, lazy)
        typed = {field.column.name: text for field in fields if (text := _typed_in(field, draft))}
        # An untouched form must not read as a verdict.
        answer = Case(model, typed) if typed or not model.rules else None
        opinion = lazy.explain(typed_row(lazy.columns_, typed))[0] if lazy and typed else None
    except LadleError as error:
        problem = error.problem
    form = {"draft": draft, "fields": fields, "can_be_lazy": can_be_lazy}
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
