"""One view of every kind of input, which hands out a column at a time."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.arrays import Array
from ladle.errors import LadleError, Note, excerpt, suggestion
from ladle.limits import MAX_COLUMNS
from ladle.table.cells import is_numeric, spellings
from ladle.table.column import Coding, Column, LeftOut
from ladle.table.notation import Notation


@dataclass(frozen=True)
class FileNotes(dict[str, Any]):
    """What reading a file found out. It travels in ``DataFrame.attrs``, where JSON sees only an empty dict."""

    notes: tuple[str, ...] = ()
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    gap_marks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    hashed: Mapping[str, LeftOut] = field(default_factory=dict)  # columns good only for grouping, and why
    notations: Mapping[str, Notation] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    codings: Mapping[str, Coding] = field(default_factory=dict)

    def __deepcopy__(self, memo: object) -> "FileNotes":
        return self  # pandas copies attrs on every operation


@dataclass(frozen=True)
class People:
    """Each row's person as a number, or None if no person has two rows. ``note`` tells of any guess."""

    codes: Array | None = None
    column: str | None = None
    note: Note | None = None
    are_copies: bool = False  # whether a person is one row and its copies


def people_by_code(codes: Array, person: Array, length: int = 0) -> Array:
    """How many different people have each code, for at least ``length`` codes."""
    pairs = pd.unique(codes.astype(np.int64) << 32 | person)
    return np.bincount(pairs >> 32, minlength=length)


@dataclass(frozen=True)
class Table:
    """Named columns of equal length. Nothing is copied until a column is asked for.

    ``named`` is false for arrays and lists, whose columns are matched by position. Once the table is typed,
    ``columns`` has each one's kind and ``left_out`` the reason for each that no rule may use. These and
    ``people`` pass to any part of the table, so that a fold or a stage does not settle them again.
    """

    source: Callable[[int], pd.Series]  # the cells of the column at a position
    positions: Mapping[str, int]
    n_rows: int
    named: bool = True
    file: FileNotes = FileNotes()
    rows: Array | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    left_out: Mapping[str, LeftOut] = field(default_factory=dict)
    people: People | None = None
    _spelled: dict[int, tuple[Array, list[str]]] = field(default_factory=dict, repr=False)

    @cached_property
    def names(self) -> list[str]:
        return list(self.positions)

    @cached_property
    def index(self) -> "NameIndex":
        return NameIndex(self.positions)

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, name: str) -> pd.Series:
        cells = self.source(self.positions[name])
        return cells if self.rows is None else cells.take(self.rows)

    def spellings(self, name: str) -> tuple[Array, list[str]]:
        """``cells.spellings`` of a column. Unless most are distinct, they are cached for every part of the table."""
        position = self.positions[name]
        if position not in self._spelled:
            codes, texts = spellings(self[name], name)
            if self.rows is not None or len(texts) > max(2**15, len(codes) / 2):
                return codes, texts
            self._spelled[position] = codes.astype(np.min_scalar_type(-1 - len(texts))), texts
        codes, texts = self._spelled[position]
        return (codes if self.rows is None else codes[self.rows]), texts

    def read(self, column: Column) -> Array:
        """``column.read`` of its cells."""
        if column.is_coded:
            return column.recode(*self.spellings(column.name))
        cells = self.source(self.positions[column.name])
        if self.rows is None:
            return column.read(cells)
        if column.kind == "number" and is_numeric(cells):  # NumPy takes rows many times faster than pandas
            return column.read(cells)[self.rows]
        return column.read(cells.take(self.rows))

    def take(self, rows: Array) -> "Table":
        people = self.people
        if people is not None and people.codes is not None:
            codes = np.unique(people.codes[rows], return_inverse=True)[1]
            people = replace(people, codes=codes.astype(np.int32))
        rows = rows if self.rows is None else self.rows[rows]
        return replace(self, rows=rows, n_rows=len(rows), people=people)

    @property
    def person(self) -> Array | None:
        """Each row's person, numbered from 0 in an order that does not depend on the rows'."""
        return None if self.people is None else self.people.codes

    def select(self, names: Iterable[str]) -> "Table":
        positions = {name: self.positions[name] for name in names}
        columns = {name: self.columns[name] for name in positions if self.columns}
        left_out = {name: why for name, why in self.left_out.items() if name in positions}
        return replace(self, positions=positions, columns=columns, left_out=left_out)

    def with_columns(self, columns: Iterable[Column]) -> "Table":
        return replace(self, columns={**self.columns, **{column.name: column for column in columns}})

    def without(self, names: Iterable[str], reason: LeftOut) -> "Table":
        return replace(self, left_out={**dict.fromkeys(names, reason), **self.left_out})

    @cached_property
    def usable(self) -> list[Column]:
        """The columns that rules may use, in an order that does not depend on the table's."""
        usable = (column for name, column in self.columns.items() if name not in self.left_out)
        return sorted(usable, key=lambda column: (column.name.casefold(), column.name))

    def held(self) -> "Table":
        """The same table in memory, with nothing left to read."""
        cells = {position: self[name] for name, position in self.positions.items()}
        return replace(self, source=cells.__getitem__, rows=None, _spelled={})

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame({name: self[name].reset_index(drop=True) for name in self.names}, copy=False)
        frame.attrs["ladle"] = self.file
        return frame


