"""The commands that ask a saved model something, and leave it as it is."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import ladle
from ladle.atomic import write_text
from ladle.cli import options
from ladle.cli.options import Text, switch, written
from ladle.cli.output import check_outputs, note, say, say_json
from ladle.errors import LadleError
from ladle.text import inert


def show(
    model_file: options.ModelFile,
    as_json: options.AsJson = False,
    by_column: Annotated[bool, switch("--by-column", "Give each column's rules as a table of bins.")] = False,
) -> None:
    """Print a saved model's rules."""
    from ladle.model.printing import model_text
    from ladle.model.store import to_json

    model = ladle.load(model_file)
    if as_json:
        print(to_json(model), end="")
        return
    say(model_text(model, by_column))
    if figures := dict(model.history.validation or {}):
        method = figures.pop("method", "")
        shown = (f"{name} {value:.3f}" for name, value in figures.items() if isinstance(value, float))
        say(f"\n{method}\n{', '.join(shown)}")


def explain(
    model_file: options.ModelFile,
    data: options.Data,
    row: Annotated[int, Option(min=1, help="The row of data, counting from 1 below the header.")],
    reading: options.Reading,
    as_json: options.AsJson = False,
) -> None:
    """Say why one row gets its answer."""
    from ladle.workflows.predict import explain_row

    why, in_file = explain_row(ladle.load(model_file), data, reading, row)
    say_json(why.to_dict()) if as_json else say(f"Data row {row} (row {in_file} of the file).", why)


def export(
    model_file: options.ModelFile,
    to: Annotated[str, Option(metavar="sql|python|pmml", help="The language.")],
    dialect: Annotated[str, Option(help="sqlite, duckdb, postgres, mysql or spark.")] = "postgres",
    table: Annotated[str, Option(help="The table to select from.")] = "data",
    prefix: Annotated[Text, Option(help="Starts every name that the SQL or PMML makes.")] = None,
    rules: Annotated[bool, switch("--rules", "Also select the names of the rules that fired.")] = False,
    reasons: options.Reasons = False,
    output: Annotated[Path | None, written("Default: standard output.")] = None,
) -> None:
    """Write a model as a SELECT, as PMML, or as Python that needs no library."""
    from ladle.workflows.export import exported

    check_outputs([output], [model_file])
    text = exported(ladle.load(model_file), to, table, dialect, prefix, rules, reasons)
    if output is not None:
        write_text(output, text)
    elif inert(text, keep_layout=True) != text:  # escaping them would change what the query means
        raise LadleError("A name or value holds control characters, which will not be printed. Give -o FILE.")
    else:
        sys.stdout.write(text)


def monitor(
    model_file: options.ModelFile,
    data: options.Data,
    reading: options.Reading,
    output: Annotated[Path | None, written("Also write this HTML file.")] = None,
) -> None:
    """Compare new rows with the model's training rows. The exit status is 1 if there is an alert."""
    from ladle.templating import render
    from ladle.workflows.monitor import monitor_file

    check_outputs([output], [model_file, data])
    model = ladle.load(model_file)
    say(found := monitor_file(model, data, reading))
    if output is not None:
        write_text(output, render("ladle.report", "monitor.html.jinja", model=model, found=found))
        note(f"Wrote {output}.")
    if found.alerts:
        raise Exit(1)
