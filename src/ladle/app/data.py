"""Data: a table's rows and columns, and what the user corrects in them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import Dataset
from ladle.app.web import Form, Here, OfDataset, Visit, Window, number_in, picked
from ladle.errors import LadleError, excerpt
from ladle.files.source import ReadOptions
from ladle.table.table import name_key
from ladle.workflows.preview import Reading, describe_column, preview, shown_rows, values_of

router = APIRouter(prefix="/tables/{number}")
ROWS, COLUMNS = 8, 40


@router.get("")
def data(here: Here, dataset: OfDataset, row: int = 1, column: int = 1, find: str = "") -> Response:
    table = dataset.table
    places = [at for at, name in enumerate(table.names) if name_key(find) in name_key(name)]
    rows, columns = Window.of(row - 1, ROWS, len(table)), Window.of(column - 1, COLUMNS, len(places))
    shown = {at: describe_column(table, table.names[at]) for at in places[columns.span]}
    return here.page(
        "data",
        dataset=dataset,
        rows=rows,
        columns=columns,
        shown=shown,
        cells=shown_rows(table, np.arange(rows.start, rows.stop), [c.name for c in shown.values()]),
        query={"row": rows.start + 1, "column": columns.start + 1, "find": find},
    )


def _reread(
    here: Visit,
    dataset: Dataset,
    change: Callable[[Reading], Reading],
    then: Callable[[], None] = lambda: None,
) -> Response:
    """Read the table again with a ``change``, call ``then``, and go back to the same rows and columns."""
    place = f"/tables/{dataset.number}?{urlencode(here.request.query_params.multi_items())}"

    def work(reading: Reading) -> Callable[[], str]:
        before = dataset.reading
        table = dataset.table if reading == before else preview(str(dataset.upload.path), reading)

        def keep() -> str:
            if dataset.reading is not before:
                raise LadleError("The table was changed elsewhere in the meantime. Make this change again.")
            if table.names != dataset.table.names:
                dataset.ignore, dataset.group, dataset.draft = (), None, type(dataset.draft)()
            dataset.reading, dataset.table = reading, table
            then()
            return place

        return keep

    job = jobs.start(here.space, f"Reading {dataset.upload.name}", place, work, change(dataset.reading))
    return jobs.outcome(here, job)


@router.post("/columns/{at}")
def use_column(here: Here, dataset: OfDataset, at: str, form: Form) -> Response:
    name, use = picked(at, dataset.table.names), form.get("use", "")

    def with_kind(reading: Reading) -> Reading:
        if use in ("ignore", "group"):
            return reading
        ranks = [rank.strip() for rank in form.get("ranks", "").splitlines() if rank.strip()]
        if use == "ordinal" and len(ranks := ranks or values_of(dataset.table, name)) < 2:
            raise LadleError(f"Column {excerpt(name)} has too many values, or too few, to be put in order.")
        if name not in reading.kinds and use == dataset.table.columns[name].kind and "ranks" not in form:
            return reading
        return reading.remedied("kinds", (name, ranks if use == "ordinal" else use))

    def with_role() -> None:
        dataset.ignore = (*(other for other in dataset.ignore if other != name), *[name] * (use == "ignore"))
        dataset.group = name if use == "group" else None if dataset.group == name else dataset.group

    return _reread(here, dataset, with_kind, with_role)


@router.post("/reading")
def change_reading(here: Here, dataset: OfDataset, form: Form) -> Response:
    def rows(name: str) -> list[int]:
        return [number_in(text, "A row") for text in form.get(name, "").replace(",", " ").split()]

    plain = "sheet", "encoding", "separator", "decimal", "date_order"
    words: dict[str, Any] = {name: form.get(name) or None for name in plain}
    options = ReadOptions(
        **words,
        header_row=rows("header_row") or None,
        skip_rows=rows("skip_rows"),
        missing=[mark for mark in form.get("missing", "").splitlines() if mark.strip()],
        last_year=number_in(form.get("last_year", ""), "The year"),
    )
    old = dataset.reading.options
    if (options.sheet, options.header_rows) == (old.sheet, old.header_rows):
        return _reread(here, dataset, lambda now: replace(now, options=options))
    return _reread(here, dataset, lambda _: Reading(options))  # the kinds were given for other columns
