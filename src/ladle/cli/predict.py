"""``ladle predict``"""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import check_outputs, note
from ladle.text import plural

if TYPE_CHECKING:
    import pandas as pd

    from ladle.rules.answers import Answers
    from ladle.table.column import Column

Output = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .tsv, .xlsx or .parquet file. Default: CSV to standard output."),
]


@options.with_groups(reading=options.reading)
def predict(
    model_file: options.ModelFile,
    data: options.Data,
    reading: Any,
    output: Output = None,
    raw: options.Raw = False,
) -> None:
    """Write DATA's columns, then prediction, p_<class>, rules and unknown."""
    from ladle.rules.answers import answers_of
    from ladle.rules.store import load

    check_outputs([output], [model_file, data])
    model = load(model_file)
    write_answers(
        lambda rows: answers_of(model, rows),
        model.columns,
        model.evaluator.columns,
        data,
        reading,
        output,
        raw,
    )


def write_answers(
    answer: "Callable[[pd.DataFrame], Answers]",
    columns: "Iterable[Column]",
    needed: Collection[str],
    data: str,
    reading: Any,
    output: Path | None,
    raw: bool,
) -> None:
    from ladle.table.read import opened, read_pieces
    from ladle.table.write import check_writable, write_pieces

    check_writable(output)
    rows = doubtful = 0

    def answered(source: Any) -> "Iterator[pd.DataFrame]":
        nonlocal rows, doubtful
        for written, meant in read_pieces(source, reading, columns, needed):
            answers = answer(meant)
            rows, doubtful = rows + len(written), doubtful + len(answers.unknown)
            yield answers.beside(written)

    with opened(data, reading) as source:
        write_pieces(answered(source), output, raw)
        for remark in source.notes:
            note(remark)
    if doubtful:
        note(f"{doubtful:,} of {plural(rows, 'row')} lack a value that the rules need: see column unknown.")
    if output is not None:
        note(f"Wrote {plural(rows, 'row')} to {output}.")
