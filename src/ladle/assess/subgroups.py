"""An evaluation's figures again, for each value of a column."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.assess.evaluation import Evaluation
from ladle.assess.figures import OTHERS
from ladle.errors import LadleError, excerpt, require, setting
from ladle.limits import MIN_PEOPLE
from ladle.table.cells import spell
from ladle.table.identifiers import without_contacts
from ladle.table.table import Table

MOST_SUBGROUPS = 50


def levels_of(table: Table, by: Any) -> tuple[str | None, Array]:
    """A heading for the subgroups, if they come from columns, and each row's subgroup."""
    is_short_list = isinstance(by, list | tuple) and 0 < len(by) < 10 and len(by) != len(table)
    if isinstance(by, str):
        heading, cells = by, table[table.index.require(by, "for subgroups")]
    elif is_short_list and all(isinstance(name, str) for name in by):
        parts = [map(spell, levels_of(table, column)[1]) for column in by]
        heading, cells = ", ".join(by), pd.Series([", ".join(row) for row in zip(*parts, strict=True)])
    else:
        heading, cells = "", pd.Series(np.asarray(by, object))
    name = f"Column {excerpt(by)}" if isinstance(by, str) else setting("by")
    require(len(cells) == len(table), f"{name} has {len(cells)} values for {len(table)} rows.")
    if cells.nunique() > MOST_SUBGROUPS:
        raise LadleError(f"{name} has over {MOST_SUBGROUPS} values. Cut it into a few subgroups.")
    return heading or None, np.asarray(cells.astype(object).where(cells.notna(), "(blank)"))


def subgroups_of(result: Evaluation, levels: Array) -> dict[Any, Evaluation]:
    codes, names = pd.factorize(levels[result.cases.origin], sort=False)
    ranked = sorted(enumerate(names), key=lambda pair: (isinstance(pair[1], str), pair[1]))
    return parts_of(result, codes, ((at, n if without_contacts([str(n)]) else OTHERS) for at, n in ranked))


def parts_of(result: Evaluation, codes: Array, names: Iterable[tuple[int, Any]]) -> dict[Any, Evaluation]:
    """The figures for the rows of each code, by its name. Codes of too few people are pooled as "(others)"."""
    tested_codes = codes[result.rows]
    members: dict[Any, list[int]] = {}
    for code, name in names:
        if people := result.units[tested_codes == code].n_people:
            members.setdefault(name if people >= MIN_PEOPLE else OTHERS, []).append(code)

    def size(name: Any) -> int:
        return result.units[np.isin(tested_codes, members[name])].n_people

    # The pool may be one person too. Dropping it would not do, since the totals would still give it away.
    if OTHERS in members and size(OTHERS) < MIN_PEOPLE and len(members) > 1:
        members[OTHERS] += members.pop(min((name for name in members if name != OTHERS), key=size))
    return {name: result.among(np.flatnonzero(np.isin(codes, own))) for name, own in members.items()}
