"""``ladle edit``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.inputs import model_data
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
    from ladle.rules.editing import find_rule
    from ladle.rules.store import load, to_json

    check_outputs([output], [model_file, refit, data])
    if not (add or remove or refit) or (refit and data):
        raise LadleError("Give --add, --remove or --refit; --data goes only without --refit.")
    model, path = load(model_file), refit or data
    X, y = (None, None) if path is None else model_data(path, model, target, reading)
    # Names are those of the printout, before any rule has gone.
    for at in sorted({find_rule(model, which) for which in remove or ()}, reverse=True):
        model = model.remove_rule(f"R{at + 1}", X, y)
    for text in add or ():
        model = model.add_rule(text, X, y)
    if refit:
        from ladle.lad.classifier import LADClassifier

        model = LADClassifier(verbose=True).refit(X, y, model=model)
    model.save(output)
    print(to_json(model), end="") if as_json else say(model)
    note(
        f"\nSaved the model to {output}."
        + " For before and after figures, give --data or --refit." * (path is None)
    )
