"""Who was studied: the columns that a model uses, by outcome. No figure in it is of fewer than five rows."""

import datetime
from collections.abc import Iterator

import numpy as np

from ladle.arrays import Array
from ladle.assess.cases import Cases
from ladle.limits import MIN_PEOPLE
from ladle.model.model import RuleModel
from ladle.numerals import grouped, rounded
from ladle.outcomes.units import Units
from ladle.table.cells import EPOCH
from ladle.table.column import Column
from ladle.text import plural

MOST_COLUMNS, MOST_CATEGORIES = 20, 4


def cohort(model: RuleModel, cases: Cases) -> tuple[str, list[list[str]]]:
    """A sentence, and a table of text."""
    target, units = cases.target, cases.units
    count, groups = round(units.cases.sum()), model.outcome.cohorts(target.actual)
    people = f" of {plural(units.n_people, 'person', 'people')}" if units.n_people < count else ""
    studied = plural(count, "row") + people + model.outcome.studied(target.actual, units)
    lines = [(model.target, values, False) for values in target.measures[:1]]
    for column in [c for c in model.evaluator.columns.values() if not c.is_structured][:MOST_COLUMNS]:
        lines += _lines(column, cases.table.read(column), units)
    rows = [["", *groups], ["Rows", *(f"{units.cases[own].sum():,.0f}" for own in groups.values())]]
    for name, values, is_date in lines:
        parts = ((values[own], units[own]) for own in groups.values())
        rows.append([name, *(_share(*p) if values.dtype == bool else _middle(*p, is_date) for p in parts)])
    return studied + ("" if cases.weights is None else " Shares and medians are weighted."), rows


def _lines(column: Column, values: Array, units: Units) -> Iterator[tuple[str, Array, bool]]:
    """For each line about a column: its name, a truth or a number for each row, and whether the numbers are dates."""
    gaps = column.gaps(values)
    if column.is_coded:
        sizes = np.bincount(values[~gaps], units.weight[~gaps], column.unseen)[: column.unseen]
        for code in sorted(np.argsort(-sizes, kind="stable")[: 1 if column.unseen == 2 else MOST_CATEGORIES]):
            yield f"{column.name}: {column.categories[code]}", values == code, False
    elif np.isin(values[~gaps], (0, 1)).all():
        yield f"{column.name}: 1", values == 1, False
    else:
        yield column.name, values, column.kind == "date"
    if gaps.any():
        yield f"{column.name}: blank", gaps, False


def _share(holds: Array, units: Units) -> str:
    if 0 < units.cases[holds].sum() < MIN_PEOPLE:
        return f"under {MIN_PEOPLE} rows"
    return f"{units[holds].total / (units.total or 1):.0%}"


def _middle(values: Array, units: Units, is_date: bool) -> str:
    values, units = values[is_filled := ~np.isnan(values)], units[is_filled]
    if units.cases.sum() < 2 * MIN_PEOPLE:
        return "too few"
    quartiles = units.quantiles(values, [0.25, 0.5, 0.75])
    spread = quartiles[2] - quartiles[0]
    low, middle, high = (
        f"{EPOCH + datetime.timedelta(seconds=v):%Y-%m}" if is_date else grouped(rounded(v, 3, spread))
        for v in quartiles
    )
    return f"{middle} ({low} to {high})"
