"""What every file format offers: column names, and the cells as written, a piece at a time."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd
import pyarrow as pa

from ladle.errors import LadleError, check_choice, check_number, excerpt, setting
from ladle.table.column import Coding, fold
from ladle.table.kinds import listed
from ladle.table.notation import Mark
from ladle.table.table import NameIndex, check_names

PIECE_CELLS = 1_500_000
# Arrow's types as nullable dtypes. Without them one gap would turn integers into floats, and booleans into objects.
NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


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

    @property
    def date_orders(self) -> dict[str, str]:
        """The order given for each column, as ``COL=dmy``. The order for all the others is under ""."""
        pairs = (str(item).rpartition("=") for item in listed(self.date_order))
        return {name: order for name, _, order in pairs}

    def with_date_order(self, name: str, order: str | None) -> "ReadOptions":
        orders = {**self.date_orders, name: order}
        given = [f"{column}={way}" if column else way for column, way in orders.items() if way]
        return replace(self, date_order=given or None)


@dataclass(frozen=True)
class Style:
    """How delimited text is written."""

    separator: str = ","
    decimal: Mark = "."
    encoding: str = "utf-8"
    line_end: str = "\n"


@dataclass
class Source:
    """An open file. Each piece is indexed by row numbers as its user would count them.

    ``pieces`` starts again from the top each time, and yields at least one, which may be empty.
    """

    names: list[str]
    pieces: Callable[[], Iterator[pd.DataFrame]]
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    # The number of the first row below the header. Delimited text and workbooks leave empty rows out of their pieces.
    first_row: int = 1
    # In delimited text only.
    style: Style | None = None
    # In Parquet only, which can hand out the parts of one column without reading the others.
    parts: Callable[[str], Iterator[pa.Array]] | None = None
    n_rows: int = 0
    schema: pa.Schema | None = None
    # In SPSS, Stata and SAS files only.
    labels: Mapping[str, str] = field(default_factory=dict)
    codings: dict[str, Coding] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_names(self.names)
        self.index = NameIndex(self.names)
        self.gap_marks: dict[str, set[str]] = {name: set() for name in self.names}
        for mark in filter(fold, self.options.missing):
            pair = re.fullmatch(r"(.*\w.*?)=(.+)", mark)  # COL=WORD
            for name in [self.index.require(pair[1], f"for {setting('missing')}")] if pair else self.names:
                self.gap_marks[name].add(fold(pair[2] if pair else mark))

    def without_gap_codes(self, cells: pd.Series) -> pd.Series:
        """A column with gaps in place of the numbers, such as -999, that are among its ``gap_marks``."""
        if not self.gap_marks[cells.name] or cells.dtype.kind not in "iuf":
            return cells
        codes = pd.to_numeric([*self.gap_marks[cells.name]], errors="coerce").astype(float)
        # A file may hold them in single precision.
        return cells.mask(cells.isin([*codes, *codes.astype("float32")]))


def piece_rows(n_columns: int) -> int:
    return max(100, PIECE_CELLS // max(n_columns, 1))
