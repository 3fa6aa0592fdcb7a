"""An evaluation's figures again, for each value of a column."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError, excerpt, setting
from ladle.limits import MIN_PEOPLE
from ladle.table.cells import spell
from ladle.table.identifiers import without_contacts
from ladle.table.table import Table

MOST_SUBGROUPS = 50


def _are_names(by: Any) -> bool:
    return isinstance(by, list | tuple) and 0 < len(by) < 10 and all(isinstance(name, str) for name in by)


def levels_of(table: Table, by: Any) -> Array:
    if isinstance(by, str):
        name, cells = f"Column {excerpt(by)}", table[table.index.require(by, "for subgroups")]
    elif _are_names(by) and len(by) != len(table):
        parts = [[*map(spell, levels_of(table, column))] for column in by]
        name, cells = setting("by"), pd.Series([", ".join(row) for row in zip(*parts, strict=True)])
    else:
        name, cells = setting("by"), pd.Series(np.asarray(by, object))
    if len(cells) != len(table):
        raise LadleError(f"{name} has {len(cells)} values for {len(table)} rows.")
    if cells.nunique() > MOST_SUBGROUPS:
        raise LadleError(f"{name} has over {MOST_SUBGROUPS} values. Cut it into a few subgroups.")
    return np.asarray(cells.astype(object).where(cells.notna(), "(blank)"))


def with_subgroups(result: Evaluation, by: Any, levels: Array | None) -> Evaluation:
    """The evaluation with figures for each level. Levels of too few people are pooled as "(others)"."""
    if levels is None:
        return result
    codes, names = pd.factorize(levels, sort=False)
    tested_codes = codes[result.rows]
    members: dict[Any, list[int]] = {}
    for code, name in sorted(enumerate(names), key=lambda pair: (isinstance(pair[1], str), pair[1])):
        is_named = result.units[tested_codes == code].n_people >= MIN_PEOPLE and without_contacts([str(name)])
        members.setdefault(name if is_named else "(others)", []).append(code)
    subgroups = {}
    for name, own in members.items():
        folds = (replace(fold.among(np.isin(codes[fold.rows], own)), uncovered=None) for fold in result.folds)
        if tested := tuple(fold for fold in folds if len(fold.rows)):
            subgroups[name] = replace(result, folds=tested, stability=(), baselines={}, design=None)
    name = by if isinstance(by, str) else ", ".join(by) if _are_names(by) and len(by) != len(levels) else None
    return replace(result, subgroups=subgroups, by=name)
