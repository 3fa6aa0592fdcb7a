"""A column of structures, parsed once."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, Note, check_number, excerpt, setting
from ladle.table.fragments.structures import STRUCTURES
from ladle.text import first_few, plural


class StructureColumn:
    """A column of parsed molecules, graphs or sequences, with None for each missing or unreadable cell."""

    def __init__(self, cells: pd.Series, name: str, kind: str) -> None:
        self.name, self.kind, self.rows = name, STRUCTURES[kind](), cells.index
        filled = [
            None if gap or (isinstance(c, str) and not c.strip(" ")) else c
            for c, gap in zip(cells, cells.isna(), strict=True)
        ]
        self.structures = filled
        self.structures = list(self._each(self.kind.parse))
        cells_read = zip(self.rows, filled, self.structures, strict=True)
        self.unread = [row for row, cell, read in cells_read if read is None and cell is not None]

    def _each(self, work: Callable[[Any], Any]) -> Iterator[Any]:
        for row, structure in zip(self.rows, self.structures, strict=True):
            try:
                yield None if structure is None else work(structure)
            except LadleError as error:
                raise LadleError(f"Column {excerpt(self.name)}, row {row}: {error.template}") from error

    @property
    def notes(self) -> list[Note]:
        rows = first_few(self.unread, 20)
        found = f"{plural(len(self.unread), 'cell')} of invalid SMILES, counted as missing (row {rows})"
        return [Note("data", f"Column {excerpt(self.name)} has {found}.")] if self.unread else []

    def identities(self) -> Array:
        """A float for each cell, equal for equal structures and NaN for gaps."""

        def number(structure: Any) -> int:
            text = self.kind.identity(structure).encode(errors="replace")
            return int.from_bytes(hashlib.blake2b(text, digest_size=6).digest())

        return np.array(list(self._each(number)), float)

    def descriptions(self, size: int) -> Iterator[Counter[str] | None]:
        what = f"{setting('fragment_size')} for column {excerpt(self.name)}"
        check_number(what, size, 1, self.kind.max_size, whole=True)
        return self._each(lambda structure: self.kind.fragments(structure, size))

    def counts(self, fragments: Sequence[str]) -> Array:
        """How often each fragment occurs in each cell, in shape (fragments, rows), with NaN for gaps."""
        counts = np.full((len(fragments), len(self.rows)), np.nan, np.float32)
        for row, found in enumerate(self._each(self.kind.counting(fragments))):
            counts[:, row] = np.nan if found is None else found
        return counts
