"""What every file format offers: column names, and the cells as written, a piece at a time."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.arrays import Array
from ladle.errors import LadleError, check_choice, check_number, excerpt, setting
from ladle.table.column import Coding, Column, fold
from ladle.table.kinds import listed
from ladle.table.notation import Mark
from ladle.table.table import NameIndex, name_key

PIECE_CELLS = 1_500_000


@dataclass(frozen=True)
class ReadOptions:
    """The options that settle how an ambiguous file is read; ``read_table`` describes each."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Mark | None = None
    date_order: str | Sequence[str] | None = None
    header_row: int | Sequence[int] | None = None
    skip_rows: Sequence[int] = ()
    missing: Sequence[str] = ()
    keep_case: Sequence[str] = ()
    last_year: int | None = None
    # Pairs of a column's name and a mark of a gap in it alone.
    missing_in: Sequence[tuple[str, str]] = ()

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        for order in self.date_orders.values():
            check_choice("date_order", order, ("dmy", "mdy"))
        check_number("last_year", self.last_year, 1100, 9999, whole=True, optional=True)
        for number in self.header_rows:
            check_number("header_row", number, 0 if len(self.header_rows) == 1 else 1, whole=True)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise LadleError(f"{setting('separator')} must be one character; got {excerpt(self.separator)}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise LadleError(f"There is no encoding {excerpt(self.encoding)}.") from error

    @property
    def header_rows(self) -> list[int]:
        return listed(self.header_row)

    @cached_property
    def date_orders(self) -> dict[str, str]:
        """The order given for each column, as ``COL=dmy``. That for all the others has the name ""."""
        pairs = (str(item).rpartition("=") for item in listed(self.date_order))
        return {name: order for name, _, order in pairs}

    def with_date_order(self, name: str, order: str | None) -> "ReadOptions":
        orders = {**self.date_orders, name: order}
        given = [f"{column}={way}" if column else way for column, way in orders.items() if way]
        return replace(self, date_order=given or None)

    def with_gaps_of(self, columns: Iterable[Column]) -> "ReadOptions":
        """The options with the gap marks of a model's training file added."""
        marks = ((column.name, mark) for column in columns for mark in column.gap_marks)
        return replace(self, missing_in=(*self.missing_in, *marks))

    def for_columns(self, names: Sequence[str]) -> "ReadOptions":
        """The options with each ``COL=WORD`` in ``missing`` and ``date_order`` assigned to its column."""
        index, everywhere, in_one = NameIndex(names), [], [*self.missing_in]
        for mark in self.missing:
            if pair := re.fullmatch(r"(.*\w.*?)=(.+)", mark):
                in_one.append((index.require(pair[1], f"for {setting('missing')}"), pair[2]))
            else:
                everywhere.append(mark)
        purpose = f"for {setting('date_order')}"
        orders = [f"{name and index.require(name, purpose)}={way}" for name, way in self.date_orders.items()]
        return replace(self, missing=everywhere, missing_in=in_one, date_order=orders or None)

    @cached_property
    def _marks(self) -> dict[str, list[str]]:
        marks = defaultdict(list)
        for name, mark in self.missing_in:
            marks[name_key(name)].append(mark)
        return marks

    def gap_marks(self, name: str) -> tuple[str, ...]:
        return tuple(sorted({*map(fold, [*self.missing, *self._marks.get(name_key(name), ())])} - {""}))

    def gap_numbers(self, name: str) -> Array:
        return np.asarray(pd.to_numeric(self.gap_marks(name), errors="coerce"), float)


@dataclass
class Source:
    """An open file. Each piece is indexed by row numbers as its user would count them.

    ``pieces`` starts again from the top each time, and yields at least one, which may be empty. A format that can
    hand out the ``parts`` of one column also knows ``n_rows``.
    """

    names: list[str]
    pieces: Callable[[], Iterator[pd.DataFrame]]
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    encoding: str = "utf-8"
    # The number of the first row below the header, in a format whose pieces leave out empty rows.
    first_row: int | None = None
    parts: Callable[[str], Iterator[pa.Array]] | None = None
    n_rows: int = 0
    schema: pa.Schema | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    labels: Mapping[str, str] = field(default_factory=dict)
    codings: Mapping[str, Coding] = field(default_factory=dict)


def piece_rows(n_columns: int) -> int:
    return max(100, PIECE_CELLS // max(n_columns, 1))
