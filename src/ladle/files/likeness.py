"""What makes a scored file like the file that was read: its notation, and its empty rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ladle.files.source import Source
from ladle.table import notation
from ladle.table.column import Column
from ladle.table.notation import MARKS, Mark

SAMPLED_CELLS = 50_000


@dataclass(frozen=True)
class Style:
    """How delimited text is written."""

    separator: str = ","
    decimal: Mark = "."
    encoding: str = "utf-8"


def style_of(source: Source, path: str, first: pd.DataFrame, columns: Iterable[Column]) -> Style:
    """The style of the file at ``path``, by its ``first`` piece. The trained ``columns`` settle a doubt."""
    if source.separator is None:
        return Style()
    sample = first.iloc[:: first.size // SAMPLED_CELLS + 1]
    counts = dict.fromkeys([*MARKS, "doubt .", "doubt ,"], 0)
    for _, cells in sample.items():
        texts = notation.plain(pa.array(cells.dropna().unique().tolist(), pa.string()))
        if notation.matches(texts, f"{notation.ANY_NUMBER}|{notation.GAP_WORDS}").all():
            for sort, shown in notation.evidence(texts, "number").items():
                counts[sort] = counts.get(sort, 0) + int(shown.sum())
    proved = max(MARKS, key=counts.__getitem__) if any(counts[mark] for mark in MARKS) else None
    is_doubtful = counts["doubt ."] or counts["doubt ,"]
    trained = next((c.notation.decimal for c in columns if c.notation.decimal and is_doubtful), None)
    decimal = source.options.decimal or proved or trained or ("," if source.separator == ";" else ".")
    # Spaces could not show an empty cell, and the tabs of a .tsv file come with its name.
    is_kept = source.separator != " " and not (
        source.separator == "\t" and ".tsv" in Path(path.lower()).suffixes
    )
    return Style(source.separator if is_kept else ",", decimal, source.encoding)


def with_empty_rows(pieces: Iterable[pd.DataFrame], source: Source) -> Iterator[pd.DataFrame]:
    """The pieces, with an empty row in the place of each that reading passed over."""
    start = source.first_row
    for piece in pieces:
        if start is not None and len(piece):
            numbers = pd.RangeIndex(start, piece.index[-1] + 1).difference(source.options.skip_rows)
            start = piece.index[-1] + 1
            if len(numbers) > len(piece):
                kinds = {"i": "Int64", "u": "UInt64", "b": "boolean"}  # these can hold a gap
                nullable = {name: kinds[own.kind] for name, own in piece.dtypes.items() if own.kind in kinds}
                piece = piece.astype(nullable).reindex(numbers)
        yield piece
