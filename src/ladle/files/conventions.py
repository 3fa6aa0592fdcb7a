"""A file's decimal mark and order of day and month: settled once, from all its cells, and never guessed."""

import re
from collections import defaultdict
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.arrays import Array
from ladle.errors import LadleError, excerpt
from ladle.files.source import ReadOptions
from ladle.table import notation
from ladle.table.cells import refuse_cell
from ladle.table.notation import DateOrder, Mark

_MARKS: tuple[Mark, Mark] = (".", ",")
_ORDERS: tuple[DateOrder, DateOrder] = ("dmy", "mdy")


class DistinctStrings:
    """A column of text as its distinct spellings, so that each is examined once."""

    def __init__(self, cells: pd.Series, name: str, options: ReadOptions) -> None:
        self.cells, self.name = cells, name
        is_coded = isinstance(cells.dtype, pd.ArrowDtype | pd.CategoricalDtype)
        self.codes, distinct = (cells if is_coded else cells.astype("str")).array.factorize()
        self.raw = pa.array(distinct.astype("str"), pa.string())
        self.texts = notation.plain(self.raw)
        self.counts = np.bincount(self.codes + 1, minlength=len(distinct) + 1)[1:]
        self.declared_gaps = np.zeros(len(distinct), bool)
        if options.missing:
            words = "|".join(
                re.sub(r"([^\w\s])", lambda m: f"\\x{{{ord(m[1]):x}}}", w.strip()) for w in options.missing
            )
            self.declared_gaps = notation.matches(self.texts, f"(?i:{words})")
            self.texts = pa.compute.if_else(self.declared_gaps, "", self.texts)

    def per_row(self, per_text: Array, for_gaps: object) -> Array:
        return np.asarray(np.append(per_text, np.array([for_gaps], per_text.dtype))[self.codes])

    def first(self, chosen: Array) -> str:
        """Where the first row with a chosen spelling is, and what it holds."""
        at = int(np.argmax(self.per_row(chosen, False)))
        return f"row {self.cells.index[at]}: {excerpt(self.cells.iloc[at])}"


class Conventions:
    """Show it every piece with ``observe`` before asking it to ``convert`` any."""

    def __init__(self, options: ReadOptions, separator: str | None) -> None:
        self.options, self.separator = options, separator
        # For each column, the first cell that gives each sort of evidence.
        self.seen: dict[str, dict[str, str]] = defaultdict(dict)
        self.in_file: set[str] = set()

    def observe(self, written: DistinctStrings, kind: str) -> None:
        texts = written.texts
        if kind == "number":
            point, comma = (notation.matches(texts, notation.number_pattern(mark)) for mark in _MARKS)
            has_point, has_comma = (np.asarray(pa.compute.match_substring(texts, mark)) for mark in _MARKS)
            evidence = {".": point & ~comma, ",": comma & ~point}
            evidence |= {"grouped .": evidence["."] & has_comma, "grouped ,": evidence[","] & has_point}
            evidence |= {"doubt .": point & comma & has_point, "doubt ,": point & comma & has_comma}
        else:
            doubtful = notation.matches(texts, notation.DAY_MONTH_DATE)
            (dmy, is_dmy), (mdy, is_mdy) = (
                notation.parse_dates(pa.compute.if_else(doubtful, texts, ""), o) for o in _ORDERS
            )
            evidence = {
                "dmy": is_dmy & ~is_mdy,
                "mdy": is_mdy & ~is_dmy,
                "doubt": is_dmy & is_mdy & (dmy != mdy),
            }
            evidence["short year"] = notation.matches(texts, notation.SHORT_YEAR_DATE)
        seen = self.seen[written.name]
        seen |= {
            sort: written.first(shown) for sort, shown in evidence.items() if sort not in seen and shown.any()
        }
        self.in_file.update(seen)

    def _settled(self, name: str, ways: tuple[str, str], option: str) -> str | None:
        """The way that the column's own cells prove, or else the rest of the file's."""
        own = [way for way in ways if way in self.seen[name]]
        if len(own) == 2:
            self._refuse(
                name,
                own[1],
                f"is not written the same way as {self.seen[name][own[0]]}. Correct one, or see {option}.",
            )
        proved = own or [way for way in ways if way in self.in_file]
        return proved[0] if len(proved) == 1 else None

    def _refuse(self, name: str, sort: str, problem: str) -> NoReturn:
        raise LadleError(f"Column {excerpt(name)}, {self.seen[name][sort]} {problem}")

    def mark(self, name: str) -> Mark:
        if self.options.decimal:
            return self.options.decimal
        mark = self._settled(name, _MARKS, "--decimal")
        if mark is None and self.separator != ";" and "," not in self.in_file:
            mark = "."
        for sign in _MARKS:
            if f"doubt {sign}" in self.seen[name] and sign != mark and f"grouped {mark}" not in self.in_file:
                self._refuse(
                    name, f"doubt {sign}", "could be thousands or a decimal. Give --decimal . or --decimal ,"
                )
        return "," if mark == "," else "."

    def order(self, name: str) -> DateOrder:
        if self.options.date_order:
            return self.options.date_order
        advice = "Give --date-order dmy or --date-order mdy"
        if "short year" in self.seen[name]:
            self._refuse(name, "short year", f"has a two-digit year. {advice} to read it as 1969 to 2068.")
        order = self._settled(name, _ORDERS, "--date-order")
        if order is None and "doubt" in self.seen[name]:
            self._refuse(name, "doubt", f"could have the day or the month first. {advice}.")
        return "mdy" if order == "mdy" else "dmy"

    def convert(self, written: DistinctStrings, kind: str) -> Array:
        """Each row's number or date. Any other word than a gap's is refused."""
        name, texts = written.name, written.texts
        if kind == "number":
            values, valid = notation.parse_numbers(texts, self.mark(name))
        else:
            values, valid = notation.parse_dates(texts, self.order(name))
        stray = ~valid & ~notation.matches(texts, notation.GAP_WORDS)
        if stray.any():
            advice = f"Correct it, give --missing if it marks a gap, or fit with --kinds {name}=category."
            if written.per_row(stray, False)[0]:
                advice += " If the row holds units, give --skip-row."
            refuse_cell(written.cells, name, written.per_row(stray, False), f"is not a {kind}. {advice}")
        if kind == "number" and self.options.missing:  # -999 also marks -999.0
            values[np.isin(values, self.options.missing_numbers)] = np.nan
        return written.per_row(values, np.nan if kind == "number" else np.datetime64("NaT"))
