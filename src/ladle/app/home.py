"""The first page: open a table, the demo or a saved model, or go back to earlier work."""

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import Job, Version, Workspace, new_number
from ladle.app.web import Here, Uploaded
from ladle.errors import LadleError
from ladle.files.write import write_pieces
from ladle.model.model import load
from ladle.text import inert
from ladle.workflows import demo
from ladle.workflows.datafile import DataFile
from ladle.workflows.dataset import Dataset, typed_table
from ladle.workflows.evidence import Evidence

router = APIRouter()


def opening(space: Workspace, upload: DataFile) -> Job:
    def read_table(job: Job) -> str:
        dataset = Dataset(new_number(), file := job.settled(upload), typed_table(file))
        job.commit()
        space.datasets[dataset.number] = dataset
        return f"/tables/{dataset.number}"

    def read_model(job: Job) -> str:
        try:
            version = Version(upload.name, Evidence(load(upload.path)))
        except LadleError as error:
            raise LadleError(error.template.replace(str(upload.path), inert(upload.name))) from error
        version.is_kept = True
        job.commit()
        return space.add(version)

    is_model = upload.path.suffix.lower() == ".json"
    return Job(f"Reading {upload.name}", "/", read_model if is_model else read_table)


@router.get("/")
def home(here: Here) -> Response:
    return here.page("home", credit=demo.CREDIT)


@router.post("/open")
def open_upload(here: Here, upload: Uploaded) -> Response:
    return jobs.run(here, opening(here.space, upload))


@router.post("/demo")
def open_demo(here: Here) -> Response:
    upload = here.space.new_file(demo.NAME)
    write_pieces([demo.demo_table()], upload.path)
    return open_upload(here, upload)
