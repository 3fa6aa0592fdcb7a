"""``ladle explain``"""

from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import say, say_json
from ladle.errors import LadleError


@options.with_groups(reading=options.reading)
def explain(
    model_file: options.ModelFile,
    data: options.Data,
    row: Annotated[int, Option(min=1, help="The row of data, counting from 1 below the header.")],
    reading: Any,
    as_json: options.AsJson = False,
) -> None:
    """Say why one row gets its answer."""
    from ladle.rules.explain import explain_rows
    from ladle.rules.store import load
    from ladle.table.read import opened, read_pieces
    from ladle.table.table import as_table

    model, passed = load(model_file), 0
    with opened(data, reading) as source:
        for _, piece in read_pieces(source, reading, model.columns, model.evaluator.columns):
            if row <= passed + len(piece):
                break
            passed += len(piece)
        else:
            raise LadleError(f"It has {passed:,} rows of data, so there is no row {row}.")
        chosen = piece.iloc[[row - passed - 1]]
        explanation = explain_rows(model, as_table(chosen))[0]
    if as_json:
        say_json(explanation.to_dict())
    else:
        say(f"Data row {row} (row {chosen.index[0]} of the file).", explanation)
