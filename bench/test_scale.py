"""The routes past the memory wall, each in a process of its own: `make bench-scale`."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import pytest

import ktesn
from bench.data import OUTPUT
from bench.measuring import THREADS, best_times, in_new_process
from bench.workloads import PAPER, SETTINGS, generated

EXACT = {"depth": 2, "epsilon": 0, "counts": "sqrt"}


def _figures(found: dict[str, float]) -> dict[str, float]:
    return {"seconds": found["seconds"], "peak_GB": found["peak"] / 1e9}


def test_gram_to_zarr(report) -> None:
    OUTPUT.mkdir(exist_ok=True)
    n_trees = min(40_000, int((shutil.disk_usage(OUTPUT).free / 16) ** 0.5))
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
        trees, store = Path(folder, "trees.txt"), Path(folder, "K.zarr")
        trees.write_text(generated(n_trees).to_brackets())
        words = ["gram", str(trees), "-o", str(store), "--n-jobs", str(THREADS)]
        words += ["--exponent", "1", "--max-degree", "none"]
        code = f"""
            from ktesn.cli import main
            found["seconds"], status = timed(lambda: main({words}))
            assert status == 0
        """
        report(f"Gram of {n_trees:,} trees to Zarr", **_figures(in_new_process(code)))


def test_hashing(report) -> None:
    code = """
        trees = generated({})
        hasher = ktesn.TreeHasher().set_params(kernel__n_jobs=THREADS).fit(trees)
        [found["seconds"]] = best_times(lambda: hasher.transform(trees).shape, rounds=2, warm=True)
        found["nodes"] = len(trees.labels)
    """
    few, many = (in_new_process(code.format(n_trees)) for n_trees in (100_000, 1_000_000))
    report(
        "TreeHasher, 1,000,000 trees",
        **_figures(many),
        million_nodes_a_second=many["nodes"] / many["seconds"] / 1e6,
        times_100000=many["seconds"] / few["seconds"],
    )


def test_auto_classifier_on_a_million(report) -> None:
    code = """
        trees, model = generated(1_000_000), ktesn.AutoClassifier(n_jobs=THREADS)
        found["seconds"], _ = timed(lambda: model.fit(trees))
        assert model.route_ == "linear"
    """
    report("AutoClassifier, 1,000,000 trees", **_figures(in_new_process(code)))


def test_nystroem_into_a_linear_classifier(report) -> None:
    code = """
        from sklearn.linear_model import SGDClassifier
        trees = generated({})
        def learn():
            features = ktesn.TreeNystroem(ktesn.KTESN(**PAPER, normalize=True), 512).fit(trees)
            model, classes = SGDClassifier(random_state=0), np.unique(trees.targets)
            for start in range(0, len(trees), 20_000):
                batch = trees[start : start + 20_000]
                model.partial_fit(features.transform(batch), batch.targets, classes)
        found["seconds"], _ = timed(learn)
    """
    few, many = (in_new_process(code.format(n_trees)) for n_trees in (100_000, 1_000_000))
    ratio = many["seconds"] / few["seconds"]
    report("Nyström, 1,000,000 trees", **_figures(many), times_100000=ratio)


@pytest.mark.parametrize(("name", "setting"), [("paper", PAPER), ("exact", EXACT)])
def test_one_query_with_a_fitted_kernel(name, setting, report) -> None:
    query, trees = generated(1, seed=1), generated(50_000)
    kernel = ktesn.KTESN(**setting, normalize=True, n_jobs=THREADS).fit(trees)
    search = partial(ktesn.nearest, query, trees, kernel=kernel)
    ours, row = best_times(search, partial(kernel.transform, query), rounds=20)
    report(f"one query among 50,000, {name}", nearest=ours, transform=row, ratio=ours / row)


@pytest.mark.parametrize(("name", "setting"), [("paper", PAPER), ("exact", EXACT)])
def test_nearest_among_a_million(name, setting, report) -> None:
    code = f"""
        queries, trees = generated(1000, seed=1), generated(1_000_000)
        kernel = ktesn.KTESN(**{setting}, normalize=True, n_jobs=THREADS)
        found["seconds"], _ = timed(lambda: ktesn.nearest(queries, trees, kernel=kernel))
    """
    report(f"10 nearest of 1,000 among 1,000,000, {name}", **_figures(in_new_process(code)))


def test_nearest_among_a_million_by_scipy(report) -> None:
    """It is given the features, already transposed, and uses as many threads."""
    code = """
        from concurrent.futures import ThreadPoolExecutor
        trees = generated(1_000_000)
        hasher = ktesn.TreeHasher(n_features=2**24).fit(trees)
        queries = hasher.transform(generated(1000, seed=1))
        columns = hasher.transform(trees).T.tocsr()
        def best(row):
            scores = queries[row] @ columns
            return scores.indices[np.argpartition(scores.data, -10)[-10:]]
        with ThreadPoolExecutor(THREADS) as pool:
            found["seconds"], _ = timed(lambda: list(pool.map(best, range(1000))))
    """
    report("10 nearest of 1,000 among 1,000,000, SciPy", **_figures(in_new_process(code)))


def test_nearest_among_themselves(report) -> None:
    code = """
        trees, kernel = generated(100_000), ktesn.KTESN(**PAPER, normalize=True)
        found["seconds"], _ = timed(lambda: ktesn.nearest(trees, kernel=kernel))
    """
    report("10 nearest of 100,000 among themselves", **_figures(in_new_process(code)))


def test_dask_workers_against_threads(report) -> None:
    from distributed import Client, LocalCluster, wait

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=THREADS, **options) as cluster, Client(cluster) as client:

        def on_workers(trees: ktesn.Forest, setting: str) -> None:
            wait(client.persist(ktesn.dask_gram(trees, **SETTINGS[setting])))

        def gathered(trees: ktesn.Forest, setting: str) -> None:
            ktesn.dask_gram(trees, **SETTINGS[setting]).compute()

        for setting, n_trees in ("usual", 16_384), ("all match", 8_192):
            trees = generated(n_trees)
            threads, workers, whole = best_times(
                partial(ktesn.gram, trees, n_jobs=THREADS, **SETTINGS[setting]),
                partial(on_workers, trees, setting),
                partial(gathered, trees, setting),
                rounds=3,
            )
            title = f"Dask, {n_trees:,} trees, {setting}"
            report(title, threads=threads, workers=workers, ratio=workers / threads)
            report(title, ratio_with_gathering=whole / threads)
