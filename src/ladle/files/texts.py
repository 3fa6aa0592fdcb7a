"""A column of a file's text as its distinct spellings, so that each is examined once."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array
from ladle.errors import excerpt
from ladle.files.source import Source
from ladle.table import identifiers, notation
from ladle.table.column import STRUCTURED
from ladle.table.kinds import Declared

_USUAL_GAPS = pa.array(["", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "?", "."])


class Texts:
    """The spellings in a column's ``cells``: ``raw`` as written, and as ``texts`` made plain, with gap marks blank.

    Without a ``kind``, the cells decide on "number", "date" or None. Plain numbers are mostly distinct, so Arrow casts
    them to ``numbers`` at once, and only enough of them are examined to show how they are written.
    """

    def __init__(self, cells: pd.Series, source: Source, kind: Declared | None) -> None:
        self.cells, self.name, self.marks = cells, str(cells.name), source.gap_marks[cells.name]
        self._examine(_plain_numbers(cells) if kind in (None, "number") else None)
        self.kind = kind or self._guessed_kind()
        if self.kind is None and self.numbers is not None:
            self._examine(None)

    def _examine(self, numbers: Array | None) -> None:
        self.numbers, self.examined = numbers, self.cells
        if numbers is not None and len(numbers) > 500:
            fractions = np.flatnonzero(numbers > np.floor(numbers))
            self.examined = self.cells.iloc[
                np.union1d(np.arange(500), fractions[:: len(fractions) // 200 + 1])
            ]
        self.codes, distinct = self.examined.array.factorize()
        self.raw = pa.chunked_array(pa.array(distinct.astype("str"), pa.string())).combine_chunks()
        self.texts = notation.plain(self.raw)
        self.counts = np.bincount(self.codes + 1, minlength=len(distinct) + 1)[1:]
        if self.marks:
            is_gap = pc.is_in(pc.utf8_lower(self.texts), pa.array([mark.lower() for mark in self.marks]))
            self.texts = pc.if_else(is_gap, "", self.texts)

    def _guessed_kind(self) -> str | None:
        kind = notation.text_kind(self.texts, self.counts) if self.numbers is None else "number"
        if kind == "number" and self.numbers is None and notation.matches(self.texts, r"-?\d{16,}").any():
            return None  # too long for a float, and so no measurement
        is_code = (
            kind and identifiers.named_as_id(self.name) and not notation.matches(self.texts, r"\d*").all()
        )
        return None if is_code else kind

    def evidence(self) -> dict[str, Array]:
        if self.numbers is None:
            return notation.evidence(self.texts, str(self.kind))
        return notation.bare_evidence(self.texts)

    def per_row(self, per_text: Array, for_gaps: object) -> Array:
        return np.asarray(np.append(per_text, np.array([for_gaps], per_text.dtype))[self.codes])

    def first(self, chosen: Array) -> str:
        """Where the first row with a chosen spelling is, and what it holds."""
        at = int(np.argmax(self.per_row(chosen, False)))
        return f"row {self.examined.index[at]}: {excerpt(self.examined.iloc[at])}"

    def words(self) -> pa.Array:
        """Each spelling as a category: trimmed and in one Unicode form, or null for a gap."""
        words = pc.utf8_trim_whitespace(self.raw)
        if pc.any(pc.starts_with(words, "'")).as_py():
            words = pc.replace_substring_regex(words, notation.DEFUSED, r"\1")
        if self.kind not in STRUCTURED and pc.all(pc.string_is_ascii(words)).as_py() is False:
            words = pa.array([unicodedata.normalize("NFC", word) for word in words.to_pylist()], pa.string())
        return pc.if_else(notation.matches(self.texts, notation.GAP_SIGNS), None, words)

    def spread(self, words: pa.Array, as_categories: bool) -> pd.Series:
        """The column with each spelling replaced by its word."""
        distinct = pd.array(words, dtype="str")
        distinct = pd.Categorical(distinct) if as_categories else distinct
        return pd.Series(distinct.take(self.codes, allow_fill=True), self.cells.index, copy=False)


def _plain_numbers(cells: pd.Series) -> Array | None:
    """The column's values if it has plain numbers and else only gaps. None if the numbers might be codes."""
    column, parts = pa.chunked_array(pa.array(cells)), []
    for part in (column[:50], *column[50:].chunks):  # a cast that fails is slow, so a few cells go first
        texts = part.cast(pa.large_string())
        try:
            parts.append(np.asarray(pc.if_else(pc.is_in(texts, _USUAL_GAPS), None, texts).cast(pa.float64())))
        except pa.ArrowInvalid:
            return None
        # The texts that start with 0 and a further digit are those that sort from "00" up to "0:".
        if pc.any(pc.and_(pc.greater_equal(texts, "00"), pc.less(texts, "0:"))).as_py():
            return None
    values = np.concatenate(parts)
    return values if np.fmax.reduce(np.abs(values), initial=np.nan) < 1e15 else None
