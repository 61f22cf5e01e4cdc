"""TREC with word vectors, and with embeddings of its whole questions."""

import gzip
import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import cross_val_score

import ktesn
from bench.data import BAG, DATA, word_vectors
from bench.embedding import embed
from bench.results.selection import FOLDS
from bench.results.store import remembered
from bench.results.tables import percent, print_table
from bench.results.tasks import scored, trees_alone

EXACT = {"depth": 2, "epsilon": 0, "counts": "sqrt", "normalize": True}
FILES = "train_5500.coarse.klp.gz", "TREC_10.coarse.klp.gz"


def words() -> None:
    train, vectors = trees_alone("trec")[0], word_vectors()
    near = EXACT | {"epsilon": "auto", "n_units": 64, "exponent": 1, "label_vectors": vectors}
    models = {
        "bag of labels": ktesn.AutoClassifier(fixed=BAG),
        "depth=2, epsilon=0": ktesn.TreeSVC(ktesn.KTESN(**EXACT)),
        'depth=2, epsilon="auto", n_units=64, with the vectors': ktesn.TreeSVC(ktesn.KTESN(**near)),
        "AutoClassifier": ktesn.AutoClassifier(),
        "AutoClassifier, with the vectors": ktesn.AutoClassifier(label_vectors=vectors),
    }

    def validate(name: str) -> float:
        return cross_val_score(models[name], train, train.targets, cv=FOLDS).mean()

    rows = [[n, percent(remembered(["words", n], lambda n=n: validate(n)))] for n in models]
    print_table("TREC's training trees, three folds", ["model", "accuracy, %"], rows)


@cache
def _embeddings(file: str) -> NDArray[np.float32]:
    with gzip.open(DATA / "trec" / file, "rt", encoding="utf-8") as lines:
        return embed(re.findall(r"\|BS:quest\|(.*?)\|ES\|", lines.read()))


def sentences() -> None:
    alone = ktesn.TreeSVC(ktesn.VectorKernel("rbf"))
    grid = {"C": [1, 3, 10, 30], "multi_class": ["ovo", "ovr"]}
    models = {
        "the embedding alone": ktesn.GramSearchCV(alone, grid, cv=FOLDS),
        "the embedding and a bag of labels": ktesn.AutoClassifier(fixed=BAG),
        "AutoClassifier, with the embedding": ktesn.AutoClassifier(),
    }

    def test(name: str) -> dict[str, Any]:
        pairs = zip(trees_alone("trec"), FILES, strict=True)
        return scored(models[name], *(trees.with_vectors(_embeddings(f)) for trees, f in pairs))

    found = {name: remembered(["sentences", name], lambda n=name: test(n)) for name in models}
    rows = [[name, percent(each["score"]), each["chosen"]] for name, each in found.items()]
    print_table("TREC with all-MiniLM-L6-v2", ["model", "test accuracy, %", "chosen"], rows)
