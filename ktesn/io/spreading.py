"""Reading many files on every core, with the outcome of reading them one by one.

The caller reads from the first file on, and helper processes from the last one back. Whatever
goes wrong in a helper, the caller reads those files itself, so errors come as they otherwise would.
"""

import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any

from ktesn._utils.workers import count_threads
from ktesn.io.collector import Collector
from ktesn.io.files import File

Read = Callable[[list[File], Collector], None]

FILE_BYTES = 1000  # what opening a file costs, as so many bytes of text
SECONDS_TO_JUDGE = 0.02
SECONDS_TO_REPAY = 0.7  # less work than this does not repay starting processes


def read_all(read: Read, files: list[File], out: Collector, n_jobs: int | None) -> None:
    waiting, n_bytes = deque(files), sum(map(_bytes, files))
    n_done, start = 0, time.perf_counter()
    while waiting:
        spent = time.perf_counter() - start
        if spent >= SECONDS_TO_JUDGE and spent * (n_bytes - n_done) >= SECONDS_TO_REPAY * n_done:
            _read_with_helpers(read, waiting, out, min(count_threads(n_jobs), len(waiting)) - 1)
        else:
            n_done += _bytes(waiting[0])
            read([waiting.popleft()], out)


def _bytes(file: File) -> int:
    return (file.size or 0) + FILE_BYTES


def _read_with_helpers(read: Read, waiting: deque[File], out: Collector, n_helpers: int) -> None:
    # Unlike those of multiprocessing, loky's processes neither fork nor run the user's script.
    from joblib.externals.loky import ProcessPoolExecutor

    settings = out.given, out.model, out.skip_bad, out.wants_vectors
    n_bytes = sum(map(_bytes, waiting))
    given_away: list[tuple[list[File], Future[Any]]] = []
    busy: list[Future[Any]] = []
    pool = None
    try:
        while waiting:
            # Each helper has its next batch at hand. Batches shrink, so that all end together.
            busy = [future for future in busy if not future.done()]
            wanted = 2 * n_helpers if len(waiting) > 4 * n_helpers else n_helpers
            if len(busy) < wanted and len(waiting) > 1 and waiting[-1].size is not None:
                batch = _last_files(waiting, n_bytes // (3 * n_helpers + 3))
                try:
                    pool = pool or ProcessPoolExecutor(n_helpers, timeout=9, initializer=_prepare)
                    with _ctrl_c_held():
                        busy.append(pool.submit(_read_apart, read, batch, *settings))
                except (OSError, AssertionError, RuntimeError):  # it may not have children
                    waiting.extend(batch)
                    n_helpers = 0
                    continue
                given_away.append((batch, busy[-1]))
            else:
                read(batch := [waiting.popleft()], out)
            n_bytes -= sum(map(_bytes, batch))
        for batch, future in reversed(given_away):
            if future.exception() is None:
                out.extend(future.result())
            else:
                read(batch, out)
    finally:
        if pool is not None:
            pool.shutdown(kill_workers=True)


def _last_files(waiting: deque[File], n_bytes: int) -> list[File]:
    batch = [waiting.pop()]
    while (n_bytes := n_bytes - _bytes(batch[-1])) > 0 and len(waiting) > 1:
        if waiting[-1].size is None:
            break
        batch.append(waiting.pop())
    return batch[::-1]


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A helper that starts meanwhile inherits the mask, so it is deaf before `_prepare` too."""
    from multiprocessing import resource_tracker

    with ExitStack() as undo:
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()  # loky would start it, which clears the mask
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller hears Ctrl-C, and ends its helpers


def _read_apart(
    read: Read, files: list[File], given: Any, like: Any, skip_bad: bool, wants_vectors: bool
) -> Any:
    out = Collector(given, like, skip_bad=skip_bad, wants_vectors=wants_vectors)
    read(files, out)
    return out.packed()
