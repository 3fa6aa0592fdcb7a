"""Deciding each column's kind from its cells and its name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.arrays import Array
from ladle.errors import LadleError, check_choice, excerpt, setting
from ladle.table import identifiers, notation
from ladle.table.cells import PLAIN, is_numeric, read_numbers, refuse_cell, spell
from ladle.table.column import STRUCTURED, Coding, Column, Kind, LeftOut, fold
from ladle.table.table import NameIndex, Table

# A kind by name, or an ordinal column's categories from lowest to highest.
Declared = str | Sequence[Any]
UNRANKED = f"is not in the order given in {setting('kinds')}. Add it there."


def column_name(name: Any) -> Any:
    """A column's name, where the columns of an array may be given by position."""
    return f"x{name}" if isinstance(name, int | np.integer) and name is not False else name


def listed(value: Any) -> list[Any]:
    """A setting's value as a list, whether it is None, one item or several."""
    return [] if value is None else list(value) if pd.api.types.is_list_like(value) else [value]


def forbidden(forbid: Any, group: Any) -> list[Any]:
    """The columns that these two settings keep from the rules."""
    return [*listed(forbid), *listed(None if group is False else group)]


def checked_kinds(kinds: Any) -> Mapping[Any, Declared]:
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        wanted = f"map column names to their kinds, as in {setting('kinds', {'zip': 'category'})}"
        raise LadleError(f"{setting('kinds')} must {wanted}; got {excerpt(kinds)}.")
    for name, kind in kinds.items():
        if not isinstance(kind, list | tuple):
            check_choice(f"The kind of column {excerpt(name)}", kind, get_args(Kind))
    return kinds


def declared_kinds(kinds: Any, index: NameIndex) -> dict[str, Declared]:
    """The user's ``kinds``, checked, under the table's own names."""
    purpose = f"for {setting('kinds')}"
    return {index.require(column_name(name), purpose): kind for name, kind in checked_kinds(kinds).items()}


def kinds_of(columns: Iterable[Column]) -> dict[str, Declared]:
    """The ``kinds`` that give these columns again, with the order of ranks where that is known."""
    return {
        c.name: list(c.categories) if c.kind == "ordinal" and c.categories else str(c.kind) for c in columns
    }


def typed(table: Table, kinds: Any = None, forbid: Any = None) -> Table:
    """The table with each column's kind settled, unless it already is."""
    if table.columns:
        return table
    declared = declared_kinds(kinds, table.index)
    left_out = {table.index.require(column_name(n), "to forbid"): LeftOut.FORBIDDEN for n in listed(forbid)}
    columns = {name: Column(name, None) for name in table.names}
    for name in table.names:
        if name not in left_out:
            columns[name], reason = _fit_column(table, name, declared.get(name))
            if reason:
                left_out[name] = reason
    return replace(table, columns=columns, left_out=left_out)


def _fit_column(table: Table, name: str, declared: Declared | None) -> tuple[Column, LeftOut | None]:
    """The column as a model will know it, and why it is left out, if it is."""
    if name in table.file.hashed:
        return Column(name, None), table.file.hashed[name]
    cells = table[name]
    if cells.dtype.kind == "c":
        raise LadleError(f"Complex data not supported: column {excerpt(name)}.")
    if declared is None:
        found = _infer(table, name)
        if isinstance(found, LeftOut):
            return Column(name, None), found
        declared = found
    if declared == "ordinal" and is_numeric(cells):
        declared = "number"
    marks, label = table.file.gap_marks.get(name, ()), table.file.labels.get(name, "")
    coding = table.file.codings.get(name, Coding())
    if declared in ("number", "date", *STRUCTURED):
        style = _notation(table, name, str(declared))
        return Column(
            name, cast(Kind, declared), gap_marks=marks, notation=style, label=label, coding=coding
        ), None

    codes, texts = table.spellings(name)
    if declared == "category":
        categories = sorted(identifiers.without_contacts(texts), key=lambda text: (text.casefold(), text))
    else:
        categories = _ranked(cells, name, texts) if declared == "ordinal" else [*map(spell, declared)]
    if declared != "category" and len(identifiers.without_contacts(categories)) < len(categories):
        return Column(name, None), LeftOut.CONTACT
    aliases = _aliases(categories, {**_codes(coding), **table.file.spellings.get(name, {})})
    kind: Kind = "category" if declared == "category" else "ordinal"
    column = Column(name, kind, tuple(categories), aliases, marks, label=label)
    if kind == "ordinal":
        if len(set(categories)) < len(categories):
            raise LadleError(f"The order given for column {excerpt(name)} lists a value twice.")
        unlisted = np.array([*(column.code(text) == column.unseen for text in texts), False])
        if unlisted.any():
            refuse_cell(cells, name, unlisted[codes], UNRANKED)
    return column, None


