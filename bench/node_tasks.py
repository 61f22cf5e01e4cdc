"""The tasks that ask about nodes: pages, phrases, and pairs of proteins."""

import gzip
import json
import re
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ktesn
from bench.data import DATA
from ktesn.trees.brackets import escape


class Pages(NamedTuple):
    blocks: ktesn.Nodes  # those with text, with their targets
    words: NDArray[np.float64]  # of each block
    texts: list[list[int]]  # of each block, in the test split
    references: list[list[int]]  # of each page, likewise


@cache
def pages(split: str) -> Pages:
    """Each block is labelled by its tag, and the words of its classes are its first children."""
    labels: list[str] = []
    degrees, places, rows, texts, references = [], [], [], [], []
    with gzip.open(DATA / "nodes" / f"pages_{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        for page in map(json.loads, file):
            n_children = Counter(page["parent"])
            references.append(page.get("reference"))
            for block, tag in enumerate(page["tag"]):
                if page["target"][block] is not None:
                    places.append(len(labels))
                    rows.append([page[name][block] for name in ("words", "links", "target")])
                    texts.append(page["text"][block] if "text" in page else [])
                classes = page["classes"][block].split()
                labels += [tag, *(f".{word}" for word in classes)]
                degrees += [n_children[block] + len(classes)] + [0] * len(classes)
    words, links, targets = np.array(rows, float).T
    measured = np.full((2, len(labels)), np.nan)
    measured[:, places] = words, links / words
    codes, symbols = pd.factorize(np.array(labels, object))
    measurements = {"words": measured[0], "linked": measured[1]}
    forest = ktesn.Forest(list(symbols), codes, degrees, measurements=measurements)
    return Pages(ktesn.Nodes(forest, places, targets=targets.astype(int)), words, texts, references)


def drawn_blocks(train: Pages, count: int) -> ktesn.Nodes:
    """A sample that favours long blocks and short pages, as the score does."""
    of_pages = train.blocks.tree_indices
    weights = (train.words / np.bincount(of_pages, train.words)[of_pages]) ** 0.75
    drawn = np.random.RandomState(0).choice(len(weights), count, False, weights / weights.sum())
    return train.blocks[np.sort(drawn)]


def word_f1(test: Pages, chosen: NDArray[Any]) -> float:
    """The mean over the pages of the F1 between the chosen blocks' words and the reference."""
    found: list[Counter[int]] = [Counter() for _ in test.references]
    of_pages = test.blocks.tree_indices
    for block in np.flatnonzero(chosen):
        found[of_pages[block]].update(test.texts[block])
    scores = [
        2 * (ours & theirs).total() / max(1, ours.total() + theirs.total())
        for ours, theirs in zip(found, map(Counter, test.references), strict=True)
    ]
    return float(np.mean(scores))


@cache
def phrases(split: str) -> ktesn.Nodes:
    """Every node but the words reads X, and its sentiment is its target."""
    with gzip.open(DATA / "sentiment" / f"{split}.txt.gz", "rt", encoding="utf-8") as file:
        text = file.read()
    targets = [int(digit) for digit in re.findall(r"\((\d) ", text)]
    text = re.sub(r"\(\d ([^()]+)\)", lambda m: f"(X ({escape(m[1].lower())}))", text)
    forest = ktesn.parse(re.sub(r"\(\d (?=\()", "(X ", text), "bracket")
    return ktesn.Nodes(forest, forest.degrees > 0, targets=targets)


@cache
def relations(corpus: str) -> tuple[ktesn.Nodes, NDArray[np.int64]]:
    """The pairs of proteins in "AIMed" or "BioInfer", grouped by document, and each one's fold."""
    table = pd.read_csv(DATA / "nodes" / "relations.csv.gz").query("corpus == @corpus")
    sentences, texts = pd.factorize(table["tree"])
    forest = ktesn.as_forest(list(texts), format="bracket")
    places = forest.offsets[sentences, np.newaxis] + table[["first", "second"]].to_numpy()
    pairs = ktesn.Nodes(forest, places, targets=table["target"], group_ids=table["document"])
    return pairs, table["fold"].to_numpy()
