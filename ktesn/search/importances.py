"""Which measurements, or which keys of records, count most in a trained model."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ktesn._utils.constraints import Floats
from ktesn.estimators.base import KernelModel, Regressor
from ktesn.io import Examples
from ktesn.kernels.attribution import scores_of_nodes
from ktesn.kernels.keys import KeyPaths, are_records
from ktesn.kernels.profile.relevance import shuffled
from ktesn.trees import Dataset, Forest

N_NAMED, LEAST_FRACTION = 5, 0.005
SAMPLE_NODES, FEWEST_TREES, MOST_TREES = 2**15, 16, 256
MOST_OUTPUTS = 32
ROUNDING = 1e-5  # of the scores, below which their spread is none


def _node_scores(model: KernelModel, trees: Dataset) -> dict[str | None, Floats]:
    """For each view, what each node adds to each class or target."""
    mixing = csr_array(model.output_mixing())
    mixing = mixing[:, :: 1 + mixing.shape[1] // (MOST_OUTPUTS + 1)]
    forests = trees.forests
    scores = {view: np.zeros((len(each.labels), mixing.shape[1])) for view, each in forests.items()}
    for each in model.attributions(trees, mixing):
        if not each.by_node:  # what only one tree holds, such as a name, was learnt by heart
            each.values[np.bincount(each.members)[each.members] == 1] = 0
        nodes = forests[each.view].offsets[each.first_tree] + each.rounds.origins()
        np.add.at(scores[each.view], nodes, scores_of_nodes(each))
    for trend in model.transform_.trends if isinstance(model, Regressor) else ():
        of_target = mixing[[trend.target]].toarray()
        for index in range(len(trees)):
            example = trees[index : index + 1]
            ends = np.cumsum([len(forest.labels) for forest in example.forests.values()])
            for view, part in zip(forests, np.split(trend.by_node(example), ends), strict=False):
                start = forests[view].offsets[index]
                scores[view][start : start + len(part)] += part[:, np.newaxis] * of_target
    return scores


def _spreads(paths: KeyPaths, scores: Floats) -> tuple[Any, Floats]:
    """A key for each path, and by how much the scores at that path vary from record to record."""
    nodes, n_trees = np.flatnonzero(paths.keys >= 0), len(paths.records)
    _, firsts, of_nodes = np.unique(
        paths.hashes[paths.keys[nodes]], return_index=True, return_inverse=True
    )
    owners = paths.records.offsets.searchsorted(nodes, "right") - 1
    cells, places = np.unique(of_nodes * n_trees + owners, return_inverse=True)
    sums = np.zeros((len(cells), scores.shape[1]))
    np.add.at(sums, places, scores[nodes])
    means, squares = np.zeros((2, len(firsts), scores.shape[1]))
    np.add.at(means, cells // n_trees, sums / n_trees)
    np.add.at(squares, cells // n_trees, sums**2 / n_trees)
    variances = np.maximum((1 - ROUNDING**2) * squares - means**2, 0)
    return paths.keys[nodes[firsts]], np.sqrt(variances)


def _of_keys(model: KernelModel, trees: Dataset) -> Iterator[tuple[str, float]]:
    """The keys at which a sample's node scores vary most, each with its fraction of the spread."""
    count = np.clip(SAMPLE_NODES * len(trees) // trees.sizes.sum(), FEWEST_TREES, MOST_TREES)
    sample, known = trees[shuffled(len(trees))[:count]], model.kernel_.keys_
    assert known is not None
    found = {}
    for view, scores in _node_scores(model, sample).items():
        if are_records(sample.forests[view]):
            paths = known.paths(sample.forests[view], view)
            found[view] = paths, *_spreads(paths, scores / (abs(scores).max(axis=0) + 1e-300))
    totals = sum(spreads.sum(axis=0) for _, _, spreads in found.values())
    for view, (paths, keys, spreads) in found.items():
        fractions = (spreads / np.where(totals > 0, totals, 1)).mean(axis=1)
        for place in np.argsort(-fractions, kind="stable")[:N_NAMED]:
            path = paths.text(keys[place])
            yield path if view is None else f"{view}: {path}", float(fractions[place])


def importances(model: KernelModel, trees: Dataset) -> dict[str, float]:
    """The few that count most, as fractions. Records are told by their keys, of any kind of value.

    For other trees, a profile's weights tell how much each measurement counts.
    """
    if model.kernel_.keys_ is not None and isinstance(trees, Forest | Examples):
        fractions = dict(_of_keys(model, trees))
    else:
        weights = model.kernel_.importances()
        total = sum(weights.values()) or 1
        fractions = {name: weight / total for name, weight in weights.items()}
    largest = Counter(fractions).most_common(N_NAMED)
    return {name: fraction for name, fraction in largest if fraction >= LEAST_FRACTION}
