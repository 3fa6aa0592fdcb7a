"""Long work: its progress, cancelling it, and settling a file that could be read two ways."""

import threading
import traceback
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app.state import Dataset, Job, Workspace, found
from ladle.app.web import Form, Here, Visit, number_in, picked
from ladle.errors import LadleError, excerpt
from ladle.progress import watched
from ladle.workflows.preview import Reading

router = APIRouter(prefix="/jobs/{number}")
# Work that ends within this many seconds shows no page of progress.
PATIENCE = 0.8


def start(
    space: Workspace,
    title: str,
    back: str,
    work: Callable[[Reading], Callable[[], str]],
    reading: Reading | None = None,
    for_model: bool = False,
    dataset: Dataset | None = None,
    change: Callable[[Reading], Reading] = lambda reading: reading,
) -> Job:
    with space.lock:
        changing = [job for job in space.running if dataset and job.dataset is dataset and not job.for_model]
        job = space.add(space.jobs, Job, title, back, work, reading or Reading(), for_model, dataset, change)
    threading.Thread(target=_run, args=(space, job, changing), daemon=True).start()
    return job


def _run(space: Workspace, job: Job, earlier: list[Job]) -> None:
    def watch(step: str, share: float) -> None:
        if job.is_cancelled:
            raise InterruptedError
        job.step, job.share = step, share

    try:
        for other in earlier:
            other.ended.wait()
        with watched(watch):
            keep = job.work(job.change(job.dataset.reading if job.dataset else job.reading))
        with space.lock:
            job.result = None if job.is_cancelled else keep()
            job.ended.set()
    except LadleError as error:
        job.error = error
    except MemoryError:
        advice = "Try fewer rows or columns."
        job.error = LadleError(f"This needs more memory than the computer has free. {advice}")
    except Exception:
        if not job.is_cancelled:
            traceback.print_exc()
        job.error = LadleError("Ladle met a fault of its own. The window that started it has the details.")
    finally:
        job.ended.set()


def outcome(here: Visit, job: Job) -> Response:
    """The result of quick work, or else the job's own page."""
    job.ended.wait(PATIENCE)
    if job.error and not job.error.remedies:
        job.is_told = True
        raise job.error
    return here.go(job.result or f"/jobs/{job.number}")


def remedy_label(option: str, value: Any) -> str:
    match option, value:
        case "header_row", [0]:
            return "There are no column names"
        case "header_row", rows:
            return f"The names are in row{'s' * (len(rows) > 1)} {' and '.join(map(str, rows))}"
        case "missing", (_, mark):
            return f"{excerpt(mark)} marks a gap"
        case "kinds", (column, _):
            return f"Read {excerpt(column)} as categories"
        case "sheet", name:
            return f"Use sheet {excerpt(name)}"
        case "skip_rows", row:
            return f"Skip row {row}"
        case "decimal", mark:
            return f"1{mark}5 is one and a half"
    return "The day comes first" if value == "dmy" else "The month comes first"


@router.get("")
def progress(here: Here, number: int) -> Response:
    job = found(here.space.jobs, number)
    job.ended.wait(0.25)
    if job.result or job.is_cancelled:
        return here.go(job.result or job.back)
    job.is_told = job.error is not None
    return here.page("job", job=job, remedy_label=remedy_label)


@router.post("/cancel")
def cancel(here: Here, number: int) -> Response:
    job = found(here.space.jobs, number)
    with here.space.lock:
        job.is_cancelled = job.result is None
        job.ended.set()
    return here.go(job.result or job.back)


@router.post("/settle")
def settle(here: Here, number: int, form: Form) -> Response:
    job = found(here.space.jobs, number)
    option, value = picked(form.get("remedy", ""), [*job.error.remedies] if job.error else [])
    if value is None:
        text = form.get(option, "")
        value = number_in(text, "The year") if option == "last_year" else text or None

    def change(reading: Reading) -> Reading:
        return job.change(reading).remedied(option, value)

    again = start(here.space, job.title, job.back, job.work, job.reading, job.for_model, job.dataset, change)
    return outcome(here, again)
