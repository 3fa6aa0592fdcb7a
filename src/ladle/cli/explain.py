"""``ladle explain``"""

from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import say, say_json


@options.with_groups(reading=options.reading)
def explain(
    model_file: options.ModelFile,
    data: options.Data,
    row: Annotated[int, Option(min=1, help="The row of data, counting from 1 below the header.")],
    reading: Any,
    as_json: options.AsJson = False,
) -> None:
    """Say why one row gets its answer."""
    from ladle.model.model import load
    from ladle.workflows.predict import explain_row

    explanation, in_file = explain_row(load(model_file), data, reading, row)
    if as_json:
        say_json(explanation.to_dict())
    else:
        say(f"Data row {row} (row {in_file} of the file).", explanation)
