"""Ranking subtrees by what they add to a model's scores."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn._utils._table import KeyTable
from ktesn.kernels.shares import Shares
from ktesn.trees import Forest, Tree
from ktesn.trees.rounds import Rounds, View

WHOLE = -1


class Motif(NamedTuple):
    """A subtree that speaks for a class."""

    subtree: Tree
    score: float


def _plain_keys(rounds: Rounds, ordered: bool) -> NDArray[np.uint64]:
    """Keys that tell the rounds' subtrees apart only as they print: by labels and shape."""
    plain = Rounds(rounds.forest, View(rounds.view.depth, False, ordered, features=False))
    pairs = zip(rounds.each, plain.each, plain.bounds, strict=False)
    same = [first + theirs.of_node[own.example] for own, theirs, first in pairs]
    return plain.shape_keys()[np.concatenate(same)]


def _examples(rounds: Rounds, first_tree: int) -> NDArray[np.int64]:
    """For each subtree: a tree that holds it, its node there, and its depth or WHOLE."""
    nodes = np.concatenate([subtrees.example for subtrees in rounds.each])
    trees = rounds.forest.offsets.searchsorted(nodes, "right") - 1
    depths = np.repeat(np.arange(len(rounds)), np.diff(rounds.bounds))
    if rounds.view.depth is None:
        depths[:] = WHOLE
    return np.column_stack([trees + first_tree, nodes - rounds.forest.offsets[trees], depths])


def _add_rows(totals: NDArray[Any], places: NDArray[Any], rows: NDArray[Any], source: Any) -> None:
    """``totals[places] += source[rows]``, where places repeat."""
    distinct, places = np.unique(places, return_inverse=True)
    summing = csr_array((np.ones(len(rows)), (places, rows)), (len(distinct), len(source)))
    totals[distinct] += summing @ source


def rank_subtrees(
    forest: Forest, shares: Iterable[Shares], inside: NDArray[np.bool_], ordered: bool, k: int
) -> list[list[Motif]]:
    """The best `k` for each output. `inside` says which trees belong to each.

    A subtree scores its mean share in the trees inside, times the part of its frequency there that
    the other trees lack. So one that every tree holds does not rank high, whatever its share.
    """
    table, n_inside = KeyTable(), inside.sum(axis=0)
    counted = np.column_stack([inside, np.ones(len(inside))])
    sums, counts = np.zeros((0, len(n_inside)), "f4"), np.zeros((0, len(n_inside) + 1), "f4")
    examples = np.zeros((0, 3), np.int64)
    for rounds, owners, members, values in shares:
        numbers = table.add(_plain_keys(rounds, ordered))
        if (lack := table.count - len(sums)) > 0:
            room = (0, max(lack, len(sums) // 2)), (0, 0)
            sums, counts, examples = (np.pad(each, room) for each in (sums, counts, examples))
        examples[numbers] = _examples(rounds, owners[0])
        _add_rows(sums, numbers[members], np.arange(len(members)), values * inside[owners])
        trees = np.repeat(np.arange(len(rounds.forest)), rounds.forest.sizes * len(rounds))
        _add_rows(counts, numbers[rounds.of_node().ravel()], trees + owners[0], counted)

    def motif(number: int, score: float) -> Motif:
        tree, node, depth = examples[number].tolist()
        subtree = forest[tree].subtree(node)._cut(None if depth == WHOLE else depth)
        return Motif(subtree._as_forest()._without_features()[0], float(score))

    def ranked(output: int, n_trees: int) -> list[Motif]:
        helping = np.flatnonzero(sums[:, output] > 0)
        here = counts[helping, output]
        elsewhere = (counts[helping, -1] - here) * n_trees / max(1, len(inside) - n_trees)
        scores = sums[helping, output] * (1 - elsewhere / here) / max(1, n_trees)
        best = np.argsort(-scores, kind="stable")[:k]
        return [motif(helping[place], scores[place]) for place in best if scores[place] > 0]

    return [ranked(output, n_trees) for output, n_trees in enumerate(n_inside.tolist())]
