"""The threads of one call."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np

Task = TypeVar("Task")
Result = TypeVar("Result")

THREAD_BYTES = 12 * 2**20  # a usual stack, and room to start running on it
LONGEST_WAIT = 0.1  # seconds


def check_jobs(n_jobs: int | None) -> int | None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}")
    return n_jobs


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. As in joblib, -1 is every CPU and -2 all but one."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    from joblib import cpu_count

    cpus = cpu_count()
    if n_jobs is not None:
        return max(1, cpus + 1 + int(n_jobs))
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(cap)) if cap.isdecimal() and int(cap) > 0 else cpus


def result_of(future: Future[Result]) -> Result:
    """Wait for a future in short spells, since on Windows Ctrl-C does not end a wait."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(LONGEST_WAIT)
    return future.result()


def _in_order(futures: list[Future[Result]]) -> Iterator[Result]:
    """The results. After an error or Ctrl-C, the tasks that have not started never do."""
    try:
        yield from map(result_of, futures)
    finally:
        for future in futures:
            future.cancel()


class Workers:
    """A context that runs tasks on threads, and abandons them on Ctrl-C or an error.

    The pool lasts for one call only: a pool that outlived it would hang a forked child. Costs
    are rough counts of arithmetic operations, some ten to a nanosecond.
    """

    TASK_COST = 5e7  # less work than this does not repay starting a thread

    def __init__(self, n_jobs: int | None = None, progress: bool = False) -> None:
        self._n_jobs = check_jobs(n_jobs)
        self.progress = progress
        self.stop = np.zeros(1, np.int32)  # native loops give up once this is set
        self._pool: ThreadPoolExecutor | None = None
        self._chores: Future[None] | None = None
        self._chores_over = False

    @cached_property
    def n_threads(self) -> int:
        """Counted at the first need, so that a small call never imports joblib."""
        return count_threads(self._n_jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop[0] = 1
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def inline(self) -> "Workers":
        """For work inside one of these workers' tasks: it stays on that thread and can stop."""
        inner = Workers(1)
        inner.stop, inner.TASK_COST = self.stop, float("inf")
        return inner

    def _submit(self, how: Callable[[ThreadPoolExecutor], Any]) -> Any:
        self._pool = self._pool or ThreadPoolExecutor(self.n_threads, "ktesn")
        try:
            # Python waits for ever on a thread that runs out of memory as it starts, so look first.
            mmap.mmap(-1, THREAD_BYTES).close()
            return how(self._pool)
        except (OSError, RuntimeError) as error:
            raise MemoryError(f"cannot start a thread; try a lower n_jobs ({error})") from error

    def meanwhile(self, function: Callable[[Task], None], tasks: Sequence[Task]) -> None:
        """Start tasks that only save time later, on a spare thread. The next `map` ends them."""

        def run() -> None:
            for task in tasks:
                if self._chores_over or self.stop[0]:
                    return
                function(task)

        if self.n_threads > 1:
            self._chores_over = False
            self._chores = self._submit(lambda pool: pool.submit(run))

    def _end_chores(self) -> None:
        if self._chores is not None:
            self._chores_over = True
            result_of(self._chores)
            self._chores = None

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        cost: float,
        unit: str | None = None,
    ) -> list[Result]:
        """The results in order. With a `unit`, the tasks count on the progress bar."""
        self._end_chores()
        if cost < self.TASK_COST:
            results: Iterator[Result] = map(function, tasks)
        else:
            # Even one thread works apart from the caller, who must stay free to hear Ctrl-C.
            futures = self._submit(lambda pool: [pool.submit(function, task) for task in tasks])
            results = _in_order(futures)
        return list(self.track(results, unit, len(tasks)) if unit else results)

    def track(self, steps: Iterable[Any], unit: str, total: int | None = None) -> Iterator[Any]:
        """The steps, under a progress bar if one is wanted. Only the outermost loop gets it."""
        if not self.progress:
            yield from steps
            return
        from tqdm import tqdm

        self.progress = False
        try:
            yield from tqdm(steps, total=total, unit=unit)
        finally:
            self.progress = True
