"""What a file's text stands for: numbers, dates, or categories with one spelling each."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array
from ladle.errors import Note, excerpt, setting
from ladle.files.conventions import Conventions, DistinctStrings, plain_numbers
from ladle.files.source import ReadOptions, Source
from ladle.table import identifiers, notation
from ladle.table.column import STRUCTURED, Column, fold
from ladle.table.kinds import Declared
from ladle.table.notation import Notation
from ladle.table.table import FileNotes, NameIndex, name_key
from ladle.text import plural

# Upper and lower case tell alleles apart (Aa), and plain atoms from aromatic ones (c1ccccc1).
_MEANINGFUL_CASE = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?i:(([a-z])/?\2)+)|.*c\d[cnos(].*")


def is_text(cells: pd.Series) -> bool:
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return not dtype.ordered and isinstance(dtype.categories.dtype, pd.StringDtype)
    return isinstance(dtype, pd.StringDtype | pd.ArrowDtype)  # the second is how a large file holds text


class _Measures:
    """The columns of one frame that are written as text and stand for numbers or dates."""

    def __init__(self, conventions: Conventions) -> None:
        self.conventions = conventions
        self.found: dict[str, tuple[DistinctStrings, str, Array | None, pd.Series]] = {}

    def add(self, cells: pd.Series, name: str, kind: Declared | None) -> DistinctStrings | None:
        """Record a column of numbers or dates, or else return its strings. Without a ``kind``, its cells decide."""
        options = self.conventions.options
        values, shown = (plain_numbers(cells) if kind in (None, "number") else None) or (None, cells)
        written = DistinctStrings(shown, name, options)
        kind = kind or _kind(written)
        if kind not in ("number", "date"):
            return written if values is None else DistinctStrings(cells, name, options)
        self.conventions.observe(written, str(kind))
        self.found[name] = written, str(kind), values, cells
        return None

    def convert(self, name: str) -> tuple[pd.Series, Notation]:
        (written, kind, values, cells), options = self.found.pop(name), self.conventions.options
        if values is not None and self.conventions.mark(name) == ",":
            written, values = DistinctStrings(cells, name, options), None
        values = self.conventions.convert(written, kind) if values is None else values
        meant = _without_codes(pd.Series(values, cells.index, copy=False), name, options)
        return meant, self.conventions.notation(written, kind)


def interpret(
    frame: pd.DataFrame,
    source: Source,
    kinds: Mapping[str, Declared],
    trained: Mapping[str, Notation] | None = None,
) -> pd.DataFrame:
    """A whole file's cells converted to numbers, dates and categories, with notes for the audit in ``attrs``."""
    measures, options = _Measures(Conventions(source, trained)), source.options
    index = NameIndex(source.names)
    keep_case = {index.require(name, f"for {setting('keep_case')}") for name in options.keep_case}
    texts = {name: measures.add(c, name, kinds.get(name)) for name, c in frame.items() if is_text(c)}
    columns: dict[str, Any] = {}
    notes, spellings, notations = list(source.notes), {}, {}
    marks = {name: options.gap_marks(name) for name in frame}
    for name, cells in frame.items():
        kind = kinds.get(name)
        if name not in texts:
            columns[name] = narrowed(_without_codes(cells, name, options))
        elif (written := texts[name]) is None:
            values, notations[name] = measures.convert(name)
            columns[name] = narrowed(values)
        else:
            words = _words(written, kind in STRUCTURED)
            is_declared = isinstance(cells.dtype, pd.CategoricalDtype)
            is_kept = name in keep_case or kind in STRUCTURED or is_declared
            spellings[name] = {} if is_kept else _one_spelling(name, words, written.counts)
            if spellings[name]:
                words = pa.array([spellings[name].get(word, word) for word in words.to_pylist()], pa.string())
            notes += [] if words.equals(written.raw) else _merge_notes(name, words)
            notes += [] if kind else _nearly_numbers(written)
            signs = {*map(fold, written.raw.filter(words.is_null()).to_pylist()), *marks[name]}
            marks[name] = tuple(sorted(sign for sign in signs if sign.strip()))
            column = _spread(written, words)
            columns[name] = _categorical(column, cells) if kind == "category" or is_declared else column
    meant = pd.DataFrame(columns, index=frame.index, copy=False)
    found = FileNotes(
        (*notes, *measures.conventions.notes.values()),
        spellings,
        marks,
        notations=notations,
        labels=source.labels,
        codings=source.codings,
    )
    meant.attrs["ladle"] = found
    return meant


