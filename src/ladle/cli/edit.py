"""``ladle edit``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ladle
from ladle.cli import options
from ladle.cli.options import Text, Texts, several
from ladle.cli.output import check_outputs, note, say, say_json
from ladle.errors import require

Refit = Annotated[Text, Option(metavar="DATA", help="Fit the points again, on this table.")]
Recalibrate = Annotated[Text, Option(metavar="DATA", help="Fit the start and scale to this table.")]


def _change(
    add: Annotated[Texts, several("RULE", "Such as 'age >= 60 -> die +10'.")] = None,
    remove: Annotated[Texts, several("R3", "A rule's name or text.")] = None,
    replace: Annotated[Texts, several("R3=RULE", "Put another rule in its place.")] = None,
    refit: Refit = None,
    recalibrate: Recalibrate = None,
    prevalence: Annotated[float | None, Option(help="Move the start to this share of positives.")] = None,
    scale: Annotated[
        Text, Option(metavar="600,50,20", help="Points, their odds, and points to double.")
    ] = None,
    cut: Annotated[float | None, Option(metavar="P", help="Flag from this chance.")] = None,
    cut_points: Annotated[int | None, Option(help="Flag from this score.")] = None,
    flagged: Annotated[float | None, Option(help="Flag this share of the training rows.")] = None,
    reason: Annotated[Texts, several("NAME=TEXT", "A column's or a rule's wording.")] = None,
) -> Any:
    given: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    from ladle.workflows.edit import Change

    for name in given.keys() & {"replace", "reason"}:
        given[name] = {rule: text for rule, _, text in (item.partition("=") for item in given[name])}
    if scale is not None:
        given["scale"] = [options.parse_value(part) for part in scale.split(",")]
        require(len(given["scale"]) == 3, "--scale takes three numbers, as in 600,50,20.")
    given.update(refit=bool(refit), recalibrate=bool(recalibrate))
    return Change(**given)


def edit(
    model_file: options.ModelFile,
    change: Annotated[Any, _change],
    reading: options.Reading,
    output: Annotated[Path | None, options.written("Where to save the new model.")] = None,
    alternatives: Annotated[
        tuple[str, str] | None, Option(metavar="R3 DATA", help="List rules that could stand in for one.")
    ] = None,
    refit: Refit = None,
    recalibrate: Recalibrate = None,
    data: Annotated[
        Text, Option("--data", metavar="DATA", help="A table for figures, not to refit on.")
    ] = None,
    target: options.ModelTarget = None,
    weight: options.Weight = None,
    as_json: options.AsJson = False,
) -> None:
    """Change rules, refit or recalibrate, scale, or move the cut. The new model keeps that on record."""
    from ladle.model.store import to_json
    from ladle.workflows.edit import Change
    from ladle.workflows.inputs import model_data

    tables = [*filter(None, [refit, recalibrate, data])]
    check_outputs([output], [model_file, *tables])
    if alternatives:
        is_alone = change == Change() and not (output or data)
        require(is_alone, "--alternatives only lists rules. Make the edit in a command of its own.")
        model, (rule, table) = ladle.load(model_file), alternatives
        X, y, weights = model_data(table, model, target, reading, weight=weight)
        found = model.alternatives(rule, X, y, sample_weight=weights)
        say_json(found.to_dict()) if as_json else say(found)
        if found:
            note(f'\nTo use one, give --replace "{found.rule.name}=RULE" with --refit and --output.')
        return
    flags = "--add, --remove, --replace, --alternatives, --refit, --recalibrate, --scale, --cut or --reason"
    require(change != Change(), f"Give {flags}.")
    require(output, "Give --output, the file in which to save the new model.")
    require(len(tables) <= 1, "Give only one of --refit, --recalibrate and --data.")
    require(refit or not weight, "--weight needs --refit.")
    model = ladle.load(model_file)
    rows = model_data(tables[0], model, target, reading, weight=weight) if tables else (None, None, None)
    if rows[2] is not None and not refit:
        note("The model was fitted with weights, but only --refit uses them. Here each row counts once.")
    model = change.made_to(model, *rows)
    model.save(str(output))
    say(to_json(model).rstrip() if as_json else model)
    advice = " For before and after figures, give --data or --refit."
    note(f"\nSaved the model to {output}.{advice if change.edits_rules and not tables else ''}")
