"""``ladle edit``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import check_outputs, note, say, say_json
from ladle.errors import LadleError


@options.with_groups(reading=options.reading)
def edit(
    model_file: options.ModelFile,
    reading: Any,
    output: Annotated[Path | None, Option("--output", "-o", help="Where to save the new model.")] = None,
    add: Annotated[
        list[str] | None, Option(metavar="RULE", help="Such as 'age >= 60 -> die +10'. Repeatable.")
    ] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="R3", help="A rule's name or text. Repeatable.")
    ] = None,
    replace: Annotated[
        list[str] | None, Option(metavar="R3=RULE", help="Put another rule in its place. Repeatable.")
    ] = None,
    alternatives: Annotated[
        tuple[str, str] | None, Option(metavar="R3 DATA", help="List rules that could stand in for one.")
    ] = None,
    refit: Annotated[str | None, Option(metavar="DATA", help="Fit the points again, on this table.")] = None,
    data: Annotated[
        str | None, Option("--data", metavar="DATA", help="A table for figures, without refitting.")
    ] = None,
    recalibrate: Annotated[
        str | None, Option(metavar="DATA", help="Fit the start and scale to this table.")
    ] = None,
    prevalence: Annotated[float | None, Option(help="Move the start to this share of positives.")] = None,
    scale: Annotated[
        str | None, Option(metavar="600,50,20", help="Points, their odds, and points to double.")
    ] = None,
    cut: Annotated[float | None, Option(metavar="P", help="Flag from this chance.")] = None,
    cut_points: Annotated[int | None, Option(help="Flag from this score.")] = None,
    flagged: Annotated[float | None, Option(help="Flag this share of the training rows.")] = None,
    reason: Annotated[
        list[str] | None, Option(metavar="NAME=TEXT", help="A column's or a rule's wording. Repeatable.")
    ] = None,
    target: options.ModelTarget = None,
    weight: options.Weight = None,
    as_json: options.AsJson = False,
) -> None:
    """Change rules, refit or recalibrate, scale, or move the cut. The new model keeps that on record."""
    from ladle.model.model import load
    from ladle.model.store import to_json
    from ladle.workflows.edit import adjust_model, edit_model
    from ladle.workflows.inputs import model_data

    check_outputs([output], [model_file, refit, data, recalibrate])
    cuts = {"probability": cut, "points": cut_points, "flagged": flagged}
    changes_rules = add or remove or replace
    has_number = any(number is not None for number in (prevalence, *cuts.values()))
    has_change = changes_rules or refit or recalibrate or scale or reason or has_number
    if alternatives:
        if has_change or output or data:
            raise LadleError("--alternatives only lists rules. Make the edit in a command of its own.")
        model = load(model_file)
        table, labels, counts = model_data(alternatives[1], model, target, reading, weight=weight)
        found = model.alternatives(alternatives[0], table, labels, sample_weight=counts)
        say_json(found.to_dict()) if as_json else say(found)
        if found:
            note(f'\nTo use one, give --replace "{found.rule.name}=RULE" with --refit and --output.')
        return
    if not has_change:
        flags = (
            "--add, --remove, --replace, --alternatives, --refit, --recalibrate, --scale, --cut or --reason"
        )
        raise LadleError(f"Give {flags}.")
    if output is None:
        raise LadleError("Give --output, the file in which to save the new model.")
    if len([*filter(None, (refit, data, recalibrate))]) > 1:
        raise LadleError("Give only one of --refit, --recalibrate and --data.")
    if weight and not refit:
        raise LadleError("--weight needs --refit.")
    figures = [options.parse_value(part) for part in scale.split(",")] if scale else []
    if len(figures) not in (0, 3):
        raise LadleError("--scale takes three numbers, as in 600,50,20.")
    model, path = load(model_file), refit or data or recalibrate
    X, y, weights = model_data(path, model, target, reading, weight=weight) if path else (None, None, None)
    if weights is not None and not refit:
        note("The model was fitted with weights, but only --refit uses them. Here each row counts once.")
    model = edit_model(model, remove or (), add or (), X, y, bool(refit), _by_rule(replace).items(), weights)
    model = adjust_model(model, X, y, bool(recalibrate), prevalence, figures, cuts, _by_rule(reason))
    model.save(output)
    say(to_json(model).rstrip() if as_json else model)
    advice = " For before and after figures, give --data or --refit." if changes_rules and not path else ""
    note(f"\nSaved the model to {output}.{advice}")


def _by_rule(items: list[str] | None) -> dict[str, str]:
    return {name: text for name, _, text in (item.partition("=") for item in items or ())}
