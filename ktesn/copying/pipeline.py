"""From trees to the ranked pairs of copies."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_choice, check_integer, check_number
from ktesn._utils.workers import Workers
from ktesn.approx.containment import Containment
from ktesn.approx.neighbours import Neighbours
from ktesn.copying.patterns import NO_TREES, Patterns, kernels_for, masked, named, weight
from ktesn.copying.result import Copies
from ktesn.copying.submissions import Submissions, folders_of
from ktesn.io import read_like
from ktesn.pairsum.tiling import first_places
from ktesn.trees import Forest
from ktesn.trees.rounds import groups_by_key

# Unrelated programs share far more of their structure than of their names.
MIN_SCORE_WITH_NAMES, MIN_SCORE_WITHOUT = 0.12, 0.2
MIN_SIZE = 20
# A submission is taken to weigh at least as much as so many nodes that only two submissions hold.
LEAST_NODES = 10
MOST_PAIRS, FEWEST_MATCHES = 4_000_000, 10  # in all, and for each submission


def _owners(forest: Forest, by: Any) -> Any:
    if isinstance(by, str):
        check_choice("by", by, ("tree", "folder"))
        return folders_of(forest) if by == "folder" else None
    if np.shape(by) != (len(forest),):
        raise ValueError(f'by must be "tree", "folder" or a value for each of {len(forest)} trees')
    return by


def _views(forest: Forest, base: Forest) -> list[tuple[Forest, Forest]]:
    """The trees and the base with names, and without. The first is left out if it says no more."""
    with_names, without = named(forest), masked(forest)
    n_labels, n_masked = (len(each.used_labels()[0]) for each in (with_names, without))
    views = [(with_names, named(base)), (without, masked(base))]
    return views if n_labels > n_masked or forest.features is not None else views[1:]


def _search(
    submissions: Submissions,
    judged: NDArray[Any],
    views: list[tuple[Forest, Forest]],
    least: float,
    workers: Workers,
) -> Neighbours:
    """The best matches of each judged submission, among the judged ones that are no smaller."""
    kernels = kernels_for(submissions.forest)
    compared = [submissions.compared(trees)[judged] for trees, _ in views]
    # Equal submissions count once, so that a file does not become common by being copied.
    groups = groups_by_key(compared[0], kernels[0].ordered)
    distinct = first_places(groups)
    least_weight = LEAST_NODES * len(kernels) * weight(min(2, len(distinct)), len(distinct))
    index = Containment(len(distinct), len(views), least_weight)
    for part, (_, base) in enumerate(views):
        trees = compared.pop(0)[distinct]
        for kernel in kernels:
            patterns = Patterns(kernel, trees, base, workers)
            index.add(part, patterns.holders, patterns.weights)
            del patterns  # before the next are made
    k = min(len(judged), max(FEWEST_MATCHES, MOST_PAIRS // len(judged)))
    return index.search(groups, k, least, workers)


def _ranked(matches: Neighbours) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each pair once, with its lower index first, and the best pair first."""
    n_rows = len(matches.indices)
    rows, ranks = np.nonzero((matches.indices >= 0) & (matches.indices != np.c_[:n_rows]))
    others = matches.indices[rows, ranks]
    codes = np.minimum(rows, others) * n_rows + np.maximum(rows, others)
    codes, firsts = np.unique(codes, return_index=True)
    scores = np.minimum(matches.scores[rows, ranks][firsts], 1)
    order = np.argsort(-scores, kind="stable")
    return np.column_stack(np.divmod(codes[order], n_rows)), scores[order]


def copies(
    trees: Any,
    base: Any = None,
    min_score: float | None = None,
    *,
    by: Literal["tree", "folder"] | Sequence[Hashable] | NDArray[Any] = "tree",
    min_size: int = MIN_SIZE,
    n_jobs: int | None = None,
) -> Copies:
    """Find the pairs of trees of which one holds much of the other, such as copied programs.

    A pair's score, from 0 to 1, is the share of the smaller tree's patterns that the other has too.
    A pattern counts for less, the more trees hold it. Renaming, reformatting, moving functions and
    adding code do not hide a copy. A score shows likeness, and proves no intent.

    Parameters
    ----------
    trees : Forest, Examples or sequence of trees
    base : Forest, Examples or sequence of trees, optional
        The starter code that everyone was given. What it holds counts for nothing.
    min_score : float, optional
        Leave out the pairs that score less. By default it is 0.12, or 0.2 where the labels hold no
        names or values, as in Python's syntax trees. Pairs that share nothing are never listed.
    by : "tree", "folder" or a value for each tree, default="tree"
        What one submission is: a tree, all trees with the same value, or all those in one folder
        directly below the folder that holds them all.
    min_size : int, default=20
        Leave out the submissions that have fewer nodes than this, besides those of `base`.
    n_jobs : int, optional
        The number of threads; by default one for each CPU.

    Returns
    -------
    Copies
        With the `pairs` and their `scores`, best first. Among up to 2,000 submissions these are all
        the pairs. Among n more, each submission lists its best 4,000,000 / n larger ones.
    """
    min_size = check_integer("min_size", min_size)
    read = read_like(trees, None)
    if read.n_ends:
        raise ValueError("copies compares whole trees, not Nodes; pass nodes.forest")
    forest = read.as_single_trees()
    starter = NO_TREES if base is None else read_like(base, read.reading).as_single_trees()
    views = _views(forest, starter)
    if min_score is None:
        min_score = MIN_SCORE_WITH_NAMES if len(views) > 1 else MIN_SCORE_WITHOUT
    min_score = check_number("min_score", min_score, least=0, most=1)

    submissions = Submissions(forest, starter, _owners(forest, by))
    judged = np.flatnonzero(submissions.sizes >= min_size)
    matches = Neighbours(np.empty((0, 0), np.int64), np.empty((0, 0)))
    with Workers(n_jobs) as workers:
        if len(judged):
            matches = _search(submissions, judged, views, min_score, workers)
    pairs, scores = _ranked(matches)
    pairs = judged[pairs]
    listed = ~submissions.are_nested(pairs)
    has_room = (matches.indices < 0).any(axis=1).all() or matches.indices.shape[1] == len(judged)
    return Copies(
        pairs=pairs[listed],
        scores=scores[listed],
        left_out=np.flatnonzero(submissions.sizes < min_size),
        min_score=min_score,
        is_complete=bool(has_room),
        submissions=submissions,
    )
