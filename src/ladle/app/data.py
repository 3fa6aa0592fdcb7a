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
from ladle.app.web import Form, Here, OfDataset, Visit, Window, named, number_in
from ladle.errors import LadleError, excerpt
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
        likely_id=dataset.proposal.person(dataset.proposal.target),
        columns=columns,
        shown=shown,
        cells=shown_rows(table, np.arange(rows.start, rows.stop), [c.name for c in shown.values()]),
        query={"row": rows.start + 1, "column": columns.start + 1, "find": find},
    )


def _reread(
    here: Visit,
    dataset: Dataset,
    change: Callable[[Reading], Reading] = lambda reading: reading,
    then: Callable[[], None] = lambda: None,
) -> Response:
    """After any earlier changes, read the table with this ``change`` and call ``then``. Go back to the same place."""
    place = f"/tables/{dataset.number}?{urlencode(here.request.query_params.multi_items())}"
    path = str(dataset.upload.path)

    def work(reading: Reading) -> Callable[[], str]:
        if reading.options != dataset.reading.options:
            reading = reading.for_file(path)
        table = dataset.table if reading == dataset.reading else preview(path, reading)

        def keep() -> str:
            dataset.reading, dataset.table = reading, table
            then()
            dataset.propose()
            return place

        return keep

    title = f"Reading {dataset.upload.name}"
    return jobs.outcome(here, jobs.start(here.space, title, place, work, dataset=dataset, change=change))


def _give_role(dataset: Dataset, name: str, use: str) -> None:
    dataset.ignore = (*(other for other in dataset.ignore if other != name), *[name] * (use == "ignore"))
    dataset.group = name if use == "group" else None if dataset.group == name else dataset.group


@router.post("/columns/{key}")
def use_column(here: Here, dataset: OfDataset, key: str, form: Form) -> Response:
    name, use = named(key, dataset.table.names), form.get("use", "")

    def with_kind(reading: Reading) -> Reading:
        named(key, dataset.table.names)  # an earlier change may have taken the column away
        if use in ("ignore", "group"):
            return reading
        ranks = [rank.strip() for rank in form.get("ranks", "").splitlines() if rank.strip()]
        if use == "ordinal" and len(ranks := ranks or values_of(dataset.table, name)) < 2:
            raise LadleError(f"Column {excerpt(name)} has too many values, or too few, to be put in order.")
        if name not in reading.kinds and use == dataset.table.columns[name].kind and "ranks" not in form:
            return reading
        return reading.remedied("kinds", (name, ranks if use == "ordinal" else use))

    return _reread(here, dataset, with_kind, lambda: _give_role(dataset, name, use))


@router.post("/columns/{key}/dates")
def order_dates(here: Here, dataset: OfDataset, key: str, form: Form) -> Response:
    name, order = named(key, dataset.table.names), form.get("order")
    return _reread(here, dataset, lambda now: replace(now, options=now.options.with_date_order(name, order)))


@router.post("/people")
def name_people(here: Here, dataset: OfDataset, form: Form) -> Response:
    answer = form.get("person", "")
    name = None if answer in ("", "nobody") else named(answer, dataset.table.names)

    def then() -> None:
        if name:
            _give_role(dataset, name, "group")
        else:
            dataset.group = False if answer else None

    return _reread(here, dataset, then=then)


@router.post("/reading")
def change_reading(here: Here, dataset: OfDataset, form: Form) -> Response:
    """The form holds only what the user changed, so that an older page does not undo a newer choice."""

    def rows(name: str) -> list[int]:
        return [number_in(text, "A row") for text in form.get(name, "").replace(",", " ").split()]

    values: dict[str, Any] = {
        **{name: form.get(name) or None for name in ("sheet", "encoding", "separator", "decimal")},
        "header_row": rows("header_row") or None,
        "skip_rows": rows("skip_rows"),
        "missing": [mark for mark in form.get("missing", "").splitlines() if mark.strip()],
        "last_year": number_in(form.get("last_year", ""), "The year"),
    }

    def change(reading: Reading) -> Reading:
        options = replace(reading.options, **{name: values[name] for name in values if name in form})
        if "date_order" in form:
            options = options.with_date_order("", form["date_order"])
        return replace(reading, options=options)

    return _reread(here, dataset, change)
