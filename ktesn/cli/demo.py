"""Compare the functions of the running Python's standard library, classify and explore them."""

import argparse
import os
import sysconfig
import time
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ktesn._utils.workers import count_threads
from ktesn.cli.text import printable, shortened
from ktesn.copying import copies
from ktesn.io import read
from ktesn.kernels import gram
from ktesn.pairsum import instruction_set
from ktesn.trees import Forest, concatenate

PACKAGES = (
    *("asyncio", "email", "http", "importlib", "logging"),
    *("multiprocessing", "unittest", "urllib", "xml"),
)
PARAMETERS: dict[str, Any] = {"depth": 2, "epsilon": 0, "idf": True, "normalize": True}
LEAST_NODES = 10
LEAST_NODES_OF_A_PAIR = 40  # short functions are alike by chance
N_PAIRS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="report.html", metavar="HTML", help="default report.html"
    )


def _functions(library: Path, values: bool) -> Forest:
    """Each function's syntax tree, with its package as its class."""
    forests = []
    for package in PACKAGES:
        files = sorted((library / package).rglob("*.py"))
        if files := [file for file in files if "test" not in file.relative_to(library).parts]:
            with warnings.catch_warnings(action="ignore"):
                forest = read(files, "python", unit="function", values=values, errors="skip")
            forests.append(forest.with_targets([package] * len(forest)))
    if len(forests) < 2:
        raise ValueError(f"the demo reads the standard library's source, which {library} lacks")
    forest = concatenate(forests)
    return forest[forest.sizes >= LEAST_NODES]


def _show_copies(forest: Forest, library: Path) -> None:
    _, distinct = np.unique(forest.groups(ordered=False), return_index=True)
    found = copies(forest[distinct], min_size=LEAST_NODES_OF_A_PAIR)
    names = [printable(name.removeprefix(f"{library}{os.sep}")) for name in found.names]
    print("\nThe closest copies among the functions that are not equal in structure:")
    for (first, second), score in zip(found.pairs[:N_PAIRS], found.scores, strict=False):
        print(f"  {score:.3f}  {names[first]}\n         {names[second]}")


def _classify(forest: Forest) -> None:
    from sklearn.model_selection import train_test_split

    from ktesn.search.classifier import AutoClassifier

    train, test = train_test_split(forest, stratify=forest.targets, random_state=0)
    print(f"\nWhich of {len(set(train.targets))} packages is a function from, by its syntax alone?")
    start = time.perf_counter()
    model = AutoClassifier().fit(train)
    print(model.summary())
    print(
        f"That took {time.perf_counter() - start:.1f} s. On {len(test):,} other functions it has "
        f"accuracy {model.score(test, test.targets):.1%}.\n\nWhat speaks most for each package:"
    )
    for package, ranked in model.top_subtrees(test, k=2).items():
        print(f"  {package:16}", "  ".join(shortened(each.subtree, 38) for each in ranked))


def _report(forest: Forest, path: str) -> None:
    from ktesn.exploration import explore

    if find_spec("plotly") is None:
        print("\nWith the extra ktesn[plot], the demo also writes a report on these trees.")
        return
    found = explore(forest)
    found.save(path, "The functions of Python's standard library")
    print(f"\nWithout their classes: {found.summary()}\nOpen {path} in a browser to see them.")


def run(args: argparse.Namespace) -> None:
    library = Path(sysconfig.get_path("stdlib"))
    forest = _functions(library, values=False)
    print(f"Read {len(forest):,} functions of the standard library: {len(forest.labels):,} nodes.")
    start = time.perf_counter()
    matrix = gram(forest, **PARAMETERS)
    print(
        f"Their Gram matrix, {matrix.size:,} entries, took {time.perf_counter() - start:.2f} s "
        f"({instruction_set()}, threads: {count_threads(None)})."
    )
    _show_copies(forest, library)
    _classify(forest)
    _report(_functions(library, values=True), args.output)
