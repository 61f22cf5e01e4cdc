"""Kernels of exact matches, from a Forest to the matrix, against SciPy and GraKeL."""

import re
from functools import partial

import numpy as np
import pytest
from grakel import WeisfeilerLehman

import ktesn
from bench.measuring import THREADS, best_times, difference, timed
from bench.sparse_rivals import Nodes, as_graphs, default_gram, subtree_kernel, weisfeiler_lehman
from bench.workloads import forest
from ktesn.baselines import SubtreeKernel

DEPTH = 2
COMMON_SHARES = (0.01, 0.03, 0.1)  # the rival's best boundary between BLAS and SciPy counts


def against_scipy(ours, rival):
    matrix, trials = ours(), {}
    for share in COMMON_SHARES:
        trials[share], theirs = timed(partial(rival, share))
        assert difference(matrix, theirs) < 1e-12
    best = partial(rival, min(trials, key=trials.__getitem__))
    seconds, theirs = best_times(ours, best, rounds=4, warm=True)
    return {"ktesn": seconds, "scipy": theirs, "gain_on_scipy": theirs / seconds}


@pytest.mark.parametrize("name", ["TREC", "POJ-104"])
def test_weisfeiler_lehman(name, report):
    trees = forest(name)
    ours = partial(ktesn.gram, trees, depth=DEPTH, epsilon=0, n_jobs=THREADS)
    found = against_scipy(ours, partial(weisfeiler_lehman, Nodes.of(trees), DEPTH))
    grakel, graphs = WeisfeilerLehman(n_iter=DEPTH, n_jobs=THREADS), as_graphs(trees)
    seconds, theirs = timed(partial(grakel.fit_transform, graphs))
    assert np.array_equal(ours(), theirs)
    report(f"WL on {name}", **found, grakel=seconds, gain_on_grakel=seconds / found["ktesn"])


@pytest.mark.parametrize("name", ["TREC", "POJ-104"])
def test_default_kernel(name, report):
    """Both sides hash the trees and learn the IDF. The rival is given the labels' first words."""
    trees = forest(name).replace(vectors=None)
    words = [word[0] if (word := re.match(r"\w+", text)) else text for text in trees.symbols]
    first_words = np.unique(words, return_inverse=True)[1].astype(np.uint64)[trees.labels]
    ours = partial(ktesn.default_kernel(trees, n_jobs=THREADS), trees)
    rival = partial(default_gram, Nodes.of(trees), first_words)
    report(f"default_kernel on {name}", **against_scipy(ours, rival))


def test_subtree_kernel(report):
    trees, kernel = forest("TREC"), SubtreeKernel(n_jobs=THREADS)
    rival = partial(subtree_kernel, Nodes.of(trees), kernel.decay)
    report("ST on TREC", **against_scipy(partial(kernel, trees), rival))
