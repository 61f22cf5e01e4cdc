"""A Gram matrix on Dask: a task for each piece, and each band of trees in the graph once."""

import errno
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer
from ktesn._utils.extras import require
from ktesn._utils.workers import Workers, check_jobs
from ktesn.engine import Engine, KernelParameters, PackedOnce, build_engine
from ktesn.engine.bands import BAND, Bands, Pair
from ktesn.engine.functions import as_sides
from ktesn.kernels.wrapping import kernel_or_default
from ktesn.pairsum import check_dtype, fill_matrix, new_matrix

RECOUNT_SECONDS = 1


def _piece(engine: Engine, n_jobs: int, dtype: np.dtype, *bands: PackedOnce) -> NDArray[np.float64]:
    """The matrix between two bands, or of one with itself."""
    out = new_matrix(len(bands[0].trees), len(bands[-1].trees), dtype=dtype)
    with Workers(n_jobs) as workers:
        sides = [band.side(engine, workers) for band in bands]
        fill_matrix(out, sides[0], sides[-1], workers)
    return out


class _Job:
    """The graph's keys and the values that it starts from."""

    def __init__(self, engine: Engine, bands: Bands, n_jobs: int | None) -> None:
        engine.check(bands.rows, bands.columns)
        # Dask already runs a task on each of a worker's threads.
        self.n_jobs = check_jobs(n_jobs) or 1
        self.bands, self.dtype, self.token = bands, check_dtype(bands.dtype), uuid4().hex
        self.engine = f"engine-{self.token}"
        self.rows = f"rows-{self.token}"
        self.columns = self.rows if bands.symmetric else f"columns-{self.token}"
        self.inputs: dict[Any, Any] = {self.engine: engine}
        for name, forest in {self.rows: bands.rows, self.columns: bands.columns}.items():
            for i in range(bands.count(forest)):
                self.inputs[name, i] = PackedOnce(forest[bands.span(i)])

    def sides(self, pair: Pair) -> list[Any]:
        """The keys of a piece's bands; just one on the diagonal."""
        return list(dict.fromkeys([(self.rows, pair[0]), (self.columns, pair[1])]))


def dask_gram(
    X: Any, Y: Any = None, *, kernel: Any = None, chunks: int = BAND, **parameters: Any
) -> Any:
    """`gram` as a lazy Dask array. It needs the extra ``dask``.

    Parameters
    ----------
    X, Y : Forest or sequence of trees
        As for `gram`. What comes from the training side is taken before it is cut.
    kernel : kernel, optional
        Any kernel of this package, in place of `parameters`.
    chunks : int, default=2048
        Trees along each side of a chunk.
    **parameters
        Those of `gram`. `n_jobs` is the threads of each task, here by default 1.

    Returns
    -------
    dask.array.Array of shape (len(X), len(Y))
    """
    arrays = require("dask.array", "dask")
    dtype = getattr(kernel, "dtype", parameters.get("dtype", "float64"))
    sides = as_sides(X, Y, getattr(kernel, "reading_", None))
    bands = Bands(*sides, check_integer("chunks", chunks), dtype)
    if kernel is None:
        given = KernelParameters(**parameters)
        job = _Job(build_engine(given, bands.columns), bands, given.n_jobs)
    elif parameters:
        raise ValueError(f"give {', '.join(parameters)} to the kernel, not beside it")
    else:
        job = _Job(
            kernel_or_default(kernel, bands.columns)._engine_for(bands.columns),
            bands,
            kernel.n_jobs,
        )
    if 0 in bands.shape:
        return arrays.empty(bands.shape, dtype=job.dtype)

    name, graph = f"gram-{job.token}", dict(job.inputs)
    for i, j in bands.pairs():
        graph[name, i, j] = (_piece, job.engine, job.n_jobs, job.dtype, *job.sides((i, j)))
        if bands.symmetric and i != j:
            graph[name, j, i] = (np.transpose, (name, i, j))
    return arrays.Array(graph, name, (bands.width,) * 2, job.dtype, shape=bands.shape)


def cluster_pieces(
    address: str, engine: Engine, bands: Bands, n_jobs: int | None, pairs: list[Pair]
) -> Iterator[NDArray[np.float64]]:
    """`Bands.compute` on a running cluster. Only a few pieces wait for the caller at a time."""
    job = _Job(engine, bands, n_jobs)
    distributed = require("distributed", "dask")
    lost = OSError, CancelledError, distributed.client.ClosedClientError
    try:
        with distributed.Client(address, set_as_default=False) as client:
            yield from _results(client, job, pairs)
    except distributed.KilledWorker:
        cause = "a piece ended each Dask worker that tried it, perhaps for lack of memory"
        raise ConnectionAbortedError(errno.ECONNABORTED, cause) from None
    except lost as error:
        detail = f" ({error})" if isinstance(error, OSError) else ""
        cause = f"the Dask scheduler at {address} does not answer{detail}"
        raise ConnectionAbortedError(errno.ECONNABORTED, cause) from None


def _results(client: Any, job: _Job, pairs: list[Pair]) -> Iterator[NDArray[np.float64]]:
    # Unlike scattered data, inputs that the scheduler holds outlive a worker.
    keys = list(job.inputs)
    inputs = dict(zip(keys, client.get(job.inputs, keys, sync=False), strict=True))

    def submit(pair: Pair) -> Any:
        sides = [inputs[key] for key in job.sides(pair)]
        return client.submit(_piece, inputs[job.engine], job.n_jobs, job.dtype, *sides, pure=False)

    def keep_busy() -> None:
        """Workers come and go, so their threads are counted anew."""
        wanted = 3 + 2 * sum(client.nthreads().values())
        waiting.extend(map(submit, islice(remaining, max(0, wanted - len(waiting)))))

    remaining = iter(pairs)
    waiting: deque[Any] = deque()
    for _ in pairs:
        keep_busy()
        while not _is_ready(waiting[0]):
            keep_busy()
        yield waiting.popleft().result()


def _is_ready(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(RECOUNT_SECONDS)
    return future.done()
