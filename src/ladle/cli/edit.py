"""``ladle edit``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import check_outputs, note, say
from ladle.errors import LadleError


@options.with_groups(reading=options.reading)
def edit(
    model_file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the new model.")],
    reading: Any,
    add: Annotated[
        list[str] | None, Option(metavar="RULE", help="Such as 'age >= 60 -> die +10'. Repeatable.")
    ] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="R3", help="A rule's name or text. Repeatable.")
    ] = None,
    refit: Annotated[str | None, Option(metavar="DATA", help="Fit the points again, on this table.")] = None,
    data: Annotated[
        str | None, Option("--data", metavar="DATA", help="A table for figures, without refitting.")
    ] = None,
    target: options.ModelTarget = None,
    as_json: options.AsJson = False,
) -> None:
    """Add or remove rules, and perhaps refit the points. The new model keeps the edits on record."""
    from ladle.model.model import load
    from ladle.model.store import to_json
    from ladle.workflows.edit import edit_model
    from ladle.workflows.inputs import model_data

    check_outputs([output], [model_file, refit, data])
    if not (add or remove or refit) or (refit and data):
        raise LadleError("Give --add, --remove or --refit; --data goes only without --refit.")
    model, path = load(model_file), refit or data
    X, y = (None, None) if path is None else model_data(path, model, target, reading)
    model = edit_model(model, remove or (), add or (), X, y, bool(refit))
    model.save(output)
    say(to_json(model).rstrip() if as_json else model)
    advice = "" if path else " For before and after figures, give --data or --refit."
    note(f"\nSaved the model to {output}.{advice}")