def _infer(table: Table, name: str) -> str:
    """A kind, or else the reason to leave the column out."""
    cells, lone = table[name], len(table.positions) == 1
    if isinstance(cells.dtype, pd.CategoricalDtype):
        if identifiers.named_as_id(name) and identifiers.is_id_by_name(name, cells.nunique(), cells.count()):
            return LeftOut.IDENTIFIER
        if cells.dtype.ordered:
            return "ordinal"
        return _category_or_text(name, table.spellings(name)[1], cells.count())
    if cells.dtype.kind == "M":
        return "date"
    if is_numeric(cells):
        return _number_or_id(cells, name, lone)

    if cells.dtype == object and any(hasattr(cell, "edges") for cell in cells.dropna()[:1]):
        return "graph"
    codes, texts = table.spellings(name)
    filled = int((codes >= 0).sum())
    if identifiers.is_id_by_name(name, len(texts), filled):
        return LeftOut.IDENTIFIER
    kind = notation.text_kind(*_written(codes, texts)) if re.search(r"\d", "".join(texts[:2000])) else None
    if kind != "number":
        return kind or _category_or_text(name, texts, filled)
    is_long = max(map(len, texts)) > 15 and all(text.lstrip("-").isdigit() for text in texts)
    if is_long and len({*map(float, texts)}) < len({*map(int, texts)}):
        return LeftOut.INEXACT
    style = _notation(table, name, kind)
    values = pd.Series(read_numbers(cells, name, style))
    return kind if style.unit else _number_or_id(values, name, lone)


def _written(codes: Array, texts: list[str]) -> tuple[pa.Array, Array]:
    return notation.plain(pa.array(texts, pa.string())), np.bincount(codes[codes >= 0], minlength=len(texts))


def _notation(table: Table, name: str, kind: str) -> notation.Notation:
    if kind in STRUCTURED or table[name].dtype.kind != "O":
        return table.file.notations.get(name, PLAIN)
    return notation.notation_of(*_written(*table.spellings(name)), kind)


def _category_or_text(name: str, texts: list[str], filled: int) -> str:
    if identifiers.is_free_text(name, texts, filled):
        return LeftOut.FREE_TEXT
    others = identifiers.without_contacts(texts)
    if identifiers.names_a_contact(name):
        others = [text for text in others if not re.search(r"\d", text)]
    return LeftOut.CONTACT if 2 * len(others) < len(texts) else "category"


def _number_or_id(cells: pd.Series, name: str, lone: bool) -> str:
    if cells.dtype.kind == "f" and isinstance(cells.dtype, np.dtype):
        first = cells.to_numpy()[:64]
        if (first > np.floor(first)).any():  # most measurements end here, without a pass over the column
            return "number"
    values = read_numbers(cells, name)
    values = values[np.isfinite(values)]
    if not len(values) or (values > np.floor(values)).any():
        return "number"
    if max(-values.min(), values.max()) > 2**53 and len(np.unique(values)) < cells.nunique():
        return LeftOut.INEXACT
    if identifiers.names_a_contact(name) and values.min() >= 1e6:
        return LeftOut.CONTACT
    if identifiers.is_id_by_name(name, len(values), len(values)):  # cheap, before counting distinct values
        if identifiers.is_id_by_name(name, len(np.unique(values)), len(values)):
            return LeftOut.IDENTIFIER
        return "category" if identifiers.named_as_id(name) else "number"
    return LeftOut.IDENTIFIER if not lone and identifiers.is_serial_number(name, values) else "number"


def _ranked(cells: pd.Series, name: str, texts: list[str]) -> list[str]:
    """An ordinal column's categories, lowest first: as its dtype says, or by their leading numbers."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return [spell(category) for category in cells.dtype.categories]
    leads = {float(lead[0]): text for text in texts if (lead := re.match(r"-?\d+(\.\d+)?", text))}
    if len(leads) < len(texts):
        raise LadleError(
            f"The order of column {excerpt(name)} is not known. List it from lowest to highest: "
            f"{setting('kinds', {name: ['low', 'high']})}."
        )
    return [leads[lead] for lead in sorted(leads)]


def _codes(coding: Coding) -> dict[str, str]:
    """Each code's label, for data that comes without labels. Empty if a code could be taken for a label."""
    labels = {code: label.strip() for code, label in coding.labels}
    if any(labels.get(label, label) != label for label in labels.values()):
        return {}
    return labels | {f"{code}.0": label for code, label in labels.items() if code.lstrip("-").isdigit()}


def _aliases(categories: list[str], in_file: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """Further spellings of the categories: those found in the file, and those that databases give to booleans."""
    known = set(categories)
    aliases = {other: kept for other, kept in in_file.items() if kept in known and fold(other) != fold(kept)}
    if {fold(category) for category in categories} <= {"true", "false"}:
        for category in categories:
            digit = "1" if fold(category) == "true" else "0"
            aliases |= {digit: category, f"{digit}.0": category}
    return tuple(sorted(aliases.items()))
