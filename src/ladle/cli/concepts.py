"""``ladle concepts``"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ladle.atomic import write_text
from ladle.cli import options
from ladle.cli.output import check_outputs, note
from ladle.text import plural


def concepts(
    file: Annotated[str, Argument(metavar="FILE", help="A Burmeister .cxt file, or a cross table.")],
    max_intent: Annotated[int | None, Option(help="The most attributes in a concept.")] = None,
    min_support: Annotated[int, Option(help="The fewest objects in a concept.")] = 0,
    svg: Annotated[Path | None, Option("--svg", "-o", metavar="FILE", help="Also draw the lattice.")] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    as_json: options.AsJson = False,
) -> None:
    """List the formal concepts of a context, a line each."""
    import ladle
    from ladle.lazy.lattice import draw_lattice
    from ladle.rules.words import word

    check_outputs([svg], [file])
    context = ladle.read_context(file, encoding=encoding, sheet=sheet)
    search = partial(ladle.concepts, context, max_intent=max_intent, min_support=min_support)
    if svg is not None:
        write_text(svg, draw_lattice(search()))
    count = 0
    for count, (extent, intent) in enumerate(search(), 1):
        if as_json:
            print("[" if count == 1 else ",", json.dumps({"extent": extent, "intent": intent}))
        else:
            print(*(f"{{{', '.join(map(word, side))}}}" for side in (extent, intent)), sep="  ")
    if as_json:
        print("]" if count else "[]")
    note(f"{plural(count, 'concept')}.")
