"""A column of a file's text as its distinct spellings, so that each is examined once."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array
from ladle.errors import setting
from ladle.table import identifiers, notation
from ladle.table.cells import refuse_cell
from ladle.table.column import STRUCTURED
from ladle.table.kinds import Declared


class Texts:
    """The spellings in a column's ``cells``: ``raw`` as written, and as ``texts`` made plain, with gap marks blank.

    Without a ``kind``, the cells decide on "number", "date" or None.
    """

    def __init__(self, cells: pd.Series, gap_marks: set[str], kind: Declared | None) -> None:
        self.cells, self.name = cells, str(cells.name)
        self.codes, distinct = cells.array.factorize()
        self.counts = np.bincount(self.codes + 1, minlength=len(distinct) + 1)[1:]
        self.raw = pa.chunked_array(pa.array(distinct.astype("str"), pa.string())).combine_chunks()
        self.texts = notation.plain(self.raw)
        if gap_marks:
            is_gap = pc.is_in(pc.utf8_lower(self.texts), pa.array([mark.lower() for mark in gap_marks]))
            self.texts = pc.if_else(is_gap, "", self.texts)
        self.kind = kind or self._guessed_kind()

    def _guessed_kind(self) -> str | None:
        kind = notation.text_kind(self.texts, self.counts)
        if kind == "number" and self.match(r"-?\d{16,}").any():
            return None  # too long for a float, and so no measurement
        return None if kind and identifiers.named_as_id(self.name) and not self.match(r"\d*").all() else kind

    def match(self, pattern: str) -> Array:
        return notation.matches(self.texts, pattern)

    def rows(self, chosen: Array) -> Array:
        """Which rows have one of the ``chosen`` spellings."""
        return np.asarray(np.append(chosen, False)[self.codes])

    def measures(self, values: Array, wanted: str) -> pd.Series:
        """The column with each spelling replaced by its value. One without a value must mark a gap."""
        if (stray := self.rows(np.isnan(values) & ~self.match(notation.GAP_WORDS))).any():
            name, row = self.name, self.cells.index[stray.argmax()]
            as_categories = setting("kinds", {name: "category"})
            advice = f"Correct it, give {setting('missing')} if it marks a gap, or fit with {as_categories}."
            if stray[[0, -1]].any():
                advice += f" If the row holds units or a summary, give {setting('skip_rows')}."
            remedies = ("missing", (name, self.cells[row])), ("kinds", (name, "category")), ("skip_rows", row)
            refuse_cell(self.cells, name, stray, f"is not {wanted}.", advice, remedies)
        return self._spread(values)

    def words(self) -> pa.Array:
        """Each spelling as a category: trimmed and in one Unicode form, or null for a gap."""
        words = pc.utf8_trim_whitespace(self.raw)
        if pc.any(pc.starts_with(words, "'")).as_py():
            words = pc.replace_substring_regex(words, notation.DEFUSED, r"\1")
        if self.kind not in STRUCTURED and pc.all(pc.string_is_ascii(words)).as_py() is False:
            words = pa.array([unicodedata.normalize("NFC", word) for word in words.to_pylist()], pa.string())
        return pc.if_else(self.match(notation.GAP_SIGNS), None, words)

    def worded(self, words: pa.Array, as_categories: bool) -> pd.Series:
        """The column with each spelling replaced by its word. Categories keep any order that the file declares."""
        distinct = pd.array(words, dtype="str")
        if isinstance(self.cells.dtype, pd.CategoricalDtype):
            categories = self.cells.cat.categories.union(distinct.dropna().unique(), sort=False)
            return self._spread(pd.Categorical(distinct, categories))
        return self._spread(pd.Categorical(distinct) if as_categories else distinct)

    def _spread(self, distinct: object) -> pd.Series:
        cells = pd.api.extensions.take(distinct, self.codes, allow_fill=True)
        return pd.Series(cells, self.cells.index, name=self.name, copy=False)
