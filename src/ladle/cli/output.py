"""Results go to standard output and notes to standard error. Neither can drive the terminal."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ladle.errors import require
from ladle.text import inert


def say(*paragraphs: object) -> None:
    try:
        print(inert("\n\n".join(map(str, paragraphs)), keep_layout=True), flush=True)
    except BrokenPipeError:  # the reader, such as head, has gone; carry on, so that files are still written
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say_json(content: Any) -> None:
    say(json.dumps(content, indent=2, default=str))


def note(*paragraphs: object) -> None:
    for paragraph in paragraphs:
        print(inert(str(paragraph), keep_layout=True), file=sys.stderr, flush=True)


def check_outputs(outputs: list[Path | None], inputs: list[str | Path | None]) -> None:
    """Before any work is done: refuse to overwrite an input, or to write where there is no folder."""
    named = [output for output in outputs if output is not None]
    require(len({output.resolve() for output in named}) == len(named), "Two outputs have the same name.")
    for output in named:
        require(output.resolve().parent.is_dir(), f"Cannot write {output}: its folder does not exist.")
        is_input = any(_is_within(output, source) for source in filter(None, inputs))
        require(not is_input, f"{output} is also an input, and will not be overwritten. Name another file.")


def _is_within(output: Path, source: str | Path) -> bool:
    try:
        if source == "-":
            return output.is_file() and os.path.samestat(os.fstat(sys.stdin.fileno()), output.stat())
        if Path(source).is_dir():
            return Path(source).resolve() in output.resolve().parents
        return output.is_file() and output.samefile(source)
    except (OSError, ValueError):  # an input that cannot be opened is reported when it is read
        return False
