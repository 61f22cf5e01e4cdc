"""Pairs of trees on their test splits, and TREC's five views by cross-validation."""

from collections import Counter
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_score
from tokenizers import Tokenizer

import ktesn
from bench.boosting import booster
from bench.data import BAG, DATA
from bench.measuring import THREADS
from bench.results.selection import FOLDS
from bench.results.store import remembered
from bench.results.tables import percent, print_table

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TASKS = {"answers": "answers, MAP", "relatedness": "relatedness, Pearson's r"}
TREC_VIEWS = ["grct", "lct", "loct", "cgrct", "clct"]


@cache
def task_of(name: str) -> tuple[ktesn.Examples, pd.DataFrame, NDArray[np.bool_]]:
    """The pairs, their other columns, and which are for training."""
    table = pd.read_csv(DATA / "pairs" / f"{name}.csv.gz")
    return ktesn.Examples(table[["first", "second"]]), table, (table["split"] == "train").to_numpy()


def words_of(forest: ktesn.Forest) -> list[list[str]]:
    return [np.array(tree.labels)[tree.degrees == 0].tolist() for tree in forest]


def word_vectors(pairs: ktesn.Examples) -> dict[str, NDArray[np.float32]]:
    """The mean of each word's rows in the model's embedding table."""
    table = load_file(hf_hub_download(MODEL, "model.safetensors"))
    rows = table["embeddings.word_embeddings.weight"]
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    words = {word for view in pairs.views.values() for each in words_of(view) for word in each}
    return {w: rows[tokenizer.encode(w, add_special_tokens=False).ids].mean(axis=0) for w in words}


def word_overlaps(pairs: ktesn.Examples, training: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Of each side: its words, and the amount and share of them in the other, plain and by IDF."""
    first, second = ([frozenset(each) for each in words_of(view)] for view in pairs.views.values())
    seen = {side[row] for side in (first, second) for row in np.flatnonzero(training)}
    holders = Counter(word for words in seen for word in words)

    def amounts(words: frozenset[str]) -> NDArray[np.float64]:
        return np.array([len(words), sum(np.log(len(seen) / (1 + holders[w])) for w in words)])

    def row(a: frozenset[str], b: frozenset[str]) -> NDArray[np.float64]:
        both, sides = amounts(a & b), np.array([amounts(a), amounts(b)])
        return np.vstack([both, sides, sides - both, both / sides, both / amounts(a | b)]).ravel()

    return np.array(list(map(row, first, second)))


def boosted(name: str) -> NDArray[np.float64]:
    pairs, table, training = task_of(name)
    overlaps, y = word_overlaps(pairs, training), table["target"].to_numpy(float)
    return booster(y).fit(overlaps[training], y[training]).predict(overlaps[~training])


def automatic(name: str, **parameters: Any) -> NDArray[np.float64]:
    pairs, table, training = task_of(name)
    y = table["target"].to_numpy()[training]
    if name == "relatedness":
        model = ktesn.AutoRegressor(n_jobs=THREADS, **parameters)
        return model.fit(pairs[training], y).predict(pairs[~training])
    ranker = ktesn.AutoClassifier(scoring="map", n_jobs=THREADS, **parameters)
    ranker.fit(pairs[training], y, groups=table["question"].to_numpy()[training])
    return ranker.decision_function(pairs[~training])


def scored(name: str, method: Any) -> dict[str, float]:
    _, table, training = task_of(name)
    scores = method(name)
    test = table[~training].assign(score=scores)
    if name == "relatedness":
        return {"score": test["target"].corr(test["score"])}
    each = [average_precision_score(q["target"], q["score"]) for _, q in test.groupby("question")]
    return {"score": float(np.mean(each))}


def result(name: str, method: str) -> str:
    def run() -> dict[str, float]:
        parameters: dict[str, Any] = {"fixed": BAG} if "without" in method else {}
        if "vectors" in method:
            parameters["label_vectors"] = word_vectors(task_of(name)[0])
        return scored(name, boosted if "boosted" in method else partial(automatic, **parameters))

    found = remembered(["pairs", name, method], run)
    return percent(found["score"])


def views(names: list[str]) -> str:
    def run() -> float:
        path = DATA / "trec" / "train_5500.coarse.klp.gz"
        trees = ktesn.read(path, view=names if len(names) > 1 else names[0]).replace(vectors=None)
        model = ktesn.AutoClassifier(n_jobs=THREADS)
        return cross_val_score(model, trees, trees.targets, cv=FOLDS).mean()

    return percent(remembered(["views", names], run))


def main() -> None:
    methods = [
        "boosted word overlaps",
        "automatic, without structure",
        "automatic",
        "automatic with word vectors, without structure",
        "automatic with word vectors",
    ]
    rows = [[method, *(result(name, method) for name in TASKS)] for method in methods]
    print_table("Pairs: the test splits, %", ["model", *TASKS.values()], rows)
    rows = [*([name, views([name])] for name in TREC_VIEWS), ["all five", views(TREC_VIEWS)]]
    print_table("TREC's training trees, three folds", ["views", "accuracy, %"], rows)
