"""Spreading work. Kernels are serial and release the GIL, so threads are enough on one machine."""

import numbers
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs

from ladle.errors import LadleError
from ladle.progress import progress

T = TypeVar("T")
R = TypeVar("R")

# Below this many cells, starting threads costs more than they save.
THREADED_CELLS = 200_000


@dataclass(frozen=True)
class Workers:
    """How an estimator runs its loops. Results never depend on it."""

    n_jobs: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, numbers.Integral) or not self.n_jobs):
            raise LadleError(f"n_jobs must be a number of threads, or -1 for all; got {self.n_jobs!r}.")

    def share(self, work: Callable[[T], R], items: Iterable[T], cells: int) -> Iterator[R]:
        """Map short tasks that share memory, in order. ``cells`` is the size of the whole job."""
        threads = effective_n_jobs(self.n_jobs) if self.n_jobs and cells >= THREADED_CELLS else 1
        if threads == 1:
            yield from map(work, items)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from pool.map(work, items)
        finally:
            pool.shutdown(cancel_futures=True)

    def spread(self, label: str, work: Callable[[Any, T], R], shared: Any, tasks: Sequence[T]) -> list[R]:
        """``work(shared, task)`` for each task, in order, through joblib's active backend."""
        results = []
        with progress(label, len(tasks), self.verbose) as advance:
            parallel = Parallel(n_jobs=self.n_jobs, prefer="threads", return_as="generator")
            for result in parallel(delayed(work)(shared, task) for task in tasks):
                results.append(result)
                advance(1)
        return results


SERIAL = Workers()


def batches(count: int, size: int) -> list[range]:
    size = max(1, size)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def interruptible(call: Callable[..., R], *arguments: Any, **keywords: Any) -> R:
    """Run a long call into a library aside, so that the main thread still hears Ctrl-C."""
    outcome: Future[R] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments, **keywords))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()
