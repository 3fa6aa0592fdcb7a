"""What every page shares: its form, its workspace, and how it answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from starlette.datastructures import QueryParams

from ladle.app.state import Dataset, Upload, Version, Workspace, found
from ladle.errors import LadleError, excerpt
from ladle.limits import MAX_FORM_BYTES, MAX_UPLOAD_BYTES
from ladle.templating import render


@dataclass(frozen=True)
class Visit:
    request: Request

    @property
    def space(self) -> Workspace:
        space: Workspace = self.request.app.state.space
        return space

    @property
    def root(self) -> str:
        return str(self.request.scope["root_path"])

    def page(self, name: str, status: int = 200, **content: Any) -> Response:
        shared = {"root": self.root, "space": self.space, "screen": name, "dataset": None, "version": None}
        shared["key_of"] = key_of
        text = render("ladle.app", f"{name}.html.jinja", **shared | content, upload_limit=MAX_UPLOAD_BYTES)
        return HTMLResponse(text.encode(errors="replace"), status)

    def go(self, address: str) -> Response:
        return RedirectResponse(self.root + address, 303)


Here = Annotated[Visit, Depends(Visit)]


def _checked_size(size: int, limit: int) -> None:
    if size > limit:
        raise LadleError(
            f"That is over the app's limit of {limit >> 20:,} MB. The ladle command takes larger files."
        )


async def _form(request: Request) -> QueryParams:
    body = b""
    async for chunk in request.stream():
        _checked_size(len(body := body + chunk), MAX_FORM_BYTES)
    return QueryParams(body)


async def _upload(here: Here, name: str) -> Upload:
    """The body is the file."""
    _checked_size(int(here.request.headers.get("content-length", 0)), MAX_UPLOAD_BYTES)
    upload = here.space.new_file(name)
    try:
        with upload.path.open("wb") as file:
            async for chunk in here.request.stream():
                _checked_size(file.tell() + len(chunk), MAX_UPLOAD_BYTES)
                file.write(chunk)
    except BaseException:
        upload.path.unlink(missing_ok=True)
        raise
    return upload


def _dataset(here: Here, number: int) -> Dataset:
    return found(here.space.datasets, number)


def _version(here: Here, number: int) -> Version:
    return found(here.space.versions, number)


Form = Annotated[QueryParams, Depends(_form)]
Uploaded = Annotated[Upload, Depends(_upload)]
OfDataset = Annotated[Dataset, Depends(_dataset)]
OfVersion = Annotated[Version, Depends(_version)]


def number_in(text: str, what: str, kind: type = int) -> Any:
    """None for a blank."""
    try:
        return kind(text) if text.strip() else None
    except ValueError as error:
        wanted = "a whole number" if kind is int else "a number"
        raise LadleError(f"{what} must be {wanted}, and not {excerpt(text)}.") from error


def picked(text: str, choices: list[Any]) -> Any:
    """Forms give users' own words by position, since a browser would change their line ends."""
    if not text.isdecimal() or int(text) >= len(choices):
        raise LadleError("That choice is no longer there. Reload the page.")
    return choices[int(text)]


def key_of(name: str) -> str:
    """What stands for a name in a form or an address. It gives nothing away at a glance, and outlasts a new order."""
    return sha256(name.encode(errors="backslashreplace")).hexdigest()[:12]


def named(key: str, names: Iterable[str]) -> str:
    for name in names:
        if key_of(name) == key:
            return name
    raise LadleError("The table no longer has a column or a value that this page shows. Reload the page.")


@dataclass(frozen=True)
class Window:
    """The part of a long list that a page shows."""

    start: int
    size: int
    total: int

    @classmethod
    def of(cls, start: int, size: int, total: int) -> "Window":
        return cls(min(max(start, 0), max(total - 1, 0)), size, total)

    @property
    def stop(self) -> int:
        return min(self.start + self.size, self.total)

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)
