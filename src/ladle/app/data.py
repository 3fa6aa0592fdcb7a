"""Data: a table's rows and columns, and what the user corrects in them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import Job
from ladle.app.web import Form, Here, OfDataset, Visit, Window, named, number_in
from ladle.errors import excerpt, require
from ladle.table.table import name_key
from ladle.workflows.datafile import DataFile
from ladle.workflows.dataset import Dataset

router = APIRouter(prefix="/tables/{number}")
ROWS, COLUMNS = 8, 40


@router.get("")
def data(here: Here, dataset: OfDataset, row: int = 1, column: int = 1, find: str = "") -> Response:
    table = dataset.table
    rows = Window(range(len(table)), row - 1, ROWS)
    columns = Window([name for name in table.names if name_key(find) in name_key(name)], column - 1, COLUMNS)
    query = {"row": rows.start + 1, "column": columns.start + 1, "find": find}
    cells = rows.cells(table, columns.shown)
    return here.page("data", dataset=dataset, rows=rows, columns=columns, cells=cells, query=query)


def _change(
    here: Visit,
    dataset: Dataset,
    reading: Callable[[Dataset], DataFile] = lambda now: now.file,
    roles: Callable[[Dataset], Dataset] = lambda now: now,
) -> Response:
    """After any earlier changes, read the table anew and set its columns' roles. Go back to the same place."""
    datasets, place = here.space.datasets, f"/tables/{dataset.number}?{here.query}"

    def work(job: Job) -> str:
        now = datasets[dataset.number]
        changed = roles(now.read_as(job.settled(reading(now))))
        job.commit()
        datasets[dataset.number] = changed
        return place

    return jobs.run(here, Job(f"Reading {dataset.file.name}", place, work, dataset=dataset.number))


@router.post("/columns/{key}")
def use_column(here: Here, dataset: OfDataset, key: str, form: Form) -> Response:
    name, use = named(key, dataset.table.names), form.get("use", "")

    def with_kind(now: Dataset) -> DataFile:
        named(key, now.table.names)  # an earlier change may have taken the column away
        is_as_found = name not in now.file.kinds and use == now.table.columns[name].kind
        if use in ("ignore", "group") or (is_as_found and "ranks" not in form):
            return now.file
        if use != "ordinal":
            return now.file.remedied("kinds", (name, use))
        ranks = [rank.strip() for rank in form.lines("ranks")] or now.values_of(name)
        require(ranks[1:], f"Column {excerpt(name)} has too many values, or too few, to be put in order.")
        return now.file.remedied("kinds", (name, ranks))

    return _change(here, dataset, with_kind, lambda now: now.with_role(name, use))


@router.post("/columns/{key}/dates")
def order_dates(here: Here, dataset: OfDataset, key: str, form: Form) -> Response:
    name, order = named(key, dataset.table.names), form.get("order", "")
    return _change(here, dataset, lambda now: now.file.remedied("date_order", f"{name}={order}"))


@router.post("/people")
def name_people(here: Here, dataset: OfDataset, form: Form) -> Response:
    if (answer := form.get("person", "")) in ("", "nobody"):
        return _change(here, dataset, roles=lambda now: replace(now, group=False if answer else None))
    name = named(answer, dataset.table.names)
    return _change(here, dataset, roles=lambda now: now.with_role(name, "group"))


@router.post("/reading")
def change_reading(here: Here, dataset: OfDataset, form: Form) -> Response:
    """The form holds only what the user changed, so that an older page does not undo a newer choice."""

    def rows(name: str) -> list[int]:
        return [number_in(text, "A row") for text in form.get(name, "").replace(",", " ").split()]

    values: dict[str, Any] = {
        **{name: form.get(name) or None for name in ("sheet", "encoding", "separator", "decimal")},
        "header_row": rows("header_row") or None,
        "skip_rows": rows("skip_rows"),
        "missing": form.lines("missing"),
        "last_year": form.number("last_year"),
    }

    def reading(now: Dataset) -> DataFile:
        options = replace(now.file.options, **{name: values[name] for name in values if name in form})
        file = replace(now.file, options=options)
        return file.remedied("date_order", form["date_order"]) if "date_order" in form else file

    return _change(here, dataset, reading)
