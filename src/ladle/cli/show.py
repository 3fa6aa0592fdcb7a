"""``ladle show``"""

from typing import Annotated

from typer import Option

from ladle.cli import options
from ladle.cli.output import say


def show(
    model_file: options.ModelFile,
    as_json: options.AsJson = False,
    by_column: Annotated[
        bool, Option("--by-column", help="Give the rules of each single column as a table of bins.")
    ] = False,
) -> None:
    """Print a saved model's rules."""
    from ladle.model.model import load
    from ladle.model.printing import model_text
    from ladle.model.store import to_json

    model = load(model_file)
    if as_json:
        print(to_json(model), end="")
        return
    say(model_text(model, by_column))
    if figures := dict(model.history.validation or {}):
        method = figures.pop("method", "")
        shown = (f"{name} {value:.3f}" for name, value in figures.items() if isinstance(value, float))
        say(f"\n{method}\n{', '.join(shown)}")
