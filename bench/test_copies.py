"""Near-copies among the functions of the installed packages: the index, all pairs, and a rival."""

import sysconfig
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn

import ktesn
from bench.data import OUTPUT
from bench.measuring import THREADS, in_new_process, timed

N_FUNCTIONS, LEAST_NODES = 130_000, 30
EVERY = 100  # the rival answers one query in so many, and its time is scaled
K = 10


def functions() -> ktesn.Forest:
    """Parsing takes longer than the search, so the trees are kept in the output folder."""
    path = OUTPUT / "functions.txt"
    if not path.exists():
        files = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
        found = ktesn.read(files, "python", unit="function", errors="skip")
        OUTPUT.mkdir(exist_ok=True)
        path.write_text(found[found.sizes >= LEAST_NODES][:N_FUNCTIONS].to_brackets())
    return ktesn.read(path, "bracket")


def kernel() -> ktesn.TreeKernel:
    return ktesn.default_kernel(functions()[:100], n_jobs=THREADS)


def _search(min_score: float | None) -> dict[str, float]:
    functions()
    found = in_new_process(f"""
        from bench.test_copies import K, functions, kernel
        trees, unfitted = functions(), kernel()
        found["seconds"], _ = timed(lambda: ktesn.nearest(trees, None, K, {min_score}, unfitted))
    """)
    return {"seconds": found["seconds"], "peak_GB": found["peak"] / 1e9}


def test_all_pairs(report) -> None:
    report(f"nearest among {len(functions()):,} functions, all pairs", **_search(None))


@pytest.mark.parametrize("min_score", [0.9, 0.7])
def test_index(report, min_score) -> None:
    """The rival is given its matrix and the transpose for free, with only the columns in use."""
    trees = functions()
    rows = ktesn.TreeHasher(kernel(), 2**31 - 1).fit_transform(trees)
    rows = csr_matrix((rows.data, np.unique(rows.indices, return_inverse=True)[1], rows.indptr))
    asked, columns = rows[::EVERY], rows.T.tocsr()
    seconds, theirs = timed(
        lambda: sp_matmul_topn(asked, columns, K + 1, min_score, n_threads=THREADS)
    )
    ours = ktesn.nearest(trees, None, K, min_score, kernel()).indices[::EVERY]
    assert np.mean((ours >= 0).sum(axis=1) == np.diff(theirs.indptr) - 1) > 0.99  # they hash

    figures = _search(min_score)
    report(
        f"nearest among {len(trees):,} functions, min_score {min_score}",
        **figures,
        sparse_dot_topn=EVERY * seconds,
        times_faster=EVERY * seconds / figures["seconds"],
    )
