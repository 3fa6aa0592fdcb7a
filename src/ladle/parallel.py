"""Spreading work. Kernels are serial and release the GIL, so threads are enough on one machine."""

import numbers
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import uuid4

from joblib import Parallel, cpu_count, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits

from ladle.errors import LadleError, setting
from ladle.progress import inside_task, progress

T = TypeVar("T")
R = TypeVar("R")

# Below this many cells, starting threads costs more than they save.
THREADED_CELLS = 200_000
# A decorator. On small matrices BLAS's threads only wait for each other, most of all on a busy machine.
serial_blas: Callable[[T], T] = threadpool_limits.wrap(limits=1, user_api="blas")


@dataclass(frozen=True)
class Workers:
    """How an estimator runs its loops. Results never depend on it."""

    n_jobs: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, numbers.Integral) or not self.n_jobs):
            raise LadleError(
                f"{setting('n_jobs')} must be a number of threads, or -1 for all; got {self.n_jobs!r}."
            )

    def share(self, work: Callable[[T], R], items: Iterable[T], cells: int) -> Iterator[R]:
        """Map short tasks that share memory, in order. ``cells`` is the size of the whole job."""
        asked = (self.n_jobs or 1) if cells >= THREADED_CELLS else 1
        threads = asked if asked > 0 else max(cpu_count() + 1 + asked, 1)
        if threads == 1:
            yield from map(work, items)
        else:
            with ThreadPoolExecutor(threads) as pool:  # on an error, ``map`` cancels the tasks not yet begun
                yield from pool.map(work, items)

    @serial_blas
    def spread(self, label: str, work: Callable[[Any, T], R], shared: Any, tasks: Sequence[T]) -> list[R]:
        """``work(shared, task)`` for each task, in order, through joblib's active backend."""
        results, stop = [], threading.Event()
        with progress(label, len(tasks), self.verbose) as advance, ExitStack() as stack:
            stack.callback(stop.set)
            job: Any = _Job(work, shared, tasks, stop)
            client = getattr(get_active_backend()[0], "client", None)
            # With one thread in the whole cluster, joblib runs the tasks in this process.
            if client is not None and effective_n_jobs(-1) > 1:
                import cloudpickle

                # Sent as a task's result, the job reaches each worker once. Scattered data would die with a worker.
                job = client.submit(cloudpickle.loads, cloudpickle.dumps(job), key=f"ladle-job-{uuid4().hex}")
                stack.callback(job.cancel)
            parallel = Parallel(n_jobs=self.n_jobs, prefer="threads", return_as="generator")
            for result in parallel(delayed(_Job.run)(job, number) for number in range(len(tasks))):
                results.append(result)
                advance(1)
        return results


@dataclass
class _Job:
    work: Callable[[Any, Any], Any]
    shared: Any
    tasks: Sequence[Any]
    stop: threading.Event | None

    def run(self, number: int) -> Any:
        # Loops inside a task stay on its worker.
        with inside_task(self.stop), parallel_config(backend="threading", n_jobs=1):
            return self.work(self.shared, self.tasks[number])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"stop": None}


SERIAL = Workers()


def batches(count: int, size: int) -> list[range]:
    size = max(1, size)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def interruptible(call: Callable[..., R], *arguments: Any, **keywords: Any) -> R:
    """Run a long call into a library on another thread, so that the main thread still hears Ctrl-C."""
    outcome: Future[R] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments, **keywords))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()
