"""Long work: its progress, cancelling it, and settling a file that could be read two ways."""

import threading
import traceback
from dataclasses import replace

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app.state import Job, Workspace, found
from ladle.app.web import Form, Here, OfVersion, Visit, picked
from ladle.errors import LadleError
from ladle.progress import watched

router = APIRouter()
# Work that ends within this many seconds shows no page of progress.
PATIENCE = 0.8


def start(space: Workspace, job: Job) -> str:
    with space.lock:
        earlier = [other for other in space.running if other.dataset == job.dataset and not other.for_model]
        space.jobs[job.number] = job
    threading.Thread(target=_work, args=(job, earlier if job.dataset else []), daemon=True).start()
    return f"/jobs/{job.number}"


def _work(job: Job, earlier: list[Job]) -> None:
    def watch(step: str, share: float) -> None:
        if job.is_cancelled:
            raise InterruptedError
        job.step, job.share = step, share

    try:
        for other in earlier:
            other.ended.wait()
        with watched(watch):
            job.result = job.work(job)
    except LadleError as error:
        job.error = error
    except MemoryError:
        job.error = LadleError(
            "This needs more memory than the computer has free. Try fewer rows or columns."
        )
    except Exception:
        if not job.is_cancelled:
            traceback.print_exc()
        job.error = LadleError("Ladle met a fault of its own. The window that started it has the details.")
    finally:
        job.ended.set()


def run(here: Visit, job: Job) -> Response:
    """Start a job. Go to its result if it is quick, and otherwise to its own page."""
    address = start(here.space, job)
    job.ended.wait(PATIENCE)
    if job.error and not job.error.remedies:
        job.is_told = True
        raise job.error
    return here.go(job.result or address)


@router.get("/jobs/{number}")
def progress(here: Here, number: int) -> Response:
    job = found(here.space.jobs, number)
    job.ended.wait(0.25)
    if job.result or job.is_cancelled:
        return here.go(job.result or job.back)
    job.is_told = job.error is not None
    return here.page("job", job=job)


@router.post("/jobs/{number}/cancel")
def cancel(here: Here, number: int) -> Response:
    found(here.space.jobs, number).cancel()
    return progress(here, number)


@router.post("/jobs/{number}/settle")
def settle(here: Here, number: int, form: Form) -> Response:
    job = found(here.space.jobs, number)
    option, value = picked(form.get("remedy", ""), job.error.remedies if job.error else ())
    if value is None:
        value = form.number(option) if option == "last_year" else form.get(option) or None
    return run(here, replace(job, remedies=(*job.remedies, (option, value))))


@router.get("/models/{number}/found/{page}/{key}")
def finding(here: Here, version: OfVersion, page: str, key: str) -> Response:
    return here.page(page, version, found=found(found(version.findings, page), key), key=key)
