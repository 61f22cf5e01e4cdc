"""The formulas in plain NumPy, and generated trees to try them on."""

import pickle
import subprocess
import sys
import textwrap
from dataclasses import fields
from pathlib import Path

import numpy as np

import ktesn

PAPER = {"exponent": 1, "max_degree": None}


def random_forest(n_trees, n_nodes=12, n_labels=5, seed=0):
    """Trees of up to n_nodes nodes, in which each node hangs under a random earlier one."""
    rng = np.random.RandomState(seed)
    sizes = rng.randint(1, n_nodes + 1, n_trees)
    parents = [[-1, *(rng.randint(node) for node in range(1, size))] for size in sizes]
    return ktesn.from_parents(parents, [rng.randint(n_labels, size=size) for size in sizes])


def classified(n_trees, n_classes=2, seed=0):
    """Trees with repeats, whose class mostly follows their largest label."""
    forest = random_forest(n_trees, 4, 4, seed)
    noise = np.random.RandomState(seed).rand(n_trees) < 0.1
    codes = (np.array([int(max(tree.labels)) for tree in forest]) + noise) % n_classes
    return forest, np.array(list("abcd"))[codes]


def chain(depth):
    return ktesn.Forest(["a"], np.zeros(depth, int), [1] * (depth - 1) + [0])


def star(width):
    return ktesn.Forest(["r", "x"], [0] + [1] * width, [width] + [0] * width)


def children_of(forest):
    """Each node's children, as indices into the forest's nodes."""
    children, awaiting = [[] for _ in forest.degrees], []
    for node, degree in enumerate(forest.degrees):
        if awaiting:
            children[awaiting.pop()].append(node)
        awaiting += [node] * degree
    return children


def inputs_of(reservoir, forest):
    if forest.features is not None:
        return forest.features @ reservoir.feature_weights(forest.n_features)
    return reservoir.input_weights(forest.symbols)[forest.labels]


def literal_states(reservoir, forest):
    states = inputs_of(reservoir, forest) + reservoir.bias
    recurrent = reservoir.recurrent_weights.toarray()
    for node, children in reversed(list(enumerate(children_of(forest)))):
        states[node] = np.tanh(states[node] + recurrent @ states[children].sum(axis=0))
    return states


def per_tree(states, forest):
    return np.split(states, forest.offsets[1:-1])


def literal_sum(rows, columns, epsilon, exponent=1):
    def entry(a, b):
        distances = np.sqrt(((a[:, None] - b[None]) ** 2).sum(axis=2))
        return (epsilon * (np.maximum(epsilon - distances, 0) / epsilon) ** exponent).sum()

    return np.array([[entry(a, b) for b in columns] for a in rows])


def assert_close(actual, expected, tolerance=1e-12):
    """Equal to within `tolerance` of the largest entry."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def sent_like_dask(value):
    """Pickled, with its arrays rebuilt in place at odd addresses of a message."""
    buffers = []
    header = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(header, buffers=[memoryview(b"-" + each.raw())[1:] for each in buffers])


def loaded_with(model, **edits):
    """What loading makes of a fitted object, if its file has other values for these fields."""
    from ktesn.persist.schema import restore

    values = {field.name: getattr(model, field.name) for field in fields(model)}
    assert edits.keys() <= values.keys()
    return restore(type(model), values | edits)


def script(code):
    """The command that runs code in a new interpreter, with this module's names at hand."""
    prelude = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    return [sys.executable, "-c", prelude + "from reference import *\n" + textwrap.dedent(code)]


def run_script(code, timeout=300):
    done = subprocess.run(script(code), capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
