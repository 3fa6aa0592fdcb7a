"""Progress: a bar on standard error that appears only once the work has proved long, or a caller's own display."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

PATIENCE_SECONDS = 1.0
_inside_bar = ContextVar("inside_bar", default=False)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
_watcher: ContextVar[Callable[[str, float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def _holding(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def watched(watcher: Callable[[str, float], None]) -> AbstractContextManager[None]:
    """Give ``watcher`` each outermost step's label and the share done. It may raise, to end the work."""
    return _holding(_watcher, watcher)


def announce(text: str) -> None:
    """Say why the work waits."""
    print(f"{text}.", file=sys.stderr, flush=True)
    if (watcher := _watcher.get()) is not None:
        # A cancellation must not interrupt a compiler. The next step of the work raises it again.
        with suppress(InterruptedError):
            watcher(text, 0)


@contextmanager
def inside_task(stop: threading.Event | None) -> Iterator[None]:
    """Draw no bar here, and end at the next step once ``stop`` is set: Ctrl-C reaches only the main thread."""
    with _holding(_inside_bar, True), _holding(_stop, stop):
        yield


def _heed_stop(steps: int) -> None:
    if (stop := _stop.get()) is not None and stop.is_set():
        raise InterruptedError


@contextmanager
def progress(label: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. Only the outermost bar is drawn."""
    if (watcher := _watcher.get()) is not None and not _inside_bar.get():
        done = 0

        def tell(steps: int) -> None:
            nonlocal done
            done += steps
            watcher(label, done / max(total, 1))

        with _holding(_inside_bar, True):
            tell(0)
            yield tell
        return
    if not shown or _inside_bar.get():
        yield _heed_stop
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=total)
    due = time.monotonic() + PATIENCE_SECONDS
    with _holding(_inside_bar, True), ExitStack() as stack:

        def advance(steps: int) -> None:
            bar.advance(task, steps)
            if bar.console.is_terminal and not bar.live.is_started and time.monotonic() >= due:
                stack.enter_context(bar)

        yield advance
