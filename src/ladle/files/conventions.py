"""A file's decimal mark and order of day and month: settled once, from all its cells, and never guessed."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.arrays import Array
from ladle.errors import LadleError, excerpt, setting
from ladle.files.source import Source
from ladle.files.texts import Texts
from ladle.table import notation
from ladle.table.cells import PLAIN, refuse_cell, wanted_number
from ladle.table.column import Column
from ladle.table.notation import MARKS, DateOrder, Mark, Notation

SAMPLED_CELLS, SAMPLED_ROWS = 20_000, 2000
_ORDERS: tuple[DateOrder, DateOrder] = ("dmy", "mdy")
_WAYS = {"decimal": MARKS, "date_order": _ORDERS}


def _either(option: str) -> str:
    return " or ".join(setting(option, way) for way in _WAYS[option])


class Conventions:
    """Infers a file's decimal mark and date order, and converts its columns by them.

    Every piece must be observed before a column is converted, unless the column ``is_plain``. Whatever the file
    leaves ambiguous is settled by the ``trained`` notation of a model's columns, if there is one.
    """

    def __init__(self, source: Source, trained: Mapping[str, Column]) -> None:
        self.source, self.options = source, source.options
        self.separator = source.style and source.style.separator
        self.trained = {name: column.notation for name, column in trained.items()}
        self.given_orders = {
            name and source.index.require(name, f"for {setting('date_order')}"): order
            for name, order in self.options.date_orders.items()
        }
        # For each column, the first cell that gives each sort of evidence.
        self.seen: dict[str, dict[str, str]] = defaultdict(dict)
        self.in_file: set[str] = set()
        self.notes: dict[str, str] = {}

    def observe(self, cells: pd.Series, sort: str, shown: Array) -> None:
        """Record that the ``shown`` rows of a column give one sort of evidence."""
        if shown.any():
            at = shown.argmax()
            self.seen[cells.name].setdefault(sort, f"row {cells.index[at]}: {excerpt(cells.iloc[at])}")
            self.in_file.add(sort)

    def observe_texts(self, written: Texts) -> None:
        for sort, shown in notation.evidence(written.texts, str(written.kind)).items():
            if sort not in self.seen[written.name] and shown.any():
                self.observe(written.cells, sort, written.rows(shown))

    def plain_numbers(self, cells: pd.Series, may_be_codes: bool) -> pd.Series | None:
        """A column converted at once, if it has whole numbers or ones that prove their decimal point.

        A column that ``may_be_codes`` must have nothing but digits.
        """
        texts = pa.chunked_array(pa.array(cells))
        proof = notation.matches(texts[:SAMPLED_ROWS].cast(pa.string()), notation.PLAIN_FRACTION)
        has_point = proof.any() and not may_be_codes and self.options.decimal != ","
        values = notation.cast_numbers(texts, pa.float64() if has_point else pa.int64())
        if values is None or (may_be_codes and not (values >= 0).all()):
            return None
        self.observe(cells, ".", proof)
        return pd.Series(values, cells.index, name=cells.name, copy=False)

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

    def mark(self, name: str) -> Mark:
        if self.options.decimal:
            return self.options.decimal
        seen, trained = self.seen[name], self.trained.get(name, PLAIN)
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
        seen, trained = self.seen[name], self.trained.get(name, PLAIN)
        is_mixed = "year first, early" in seen and seen.keys() & _ORDERS
        if is_mixed and not seen.keys() & {"year first, late", "doubt"}:
            self._refuse(
                name,
                "year first, early",
                f"is stored as a date, and {seen.get('dmy') or seen['mdy']} as text. A spreadsheet converted just "
                "those that it could read, and may have turned their day and month round. Import them again as text.",
            )
        if given := self.given_orders.get(name) or self.given_orders.get(""):
            return "mdy" if given == "mdy" else "dmy"
        give = f"Give {_either('date_order')}"
        if "short year" in seen and not trained.last_year:
            advice = f"{give}, and see {setting('last_year')} for its century."
            self._refuse(name, "short year", "has a two-digit year.", "date_order", advice)
        order = self._settled(name, "date_order") or trained.date_order
        if order is None and "doubt" in seen:
            self._refuse(name, "doubt", "could have the day or the month first.", "date_order", f"{give}.")
        if "doubt" in seen and not seen.keys() & _ORDERS and order != trained.date_order:
            proof = next(other for other, sorts in self.seen.items() if order in sorts)
            first, opposite = ("day", "mdy") if order == "dmy" else ("month", "dmy")
            self.notes[name] = (
                f"Column {excerpt(name)} could have the day or the month first. It is read with the {first} first, as "
                f"{excerpt(proof)} is. If that is wrong, give {setting('date_order', f'{name}={opposite}')}."
            )
        return "mdy" if order == "mdy" else "dmy"

    def numbers(self, written: Texts) -> tuple[pd.Series, Notation]:
        """A column's numbers, and a notation with only those conventions that its own cells depend on."""
        name, seen, mark = written.name, self.seen[written.name], self.mark(written.name)
        thousands = bool(seen.keys() & {f"grouped {mark}", "doubt ," if mark == "." else "doubt ."})
        has_mark = (
            thousands
            or (mark == "," and bool(seen.keys() & {",", "doubt ,"}))
            or (mark == "." and "doubt ." in seen and self.options.decimal == ".")
        )
        unit, bounds = notation.unit_of(written.texts, written.counts)
        unit = self.trained[name].unit if name in self.trained else unit
        numbers = written.measures(notation.parse_numbers(written.texts, mark, unit), wanted_number(unit))
        return numbers, Notation(unit, mark if has_mark else None, thousands, bounds)

    def dates(self, written: Texts) -> tuple[pd.Series, Notation]:
        """A column's dates, and their notation."""
        name, seen, order = written.name, self.seen[written.name], self.order(written.name)
        last_year = self.options.last_year or self.trained.get(name, PLAIN).last_year or notation.LAST_YEAR
        style = Notation(
            date_order=order if seen.keys() & {*_ORDERS, "doubt", "short year"} else None,
            last_year=last_year if "short year" in seen else None,
        )
        values = notation.parse_dates(written.texts, style.date_order, last_year)
        dates = written.measures(values, "a date")
        if style.last_year and not self.options.last_year and name not in self.trained:
            ahead = written.rows((values > np.datetime64("today")) & written.match(notation.SHORT_YEAR_DATE))
            if ahead.any():
                advice = f"Give {setting('last_year')}, the latest year that two digits can stand for."
                remedies = [("last_year", None)]
                refuse_cell(written.cells, name, ahead, "could be in either century.", advice, remedies)
        return dates, style

    def usual_mark(self, piece: pd.DataFrame) -> Mark:
        """The decimal mark that most numbers in a piece of delimited text have, for writing more like them."""
        shown: Counter[str] = Counter()
        for _, cells in piece.iloc[:: piece.size // SAMPLED_CELLS + 1].items():
            written = Texts(cells, set(), "number")
            if written.match(f"{notation.ANY_NUMBER}|{notation.GAP_WORDS}").all():
                evidence = notation.evidence(written.texts, "number")
                shown += Counter({sort: found.sum() for sort, found in evidence.items()})
        proved = max(MARKS, key=shown.__getitem__) if shown.keys() & MARKS else None
        trained = next((style.decimal for style in self.trained.values() if style.decimal), None)
        settled = trained if shown.keys() & {"doubt .", "doubt ,"} else None
        return self.options.decimal or proved or settled or ("," if self.separator == ";" else ".")
