"""Reading many files on every core, with the outcome of reading them one by one."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ktesn._utils.workers import count_threads
from ktesn.io.collector import Collector
from ktesn.io.files import File
from ktesn.io.request import Request
from ktesn.io.source import FORMAT_OF_SUFFIX, suffix_of

Read = Callable[[list[File], Collector], None]

# Costs are in bytes of bracket notation, of which a core reads some 40 million a second.
FILE_COST = 3000
FAST_FORMATS = (None, "bracket", "curly", "inex", "kelp", "svmlight-tk")
SLOW_COST = 12  # of a byte in any other format, and again of a compressed one
LEAST_COST = 60e6  # less work does not repay starting processes
BATCHES_A_WORKER = 8
IDLE_SECONDS = 2  # after which joblib lets a worker go


def read_all(read: Read, files: list[File], out: Collector, n_jobs: int | None) -> None:
    """If a batch fails in a worker, the caller reads it again, and so meets the error itself."""
    costs = [_cost(file, out.request.given.get("format")) for file in files]
    n_workers = _count_workers(files, sum(costs), n_jobs)
    if n_workers == 1:
        read(files, out)
        return
    from joblib import Parallel, delayed, parallel_config

    batches = list(_batches(files, costs, sum(costs) / (BATCHES_A_WORKER * n_workers)))
    tasks = (delayed(_read_apart)(read, batch, out.request, os.getcwd()) for batch in batches)
    workers = {"initializer": _prepare_worker, "initargs": (os.getpid(),)}
    # Unlike those of multiprocessing, loky's processes neither fork nor run the user's script.
    with parallel_config("loky", idle_worker_timeout=IDLE_SECONDS, **workers), _ctrl_c_held():
        results = Parallel(n_workers, return_as="generator", batch_size=1)(tasks)
    try:
        for batch, packed in zip(batches, results, strict=True):
            if packed is None:
                read(batch, out)
            else:
                out.extend(packed)
    except BaseException as error:
        results.throw(error)  # joblib ends its workers, and raises it again


def _cost(file: File, format: str | None) -> int:
    is_slow = (format or FORMAT_OF_SUFFIX.get(suffix_of(file.name))) not in FAST_FORMATS
    is_compressed = file.name.lower().endswith(".gz")
    return FILE_COST + (file.size or 0) * SLOW_COST ** (is_slow + is_compressed)


def _count_workers(files: list[File], cost: int, n_jobs: int | None) -> int:
    """A pipe or an open file cannot go to another process, and a daemon can start none."""
    if cost < LEAST_COST or any(file.size is None for file in files):
        return 1
    if multiprocessing.current_process().daemon:
        return 1
    return min(count_threads(n_jobs), len(files))


def _batches(files: list[File], costs: list[int], least_cost: float) -> Iterator[list[File]]:
    batch, total = [], 0
    for file, cost in zip(files, costs, strict=True):
        batch.append(file)
        total += cost
        if total >= least_cost:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _read_apart(read: Read, files: list[File], request: Request, folder: str) -> Any:
    os.chdir(folder)  # a worker may be left from a call in another folder
    out = Collector(request)
    try:
        read(files, out)
    except Exception:
        return None
    return out.packed()


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A worker that starts meanwhile inherits the mask, so Ctrl-C cannot break its start."""
    from multiprocessing import resource_tracker

    with ExitStack() as undo:
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()  # loky would start it, which clears the mask
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _prepare_worker(caller: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller hears Ctrl-C, and ends its workers
    threading.Thread(target=_end_with, args=[caller], daemon=True).start()


def _end_with(caller: int) -> None:
    """A caller that is killed cannot end its workers, so each watches for that."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(caller)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
