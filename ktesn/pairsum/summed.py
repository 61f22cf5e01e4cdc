"""A matrix times some weights, without the matrix.

A kernel is linear in each of its two items. So the columns' items can be summed beforehand, with
each output's weights, and a row then costs the same however many columns there were. Normalising
only scales the weights and the result. Bags are summed into a table, with a sparse row of weights
for each key, and point sets into two sets for each output.

A Gaussian or a product of kernels allows no such sum, and with very many outputs it would be too
large. Such a part goes through its matrix.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.keytable import KeyTable
from ktesn._utils.workers import Workers
from ktesn.pairsum._bags import times_table
from ktesn.pairsum.bags import Bags, LazyBags
from ktesn.pairsum.combined import Combined, Part
from ktesn.pairsum.matrix import matrix_of
from ktesn.pairsum.points import PointSets
from ktesn.pairsum.tiling import Items, Side, unit_scales

# The sums may have so many entries for each entry of the items. Past that, a table of weights takes
# too much memory, and points take longer to add to their outputs than to their trees.
BAGS_GROWTH, POINTS_GROWTH = 8, 3

Product = Callable[[Any, Workers], NDArray[np.float64]]  # from the rows' items to their outputs


def summed(columns: Part, weights: Any, workers: Workers) -> Product | None:
    """What multiplies a part's matrix with these columns by a CSR array; None if no sum pays."""
    from scipy.sparse import diags_array

    if columns.gamma is not None:
        return None
    if columns.normalize:
        weights = diags_array(unit_scales(columns.items, workers)) @ weights
    unnormalised = _summed_items(columns.items, columns.weight * weights, workers)
    if unnormalised is None or not columns.normalize:
        return unnormalised

    def product(rows: Items, workers: Workers) -> NDArray[np.float64]:
        return unnormalised(rows, workers) * unit_scales(rows, workers)[:, np.newaxis]

    return product


def _summed_items(columns: Items, weights: Any, workers: Workers) -> Product | None:
    if isinstance(columns, Bags | LazyBags):
        return _summed_bags(columns.whole, weights)
    if isinstance(columns, PointSets):
        return _summed_points(columns, weights, workers)
    if isinstance(columns, Combined) and not columns.multiply:
        return _summed_parts(columns.parts, weights, workers)
    return None


def _sums(offsets: Any, members: Any, values: Any, weights: Any, growth: float) -> Any:
    """For each member, its weighted sum over the items, as CSR; None if those would be too many."""
    from scipy.sparse import csr_array

    items = csr_array((values, members, offsets), (len(offsets) - 1, members.max(initial=0) + 1))
    of_entries = np.repeat(np.diff(weights.indptr), np.diff(offsets))
    at_most = np.minimum(np.bincount(members, of_entries), weights.shape[1]).sum()
    return items.T.tocsr() @ weights if at_most <= growth * len(members) else None


def _summed_bags(columns: Bags, weights: Any) -> Product | None:
    table = KeyTable()
    numbers = table.add(columns.keys)[columns.members]
    sums = _sums(columns.offsets, numbers, columns.factors(), weights, BAGS_GROWTH)
    if sums is None:
        return None
    arrays = sums.indptr.astype(np.int64), sums.indices.astype(np.int32), sums.data

    def product(rows: Bags | LazyBags, workers: Workers) -> NDArray[np.float64]:
        bags = rows.whole
        found = table.find(bags.keys).take(bags.members)
        return times_table(bags.offsets, found, bags.values, *arrays, sums.shape[1])

    return product


def _side(items: Items, workers: Workers) -> Side:
    blocks = items.pack(workers)
    return Side(blocks, np.arange(sum(block.n_items for block in blocks), dtype=np.int32))


def _summed_points(columns: PointSets, weights: Any, workers: Workers) -> Product | None:
    from scipy.sparse import hstack

    sums = _sums(columns.offsets, columns.members, columns.weights, weights, POINTS_GROWTH)
    if sums is None:
        return None
    # A set's weights must be positive, so each output is the difference of two sets.
    sets = hstack([sums.maximum(0), (-sums).maximum(0)], "csc")
    offsets, members = sets.indptr.astype(np.int64), sets.indices.astype(np.int32)
    side = _side(replace(columns, offsets=offsets, members=members, weights=sets.data), workers)

    def product(rows: PointSets, workers: Workers) -> NDArray[np.float64]:
        positive, negative = np.hsplit(matrix_of(_side(rows, workers), side, workers), 2)
        return positive - negative

    return product


def _through_matrix(columns: Part, weights: Any, workers: Workers) -> Product:
    side = _side(Combined([columns]), workers)

    def product(rows: Items, workers: Workers) -> NDArray[np.float64]:
        own = _side(Combined([columns._replace(items=rows)]), workers)
        return (weights.T @ matrix_of(side, own, workers)).T

    return product


def _summed_parts(columns: list[Part], weights: Any, workers: Workers) -> Product | None:
    found = [summed(part, weights, workers) for part in columns]
    if not any(found):
        return None
    terms = [
        term or _through_matrix(part, weights, workers)
        for term, part in zip(found, columns, strict=True)
    ]

    def product(rows: Combined, workers: Workers) -> NDArray[np.float64]:
        pairs = zip(terms, rows.parts, strict=True)
        return np.sum([term(part.items, workers) for term, part in pairs], axis=0)

    return product
