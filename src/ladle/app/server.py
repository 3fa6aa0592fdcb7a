"""Putting the pages together, and serving them to this machine alone."""

import secrets
import socket
import tempfile
import threading
import warnings
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException

from ladle.app import case, data, editor, evidence, fit, home, jobs, keep, rules
from ladle.app.guard import Guard
from ladle.app.state import Workspace, found
from ladle.app.web import Visit
from ladle.app.words import screen_word
from ladle.errors import LadleError, LadleWarning, setting, wording
from ladle.files.read import copy_stream
from ladle.workflows.datafile import DataFile
from ladle.workflows.rehearsal import rehearse

HOST = "127.0.0.1"
STATIC = {
    "app.css": ("text/css", [("ladle.report", "templates/report.css"), ("ladle.app", "static/app.css")]),
    "app.js": ("text/javascript", [("ladle.app", "static/app.js")]),
}


def _static(name: str) -> Response:
    kind, parts = found(STATIC, name)
    content = b"".join(files(package).joinpath(path).read_bytes() for package, path in parts)
    return Response(content, media_type=kind)


def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, OSError):
        error = LadleError(f"The file could not be held: {error.strerror}.")
    problem = error.problem if isinstance(error, LadleError) else None
    response = Visit(request).page("problem", problem=problem or "There is nothing at this address.")
    response.status_code = 400 if problem else 404
    return response


def build(space: Workspace) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.space = space
    for pages in (home, jobs, data, fit, rules, editor, evidence, case, keep):
        app.include_router(pages.router)
    app.get("/static/{name}")(_static)
    for kind in (LadleError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _problem)
    return app


def serve(path: str | None, port: int, announce: Callable[[str], None]) -> None:
    """Run until stopped. ``announce`` is given the address once the port is open."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        taken = f"Cannot listen on port {port}: it is in use, or reserved."
        raise LadleError(f"{taken} Give another {setting('port')}.") from error
    scratch = tempfile.TemporaryDirectory(prefix="ladle-", ignore_cleanup_errors=True)
    with listener, scratch as folder, wording(screen_word):
        warnings.simplefilter("ignore", LadleWarning)  # the pages show the same notes
        space, token = Workspace(Path(folder)), secrets.token_urlsafe(24)
        host, page = f"{HOST}:{listener.getsockname()[1]}".removesuffix(":80"), "/"
        if path is not None:
            page = jobs.start(space, home.opening(space, _given(space, path)))
        config = uvicorn.Config(
            Guard(build(space), host, token),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        announce(f"http://{host}/{token}{page}")
        threading.Thread(target=rehearse, daemon=True).start()  # so that a first fit need not wait to compile
        uvicorn.Server(config).run([listener])


def _given(space: Workspace, path: str) -> DataFile:
    """The file that the command names. It is read where it lies, unless it is standard input."""
    if path != "-":
        Path(path).stat()
        return DataFile(path, Path(path))
    upload = space.new_file("data.csv")
    copy_stream(path, upload.path)
    return upload
