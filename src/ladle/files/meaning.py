"""What a file's text stands for: numbers, dates, or categories with one spelling each."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import excerpt
from ladle.files.conventions import Conventions, DistinctStrings
from ladle.files.source import ReadOptions, Source
from ladle.table import identifiers, notation
from ladle.table.cells import refuse_cell
from ladle.table.column import STRUCTURED, Column, fold
from ladle.table.kinds import Declared, text_kind
from ladle.table.table import FileNotes, NameIndex, name_key
from ladle.text import plural

# Upper and lower case tell alleles apart (Aa), and plain atoms from aromatic ones (c1ccccc1).
_MEANINGFUL_CASE = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?i:(([a-z])/?\2)+)|.*c\d[cnos(].*")


def is_text(cells: pd.Series) -> bool:
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return not dtype.ordered and isinstance(dtype.categories.dtype, pd.StringDtype)
    return isinstance(dtype, pd.StringDtype | pd.ArrowDtype)  # the second is how a large file holds text


def interpret(
    frame: pd.DataFrame, source: Source, options: ReadOptions, kinds: Mapping[str, Declared]
) -> pd.DataFrame:
    """A whole file's cells as what they mean, with notes for the audit in ``attrs``."""
    conventions = Conventions(options, source.separator)
    keep_case = {NameIndex(source.names).require(name, "for --keep-case") for name in options.keep_case}
    texts = {name: DistinctStrings(frame[name], name, options) for name in frame if is_text(frame[name])}
    found = {name: kinds.get(name) or _kind(written) for name, written in texts.items()}
    for name, kind in found.items():
        if kind in ("number", "date"):
            conventions.observe(texts[name], str(kind))

    columns: dict[str, Any] = {}
    notes, spellings = list(source.notes), {}
    marks = dict.fromkeys(frame, options.gap_marks)
    for name in frame:
        if name not in texts:
            columns[name] = narrowed(_without_codes(frame[name], options))
        elif found[name] in ("number", "date"):
            columns[name] = narrowed(
                pd.Series(conventions.convert(texts[name], str(found[name])), frame.index)
            )
        else:
            written = texts[name]
            words = _words(written, structured=found[name] in STRUCTURED)
            merges = (
                {}
                if name in keep_case or found[name] in STRUCTURED
                else _one_spelling(name, words, written.counts)
            )
            kept = [merges.get(word, word) if word else None for word in words]
            notes += _merge_notes(name, kept)
            notes += _nearly_numbers(written) if name not in kinds else []
            signs = {fold(raw) for raw, word in zip(written.raw.to_pylist(), words, strict=True) if not word}
            spellings[name], marks[name] = (
                merges,
                tuple(sorted(s for s in {*signs, *marks[name]} if s.strip())),
            )
            is_category = found[name] == "category" or isinstance(frame[name].dtype, pd.CategoricalDtype)
            column = _spread(written, kept)
            columns[name] = _categorical(column, frame[name]) if is_category else column
    meant = pd.DataFrame(columns, index=frame.index, copy=False)
    meant.attrs["ladle"] = FileNotes(tuple(notes), spellings, marks)
    return meant


