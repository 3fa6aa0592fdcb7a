"""What every file format offers: column names, and the cells as written, a piece at a time."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd
import pyarrow as pa

from ladle.errors import LadleError, check_choice, check_number, excerpt
from ladle.table.column import Column, fold
from ladle.table.notation import DateOrder, Mark

PIECE_CELLS = 500_000


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file; ``read_table`` describes each."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Mark | None = None
    date_order: DateOrder | None = None
    header_row: int | None = None
    skip_rows: Sequence[int] = ()
    missing: Sequence[str] = ()
    keep_case: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("date_order", self.date_order, (None, "dmy", "mdy"))
        check_number("header_row", self.header_row, 1, whole=True, optional=True)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise LadleError(f"separator must be one character; got {excerpt(self.separator)}.")
        try:
            "".encode(self.codec)
        except LookupError as error:
            raise LadleError(
                f"There is no encoding {excerpt(self.encoding)}. Try cp1252 or utf-16."
            ) from error

    def with_gaps_of(self, columns: Iterable[Column]) -> "ReadOptions":
        """What marked a gap in a model's training file still does."""
        marks = (mark for column in columns for mark in column.gap_marks)
        return replace(self, missing=tuple(dict.fromkeys([*self.missing, *marks])))

    @property
    def gap_marks(self) -> tuple[str, ...]:
        return tuple(sorted(set(map(fold, self.missing)) - {""}))

    @property
    def missing_numbers(self) -> pd.Series:
        return pd.to_numeric(pd.Series(self.missing, dtype="str"), errors="coerce").dropna()

    @property
    def codec(self) -> str:
        name = codecs.lookup(self.encoding or "utf-8").name
        return "utf-8-sig" if name == "utf-8" else name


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
    parts: Callable[[str], Iterator[pa.Array]] | None = None
    n_rows: int = 0


def piece_rows(n_columns: int) -> int:
    return max(100, PIECE_CELLS // max(n_columns, 1))
