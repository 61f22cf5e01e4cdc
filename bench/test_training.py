"""Training against LIBSVM, as scikit-learn's SVC.

The rival gets the same shortcuts: equal trees of a class are merged into one weighted row, and
its matrix is not checked for NaN.
"""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, PredefinedSplit, StratifiedKFold
from sklearn.svm import SVC

import ktesn
from bench.data import splits
from bench.measuring import THREADS, best_times, in_new_process, timed
from bench.workloads import PAPER
from ktesn._utils.workers import Workers
from ktesn.estimators.svm.solver import Solver, merged_problem

KERNEL = PAPER | {"normalize": True, "n_jobs": THREADS}
COSTS = [1, 3, 10, 30, 100]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
PAPER_COSTS = [0.001, 0.01, 0.1, 1, 10, 100, 1000]
LIBSVM_CAP = 100_000  # without it, LIBSVM may run for hours on the paper's grid
# A sample of that grid: its two extreme corners, and a setting between them.
PAPER_SAMPLE = [(0.01, 0.5, 0.2), (0.1, 2, 0.1), (1, 3, 0.05)]


def merged(kernel, forest):
    """The Gram matrix of the merged rows, and the problem on it."""
    groups = kernel.fit(forest).equal_groups(forest)
    problem = merged_problem(groups, forest.targets, np.ones(len(forest)), None)
    return kernel(forest[problem.samples]), problem._replace(groups=np.arange(len(problem.codes)))


def libsvm(gram, problem, cost, **options):
    with sklearn.config_context(assume_finite=True):
        svc = SVC(kernel="precomputed", C=cost, **options)
        return svc.fit(gram, problem.codes, problem.weights)


def ours(gram, problem, costs, n_jobs):
    with Workers(n_jobs) as workers:
        return next(Solver().train(gram, [problem], costs, workers))


@pytest.mark.parametrize("data", ["trec", "inex", "poj"])
def test_the_solver_alone(data, report):
    """One thread each, one-vs-one, C = 10. LIBSVM shrinks or not, whichever is faster."""
    gram, problem = merged(ktesn.KTESN(**KERNEL), splits(data)[0])
    rivals = [partial(libsvm, gram, problem, 10, shrinking=each) for each in (True, False)]
    mine, *theirs = best_times(partial(ours, gram, problem, [10], 1), *rivals, rounds=3, warm=True)
    report(f"solver on {data}", ktesn=mine, libsvm=min(theirs), gain=min(theirs) / mine)


def grid_search(forest, fold_of):
    """Rows merge only within a fold, since GridSearchCV has one weight a row."""
    kernel = ktesn.KTESN(**KERNEL).fit(forest)
    codes = np.unique(forest.targets, return_inverse=True)[1]
    keys = np.ravel_multi_index(
        (kernel.equal_groups(forest), codes, fold_of), (len(forest), codes.max() + 1, 3)
    )
    _, rows, counts = np.unique(keys, return_index=True, return_counts=True)
    cv = PredefinedSplit(fold_of[rows])
    search = GridSearchCV(SVC(kernel="precomputed"), {"C": COSTS}, cv=cv, n_jobs=THREADS)
    with joblib.parallel_config("threading"), sklearn.config_context(assume_finite=True):
        return search.fit(kernel(forest[rows]), codes[rows], sample_weight=counts)


@pytest.mark.parametrize("data", ["trec", "inex"])
def test_a_search_over_c(data, report):
    """From trees to the refitted model: five values of C on three folds."""
    forest = splits(data)[0]
    fold_of = np.empty(len(forest), int)
    for fold, (_, test) in enumerate(FOLDS.split(forest, forest.targets)):
        fold_of[test] = fold
    model = ktesn.TreeSVC(ktesn.KTESN(**KERNEL))
    search = ktesn.GramSearchCV(model, {"C": COSTS}, cv=FOLDS, n_jobs=THREADS)
    theirs, expected = timed(partial(grid_search, forest, fold_of))
    scores = (each.cv_results_["mean_test_score"] for each in (search.fit(forest), expected))
    assert next(scores) == pytest.approx(next(scores), abs=0.002)
    [mine] = best_times(partial(search.fit, forest), rounds=2, warm=True)
    report(f"search on {data}", ktesn=mine, grid_search=theirs, gain=theirs / mine)


@pytest.mark.parametrize(("what", "multi_class"), [("fit", "ovo"), ("search", "ovr")])
def test_memory(what, multi_class, report):
    """The peak of the whole process, with Python and the libraries."""
    found = in_new_process(f"""
        from bench.data import splits
        forest = splits("trec")[0]
        fit = ktesn.TreeSVC(ktesn.KTESN(**{KERNEL}), multi_class={multi_class!r})
        search = ktesn.GramSearchCV(fit, {{"C": {COSTS}}}, cv=3, n_jobs=THREADS)
        found["before"] = peak_bytes()
        {what}.fit(forest)
        found["gram"] = 8 * len(np.unique(forest.groups(ordered=False))) ** 2
    """)
    peak, gram, before = (found[name] / 1e6 for name in ("peak", "gram", "before"))
    report(f"MB of a {what} on trec, {multi_class}", peak=peak, gram=gram, before=before)
    assert peak - before <= 1.8 * gram


def test_memory_of_voting(report):
    """300 classes have 44,850 machines, whose values for 5,452 trees would take 2 GB."""
    found = in_new_process(f"""
        from bench.data import splits
        forest = splits("trec")[0]
        model = ktesn.TreeSVC(ktesn.KTESN(**{KERNEL})).fit(forest[:900], np.arange(900) % 300)
        found["fitted"] = peak_bytes()
        model.predict(forest)
    """)
    growth = (found["peak"] - found["fitted"]) / 1e6
    report("MB to predict 5,452 trees among 300 classes", growth=growth)
    assert growth <= 200


def test_ctrl_c(report):
    points, each = np.random.RandomState(0).normal(size=(4000, 1000)), np.arange(4000)
    gram, problem = points @ points.T, merged_problem(each, each % 2, np.ones(4000), None)
    threading.Timer(1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    start = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        ours(gram, problem, [1e6], THREADS)
    delay = time.perf_counter() - start - 1
    report("Ctrl-C in training", delay=delay)
    assert delay < 1


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize(("input_scaling", "sigma", "epsilon"), PAPER_SAMPLE)
def test_the_papers_grid(input_scaling, sigma, epsilon, report):
    """One fold of INEX 2006, unnormalised, for each C from 0.001 to 1000. Only LIBSVM is capped."""
    forest = splits("inex")[0]
    kernel = ktesn.KTESN(
        input_scaling=input_scaling, sigma=sigma, epsilon=epsilon, n_units=10, **PAPER
    )
    gram, problem = merged(kernel, forest[next(FOLDS.split(forest, forest.targets))[0]])
    seconds, sets = timed(partial(ours, gram, problem, PAPER_COSTS, THREADS))
    with ThreadPoolExecutor(THREADS) as pool:
        rival = partial(libsvm, gram, problem, max_iter=LIBSVM_CAP)
        theirs, svcs = timed(lambda: list(pool.map(rival, PAPER_COSTS[::-1])))
    most = max(int(machines.iterations.max()) for machines in sets)
    report(
        f"the paper's grid at scaling {input_scaling}, σ {sigma}, ε {epsilon}",
        ktesn=seconds,
        capped_libsvm=theirs,
        gain=theirs / seconds,
        most_iterations=most,
        capped_machines=sum(int((svc.n_iter_ >= LIBSVM_CAP).sum()) for svc in svcs),
    )
