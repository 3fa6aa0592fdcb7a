"""The ``ladle`` command. Each subcommand imports the heavy libraries only when it runs."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

import ladle
from ladle.cli.commands import COMMANDS, command
from ladle.cli.output import note
from ladle.cli.words import command_word
from ladle.errors import LadleError, LadleWarning, wording


def _program(arguments: Sequence[str]) -> typer.Typer:
    """Setting up a command takes time, so if ``arguments`` name one, the program gets only that command."""
    program = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    program.callback(invoke_without_command=True)(_top)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        program.command()(command(name))
    return program


def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Turn a table into about ten readable rules, with the evidence to approve them."""
    if context.invoked_subcommand is None:
        print(f"ladle {ladle.__version__}" if version else context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. A user's mistake gets a message and status 2."""
    running = next((name for name in arguments if name in COMMANDS), "fit")
    with warnings.catch_warnings(), wording(partial(command_word, running)):
        warnings.simplefilter("default", LadleWarning)
        warnings.showwarning = lambda message, *_, **__: note(str(message))
        try:
            return int(_program(arguments)(list(arguments), prog_name="ladle", standalone_mode=False) or 0)
        except LadleError as error:
            note(f"ladle: {error}")
        except typer.TyperException as error:
            note(f"ladle: {getattr(error, 'format_message', error.__str__)()} See --help.")
        except OSError as error:
            note(f"ladle: {error.filename or 'output'}: {error.strerror}.")
    return 2


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Exit by an exception, so that scratch files are removed. Others are passed on as SIGTERM, because the app's
    # server handles SIGTERM itself and would swallow a SystemExit raised during a response.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stop in (getattr(signal, name, None) for name in ("SIGHUP", "SIGQUIT", "SIGBREAK")):
        if stop and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda *_: signal.raise_signal(signal.SIGTERM))
    # Imports make many objects and no garbage. Collecting as they load, and at exit, only slows a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Ladle's matrices are small, so BLAS's threads only spin while they wait for each other. --n-jobs gives threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.exit(run(sys.argv[1:]))
