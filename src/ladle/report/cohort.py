"""Who was studied: the columns that a model uses, by outcome. No figure in it is of fewer than five rows."""

import datetime
from collections.abc import Iterator

import numpy as np

from ladle.arrays import Array
from ladle.limits import MIN_PEOPLE
from ladle.model.model import RuleModel
from ladle.numerals import grouped, rounded
from ladle.outcomes.outcome import Target
from ladle.outcomes.units import Units
from ladle.table.cells import EPOCH
from ladle.table.column import Column
from ladle.table.table import Table

MOST_COLUMNS, MOST_CATEGORIES = 20, 4


def cohort(model: RuleModel, table: Table, target: Target, units: Units) -> list[list[str]]:
    """A heading and rows of text."""
    groups = model.outcome.cohorts(target.actual)
    rows = [["", *groups], ["Rows", *(f"{units.cases[own].sum():,.0f}" for own in groups.values())]]
    for values in target.measures[:1]:
        rows.append([model.target, *(_middle(values[own], units[own], False) for own in groups.values())])
    for column in [c for c in model.evaluator.columns.values() if not c.is_structured][:MOST_COLUMNS]:
        rows += _described(column, table.read(column), [*groups.values()], units)
    return rows


def _described(column: Column, values: Array, groups: list[Array], units: Units) -> Iterator[list[str]]:
    gaps = column.gaps(values)
    if column.is_coded:
        common = np.argsort(
            -np.bincount(values[~gaps], units.weight[~gaps], column.unseen)[: column.unseen], kind="stable"
        )
        for code in sorted(common[: 1 if column.unseen == 2 else MOST_CATEGORIES]):
            yield [
                f"{column.name}: {column.categories[code]}",
                *(_share(values[own] == code, units[own]) for own in groups),
            ]
    elif np.isin(values[~gaps], (0, 1)).all():
        yield [f"{column.name}: 1", *(_share(values[own] == 1, units[own]) for own in groups)]
    else:
        yield [
            column.name,
            *(_middle(values[own & ~gaps], units[own & ~gaps], column.kind == "date") for own in groups),
        ]
    if gaps.any():
        yield [f"{column.name}: blank", *(_share(gaps[own], units[own]) for own in groups)]


def _share(holds: Array, units: Units) -> str:
    if 0 < units.cases[holds].sum() < MIN_PEOPLE:
        return f"under {MIN_PEOPLE} rows"
    return f"{units[holds].total / (units.total or 1):.0%}"


def _middle(values: Array, units: Units, is_date: bool) -> str:
    if units.cases.sum() < 2 * MIN_PEOPLE:
        return "too few"
    quartiles = units.quantiles(values, [0.25, 0.5, 0.75])
    spread = quartiles[2] - quartiles[0]
    low, middle, high = (
        f"{EPOCH + datetime.timedelta(seconds=v):%Y-%m}" if is_date else grouped(rounded(v, 3, spread))
        for v in quartiles
    )
    return f"{middle} ({low} to {high})"
