"""A file's decimal mark and order of day and month: settled once, from all its cells, and never guessed."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array
from ladle.errors import LadleError, Note, excerpt, setting
from ladle.files.source import ReadOptions, Source
from ladle.table import notation
from ladle.table.cells import PLAIN, refuse_cell, wanted_number
from ladle.table.notation import MARKS, DateOrder, Mark, Notation

_ORDERS: tuple[DateOrder, DateOrder] = ("dmy", "mdy")
_WAYS = {"decimal": MARKS, "date_order": _ORDERS}
_USUAL_GAPS = pa.array(["", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "?", "."])


class DistinctStrings:
    """A column of text as its distinct spellings, so that each is examined once."""

    def __init__(self, cells: pd.Series, name: str, options: ReadOptions) -> None:
        self.cells, self.name = cells, name
        is_coded = isinstance(cells.dtype, pd.ArrowDtype | pd.CategoricalDtype)
        self.codes, distinct = (cells if is_coded else cells.astype("str")).array.factorize()
        self.raw = pa.chunked_array(pa.array(distinct.astype("str"), pa.string())).combine_chunks()
        self.texts = notation.plain(self.raw)
        self.counts = np.bincount(self.codes + 1, minlength=len(distinct) + 1)[1:]
        if marks := options.gap_marks(name):
            is_gap = pc.is_in(pc.utf8_lower(self.texts), pa.array([mark.lower() for mark in marks]))
            self.texts = pc.if_else(is_gap, "", self.texts)

    @cached_property
    def is_bare(self) -> bool:
        """Whether every spelling is a bare number or blank, in which case most regular expressions can be skipped."""
        return bool(notation.matches(self.texts, notation.BARE_NUMBER).all())

    def per_row(self, per_text: Array, for_gaps: object) -> Array:
        return np.asarray(np.append(per_text, np.array([for_gaps], per_text.dtype))[self.codes])

    def first(self, chosen: Array) -> str:
        """Where the first row with a chosen spelling is, and what it holds."""
        at = int(np.argmax(self.per_row(chosen, False)))
        return f"row {self.cells.index[at]}: {excerpt(self.cells.iloc[at])}"


def plain_numbers(cells: pd.Series) -> tuple[Array, pd.Series] | None:
    """The values of a long column that Arrow can cast, and enough of its cells to show how they are written.

    None if it is not all plain numbers, or might be codes. This is only a faster way to the same result.
    """
    if len(cells) < 500 or not isinstance(cells.dtype, pd.StringDtype):
        return None
    texts = pa.chunked_array(pa.array(cells, pa.large_string()))
    try:
        pc.if_else(pc.is_in(texts[:50], _USUAL_GAPS), None, texts[:50]).cast(pa.float64())
        parts = [_cast(chunk) for chunk in texts.chunks if len(chunk)]
    except pa.ArrowInvalid:
        return None
    values = np.concatenate(parts)
    fractions = np.flatnonzero(values > np.floor(values))
    return values, cells.iloc[np.union1d(np.arange(200), fractions[:: len(fractions) // 200 + 1])]


def _cast(texts: pa.Array) -> Array:
    offsets = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset : texts.offset + len(texts) + 1]
    data, lengths = np.frombuffer(texts.buffers()[2] or b"0", np.uint8), np.diff(offsets)
    zeros = offsets[:-1][(lengths > 1) & (data.take(offsets[:-1], mode="clip") == ord("0"))]
    if (data[zeros + 1] >= ord("0")).any():
        raise pa.ArrowInvalid("a leading zero")
    try:
        numbers = (texts if lengths.all() else pc.if_else(lengths > 0, texts, None)).cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = pc.if_else(pc.is_in(texts, _USUAL_GAPS), None, texts).cast(pa.float64())
    values = np.asarray(numbers)
    if (np.abs(values) >= 1e15).any():
        raise pa.ArrowInvalid("a long code")
    return values


def _either(option: str) -> str:
    return " or ".join(setting(option, way) for way in _WAYS[option])


class Conventions:
    """Infers a file's decimal mark and date order, and converts its columns by them.

    Call ``observe`` on every piece before ``convert``, unless the column ``is_plain``. Whatever the file leaves
    ambiguous is settled by the ``trained`` notation of a model's columns, if there is one.
    """

    def __init__(self, source: Source, trained: Mapping[str, Notation] | None = None) -> None:
        self.options, self.separator, self.trained = source.options, source.separator, trained or {}
        # For each column, the first cell that gives each sort of evidence.
        self.seen: dict[str, dict[str, str]] = defaultdict(dict)
        self.in_file: set[str] = set()
        self.notes: dict[str, Note] = {}

    def observe(self, written: DistinctStrings, kind: str) -> None:
        seen, texts = self.seen[written.name], written.texts
        is_bare = kind == "number" and written.is_bare
        for sort, shown in (
            notation.bare_evidence(texts) if is_bare else notation.evidence(texts, kind)
        ).items():
            if sort not in seen and shown.any():
                seen[sort] = written.first(shown)
        self.in_file.update(seen)

    def is_plain(self, name: str) -> bool:
        """Whether the column's cells so far read one way, whatever the rest of the file shows."""
        seen = self.seen[name].keys() - {"under 1000", "year first, early", "year first, late"}
        return not seen or seen - {"doubt ."} == {"."}

    def _settled(self, name: str, option: str) -> str | None:
        """The decimal mark or date order that the column's cells prove or, failing that, the rest of the file's."""
        ways = _WAYS[option]
        own = [way for way in ways if way in self.seen[name]]
        if len(own) == 2:
            problem = f"is not written the same way as {self.seen[name][own[0]]}."
            self._refuse(name, own[1], problem, option, f"Correct one, or see {setting(option)}.")
        proved = own or [way for way in ways if way in self.in_file]
        return proved[0] if len(proved) == 1 else None

    def _refuse(self, name: str, sort: str, problem: str, option: str = "", advice: str = "") -> NoReturn:
        """Raise an error about the column's first cell that gave this ``sort`` of evidence."""
        remedies = ((option, way) for way in _WAYS.get(option, ()))
        raise LadleError(f"Column {excerpt(name)}, {self.seen[name][sort]} {problem}", advice, remedies)

    def _as_trained(self, name: str) -> Notation:
        return self.trained.get(name, PLAIN)

    def mark(self, name: str) -> Mark:
        if self.options.decimal:
            return self.options.decimal
        seen, trained = self.seen[name], self._as_trained(name)
        mark = self._settled(name, "decimal") or trained.decimal
        is_usual = self.separator != ";" and "," not in self.in_file
        if mark is None and is_usual and not ("under 1000" in seen and name not in self.trained):
            mark = "."
        # Only where commas do not separate the cells is a decimal comma the usual reading of "2,4".
        may_be_list = self.separator in (",", None) and "no list" not in self.in_file
        if may_be_list and "," in seen and trained.decimal != ",":
            as_text = setting("kinds", {name: "category"})
            raise LadleError(
                f"Column {excerpt(name)}, {seen[',']} could be a decimal or a list of answers.",
                f"Give {setting('decimal', ',')} for a number, or {as_text} for text.",
                [("decimal", ","), ("kinds", (name, "category"))],
            )
        groups = f"grouped {mark}" in self.in_file or (trained.thousands and trained.decimal == mark)
        for sign in MARKS:
            if f"doubt {sign}" in seen and sign != mark and not groups:
                advice = f"Give {_either('decimal')} to say which."
                self._refuse(name, f"doubt {sign}", "could be thousands or a decimal.", "decimal", advice)
        return "," if mark == "," else "."

    def order(self, name: str) -> DateOrder:
        seen, trained = self.seen[name], self._as_trained(name)
        is_mixed = "year first, early" in seen and seen.keys() & _ORDERS
        if is_mixed and not seen.keys() & {"year first, late", "doubt"}:
            self._refuse(
                name,
                "year first, early",
                f"is stored as a date, and {seen.get('dmy') or seen['mdy']} as text. A spreadsheet converted just "
                "those that it could read, and may have turned their day and month round. Import them again as text.",
            )
        if given := self.options.date_orders.get(name) or self.options.date_orders.get(""):
            return "mdy" if given == "mdy" else "dmy"
        give = f"Give {_either('date_order')}"
        if "short year" in seen and not trained.last_year:
            advice = f"{give}, and see {setting('last_year')} for its century."
            self._refuse(name, "short year", "has a two-digit year.", "date_order", advice)
        order = self._settled(name, "date_order") or trained.date_order
        if order is None and "doubt" in seen:
            self._refuse(name, "doubt", "could have the day or the month first.", "date_order", f"{give}.")
        if "doubt" in seen and not seen.keys() & _ORDERS and order != trained.date_order:
            self._note_borrowed(name, str(order))
        return "mdy" if order == "mdy" else "dmy"

    def _note_borrowed(self, name: str, order: str) -> None:
        proof = next(other for other, seen in self.seen.items() if order in seen)
        first, other = ("day", "mdy") if order == "dmy" else ("month", "dmy")
        self.notes[name] = Note(
            "file",
            f"Column {excerpt(name)} could have the day or the month first. It is read with the {first} first, as "
            f"{excerpt(proof)} is. If that is wrong, give {setting('date_order', f'{name}={other}')}.",
        )

    def notation(self, written: DistinctStrings, kind: str) -> Notation:
        """A column's notation, with only those conventions that its own cells depend on."""
        name, seen, trained = written.name, self.seen[written.name], self._as_trained(written.name)
        if kind == "date":
            order = self.order(name)
            last_year = self.options.last_year or trained.last_year or notation.LAST_YEAR
            return Notation(
                date_order=order if seen.keys() & {*_ORDERS, "doubt", "short year"} else None,
                last_year=last_year if "short year" in seen else None,
            )
        mark = self.mark(name)
        thousands = bool(seen.keys() & {f"grouped {mark}", "doubt ," if mark == "." else "doubt ."})
        has_mark = (
            thousands
            or (mark == "," and bool(seen.keys() & {",", "doubt ,"}))
            or (mark == "." and "doubt ." in seen and self.options.decimal == ".")
        )
        unit, bounds = ("", False) if written.is_bare else notation.unit_of(written.texts, written.counts)
        unit = trained.unit if name in self.trained else unit
        return Notation(unit, mark if has_mark else None, thousands, bounds)

    def convert(self, written: DistinctStrings, kind: str) -> Array:
        """Each row's number or date. Text that does not mark a gap is refused."""
        name, texts, style = written.name, written.texts, self.notation(written, kind)
        if kind == "number" and written.is_bare and self.mark(name) == ".":
            numbers = pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.float64())
            return written.per_row(np.asarray(numbers), np.nan)
        if kind == "number":
            values = notation.parse_numbers(texts, self.mark(name), style.unit)
        else:
            values = notation.parse_dates(texts, style.date_order, style.last_year)
        stray = written.per_row(np.isnan(values) & ~notation.matches(texts, notation.GAP_WORDS), False)
        if stray.any():
            as_categories = setting("kinds", {name: "category"})
            advice = f"Correct it, give {setting('missing')} if it marks a gap, or fit with {as_categories}."
            if stray[[0, -1]].any():
                advice += f" If the row holds units or a summary, give {setting('skip_rows')}."
            wanted = wanted_number(style.unit) if kind == "number" else "a date"
            row, cell = written.cells.index[stray.argmax()], written.cells.iloc[stray.argmax()]
            remedies = ("missing", (name, cell)), ("kinds", (name, "category")), ("skip_rows", row)
            refuse_cell(written.cells, name, stray, f"is not {wanted}.", advice, remedies)
        if style.last_year and not self.options.last_year and name not in self.trained:
            ahead = (values > np.datetime64("today")) & notation.matches(texts, notation.SHORT_YEAR_DATE)
            if ahead.any():
                advice = f"Give {setting('last_year')}, the latest year that two digits can stand for."
                faulty, remedy = written.per_row(ahead, False), ("last_year", None)
                refuse_cell(written.cells, name, faulty, "could be in either century.", advice, [remedy])
        return written.per_row(values, np.nan if kind == "number" else np.datetime64("NaT"))