def interpreted_pieces(
    source: Source, columns: Mapping[str, Column], needed: Collection[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each piece as written, and its ``needed`` columns read as a model's ``columns``, by the file's names."""
    kinds = {name: str(column.kind) for name, column in columns.items() if column.kind in ("number", "date")}
    measures = _Measures(Conventions(source, {name: columns[name].notation for name in kinds}))

    @cache
    def observe_whole_file() -> None:
        whole = _Measures(measures.conventions)
        for piece in source.pieces():
            for name in (name for name in kinds if is_text(piece[name])):
                whole.add(piece[name], name, kinds[name])

    def meant(cells: pd.Series, name: str) -> Any:
        if not is_text(cells):
            return _without_codes(cells, name, source.options)
        written = measures.add(cells, name, kinds.get(name, "category"))
        if written is None:
            if not measures.conventions.is_plain(name):
                observe_whole_file()
            return measures.convert(name)[0]
        return _spread(written, _as_stored(_words(written, columns[name].is_structured), columns[name]))

    for piece in source.pieces():
        yield piece, pd.DataFrame({name: meant(piece[name], name) for name in needed}, index=piece.index)


def _key(word: str) -> str:
    """A spelling without its case, spacing, Unicode form and closing full stop, for matching it with others."""
    return name_key(word).removesuffix(".")


def _as_stored(words: pa.Array, column: Column) -> pa.Array:
    """The words as the model spells its categories, ignoring any case or Unicode form that tells none apart."""
    keys = Counter(map(_key, column.categories))
    stored = {_key(category): category for category in column.categories if keys[_key(category)] == 1}
    return pa.array([word and stored.get(_key(word), word) for word in words.to_pylist()], pa.string())


def _kind(written: DistinctStrings) -> str | None:
    if isinstance(written.cells.dtype, pd.CategoricalDtype):
        return None
    is_bare = written.is_bare and pc.any(pc.not_equal(written.texts, "")).as_py()
    kind = "number" if is_bare else notation.text_kind(written.texts, written.counts)
    if kind == "number" and not is_bare and notation.matches(written.texts, r"-?\d{16,}").any():
        return None  # too long for a float, and so no measurement
    if identifiers.named_as_id(written.name) and not notation.matches(written.texts, r"\d*").all():
        return None
    return kind


def _nearly_numbers(written: DistinctStrings) -> list[str]:
    texts = written.texts
    if len(texts) > 2000 and not notation.matches(texts[:2000], notation.ANY_NUMBER).any():
        return []
    numbers = notation.matches(texts, notation.ANY_NUMBER) & ~notation.matches(texts, notation.LEADING_ZERO)
    others = ~numbers & ~notation.matches(texts, notation.GAP_WORDS)
    is_mostly_numbers = 0 < written.counts[others].sum() < written.counts[numbers].sum()
    if not is_mostly_numbers or identifiers.named_as_id(written.name):
        return []
    row = written.cells.index[written.per_row(others, False).argmax()]
    text = (
        f"Column {excerpt(written.name)} is mostly numbers, but is read as text because of cells such as row "
        f"{row}. If it is a measurement, correct them or see {setting('missing')} and {setting('kinds')}."
    )
    return [Note("file", text)]


def _words(written: DistinctStrings, structured: bool) -> pa.Array:
    """Each spelling trimmed and in one Unicode form, or null for a gap."""
    words = pc.utf8_trim_whitespace(written.raw)
    if pc.any(pc.starts_with(words, "'")).as_py():
        words = pc.replace_substring_regex(words, notation.DEFUSED, r"\1")
    if not structured and pc.all(pc.string_is_ascii(words)).as_py() is False:
        words = pa.array([unicodedata.normalize("NFC", word) for word in words.to_pylist()], pa.string())
    return pc.if_else(notation.matches(written.texts, notation.GAP_SIGNS), None, words)


def _spread(written: DistinctStrings, words: pa.Array) -> pd.Series:
    distinct = pd.array(words, dtype="str")
    distinct = pd.Categorical(distinct) if isinstance(written.cells.dtype, pd.ArrowDtype) else distinct
    return pd.Series(distinct.take(written.codes, allow_fill=True), written.cells.index)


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


def _without_codes(cells: pd.Series, name: str, options: ReadOptions) -> pd.Series:
    """The cells with gaps in place of the numbers, such as -999, that the user names as missing."""
    if not options.gap_marks(name) or cells.dtype.kind not in "iuf":
        return cells
    codes = options.gap_numbers(name)
    return cells.mask(cells.isin([*codes, *codes.astype(np.float32)]))  # as single precision holds them too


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
