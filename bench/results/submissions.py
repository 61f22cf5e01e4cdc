"""Finding plagiarism: ConPlag's labelled pairs, and how often POJ-104's solutions are flagged."""

import csv
import gzip
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ktesn
from bench.data import DATA, programs
from bench.results.tables import percent, print_table

BETA = 1.5  # as in the paper on ConPlag
CLASS_SIZE = 30


def conplag(version: str) -> tuple[ktesn.Forest, NDArray[Any], NDArray[np.bool_]]:
    """The programs of the version "raw" or "free", the labelled pairs, and which are copies."""
    csv.field_size_limit(2**24)
    with gzip.open(DATA / "copies" / "conplag.csv.gz", "rt", encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["version"] == version]
    ids = [row["id"].split("_") for row in rows]
    trees = [row[side] for row in rows for side in ("first", "second")]
    _, firsts, pairs = np.unique(np.ravel(ids), return_index=True, return_inverse=True)
    forest = ktesn.parse("\n".join(trees[first] for first in firsts), "bracket")
    return forest, pairs.reshape(-1, 2), np.array([row["target"] == "1" for row in rows])


def f_score(flagged: NDArray[np.bool_], is_copy: NDArray[np.bool_]) -> float:
    return (1 + BETA**2) * (flagged & is_copy).sum() / (BETA**2 * is_copy.sum() + flagged.sum())


def _all_scores(forest: ktesn.Forest) -> NDArray[np.float64]:
    found, scores = ktesn.copies(forest, min_score=0), np.zeros((len(forest), len(forest)))
    scores[tuple(found.pairs.T)] = found.scores
    return scores + scores.T


def _rows(version: str) -> list[list[str]]:
    forest, pairs, is_copy = conplag(version)
    nameless = forest.relabel(lambda label: label.partition(":")[0] or label)
    bag = ktesn.KTESN(depth=0, epsilon=0, counts="binary", idf=True, normalize=True)
    methods = {
        "copies": (_all_scores(forest), ktesn.copies(forest).min_score),
        "copies, without names": (_all_scores(nameless), ktesn.copies(nameless).min_score),
        "bag of labels": (bag(forest), None),
    }
    rows = []
    for name, (matrix, default) in methods.items():
        scores = matrix[tuple(pairs.T)]
        best, threshold = max((f_score(scores >= each, is_copy), each) for each in scores)
        by_default = "" if default is None else f"{f_score(scores >= default, is_copy):.3f}"
        rows.append(
            [version, name, f"{best:.3f}", f"{threshold:.3f}", by_default, str(default or "")]
        )
    return rows


def main() -> None:
    header = ["version", "method", "best F1.5", "at the threshold", "F1.5 by default", "default"]
    print_table("ConPlag's 230 training pairs", header, _rows("raw") + _rows("free"))

    forest = programs("train") + programs("test")
    classes = [forest[forest.targets == problem] for problem in np.unique(forest.targets)]
    n_listed = [len(ktesn.copies(each[:CLASS_SIZE]).pairs) for each in classes]
    listed = percent(np.mean(n_listed) / (CLASS_SIZE * (CLASS_SIZE - 1) / 2))
    print_table(f"POJ-104, {CLASS_SIZE} solutions of each problem", ["pairs listed, %"], [[listed]])
