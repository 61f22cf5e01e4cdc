"""Describe the trees in the files, and show the first as it was read."""

import argparse
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.text import names_of, printable, shortened
from ktesn.reservoir.degree import typical_degree
from ktesn.trees import share

MOST_LISTED = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    add_reading_flags(parser)


def _commonest(counts: Counter[Any]) -> str:
    listed = [f"{shortened(value, 24)} ({n:,})" for value, n in counts.most_common(MOST_LISTED)]
    return ", ".join(listed + ["..."] * (len(counts) > MOST_LISTED))


def _targets(targets: NDArray[Any] | None) -> str:
    if targets is None:
        return "none"
    if targets.dtype.kind == "f":
        return f"numbers from {targets.min():g} to {targets.max():g}"
    counts = Counter(targets.tolist())
    return f"{len(counts):,} {'class' if len(counts) == 1 else 'classes'}: {_commonest(counts)}"


def run(args: argparse.Namespace) -> None:
    forest = read_trees(args.files, args)
    shared, sizes = share(forest, ordered=False), forest.sizes
    n_distinct = forest.groups(ordered=False).max() + 1
    uses = zip(forest.symbols, np.bincount(forest.labels).tolist(), strict=False)
    labels = Counter({symbol or '""': n for symbol, n in uses if n})
    widest = forest.degrees.max()
    facts = {
        "trees": f"{len(forest):,} ({n_distinct:,} distinct, ignoring sibling order)",
        "nodes": f"{sizes.sum():,} ({len(shared.example):,} distinct subtrees)",
        "nodes a tree": f"{sizes.min():,} to {sizes.max():,}, median {int(np.median(sizes)):,}",
        "out-degree": f"at most {widest:,}, typical {min(typical_degree(forest), widest):,}",
        "labels": f"{len(labels):,}: {_commonest(labels)}",
        "targets": _targets(forest.targets),
        "first name": printable(names_of(forest[:1])[0]),
        "first tree": shortened(forest[0], 200),
    }
    for name, fact in facts.items():
        print(f"{name + ':':<14}{fact}")
