"""Settling the person that each row belongs to: as the user says, by a guessed id, or as the copies of one row."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ladle.arrays import Array, all_whole
from ladle.errors import LadleError, Note, excerpt, setting
from ladle.table import fingerprint, identifiers
from ladle.table.cells import spellings
from ladle.table.column import Column, LeftOut
from ladle.table.copies import are_beyond_chance, equal_rows
from ladle.table.guessing import Guess, guess_ids
from ladle.table.table import People, Table, people_by_code
from ladle.text import plural


class Outcomes(Protocol):
    """What is needed here of a ``Target``, which belongs to a higher layer."""

    @property
    def values(self) -> Array: ...
    @property
    def codes(self) -> Array: ...
    def hashed(self, row_hashes: Array) -> Array: ...


def with_people(
    table: Table,
    target: Outcomes,
    group: Any = None,
    declared: Collection[str] = (),
    weights: Array | None = None,
) -> Table:
    """A typed table with its ``people`` settled, unless they already are.

    ``group`` is a column's name, a value for each row, None to look for an id, or False not to. Without an id,
    the copies of a row are one person, unless chance could have made them.
    """
    if isinstance(group, str):
        if table.people is not None and table.people.column == table.index.get(group):
            return table
        name = table.index.require(group, "to group by")
        left_out = {**table.left_out, name: LeftOut.GROUP}  # typing the table had only marked it as forbidden
        return replace(table, left_out=left_out, people=People(_codes(table, table[name]), name))
    if group is not None and group is not False:
        if len(group) != len(table):
            raise LadleError(f"{setting('groups')} has {len(group)} values for {len(table)} rows.")
        return replace(table, people=People(_codes(table, pd.Series(np.asarray(group, object)))))
    if table.people is not None:
        return table
    if weights is not None and (not all_whole(weights) or (weights == 1).all()):
        weights = None  # fractional weights do not count rows
    outcomes = target.hashed(np.zeros(len(table), np.uint64))
    first, copy_of = equal_rows(table, outcomes, weights is not None) or (np.arange(len(table)), None)
    # Ids are guessed without the copies, so that those give the same answer as whole weights do.
    distinct = table if copy_of is None else table.take(first)
    guesses = [] if group is False else guess_ids(distinct, target.values[first])
    if guesses and guesses[0].is_sure and guesses[0].column.name not in declared:
        return _with_guess(table, guesses, declared)
    if copy_of is not None:
        counts = np.bincount(copy_of, weights)
        if are_beyond_chance(counts, distinct, outcomes[first], target.codes[first]):
            return _with_copies(table, distinct, copy_of, declared)
    if not guesses:
        return replace(table, people=People())
    # Giving the likeliest id a kind overrules the guess. The next likeliest does not take its place.
    doubt = "it was given a kind" if guesses[0].is_sure else "it may as well be a factor of an experiment"
    caution = (
        f"Column {excerpt(guesses[0].column.name)} looks like an id, since {guesses[0].why}, but {doubt}. "
        f"If it says whose row each is, the figures are optimistic: name it with {setting('group')}. If each row is "
        f"its own case, say so with {setting('group', False)}."
    )
    return replace(table, people=People(note=Note("people", caution)))


def _with_guess(table: Table, guesses: list[Guess], declared: Collection[str]) -> Table:
    best, *others = guesses
    name, codes = best.column.name, _codes(table, table[best.column.name])
    note = Note(
        "people",
        f"Column {excerpt(name)} is taken to say whose row each is, since {best.why}. So "
        f"{'no rule uses it, and ' if best.is_code else ''}the rows count as "
        f"{plural(int(codes.max()) + 1, 'person', 'people')}. If another column is the id, name it with "
        f"{setting('group')}. If there is none, say so with {setting('group', False)}, or give this one's kind in "
        f"{setting('kinds')}.",
    )
    # Another id, each of whose values belongs to one person, is left out too.
    twins = (g.column.name for g in others if g.column.is_serial or g.column.is_text)
    ids = [n for n in twins if n not in declared and people_by_code(_codes(table, table[n]), codes).max() < 2]
    return _with_ids(table, [name, *ids] if best.is_code else ids, People(codes, name, note))


def _with_copies(table: Table, distinct: Table, codes: Array, declared: Collection[str]) -> Table:
    note = Note(
        "people",
        "Rows are repeated, or have whole weights, far more than chance would explain. So the copies of a row count "
        f"once as evidence and stay in one fold, which leaves {plural(len(distinct), 'case')}.",
    )
    # Typing the table took a serial number for a measurement if it was copied along with its row.
    numbers = [c for c in table.usable if c.kind == "number" and c.name not in declared]
    ids = [c.name for c in numbers if identifiers.is_serial_number(c.name, distinct.read(c))]
    # A column named like an id may have been copied too. It is then the name for these people.
    named = (name for name in sorted(table.left_out) if identifiers.names_a_person(name))
    id_column = next((name for name in named if distinct[name].nunique() == len(distinct)), None)
    people = People(codes, id_column, note, are_copies=True)
    return _with_ids(table, ids if len(table.names) > 1 else [], people)


def _with_ids(table: Table, names: list[str], people: People) -> Table:
    table = table.without(names, LeftOut.IDENTIFIER).with_columns(map(Column, names))
    return replace(table, people=people)


def _codes(table: Table, cells: pd.Series) -> Array:
    """A number for each row's person. Rows without an id are one person only if they are equal."""
    rows, names = spellings(cells, "groups")
    hashes = np.append(pd.util.hash_array(np.array(names, object), categorize=False), np.uint64(0))
    if (blank := np.flatnonzero(rows < 0)).size:
        rows = rows.astype(np.int64)
        rows[blank] = len(hashes) + np.arange(len(blank))
        hashes = np.append(hashes, fingerprint.row_hashes(table.take(blank), table.usable))
    hashes[len(names)] = hashes[rows[0]]
    return np.asarray(np.unique(hashes, return_inverse=True)[1].astype(np.int32)[rows])
