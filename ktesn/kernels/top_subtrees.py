"""Ranking subtrees by what they add to a model's scores."""

from bisect import bisect
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn._utils.keytable import KeyTable
from ktesn.kernels.attribution import Attributions
from ktesn.trees import Tree
from ktesn.trees.rounds import PatternSpec, Rounds

RUN_TAG = np.uint64(0x2545F4914F6CDD1D)


class SubtreeScore(NamedTuple):
    """A subtree that raises a class's score, and by how much."""

    subtree: Tree
    score: float


class ViewSubtreeScore(NamedTuple):
    """A subtree that raises a class's score, by how much, and the view that it is from."""

    subtree: Tree
    score: float
    view: str


def _printed_keys(rounds: Rounds, ordered: bool) -> NDArray[np.uint64]:
    """Keys that tell the rounds' subtrees apart only as they print: by labels and shape."""
    printed = Rounds(rounds.forest, PatternSpec(rounds.spec.depth, False, ordered, features=False))
    pairs = zip(rounds.each, printed.each, printed.bounds, strict=False)
    same = [first + theirs.of_node[own.example] for own, theirs, first in pairs]
    keys = printed.shape_keys()[np.concatenate(same)]
    if rounds.spec.preorder:  # a run differs from a chain of the same labels, unless it has one
        has_next = np.concatenate([np.diff(each.child_offsets) > 0 for each in rounds.each])
        keys[has_next] ^= RUN_TAG
    return keys


def _add_rows(totals: NDArray[Any], places: NDArray[Any], rows: NDArray[Any], source: Any) -> None:
    """``totals[places] += source[rows]``, where places repeat."""
    distinct, places = np.unique(places, return_inverse=True)
    summing = csr_array((np.ones(len(rows)), (places, rows)), (len(distinct), len(source)))
    totals[distinct] += summing @ source


def rank_subtrees(
    attributions: Iterable[Attributions], inside: NDArray[np.bool_], ordered: bool, k: int
) -> list[list[Any]]:
    """The `k` best subtrees for each output. `inside[t, o]` says if tree t belongs to output o.

    A subtree scores its mean attribution in the trees inside, times the part of its frequency
    there that the other trees lack. So one that every tree holds does not rank high.
    """
    table, n_inside = KeyTable(), inside.sum(axis=0)
    counted = np.column_stack([inside, np.ones(len(inside))])
    sums, counts = np.zeros((0, len(n_inside)), "f4"), np.zeros((0, len(n_inside) + 1), "f4")
    examples = np.zeros((0, 2), np.int64)  # a batch that holds the subtree, and its number there
    batches: list[tuple[Rounds, str | None]] = []
    views: dict[str | None, int] = {}
    for each in attributions:
        rounds, view = each.rounds, views.setdefault(each.view, len(views))
        numbers = table.add(_printed_keys(rounds, ordered) + np.uint64(view))
        if (lack := table.count - len(sums)) > 0:
            room = (0, max(lack, len(sums) // 2)), (0, 0)
            sums, counts, examples = (np.pad(each, room) for each in (sums, counts, examples))
        examples[numbers, 0] = len(batches)
        examples[numbers, 1] = np.arange(len(numbers))
        batches.append((rounds, each.view))
        helping = each.values * inside[each.owners]
        _add_rows(sums, numbers[each.members], np.arange(len(helping)), helping)
        trees = np.repeat(each.first_tree + rounds.owners(), len(rounds.compared))
        _add_rows(counts, numbers[rounds.of_node().ravel()], trees, counted)

    def scored(number: int, score: float) -> SubtreeScore | ViewSubtreeScore:
        (rounds, view), own = batches[examples[number, 0]], int(examples[number, 1])
        round_ = bisect(rounds.bounds, own) - 1
        node = rounds.each[round_].example[own - rounds.bounds[round_]]
        found = rounds.subtree(node, round_).without_columns(), float(score)
        return SubtreeScore(*found) if view is None else ViewSubtreeScore(*found, view)

    def ranked(output: int, n_trees: int) -> list[Any]:
        helping = np.flatnonzero(sums[:, output] > 0)
        here = counts[helping, output]
        elsewhere = (counts[helping, -1] - here) * n_trees / max(1, len(inside) - n_trees)
        scores = sums[helping, output] * (1 - elsewhere / here) / max(1, n_trees)
        best = np.argsort(-scores, kind="stable")[:k]
        return [scored(helping[place], scores[place]) for place in best if scores[place] > 0]

    return [ranked(output, n_trees) for output, n_trees in enumerate(n_inside.tolist())]