def interpreted_pieces(
    source: Source, options: ReadOptions, columns: Mapping[str, Column], needed: Collection[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each piece as written, and its ``needed`` columns read as a model's ``columns``, by the file's names."""
    conventions = Conventions(options, source.separator)
    measured = {
        name: str(column.kind) for name, column in columns.items() if column.kind in ("number", "date")
    }
    for piece in source.pieces():
        for name, kind in measured.items():
            if is_text(piece[name]):
                conventions.observe(DistinctStrings(piece[name], name, options), kind)

    def meant(cells: pd.Series, name: str) -> Any:
        if not is_text(cells):
            return _without_codes(cells, options)
        written = DistinctStrings(cells, name, options)
        if name in measured:
            return conventions.convert(written, measured[name])
        return _spread(written, _as_stored(_words(written, columns[name].is_structured), columns[name]))

    for piece in source.pieces():
        yield piece, pd.DataFrame({name: meant(piece[name], name) for name in needed}, index=piece.index)


def _key(word: str) -> str:
    """What spellings of one value share: all but case, spacing, Unicode form and a closing full stop."""
    return name_key(word).removesuffix(".")


def _as_stored(words: list[str | None], column: Column) -> list[str | None]:
    """In a file, case and Unicode form are ignored beyond A to Z too, unless they tell categories apart."""
    keys = Counter(map(_key, column.categories))
    stored = {_key(category): category for category in column.categories if keys[_key(category)] == 1}
    return [word and stored.get(_key(word), word) for word in words]


def _kind(written: DistinctStrings) -> str | None:
    if isinstance(written.cells.dtype, pd.CategoricalDtype):
        return None
    kind = text_kind(written.texts, written.counts)
    if kind == "number" and notation.matches(written.texts, r"\d{16,}").any():
        return None  # too long for a float, and so no measurement
    if identifiers.named_as_id(written.name) and not notation.matches(written.texts, r"\d*").all():
        return None
    if kind == "unit":
        faulty = written.per_row(notation.matches(written.texts, notation.NUMBER_WITH_UNIT), False)
        advice = f"Remove the unit, or give --ignore {written.name} or --kinds {written.name}=category."
        refuse_cell(written.cells, written.name, faulty, f"is a number with a unit. {advice}")
    return kind


def _nearly_numbers(written: DistinctStrings) -> list[str]:
    texts = written.texts
    numbers = notation.matches(texts, notation.ANY_NUMBER) & ~notation.matches(texts, notation.LEADING_ZERO)
    others = ~numbers & ~notation.matches(texts, notation.GAP_WORDS)
    if not 0 < written.counts[others].sum() < written.counts[numbers].sum() or identifiers.named_as_id(
        written.name
    ):
        return []
    row = written.cells.index[written.per_row(others, False).argmax()]
    return [
        f"Column {excerpt(written.name)} is mostly numbers, but is read as text because of cells such as row "
        f"{row}. If it is a measurement, correct them or see --missing and --kinds."
    ]


def _words(written: DistinctStrings, structured: bool) -> list[str | None]:
    """Each spelling trimmed and in one Unicode form, or None for a gap."""
    gaps = notation.matches(written.texts, notation.GAP_SIGNS)
    words = (
        text.strip() if structured else unicodedata.normalize("NFC", text.strip())
        for text in written.raw.to_pylist()
    )
    return [None if gap else word for word, gap in zip(words, gaps.tolist(), strict=True)]


def _spread(written: DistinctStrings, words: list[str | None]) -> pd.Series:
    is_large = isinstance(written.cells.dtype, pd.ArrowDtype)
    distinct = pd.Categorical(pd.array(words, dtype="str")) if is_large else pd.array(words, dtype="str")
    return pd.Series(distinct.take(written.codes, allow_fill=True), written.cells.index)


def _categorical(column: pd.Series, original: pd.Series) -> pd.Series:
    """Categories in the order the file declares them, if it does."""
    declared = original.cat.categories if isinstance(original.dtype, pd.CategoricalDtype) else []
    return column.astype(
        pd.CategoricalDtype(list(dict.fromkeys([*declared, *sorted(column.dropna().unique())])))
    )


def _one_spelling(name: str, words: list[str | None], counts: Array) -> dict[str, str]:
    """Map each spelling that differs only in case from a commoner one to that one."""
    alike: dict[str, Counter[str]] = defaultdict(Counter)
    for word, count in zip(words, counts.tolist(), strict=True):
        if word:
            alike[_key(word)][word] += count
    groups = [group for group in alike.values() if len(group) > 1]
    if not groups or len(alike) == 1 or identifiers.is_free_text(name, list(alike), int(counts.sum())):
        return {}
    if any(_MEANINGFUL_CASE.fullmatch(word) for group in groups for word in group):
        return {}
    commonest = [max(group, key=lambda word: (group[word], word)) for group in groups]
    return {
        word: kept for group, kept in zip(groups, commonest, strict=True) for word in group if word != kept
    }


def _merge_notes(name: str, kept: list[str | None]) -> list[str]:
    """Counts only: the notes reach the report, which holds no cells."""
    values = Counter(word for word in kept if word)
    others = values.total() - len(values)
    merged = (
        f"merged {plural(others, 'spelling')} that differed only in case, spaces, Unicode form or a last dot"
    )
    return [f"Column {excerpt(name)}: {merged}."] if others else []


def _without_codes(cells: pd.Series, options: ReadOptions) -> pd.Series:
    """Gaps in place of the stored numbers, such as -999, that the user names as missing."""
    if not options.missing or cells.dtype.kind not in "iuf":
        return cells
    return cells.mask(cells.isin(options.missing_numbers))


def narrowed(cells: pd.Series) -> pd.Series:
    """Whole numbers without gaps as integers, as labels should be."""
    if cells.dtype.kind not in "iufb" or cells.isna().any():
        return cells
    if cells.dtype.kind != "f":
        return cells.astype(getattr(cells.dtype, "numpy_dtype", cells.dtype))
    values = cells.to_numpy()
    if (values[:64] != np.floor(values[:64])).any():
        return cells
    return (
        cells.astype(np.int64) if ((values == np.floor(values)) & (np.abs(values) < 2**53)).all() else cells
    )
