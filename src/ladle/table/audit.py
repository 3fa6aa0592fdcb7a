"""The audit: what was found in the training table, in words a user can check."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ladle.arrays import Array, run_edges
from ladle.errors import Note, excerpt, setting
from ladle.table.column import Column, LeftOut
from ladle.text import grid, plural

LISTED_COLUMNS, LISTED_SUSPECTS = 150, 10
GAP_CODE = re.compile(r"-1|-9|-?(9{2,}[0-9]?|8{3,}|7{3,})(\.9+)?")


@dataclass(frozen=True)
class ColumnAudit:
    name: str
    kind: str | None
    gaps: int
    left_out: LeftOut | None = None
    gives_label_away: bool = False


@dataclass(frozen=True)
class Audit:
    """What fitting found out about a table's rows and columns.

    ``conflicts`` counts the rows that share every feature with a row of another class. ``people`` is None where each
    row is taken for one.
    """

    rows: int = 0
    columns: tuple[ColumnAudit, ...] = ()
    conflicts: int = 0
    notes: tuple[Note, ...] = ()
    people: int | None = None

    @property
    def left_out(self) -> dict[str, LeftOut]:
        """The reason for each column that no rule may use."""
        return {column.name: column.left_out for column in self.columns if column.left_out}

    @property
    def suspicions(self) -> list[Note]:
        """Notes on columns that may leak the target, or may hold a code for a gap."""
        advice = "If it is not known at the time of prediction, leave it out."
        names = [excerpt(column.name) for column in self.columns if column.gives_label_away]
        leaks = [Note("suspect", f"Column {n} alone all but gives the label away. {advice}") for n in names]
        return leaks[:LISTED_SUSPECTS] + [n for n in self.notes if n.kind == "suspect"][:LISTED_SUSPECTS]

    @property
    def findings(self) -> list[str]:
        """The audit as sentences, without the list of columns."""
        found: list[str] = [*(note for note in self.notes if note.kind != "suspect"), *self.suspicions]
        if self.conflicts:
            found.append(f"{self.conflicts:,} rows have the same features as a row with another label.")
        return found

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(column) for column in self.columns]).set_index("name")

    @property
    def listed(self) -> tuple[ColumnAudit, ...]:
        """The columns that there is room to show, with those that were left out first."""
        if len(self.columns) <= LISTED_COLUMNS:
            return self.columns
        return tuple(sorted(self.columns, key=lambda column: not column.left_out)[:LISTED_COLUMNS])

    def __str__(self) -> str:
        listed = self.listed
        rows = [
            [c.name, c.kind or "", f"{c.gaps:,}", f"left out: {c.left_out}" if c.left_out else ""]
            for c in listed
        ]
        lines = [f"{plural(self.rows, 'row')}, {plural(len(self.columns), 'column')}.", ""]
        lines += grid([["column", "kind", "gaps", ""], *rows], "<<><")
        if len(listed) < len(self.columns):
            lines.append(f"... and {len(self.columns) - len(listed):,} more")
        return "\n".join([*lines, "", *self.findings]).rstrip()


def count_conflicts(row_hashes: Array, codes: Array) -> int:
    """How many rows share their features with a row of another class."""
    if not codes.any():
        return 0
    # The low bits make room for the class, so that one sort groups rows by features and then by label.
    keys = row_hashes << 7
    keys |= codes
    keys.sort()
    steps = keys[1:] ^ keys[:-1]
    mixed = keys[1:][(steps > 0) & (steps < 128)] >> 7 << 7
    mixed = mixed[run_edges(mixed)[:-1]]
    return int((keys.searchsorted(mixed | 127, "right") - keys.searchsorted(mixed)).sum())


def column_notes(column: Column, values: Array) -> Iterator[Note]:
    """Notes on how a column is written, and on an end value, such as 999, that may stand for "missing"."""
    name = f"Column {excerpt(column.name)}"
    yield from (Note("file", f"{name} {remark}.") for remark in column.notation.remarks)
    if column.kind != "number":
        return
    ends = {np.fmin.reduce(values).item(), np.fmax.reduce(values).item()}
    if 2**53 <= max(map(abs, ends)) < np.inf:
        yield Note("file", f"{name} has numbers so large that any difference past their 15th digit is lost.")
    for code in (end for end in ends if GAP_CODE.fullmatch(f"{end:.15g}")):
        is_code = values == code
        if is_code.mean() < 0.01 or is_code.sum() < 3:
            continue
        others = np.unique(values[~is_code & np.isfinite(values)])
        is_far = len(others) > 1 and code != -1 and np.abs(others - code).min() > np.ptp(others) / 2
        if is_far or (len(others) > 10 and code < 0 <= others[0]):
            text = (
                f"{name} holds {code:.15g} in {is_code.mean():.0%} of its rows, apart from its other values. "
                f"If that is a code for a gap, make those cells blank, or give it to {setting('missing')}."
            )
            yield Note("suspect", text)
