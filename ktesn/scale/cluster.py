"""A Gram matrix on Dask: a task for each piece, and each band of trees in the graph once."""

import errno
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from copy import copy
from itertools import islice
from typing import Any, Unpack
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer
from ktesn._utils.extras import require
from ktesn._utils.workers import Workers, check_jobs
from ktesn.kernels import KTESN, TreeKernel
from ktesn.kernels.bands import BAND, Bands, Pair
from ktesn.kernels.compose import check_kernel
from ktesn.kernels.ktesn import KTESNOptions
from ktesn.kernels.packing import PackedTrees
from ktesn.pairsum import check_dtype, fill_matrix, new_matrix

RECOUNT_SECONDS = 1


def _piece(
    kernel: TreeKernel, n_jobs: int, dtype: np.dtype, *bands: PackedTrees
) -> NDArray[np.float64]:
    """The matrix between two bands, or of one with itself."""
    out = new_matrix(len(bands[0].trees), len(bands[-1].trees), dtype=dtype)
    with Workers(n_jobs) as workers:
        sides = [band.side(kernel, workers) for band in bands]
        fill_matrix(out, sides[0], sides[-1], workers)
    return out


class _Job:
    """The graph's keys and the values that it starts from."""

    def __init__(self, kernel: TreeKernel, bands: Bands) -> None:
        # Dask already runs a task on each of a worker's threads.
        self.n_jobs = check_jobs(kernel.n_jobs) or 1
        self.bands, self.dtype, self.token = bands, check_dtype(bands.dtype), uuid4().hex
        self.kernel = f"kernel-{self.token}"
        self.rows = f"rows-{self.token}"
        self.columns = self.rows if bands.symmetric else f"columns-{self.token}"
        without_trees = copy(kernel)
        without_trees.trees_ = None
        self.inputs: dict[Any, Any] = {self.kernel: without_trees}
        for name, forest in {self.rows: bands.rows, self.columns: bands.columns}.items():
            for i in range(bands.count(forest)):
                self.inputs[name, i] = PackedTrees(forest[bands.span(i)])

    def sides(self, pair: Pair) -> list[Any]:
        """The keys of a piece's bands; just one on the diagonal."""
        return list(dict.fromkeys([(self.rows, pair[0]), (self.columns, pair[1])]))


def dask_gram(
    X: Any,
    Y: Any = None,
    *,
    kernel: TreeKernel | None = None,
    chunks: int = BAND,
    **parameters: Unpack[KTESNOptions],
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
    if kernel is not None and parameters:
        raise ValueError(f"give {', '.join(parameters)} to the kernel, not beside it")
    kernel = KTESN(**parameters) if kernel is None else check_kernel(kernel)
    kernel, rows, columns = kernel.read_sides(X, Y)
    bands = Bands(rows, columns, check_integer("chunks", chunks), kernel.dtype)
    job = _Job(kernel, bands)
    if 0 in bands.shape:
        return arrays.empty(bands.shape, dtype=job.dtype)

    name, graph = f"gram-{job.token}", dict(job.inputs)
    for i, j in bands.pairs():
        graph[name, i, j] = (_piece, job.kernel, job.n_jobs, job.dtype, *job.sides((i, j)))
        if bands.symmetric and i != j:
            graph[name, j, i] = (np.transpose, (name, i, j))
    return arrays.Array(graph, name, (bands.width,) * 2, job.dtype, shape=bands.shape)


def cluster_pieces(
    address: str, kernel: TreeKernel, bands: Bands, pairs: list[Pair]
) -> Iterator[NDArray[np.float64]]:
    """`Bands.compute` on a running cluster. Only a few pieces wait for the caller at a time."""
    job = _Job(kernel, bands)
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
        return client.submit(_piece, inputs[job.kernel], job.n_jobs, job.dtype, *sides, pure=False)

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
