"""`explore` on POJ-104's task programs and on generated XML. No setting was chosen on either."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import ktesn
from bench.data import OUTPUT, programs
from bench.measuring import in_new_process
from bench.results.tables import print_table

N_SEEDS, N_DRAWS = 3, 10
BAG = ktesn.KTESN(depth=0, epsilon=0, counts="binary", idf=True)


def _tfidf(forest: ktesn.Forest) -> Any:
    return TfidfVectorizer(analyzer=lambda tree: tree.labels, sublinear_tf=True).fit_transform(
        forest
    )


def _tfidf_clusters(forest: ktesn.Forest, seed: int) -> Any:
    rows = _tfidf(forest)
    points = normalize(TruncatedSVD(min(100, rows.shape[1]), random_state=seed).fit_transform(rows))
    return KMeans(len(set(forest.targets)), n_init=3, random_state=seed).fit_predict(points)


def _tfidf_outliers(forest: ktesn.Forest) -> Any:
    search = NearestNeighbors(n_neighbors=5, metric="cosine").fit(_tfidf(forest))
    return search.kneighbors()[0].mean(axis=1)


def _outlier_auc(forest: ktesn.Forest, score: Callable[[ktesn.Forest], Any]) -> float:
    """The programs of ten problems, and 2% from the others."""
    areas = []
    for seed in range(N_DRAWS):
        random = np.random.RandomState(seed)
        usual = np.isin(forest.targets, random.choice(np.unique(forest.targets), 10, replace=False))
        odd = random.choice(np.flatnonzero(~usual), round(usual.sum() / 49), replace=False)
        rows = np.union1d(np.flatnonzero(usual), odd)
        areas.append(roc_auc_score(~usual[rows], score(forest[rows])))
    return float(np.mean(areas))


def varied_programs(count: int) -> ktesn.Forest:
    """POJ-104's programs, each with a fifth of its leaves swapped so that they do not repeat."""
    random = np.random.RandomState(0)
    forest = programs()[random.randint(len(programs()), size=count)]
    labels, leaves = forest.labels.copy(), np.flatnonzero(forest.degrees == 0)
    swapped = leaves[random.rand(len(leaves)) < 0.2]
    labels[swapped] = labels[random.choice(leaves, len(swapped))]
    columns = {"targets": forest.targets, "names": forest.names}
    return ktesn.Forest(forest.symbols, labels, forest.degrees, **columns)


def _cost(count: int) -> list[str]:
    report = OUTPUT / f"report-{count}.html"
    OUTPUT.mkdir(exist_ok=True)
    found = in_new_process(f"""
        from bench.results.exploring import varied_programs
        trees = varied_programs({count})
        found["seconds"] = timed(lambda: ktesn.explore(trees).save({str(report)!r}))[0]
        found["nodes"] = len(trees.labels)
    """)
    sizes = f"{found['peak'] / 1e9:.1f}", f"{report.stat().st_size / 1e6:.0f}"
    return [f"{count:,}", f"{found['nodes']:,}", f"{found['seconds']:.0f}", *sizes]


def quality() -> None:
    forest = programs("train") + programs("test")

    def row(name: str, cluster: Callable[[int], Any], outliers: Any = None) -> list[str]:
        found = [cluster(seed) for seed in range(N_SEEDS)]
        index = np.mean([adjusted_rand_score(forest.targets, each) for each in found])
        area = f"{_outlier_auc(forest, outliers):.2f}" if outliers else ""
        return [name, f"{np.mean([each.max() + 1 for each in found]):.0f}", f"{index:.2f}", area]

    def ours(name: str, count: int | None, kernel: Any = None) -> list[str]:
        return row(
            name,
            lambda seed: ktesn.explore(forest, count, kernel=kernel, random_state=seed).clusters,
            count and (lambda trees: ktesn.explore(trees, kernel=kernel).outliers),
        )

    rows = [
        row("TF-IDF of the labels", lambda seed: _tfidf_clusters(forest, seed), _tfidf_outliers),
        ours("explore on a bag of labels", 104, BAG),
        ours("explore", 104),
        ours("explore, choosing the number", None),
    ]
    header = ["method", "clusters", "adjusted Rand index", "AUC of outliers"]
    print_table("Exploring 3,120 programs of 104 problems", header, rows)


def documents(seed: int, count: int = 3000, n_classes: int = 10) -> ktesn.Forest:
    """Generated XML with many equal trees. Classes have from 1 to 14 optional elements."""
    random = np.random.RandomState(seed)
    fractions = random.dirichlet(np.full(n_classes, 2.0))
    schemas = [random.choice(40, 8, replace=False) for _ in range(4)]

    def element(tag: int) -> str:
        children = "".join(f"(u{(7 * tag + child) % 30})" for child in range(tag % 4))
        return f"(t{tag} {children})"

    trees, targets = [], []
    for target, fraction in enumerate(fractions):
        required = [*schemas[target % 4][random.rand(8) < 0.85], *random.choice(40, 2)]
        optional = random.choice(60, random.choice([1, 2, 3, 8, 14]), replace=False)
        probabilities = random.uniform(0.03, 0.5, len(optional))
        mean_repeats = random.choice([0, 0, 3])
        for _ in range(int(count * fraction) + 5):
            repeated = [required[0]] * random.poisson(mean_repeats)
            tags = [*required, *repeated, *optional[random.rand(len(optional)) < probabilities]]
            trees.append(f"(doc {''.join(map(element, tags))})")
            targets.append(target)
    return ktesn.parse("\n".join(trees)).with_targets(targets)


def equal_trees() -> None:
    """On other draws than the first four, which served to choose the method."""
    methods: dict[str, Callable[[ktesn.Forest], Any]] = {
        "TF-IDF of the labels": lambda forest: _tfidf_clusters(forest, 0),
        "explore on a bag of labels": lambda forest: ktesn.explore(forest, 10, kernel=BAG).clusters,
        "explore": lambda forest: ktesn.explore(forest, 10).clusters,
    }
    forests = [documents(seed) for seed in range(4, 9)]
    rows = []
    for name, cluster in methods.items():
        indices = [adjusted_rand_score(forest.targets, cluster(forest)) for forest in forests]
        rows.append([name, f"{np.mean(indices):.2f}"])
    print_table("Exploring generated XML of ten classes", ["method", "adjusted Rand index"], rows)


def main() -> None:
    quality()
    equal_trees()
    header = ["trees", "nodes", "seconds", "GB of memory", "MB of page"]
    print_table("Exploring and writing the report", header, [_cost(5000), _cost(100_000)])
