"""A progress bar on standard error that appears only once the work has proved long."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

PATIENCE_SECONDS = 1.0
_inside_bar = ContextVar("inside_bar", default=False)


@contextmanager
def progress(label: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. Only the outermost bar is drawn."""
    if not shown or _inside_bar.get():
        yield lambda steps: None
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=total)
    due = time.monotonic() + PATIENCE_SECONDS
    with ExitStack() as stack:
        stack.callback(_inside_bar.reset, _inside_bar.set(True))

        def advance(steps: int) -> None:
            bar.advance(task, steps)
            if bar.console.is_terminal and not bar.live.is_started and time.monotonic() >= due:
                stack.enter_context(bar)

        yield advance
