"""The public data sets, as the tasks that the benchmarks run."""

import csv
import gzip
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ktesn
from ktesn.trees.brackets import escape

BAG = {"depth": 0}  # as `fixed`: the control, which sees no tree structure
OUTPUT = Path(__file__).parent / "output"
DATA = Path(os.environ.get("KTESN_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
if DATA.is_dir():
    os.environ["KTESN_DATA"] = str(DATA)


def _column(path: Path, name: str) -> NDArray[Any]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return np.array([row[name] for row in csv.DictReader(file)])


@cache
def programs(split: str | None = None) -> ktesn.Forest:
    """POJ-104's syntax trees: all, or "train", "test", "clone_dev" or "clone_test"."""
    path = DATA / "poj104" / "programs.csv.gz"
    if split is None:
        return ktesn.read(path, tree_column="tree")
    return programs()[_column(path, "split") == split]


def _sentiment(split: str) -> ktesn.Forest:
    """Positive against negative, without the inner nodes' sentiments, which give it away."""
    trees, targets = [], []
    with gzip.open(DATA / "sentiment" / f"{split}.txt.gz", "rt", encoding="utf-8") as file:
        for line in file:
            if line[1] != "2":
                words = re.sub(r"\(\d ([^()]+)\)", lambda m: f"({escape(m[1].lower())})", line)
                trees.append(re.sub(r"\(\d (?=\()", "(X ", words))
                targets.append(int(line[1] > "2"))
    return ktesn.parse("".join(trees), "bracket").replace(targets=targets)


def _families(**reading: Any) -> tuple[ktesn.Forest, ktesn.Forest]:
    path = DATA / "glycans" / "taxonomy.csv.gz"
    glycans = ktesn.read(path, tree_column="glycan", target_column="family", **reading)
    training = _column(path, "split") == "train"
    return glycans[training], glycans[~training]


@cache
def splits(name: str, **reading: Any) -> tuple[ktesn.Forest, ktesn.Forest]:
    """The training and test trees of "inex", "trec", "poj", "sentiment" or "families"."""
    return {
        "inex": ktesn.datasets.fetch_inex2006,
        "trec": ktesn.datasets.fetch_trec,
        "poj": lambda: (programs("train"), programs("test")),
        "sentiment": lambda: (_sentiment("train"), _sentiment("test")),
        "families": _families,
    }[name](**reading)


@cache
def word_vectors() -> dict[str, NDArray[np.float64]]:
    """A vector of 64 numbers for each word label of TREC."""
    with np.load(DATA / "trec" / "word_vectors.npz") as file:
        return dict(zip(file["labels"].tolist(), file["vectors"].astype(float), strict=True))


def binding(**reading: Any) -> tuple[ktesn.Forest, NDArray[np.float64]]:
    """Glycans, and how strongly each of the proteins that bind ten or more of them does so."""
    with gzip.open(DATA / "glycans" / "binding.csv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    values = np.array([row[1:] for row in rows], float)
    glycans = ktesn.parse("\n".join(row[0] for row in rows), "iupac", **reading)
    return glycans, np.arcsinh(values[:, (values > 2).sum(axis=0) >= 10])
