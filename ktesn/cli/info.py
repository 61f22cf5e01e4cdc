"""Describe the trees in the files, and show the first as it was read."""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.text import printable, shortened
from ktesn.reservoir.parameters import typical_degree
from ktesn.trees import Forest, distinct_subtrees

MOST_LISTED = 8
MOST_MEASUREMENTS = 20
WIDTH = 14


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    add_reading_flags(parser)


def _commonest(counts: Counter[Any]) -> str:
    listed = [f"{shortened(value, 24)} ({n:,})" for value, n in counts.most_common(MOST_LISTED)]
    return ", ".join([*listed, "..."] if len(counts) > MOST_LISTED else listed)


def _targets(targets: NDArray[Any] | None) -> str:
    if targets is None:
        return "none"
    if targets.dtype.kind == "f":
        return f"numbers from {targets.min():g} to {targets.max():g}"
    counts = Counter(targets.tolist())
    return f"{len(counts):,} {'class' if len(counts) == 1 else 'classes'}: {_commonest(counts)}"


def _measurements(forest: Forest) -> Iterator[str]:
    """A line for each of the commonest measurements."""
    measurements = forest.measurements
    counts = np.bincount(measurements.columns, minlength=len(measurements))
    for column in np.argsort(-counts, kind="stable")[:MOST_MEASUREMENTS]:
        name = measurements.names[column]
        if len(values := measurements.entries(name)[1]):
            span = f"from {values.min():g} to {values.max():g}"
            yield f"{shortened(name, 40)}: {len(values):,} values {span}"
    if len(measurements) > MOST_MEASUREMENTS:
        yield f"and {len(measurements) - MOST_MEASUREMENTS:,} more"


def _shape(forest: Forest) -> dict[str, str]:
    subtrees, sizes = distinct_subtrees(forest, ordered=False), forest.sizes
    n_distinct = forest.groups(ordered=False).max() + 1
    uses = zip(forest.symbols, np.bincount(forest.labels).tolist(), strict=False)
    labels = Counter({symbol or '""': n for symbol, n in uses if n})
    widest = forest.degrees.max()
    return {
        "trees": f"{len(forest):,} ({n_distinct:,} distinct, ignoring sibling order)",
        "nodes": f"{sizes.sum():,} ({len(subtrees.example):,} distinct subtrees)",
        "nodes a tree": f"{sizes.min():,} to {sizes.max():,}, median {int(np.median(sizes)):,}",
        "out-degree": f"at most {widest:,}, typical {min(typical_degree(forest), widest):,}",
        "labels": f"{len(labels):,}: {_commonest(labels)}",
        "measurements": ("\n" + " " * WIDTH).join(_measurements(forest)),
    }


def _show(facts: dict[str, str]) -> None:
    for name, fact in facts.items():
        if fact:
            print(f"{name + ':':<{WIDTH}}{fact}")


def run(args: argparse.Namespace) -> None:
    trees = read_trees(args.files, args)
    groups = trees.group_ids
    shared = {
        "targets": _targets(trees.targets),
        "groups": "" if groups is None else f"{len(set(groups.tolist())):,}",
        "first name": printable(trees.names[0]),
    }
    views = trees.forests
    if None not in views:
        _show({"examples": f"{len(trees):,}"} | shared)
    for name, forest in views.items():
        first = {"first tree": shortened(forest[0], 200)}
        if name is None:
            _show(_shape(forest) | shared | first)
        else:
            print()
            _show({"view": printable(name)} | _shape(forest) | first)
