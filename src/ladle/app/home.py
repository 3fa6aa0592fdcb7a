"""The first page: open a table, the demo or a saved model, or go back to earlier work."""

from collections.abc import Callable
from functools import partial

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import Dataset, Job, Upload, Version, Workspace
from ladle.app.web import Here, Uploaded
from ladle.errors import LadleError
from ladle.files.write import write_pieces
from ladle.model.model import load
from ladle.text import inert
from ladle.workflows import demo
from ladle.workflows.evidence import Evidence
from ladle.workflows.preview import Reading, preview

router = APIRouter()


def open_file(space: Workspace, upload: Upload) -> Job:
    def read_table(reading: Reading) -> Callable[[], str]:
        table = preview(str(upload.path), reading)
        return lambda: f"/tables/{space.add(space.datasets, Dataset, upload, reading, table).number}"

    def read_model(_: Reading) -> Callable[[], str]:
        try:
            evidence = Evidence(load(upload.path))
        except LadleError as error:
            raise LadleError(error.template.replace(str(upload.path), inert(upload.name))) from error
        make = partial(Version, family=upload.name, evidence=evidence, is_kept=True)
        return lambda: f"/models/{space.add(space.versions, make).number}"

    is_model = upload.path.suffix.lower() == ".json"
    return jobs.start(space, f"Reading {upload.name}", "/", read_model if is_model else read_table)


@router.get("/")
def home(here: Here) -> Response:
    return here.page("home", credit=demo.CREDIT)


@router.post("/open")
def open_upload(here: Here, upload: Uploaded) -> Response:
    return jobs.outcome(here, open_file(here.space, upload))


@router.post("/demo")
def open_demo(here: Here) -> Response:
    upload = here.space.new_file(demo.NAME)
    write_pieces([demo.demo_table()], upload.path)
    return jobs.outcome(here, open_file(here.space, upload))
