"""``ladle monitor``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from ladle.cli import options
from ladle.cli.output import check_outputs, note, say


@options.with_groups(reading=options.reading)
def monitor(
    model_file: options.ModelFile,
    data: options.Data,
    reading: Any,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also write this HTML file.")] = None,
) -> None:
    """Compare new rows with the model's training rows. The exit status is 1 if there is an alert."""
    from ladle.model.model import load
    from ladle.workflows.monitor import monitor_file

    check_outputs([output], [model_file, data])
    found = monitor_file(load(model_file), data, reading, output)
    say(found)
    if output is not None:
        note(f"Wrote {output}.")
    if found.alerts:
        raise typer.Exit(1)
