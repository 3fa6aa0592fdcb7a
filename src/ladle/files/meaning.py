"""What a file's text stands for: numbers, dates, or categories with one spelling each."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array
from ladle.errors import Note, excerpt, setting
from ladle.files.codes import decode
from ladle.files.conventions import Conventions
from ladle.files.source import Source
from ladle.files.texts import Texts
from ladle.table import identifiers, notation
from ladle.table.column import STRUCTURED, Column, fold
from ladle.table.kinds import Declared, declared_kinds
from ladle.table.table import FileNotes, name_key
from ladle.text import plural

MEASURES = ("number", "date")
# Upper and lower case tell alleles apart (Aa), and plain atoms from aromatic ones (c1ccccc1).
_MEANINGFUL_CASE = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?i:(([a-z])/?\2)+)|.*c\d[cnos(].*")


def _is_text(cells: pd.Series) -> bool:
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return not dtype.ordered and isinstance(dtype.categories.dtype, pd.StringDtype)
    return isinstance(dtype, pd.StringDtype | pd.ArrowDtype)  # the second is how a large file holds text


class Reader:
    """Converts a source's cells by their declared ``kinds``, or else as a model's ``trained`` columns were read."""

    def __init__(
        self, source: Source, kinds: Any = None, trained: Iterable[Column] = (), ignore: Iterable[str] = ()
    ) -> None:
        self.source, index = source, source.index
        ignored = {index.require(name, "to ignore") for name in ignore}
        self.names = [name for name in source.names if name not in ignored]
        self.trained: dict[str, Column] = {}
        self.kinds: dict[str, Declared] = {}
        for column in trained:
            if name := index.get(column.name):
                source.gap_marks[name].update(column.gap_marks)
            if name and column.kind:
                self.trained[name] = column
                self.kinds[name] = "category" if column.is_coded else column.kind  # new ranks may occur
        self.kinds |= declared_kinds(kinds, index)
        source.codings = {name: coding for name, coding in source.codings.items() if name not in ignored}
        decode(source, self.kinds, self.trained)
        # What has been found out about each column.
        self.notes: dict[str, list[str]] = {}
        self.spellings: dict[str, dict[str, str]] = {}
        self.notations = {name: column.notation for name, column in self.trained.items()}
        self.gap_signs: dict[str, set[str]] = defaultdict(set)

    def whole(self) -> pd.DataFrame:
        """The table, indexed by the file's own row numbers, with the ``findings`` in its ``attrs``."""
        frame = self.converted(pd.concat([piece[self.names] for piece in self.source.pieces()]))
        frame.attrs["ladle"] = self.findings()
        return frame

    def findings(self) -> FileNotes:
        source = self.source
        notes = tuple(Note("file", text) for text in chain(source.notes, *self.notes.values()))
        marks = {name: tuple(sorted(source.gap_marks[name] | self.gap_signs[name])) for name in self.names}
        return FileNotes(notes, self.spellings, marks, {}, self.notations, source.labels, source.codings)

    def converted(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Whole columns as numbers, dates and categories. Their conventions are settled together."""
        conventions, columns = Conventions(self.source, self.trained), {}
        purpose = f"for {setting('keep_case')}"
        keep_case = {self.source.index.require(name, purpose) for name in self.source.options.keep_case}
        observed = {name: self._observed(cells, conventions) for name, cells in frame.items()}
        for name in frame:
            cells = self._measured(observed.pop(name), conventions)
            if isinstance(cells, Texts):
                columns[name] = self._categories(cells, name in keep_case)
            else:
                columns[name] = narrowed(cells)
        self.notes |= {name: [note] for name, note in conventions.notes.items()}
        return pd.DataFrame(columns, index=frame.index, copy=False)

    def pieces(self, needed: Collection[str]) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each piece as written, and its ``needed`` columns under the names and spellings that they had in training."""
        ours = {name: self.source.index.require(name, "in it, and the model needs one") for name in needed}
        conventions, is_settled = Conventions(self.source, self.trained), False
        for piece in self.source.pieces():
            columns = {name: self._observed(piece[found], conventions) for name, found in ours.items()}
            if not is_settled and not all(map(conventions.is_plain, ours.values())):
                self._observe_whole_file(conventions)
                is_settled = True
            for name, found in ours.items():
                cells = columns[name] = self._measured(columns[name], conventions)
                if isinstance(cells, Texts):
                    words = _as_stored(cells.words(), self.trained[found])
                    columns[name] = cells.worded(words, as_categories=cells.kind not in STRUCTURED)
            yield piece, pd.DataFrame(columns, index=piece.index, copy=False)

    def _observe_whole_file(self, conventions: Conventions) -> None:
        for piece in self.source.pieces():
            for name, kind in self.kinds.items():
                if kind in MEASURES:
                    self._observed(piece[name], conventions)

    def _observed(self, cells: pd.Series, conventions: Conventions) -> pd.Series | Texts:
        """A column as ``Texts``, unless it is typed or has plain numbers. The ``conventions`` get its evidence."""
        if not _is_text(cells):
            return cells
        own_kind = "category" if isinstance(cells.dtype, pd.CategoricalDtype) else None
        kind = self.kinds.get(cells.name, own_kind)
        if kind in (None, "number"):
            may_be_codes = kind is None and identifiers.named_as_id(cells.name)
            if (numbers := conventions.plain_numbers(cells, may_be_codes)) is not None:
                return numbers
        written = Texts(cells, self.source.gap_marks[cells.name], kind)
        if written.kind in MEASURES:
            conventions.observe_texts(written)
        return written

    def _measured(self, cells: pd.Series | Texts, conventions: Conventions) -> pd.Series | Texts:
        """An observed column with its numbers or dates converted. Words stay as they are."""
        if isinstance(cells, Texts) and cells.kind in MEASURES:
            convert = conventions.dates if cells.kind == "date" else conventions.numbers
            cells, self.notations[cells.name] = convert(cells)
        return cells if isinstance(cells, Texts) else self.source.without_gap_codes(cells)

    def _categories(self, written: Texts, keep_case: bool) -> pd.Series:
        name, cells, words = written.name, written.cells, written.words()
        is_kept = keep_case or written.kind in STRUCTURED or isinstance(cells.dtype, pd.CategoricalDtype)
        merged = self.spellings[name] = {} if is_kept else _one_spelling(name, words, written.counts)
        if merged:
            words = pa.array([merged.get(word, word) for word in words.to_pylist()], pa.string())
        self.notes[name] = [] if written.kind else _nearly_numbers(written)
        as_categories = written.kind == "category" or not isinstance(cells.dtype, pd.StringDtype)
        if words.equals(written.raw):
            return written.worded(words, as_categories) if as_categories else cells
        self.notes[name] += _merge_notes(name, words)
        signs = written.raw.filter(words.is_null()).to_pylist()
        self.gap_signs[name] = {fold(sign) for sign in signs if sign.strip()}
        return written.worded(words, as_categories)


def _key(word: str) -> str:
    """A spelling without its case, spacing, Unicode form and closing full stop, for matching it with others."""
    return name_key(word).removesuffix(".")


def _as_stored(words: pa.Array, column: Column) -> pa.Array:
    """The words as the model spells its categories, ignoring any case or Unicode form that tells none apart."""
    keys = Counter(map(_key, column.categories))
    stored = {_key(category): category for category in column.categories if keys[_key(category)] == 1}
    return pa.array([word and stored.get(_key(word), word) for word in words.to_pylist()], pa.string())


def _nearly_numbers(written: Texts) -> list[str]:
    if not notation.matches(written.texts[:2000], notation.ANY_NUMBER).any():
        return []
    numbers = written.match(notation.ANY_NUMBER) & ~written.match(notation.LEADING_ZERO)
    others = ~numbers & ~written.match(notation.GAP_WORDS)
    is_mostly_numbers = 0 < written.counts[others].sum() < written.counts[numbers].sum()
    if not is_mostly_numbers or identifiers.named_as_id(written.name):
        return []
    row = written.cells.index[written.rows(others).argmax()]
    return [
        f"Column {excerpt(written.name)} is mostly numbers, but is read as text because of cells such as row "
        f"{row}. If it is a measurement, correct them or see {setting('missing')} and {setting('kinds')}."
    ]


def _one_spelling(name: str, words: pa.Array, counts: Array) -> dict[str, str]:
    """Map each spelling that differs only in case from a commoner one to that one."""
    if len(words) > max(1000, counts.sum() / 2):  # free text, which is not worth a loop
        return {}
    rough = pc.ascii_lower(pc.replace_substring_regex(words, r"[^[:alnum:]]", ""))
    if pc.all(pc.string_is_ascii(words)).as_py() and pc.count_distinct(rough) == pc.count(rough):
        return {}
    alike: dict[str, Counter[str]] = defaultdict(Counter)
    for word, count in zip(words.to_pylist(), counts.tolist(), strict=True):
        if word:
            alike[_key(word)][word] += count
    groups = [group for group in alike.values() if len(group) > 1]
    if not groups or len(alike) == 1 or identifiers.is_free_text(name, list(alike), int(counts.sum())):
        return {}
    if any(_MEANINGFUL_CASE.fullmatch(word) for group in groups for word in group):
        return {}
    commonest = {word: max(group, key=lambda w: (group[w], w)) for group in groups for word in group}
    return {word: kept for word, kept in commonest.items() if word != kept}


def _merge_notes(name: str, words: pa.Array) -> list[str]:
    """Notes on merged spellings. They count the spellings and quote none, since the report must hold no cells."""
    others = len(words) - words.null_count - pc.count_distinct(words).as_py()
    how = "differed only in case, spaces, Unicode form or a last dot"
    return [f"Column {excerpt(name)}: merged {plural(others, 'spelling')} that {how}."] if others else []


def narrowed(cells: pd.Series) -> pd.Series:
    """Whole numbers without gaps as integers, as labels should be."""
    if cells.dtype.kind not in "iufb" or cells.isna().any():
        return cells
    if cells.dtype.kind != "f":
        return cells.astype(getattr(cells.dtype, "numpy_dtype", cells.dtype))
    values = cells.to_numpy()
    if (values[:64] != np.floor(values[:64])).any():
        return cells
    is_whole = (values == np.floor(values)) & (np.abs(values) < 2**53)
    return cells.astype(np.int64) if is_whole.all() else cells
