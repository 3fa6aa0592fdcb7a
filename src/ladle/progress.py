"""Progress: a bar on standard error that appears only once the work has proved long, or a caller's own display."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

PATIENCE_SECONDS = 1.0
# Set inside a bar or a task. Steps there draw nothing, and end the work once the event is set.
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


def inside_task(stop: threading.Event | None) -> AbstractContextManager[None]:
    """Draw no bar here, and end at the next step once ``stop`` is set: Ctrl-C reaches only the main thread."""
    return _holding(_stop, stop or threading.Event())


@contextmanager
def progress(label: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. Only the outermost bar is drawn."""
    stop, watcher, done = _stop.get(), _watcher.get(), 0

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        if stop is not None and stop.is_set():
            raise InterruptedError
        if stop is None and watcher is not None:
            watcher(label, done / max(total, 1))

    with ExitStack() as stack:
        if stop is None and (watcher or shown):
            stack.enter_context(inside_task(None))
            watcher = watcher or _late_bar(label, stack)
        advance(0)
        yield advance


def _late_bar(label: str, stack: ExitStack) -> Callable[[str, float], None]:
    """A watcher that draws on a terminal, from when the work has proved long until ``stack`` is closed."""
    due = time.monotonic() + PATIENCE_SECONDS

    @cache
    def started() -> Callable[..., None]:
        from rich.console import Console  # most work ends before it would repay this import
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        task = bar.add_task(label, total=1)
        if bar.console.is_terminal:
            stack.enter_context(bar)
        return partial(bar.update, task)

    return lambda _, share: started()(completed=share) if time.monotonic() >= due else None
