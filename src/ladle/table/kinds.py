"""Deciding each column's kind from its cells and its name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.arrays import Array, all_whole
from ladle.errors import LadleError, check_choice, excerpt, setting
from ladle.table import identifiers, notation
from ladle.table.cells import PLAIN, is_numeric, read_numbers, refuse_cell, spell
from ladle.table.column import STRUCTURED, Coding, Column, Kind, LeftOut, fold
from ladle.table.table import NameIndex, Table

# A kind by name, or an ordinal column's categories from lowest to highest.
Declared = str | Sequence[Any]
# Some rows of a table are copied out if they have this few cells, or each read of a column would select them again.
HELD_CELLS = 2**20
_VALUE = f"{notation.ANY_NUMBER}|{notation.ANY_DATE}"
UNRANKED = f"is not in the order given in {setting('kinds')}. Add it there."


def column_name(name: Any) -> Any:
    """A column's name, where the columns of an array may be given by position."""
    return f"x{name}" if isinstance(name, int | np.integer) and name is not False else name


def listed(value: Any) -> list[Any]:
    """A setting's value as a list, whether it is None, one item or several."""
    return [] if value is None else list(value) if pd.api.types.is_list_like(value) else [value]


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
    if table.rows is not None and len(table) * len(table.names) <= HELD_CELLS:
        table = table.held()
    declared = declared_kinds(kinds, table.index)
    left_out = {table.index.require(column_name(n), "to forbid"): LeftOut.FORBIDDEN for n in listed(forbid)}
    columns = {name: Column(name, gap_marks=table.file.gap_marks.get(name, ())) for name in table.names}
    for name in (name for name in table.names if name not in left_out):
        found = table.file.hashed.get(name) or _typed_column(table, name, declared.get(name))
        if isinstance(found, LeftOut):
            left_out[name] = found
        else:
            columns[name] = found
    return replace(table, columns=columns, left_out=left_out)


def _typed_column(table: Table, name: str, declared: Declared | None) -> Column | LeftOut:
    """The column as a model will know it, or the reason to leave it out."""
    cells, file = table[name], table.file
    if cells.dtype.kind == "c":
        raise LadleError(f"Complex data not supported: column {excerpt(name)}.")
    kind = _infer(table, name, cells) if declared is None else declared
    if isinstance(kind, LeftOut):
        return kind
    kind = "number" if kind == "ordinal" and is_numeric(cells) else kind
    marks, label = file.gap_marks.get(name, ()), file.labels.get(name, "")
    coding = file.codings.get(name, Coding())
    if kind in ("number", "date", *STRUCTURED):
        is_written = cells.dtype.kind == "O" and kind not in STRUCTURED
        style = _notation(table, name, str(kind)) if is_written else file.notations.get(name, PLAIN)
        return Column(name, cast(Kind, kind), gap_marks=marks, notation=style, label=label, coding=coding)

    codes, texts = table.spellings(name)
    spelled = {**_codes(coding), **file.spellings.get(name, {})}
    if kind == "category":
        categories = sorted(identifiers.without_contacts(texts), key=lambda text: (text.casefold(), text))
        return Column(name, "category", tuple(categories), _aliases(categories, spelled), marks, label=label)
    ranks = _ranked(cells, name, texts) if kind == "ordinal" else [*map(spell, kind)]
    if len(identifiers.without_contacts(ranks)) < len(ranks):
        return LeftOut.CONTACT
    if len(set(ranks)) < len(ranks):
        raise LadleError(f"The order given for column {excerpt(name)} lists a value twice.")
    column = Column(name, "ordinal", tuple(ranks), _aliases(ranks, spelled), marks, label=label)
    if (unlisted := column.recode(codes, texts) == column.unseen).any():
        refuse_cell(cells, name, unlisted, UNRANKED)
    return column


def _infer(table: Table, name: str, cells: pd.Series) -> str:
    """A kind, or else the reason to leave the column out."""
    is_alone, is_categorical = len(table.names) == 1, isinstance(cells.dtype, pd.CategoricalDtype)
    if cells.dtype.kind == "M":
        return "date"
    if is_numeric(cells):
        return _number_or_id(cells, name, is_alone)
    if cells.dtype == object and any(hasattr(cell, "edges") for cell in cells.dropna()[:1]):
        return "graph"
    # pandas counts the values of an id much faster than they can all be spelled.
    is_counted = (is_categorical or isinstance(cells.dtype, pd.StringDtype)) and identifiers.named_as_id(name)
    if is_counted and identifiers.is_id_by_name(name, cells.nunique(), cells.count()):
        return LeftOut.IDENTIFIER
    if is_categorical and cells.dtype.ordered:
        return "ordinal"
    if is_categorical:
        return _category_or_text(name, table.spellings(name)[1], cells.count())
    codes, texts = table.spellings(name)
    if identifiers.is_id_by_name(name, len(texts), filled := int(np.count_nonzero(codes >= 0))):
        return LeftOut.IDENTIFIER
    kind = notation.text_kind(*_written(codes, texts)) if _may_be_values(texts) else None
    if kind != "number":
        return kind or _category_or_text(name, texts, filled)
    is_long = max(map(len, texts)) > 15 and all(text.lstrip("-").isdigit() for text in texts)
    if is_long and len({*map(float, texts)}) < len({*map(int, texts)}):
        return LeftOut.INEXACT
    style = _notation(table, name, kind)
    return kind if style.unit else _number_or_id(pd.Series(read_numbers(cells, name, style)), name, is_alone)


def _may_be_values(texts: list[str]) -> bool:
    """False if texts cannot be numbers or dates. Arrow, which decides that, takes long to compile its patterns."""
    with_digits = filter(re.compile(r"\d").search, texts)
    if len(texts) > notation.FEW_VALUES:  # enough to be amounts, times of day or months
        return any(with_digits)
    return any(not text.isascii() or re.fullmatch(_VALUE, text.strip()) for text in with_digits)


def _written(codes: Array, texts: list[str]) -> tuple[pa.Array, Array]:
    return notation.plain(pa.array(texts, pa.string())), np.bincount(codes[codes >= 0], minlength=len(texts))


def _notation(table: Table, name: str, kind: str) -> notation.Notation:
    return notation.notation_of(*_written(*table.spellings(name)), kind)


def _category_or_text(name: str, texts: list[str], filled: int) -> str:
    if identifiers.is_free_text(name, texts, filled):
        return LeftOut.FREE_TEXT
    others = identifiers.without_contacts(texts)
    if identifiers.names_a_contact(name):
        others = [text for text in others if not re.search(r"\d", text)]
    return LeftOut.CONTACT if 2 * len(others) < len(texts) else "category"


def _number_or_id(cells: pd.Series, name: str, is_alone: bool) -> str:
    values = read_numbers(cells, name)
    if not all_whole(values) or not len(values := values[np.isfinite(values)]):
        return "number"
    if max(-values.min(), values.max()) > 2**53 and len(np.unique(values)) < cells.nunique():
        return LeftOut.INEXACT
    if identifiers.names_a_contact(name) and values.min() >= 1e6:
        return LeftOut.CONTACT
    if identifiers.suggests_an_id(name):
        if identifiers.is_id_by_name(name, len(pd.unique(values)), len(values)):
            return LeftOut.IDENTIFIER
        return "category" if identifiers.named_as_id(name) else "number"
    return LeftOut.IDENTIFIER if not is_alone and identifiers.is_serial_number(name, values) else "number"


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
