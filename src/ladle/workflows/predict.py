"""Apply a model, or a lazy classifier, to a file, a piece at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from ladle.errors import LadleError, Note
from ladle.explain.answers import Answers, answers_of, blank_notes
from ladle.explain.explanation import Explanation, explain_rows
from ladle.explain.unusual import count_unusual, describe_unusual
from ladle.files.conventions import Conventions
from ladle.files.meaning import Reader
from ladle.files.read import opened
from ladle.files.source import ReadOptions, Source, Style
from ladle.files.write import check_writable, write_pieces
from ladle.model.model import RuleModel
from ladle.table.column import Column
from ladle.table.table import as_table


@dataclass
class Predicted:
    """How many rows were written, have an unknown cell, and were declined (None without ``abstain``)."""

    rows: int = 0
    doubtful: int = 0
    declined: int | None = None
    notes: list[Note] = field(default_factory=list)


def predict_file(
    model: RuleModel,
    path: str,
    options: ReadOptions,
    output: Path | None,
    raw: bool,
    reasons: bool = False,
    abstain: bool = False,
) -> Predicted:
    used = model.evaluator.columns
    unusual = {name: count_unusual(column, np.zeros(0)) for name, column in used.items()}
    blank_rows, blank_columns = list[int](), set[str]()

    def answer(rows: pd.DataFrame) -> Answers:
        values = model.evaluator.read(table := as_table(rows))
        for name, column in used.items():
            unusual[name] += count_unusual(column, values[name, None])
        answers = answers_of(model, table, values, reasons, abstain)
        blank_rows.append(int(answers.unknown.has_open_blank.sum()))
        blank_columns.update(*answers.unknown.open_blanks)
        return answers

    columns = *model.needed.values(), *model.columns
    done = write_answers(answer, columns, model.needed, path, options, output, raw)
    done.notes += (note for name in used for note in describe_unusual(used[name], unusual[name]))
    done.notes += blank_notes(sum(blank_rows), done.rows, blank_columns)
    return done


def write_answers(
    answer: Callable[[pd.DataFrame], Answers],
    columns: Collection[Column],
    needed: Collection[str],
    path: str,
    options: ReadOptions,
    output: Path | None,
    raw: bool,
) -> Predicted:
    """Write each row of a file with its answer. ``needed`` names those of the ``columns`` that ``answer`` reads."""
    check_writable(output)
    done = Predicted()

    def answered() -> Iterator[pd.DataFrame]:
        for written, meant in chain([first], pieces):
            answers = answer(meant)
            done.rows += len(written)
            done.doubtful += int(np.count_nonzero(answers.unknown.places))
            if answers.abstained is not None:
                done.declined = (done.declined or 0) + int(np.count_nonzero(answers.abstained))
            yield answers.beside(written)

    with opened(path, options) as source:
        reader = Reader(source, trained=columns)
        first = next(pieces := reader.pieces(needed))
        style = _style_like(path, reader, first[0])
        notes = write_pieces(_with_empty_rows(answered(), source), output, raw, source.schema, style)
        return replace(done, notes=[Note("file", text) for text in (*source.notes, *notes)])


def _style_like(path: str, reader: Reader, first: pd.DataFrame) -> Style:
    """How to write text like that of the file, judging by its ``first`` piece."""
    if (style := reader.source.style) is None:
        return Style()
    # Spaces could not show an empty cell, and the tabs of a .tsv file come with its name.
    if style.separator == " " or (style.separator == "\t" and ".tsv" in Path(path.lower()).suffixes):
        style = replace(style, separator=",")
    return replace(style, decimal=Conventions(reader.source, reader.trained).usual_mark(first))


def _with_empty_rows(pieces: Iterable[pd.DataFrame], source: Source) -> Iterator[pd.DataFrame]:
    """The pieces, with an empty row in the place of each that reading passed over, except at the end of the file."""
    start, nullable = source.first_row, {"i": "Int64", "u": "UInt64", "b": "boolean"}
    for piece in pieces:
        stop = piece.index[-1] + 1 if len(piece) else start
        numbers, start = pd.RangeIndex(start, stop).difference(source.options.skip_rows), stop
        if len(numbers) > len(piece):
            kinds = {name: nullable[own.kind] for name, own in piece.dtypes.items() if own.kind in nullable}
            piece = piece.astype(kinds).reindex(numbers)
        yield piece


def explain_row(model: RuleModel, path: str, options: ReadOptions, row: int) -> tuple[Explanation, int]:
    """The explanation of a row of data, counting from 1, and the file's own number for that row."""
    passed = 0
    with opened(path, options) as source:
        for _, piece in Reader(source, trained=(*model.needed.values(), *model.columns)).pieces(model.needed):
            if row <= passed + len(piece):
                chosen = piece.iloc[[row - passed - 1]]
                return explain_rows(model, as_table(chosen))[0], chosen.index[0]
            passed += len(piece)
        raise LadleError(f"It has {passed:,} rows of data, so there is no row {row}.")
