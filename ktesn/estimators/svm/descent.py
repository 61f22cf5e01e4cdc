"""Linear one-vs-rest machines on sparse features, by dual coordinate descent.

The problem and the method are those of LIBLINEAR's default (Hsieh and others, ICML 2008): a squared
hinge, and an intercept that is penalised as a feature of value 1. LIBLINEAR would copy the features
into more than their own size, and read them anew for each class. Here they are read in place, and
eight machines share a pass, as their weights for a feature share a cache line.
"""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from ktesn._utils.constraints import Floats
from ktesn._utils.workers import Workers
from ktesn.estimators.svm._descent import LANES, descend

TOLERANCE = 0.1  # of the spread of the projected gradients; LIBLINEAR's own default


def _aligned_zeros(n_rows: int, width: int) -> Floats:
    room = np.zeros(n_rows * width + LANES)
    return room[-room.ctypes.data % 64 // 8 :][: n_rows * width].reshape(n_rows, width)


def train_linear(
    features: Any,
    machines: NDArray[Any],
    n_machines: int,
    costs: Floats,
    most_passes: int,
    workers: Workers,
) -> Any:
    """A sparse row for each machine, with its weights and then its intercept.

    `features` is a CSR matrix without duplicate entries. For each of its rows, `machines` says for
    which machine it is positive, if any, and `costs` gives its C.
    """
    n_rows, n_columns = features.shape
    offsets, columns = features.indptr.astype(np.int64), np.asarray(features.indices, np.int32)
    values, used = np.asarray(features.data, np.float32), np.flatnonzero(costs).astype(np.int64)
    ridges = 0.5 / np.where(costs > 0, costs, 1)

    def train(first: int) -> Any:
        count = min(LANES, n_machines - first)
        duals = np.zeros((n_rows, count))
        weights = _aligned_zeros(n_columns + 1, LANES if count > 1 else 1)
        lanes, random = machines.astype(np.int64) - first, np.random.RandomState(0)
        for _ in range(most_passes):
            order = random.permutation(used)
            arrays = order, lanes, ridges, duals, weights, workers.stop
            if descend(offsets, columns, values, *arrays) <= TOLERANCE:
                break
        return vstack([csr_array(weights[np.newaxis, :, lane]) for lane in range(count)])

    return vstack(workers.map(train, range(0, n_machines, LANES), inf, "group"))
