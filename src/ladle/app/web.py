"""What every page shares: its form, its workspace, and how it answers."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Annotated, Any

import numpy as np
import pandas as pd
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from starlette.datastructures import QueryParams

from ladle.app.state import Version, Workspace, found
from ladle.errors import LadleError, excerpt, require, setting
from ladle.limits import MAX_FORM_BYTES, MAX_UPLOAD_BYTES
from ladle.model import printing
from ladle.outcomes.choosing import offered
from ladle.outcomes.estimates import title
from ladle.table.cells import spell
from ladle.table.table import Table
from ladle.templating import render
from ladle.workflows.datafile import DataFile
from ladle.workflows.dataset import Dataset


class Visit:
    def __init__(self, request: Request) -> None:
        self.space: Workspace = request.app.state.space
        self.root, self.query = request.scope["root_path"], request.query_params

    def page(self, name: str, version: Version | None = None, /, **content: Any) -> Response:
        shared = {"root": self.root, "space": self.space, "screen": name, "version": version, "dataset": None}
        helpers = {"key_of": key_of, "offered": offered, "printing": printing, "spell": spell, "title": title}
        content = shared | helpers | content
        text = render("ladle.app", f"{name}.html.jinja", **content, upload_limit=MAX_UPLOAD_BYTES)
        return HTMLResponse(text.encode(errors="replace"))

    def go(self, address: str) -> Response:
        return RedirectResponse(self.root + address, 303)


Here = Annotated[Visit, Depends(Visit)]


class Fields(QueryParams):
    """What a form holds. A control is named for its setting."""

    def number(self, name: str, kind: type = int, required: bool = False) -> Any:
        """None for a blank."""
        text = self.get(name, "").strip()
        require(text or not required, f"Give a number for {setting(name)}.")
        return number_in(text, setting(name), kind) if text else None

    def lines(self, name: str) -> list[str]:
        return [line for line in self.get(name, "").splitlines() if line.strip()]


def _checked_size(size: int, limit: int) -> None:
    advice = "The ladle command takes larger files."
    require(size <= limit, f"That is over the app's limit of {limit >> 20:,} MB. {advice}")


async def _form(request: Request) -> Fields:
    body = b""
    async for chunk in request.stream():
        _checked_size(len(body := body + chunk), MAX_FORM_BYTES)
    return Fields(body)


async def _upload(here: Here, request: Request, name: str) -> DataFile:
    """The body is the file."""
    _checked_size(int(request.headers.get("content-length", 0)), MAX_UPLOAD_BYTES)
    upload = here.space.new_file(name)
    try:
        with upload.path.open("wb") as file:
            async for chunk in request.stream():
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


Form = Annotated[Fields, Depends(_form)]
Uploaded = Annotated[DataFile, Depends(_upload)]
OfDataset = Annotated[Dataset, Depends(_dataset)]
OfVersion = Annotated[Version, Depends(_version)]


def number_in(text: str, what: str, kind: type = int) -> Any:
    try:
        return kind(text)
    except ValueError as error:
        wanted = "a whole number" if kind is int else "a number"
        raise LadleError(f"{what} must be {wanted}, and not {excerpt(text)}.") from error


def picked(text: str, choices: Sequence[Any]) -> Any:
    """The choice at the position that a form gives."""
    if not text.isdecimal() or int(text) >= len(choices):
        raise LadleError("That choice is no longer there. Reload the page.")
    return choices[int(text)]


def key_of(name: str) -> str:
    """What stands for a user's word in a form or an address, where a browser could show it or change its line ends."""
    return sha256(name.encode(errors="backslashreplace")).hexdigest()[:12]


def named(key: str, names: Iterable[str]) -> str:
    for name in names:
        if key_of(name) == key:
            return name
    raise LadleError("The table no longer has a column or a value that this page shows. Reload the page.")


class Window:
    """The part of a long list that a page shows."""

    def __init__(self, items: Any, start: int, size: int) -> None:
        self.size, self.total = size, len(items)
        self.start = max(min(start, self.total - 1), 0)
        self.stop = min(self.start + size, self.total)
        self.shown = items[self.start : self.stop]

    def cells(self, table: Table, names: Iterable[str], *more: pd.Series) -> list[tuple[Any, list[str]]]:
        """For a window on a table's rows: each one's number in its file, and its cells and those of ``more``."""
        part = table.take(rows := np.asarray(self.shown))
        columns = [*(part[name] for name in names), *(cells.iloc[rows] for cells in more)]
        texts = [["" if pd.isna(cell) else spell(cell) for cell in cells.astype(object)] for cells in columns]
        numbers = columns[0].index if columns else ()
        return [(number, cells) for number, *cells in zip(numbers, *texts, strict=True)]
