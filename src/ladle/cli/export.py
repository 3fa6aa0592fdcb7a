"""``ladle export``"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ladle.atomic import write_text
from ladle.cli import options
from ladle.cli.output import check_outputs
from ladle.errors import LadleError, check_choice
from ladle.text import inert


def export(
    model_file: options.ModelFile,
    to: Annotated[str, Option(metavar="sql|python|pmml", help="The language.")],
    dialect: Annotated[str, Option(help="sqlite, duckdb, postgres, mysql or spark.")] = "postgres",
    table: Annotated[str, Option(help="The table to select from.")] = "data",
    prefix: Annotated[str | None, Option(help="Starts every name that the SQL or PMML makes.")] = None,
    rules: Annotated[bool, Option("--rules", help="Also select the names of the rules that fired.")] = False,
    reasons: options.Reasons = False,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: standard output.")] = None,
) -> None:
    """Write a model as a SELECT, as PMML, or as Python that needs no library."""
    from ladle.model.model import load
    from ladle.workflows.export import EXPORTS, exported

    check_choice("to", to, EXPORTS)
    check_outputs([output], [model_file])
    text = exported(load(model_file), to, table, dialect, prefix, rules, reasons)
    if output is not None:
        write_text(output, text)
    elif inert(text, keep_layout=True) != text:  # escaping them would change what the query means
        raise LadleError("A name or value holds control characters, which will not be printed. Give -o FILE.")
    else:
        sys.stdout.write(text)
