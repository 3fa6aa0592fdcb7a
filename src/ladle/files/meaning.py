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
from ladle.files.formats import is_duration
from ladle.files.source import Source
from ladle.files.texts import Texts
from ladle.table import identifiers, notation
from ladle.table.column import STRUCTURED, Column, fold
from ladle.table.kinds import declared_kinds
from ladle.table.table import FileNotes, name_key
from ladle.text import plural

MEASURES = ("number", "date")
# Upper and lower case tell alleles apart (Aa), and plain atoms from aromatic ones (c1ccccc1).
_MEANINGFUL_CASE = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?i:(([a-z])/?\2)+)|.*c\d[cnos(].*")


def is_text(cells: pd.Series) -> bool:
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return not dtype.ordered and isinstance(dtype.categories.dtype, pd.StringDtype)
    return isinstance(dtype, pd.StringDtype | pd.ArrowDtype)  # the second is how a large file holds text


class Reader:
    """Converts a source's cells by their declared ``kinds``. A model's ``trained`` columns settle what is left open."""

    def __init__(
        self, source: Source, kinds: Any, trained: Iterable[Column] = (), ignore: Iterable[str] = ()
    ) -> None:
        self.source, index = source, source.index
        ignored = {index.require(name, "to ignore") for name in ignore}
        self.names = [name for name in source.names if name not in ignored]
        self.kinds = declared_kinds(kinds, index)
        self.trained = {found: column for column in trained if (found := index.get(column.name))}
        for name, column in self.trained.items():
            source.gap_marks[name].update(column.gap_marks)
        source.codings = {name: coding for name, coding in source.codings.items() if name not in ignored}
        decode(source, self.kinds, {name: column for name, column in self.trained.items() if column.kind})
        self.kinds = {
            name: "number" for name, c in source.codings.items() if is_duration(c.format)
        } | self.kinds
        # What has been found out about each column.
        self.notes: dict[str, list[str]] = {}
        self.spellings: dict[str, dict[str, str]] = {}
        self.notations: dict[str, notation.Notation] = {}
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
        texts = {name: self._observed(cells, conventions) for name, cells in frame.items()}
        for name, cells in frame.items():
            if (written := texts.pop(name)) is None:
                columns[name] = narrowed(self.source.without_gap_codes(cells))
            elif written.kind in MEASURES:
                values, self.notations[name] = conventions.convert(written)
                columns[name] = narrowed(values)
            else:
                columns[name] = self._categories(written, name in keep_case)
        self.notes |= {name: [note] for name, note in conventions.notes.items()}
        return pd.DataFrame(columns, index=frame.index, copy=False)

    def pieces(self, needed: Collection[str]) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each piece as written, and its ``needed`` columns under the names and spellings that they had in training."""
        ours = {name: self.source.index.require(name, "in it, and the model needs one") for name in needed}
        conventions, is_settled = Conventions(self.source, self.trained), False
        for piece in self.source.pieces():
            columns = {}
            for name, found in ours.items():
                if (written := self._observed(piece[found], conventions)) is None:
                    columns[name] = self.source.without_gap_codes(piece[found])
                elif written.kind in MEASURES:
                    if not is_settled and not conventions.is_plain(found):
                        self._observe_whole_file(conventions)
                        is_settled = True
                    columns[name] = conventions.convert(written)[0]
                else:
                    words = _as_stored(written.words(), self.trained[found])
                    columns[name] = written.spread(words, as_categories=written.kind not in STRUCTURED)
            yield piece, pd.DataFrame(columns, index=piece.index, copy=False)

    def _observe_whole_file(self, conventions: Conventions) -> None:
        for piece in self.source.pieces():
            for name in (name for name, kind in self.kinds.items() if kind in MEASURES):
                self._observed(piece[name], conventions)

    def _observed(self, cells: pd.Series, conventions: Conventions) -> Texts | None:
        """A column's spellings, or None if it is not text. The ``conventions`` observe any numbers or dates."""
        if not is_text(cells):
            return None
        is_declared = isinstance(cells.dtype, pd.CategoricalDtype)
        written = Texts(cells, self.source, self.kinds.get(cells.name, "category" if is_declared else None))
        if written.kind in MEASURES:
            conventions.observe(written)
        return written

    def _categories(self, written: Texts, keep_case: bool) -> pd.Series:
        name, cells, words = written.name, written.cells, written.words()
        is_declared = isinstance(cells.dtype, pd.CategoricalDtype)
        is_kept = keep_case or written.kind in STRUCTURED or is_declared
        merged = self.spellings[name] = {} if is_kept else _one_spelling(name, words, written.counts)
        if merged:
            words = pa.array([merged.get(word, word) for word in words.to_pylist()], pa.string())
        self.notes[name] = [] if written.kind else _nearly_numbers(written)
        if not words.equals(written.raw):
            self.notes[name] += _merge_notes(name, words)
            self.gap_signs[name] = {
                fold(s) for s in written.raw.filter(words.is_null()).to_pylist() if s.strip()
            }
        elif isinstance(cells.dtype, pd.StringDtype) and written.kind != "category":
            return cells
        column = written.spread(words, as_categories=isinstance(cells.dtype, pd.ArrowDtype))
        return _categorical(column, cells) if written.kind == "category" or is_declared else column


def _key(word: str) -> str:
    """A spelling without its case, spacing, Unicode form and closing full stop, for matching it with others."""
    return name_key(word).removesuffix(".")


def _as_stored(words: pa.Array, column: Column) -> pa.Array:
    """The words as the model spells its categories, ignoring any case or Unicode form that tells none apart."""
    keys = Counter(map(_key, column.categories))
    stored = {_key(category): category for category in column.categories if keys[_key(category)] == 1}
    return pa.array([word and stored.get(_key(word), word) for word in words.to_pylist()], pa.string())


def _nearly_numbers(written: Texts) -> list[str]:
    texts = written.texts
    if len(texts) > 2000 and not notation.matches(texts[:2000], notation.ANY_NUMBER).any():
        return []
    numbers = notation.matches(texts, notation.ANY_NUMBER) & ~notation.matches(texts, notation.LEADING_ZERO)
    others = ~numbers & ~notation.matches(texts, notation.GAP_WORDS)
    is_mostly_numbers = 0 < written.counts[others].sum() < written.counts[numbers].sum()
    if not is_mostly_numbers or identifiers.named_as_id(written.name):
        return []
    row = written.cells.index[written.per_row(others, False).argmax()]
    return [
        f"Column {excerpt(written.name)} is mostly numbers, but is read as text because of cells such as row "
        f"{row}. If it is a measurement, correct them or see {setting('missing')} and {setting('kinds')}."
    ]


def _categorical(column: pd.Series, original: pd.Series) -> pd.Series:
    """Categories in the order the file declares them, if it does."""
    declared = original.cat.categories if isinstance(original.dtype, pd.CategoricalDtype) else []
    categories = dict.fromkeys([*declared, *sorted(column.dropna().unique())])
    return column.astype(pd.CategoricalDtype(list(categories)))


def _one_spelling(name: str, words: pa.Array, counts: Array) -> dict[str, str]:
    """Map each spelling that differs only in case from a commoner one to that one."""
    if len(words) > max(1000, counts.sum() / 2):  # free text, which is not worth a loop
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