def name_key(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


class NameIndex:
    """Finds a column by its exact name, or else ignoring case, outer spaces and Unicode form."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(name_key(name), []).append(name)
        return alike

    def get(self, name: object) -> str | None:
        if isinstance(name, str) and name in self.names:
            return name
        found = self._alike.get(name_key(name), [])
        if len(found) > 1:
            raise LadleError(f"Column {excerpt(name)} could be any of {found}. Rename them.")
        return found[0] if found else None

    def require(self, name: object, purpose: str) -> str:
        found = self.get(name)
        if found is None:
            raise LadleError(f"There is no column {excerpt(name)} {purpose}. {suggestion(name, self.names)}")
        return found


@dataclass(frozen=True)
class _FrameColumns:
    frame: pd.DataFrame
    labels: Sequence[Any]
    # Views, kept because pandas takes longer to make one than a short column takes to encode.
    seen: dict[int, pd.Series] = field(default_factory=dict)

    def __call__(self, position: int) -> pd.Series:
        if position not in self.seen:
            cells = self.frame[self.labels[position]]
            if isinstance(cells.dtype, pd.ArrowDtype) and pa.types.is_dictionary(cells.dtype.pyarrow_dtype):
                cells = pa.array(cells).to_pandas().set_axis(cells.index)  # which keeps any order
            self.seen[position] = cells
        return self.seen[position]

    def __reduce__(self) -> tuple[Any, ...]:
        return _FrameColumns, (self.frame, self.labels)


def as_table(data: Any) -> Table:
    """View a pandas, Polars or Arrow table, an array, a list of rows or a mapping as a ``Table``."""
    if isinstance(data, Table):
        return data
    if hasattr(data, "toarray"):
        raise LadleError("Sparse input is not supported. Convert it with .toarray().")
    if isinstance(data, Mapping):
        one_row = not any(pd.api.types.is_list_like(v) and not hasattr(v, "edges") for v in data.values())
        data = pd.DataFrame([data] if one_row else data)
    elif isinstance(data, Sequence) and len(data) and isinstance(data[0], Mapping):
        data = pd.DataFrame(list(data))
    elif not isinstance(data, pd.DataFrame | pd.Series | np.ndarray | Sequence):
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
        data = frame.to_pandas() if isinstance(frame, narwhals.DataFrame) else data

    if not isinstance(data, pd.DataFrame):
        # Lists stay objects, or one word among the columns would turn every number into text.
        array = np.array(data, dtype=object) if isinstance(data, Sequence) else np.asarray(data)
        if array.ndim != 2:
            raise LadleError(
                f"Expected a 2D table with rows of equal length, got {array.ndim}D data. Reshape your data: "
                "X.reshape(-1, 1) for one column; X.reshape(1, -1), or X.iloc[[0]] in pandas, for one row."
            )
        data = pd.DataFrame(array[:, : MAX_COLUMNS + 1], copy=False)  # enough columns to be refused
    labels, file = data.columns.tolist(), data.attrs.get("ladle")
    check_names([str(label) for label in labels])
    named = not labels or any(isinstance(label, str) for label in labels)
    positions = {str(label) if named else f"x{i}": i for i, label in enumerate(labels)}
    notes = file if isinstance(file, FileNotes) else FileNotes()
    return Table(_FrameColumns(data, labels), positions, len(data), named, notes)


def check_names(names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise LadleError(f"The table has more columns than the limit of {MAX_COLUMNS:,}.")
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise LadleError(f"More than one column is called {excerpt(name)}. Rename one of them.")


def checked_table(X: Any) -> Table:
    table = as_table(X)
    shape = len(table), len(table.positions)
    if not shape[0]:
        raise LadleError(f"The table has no rows: found 0 sample(s) (shape={shape}).")
    if not shape[1]:
        raise LadleError(f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return table
