"""The solver on bare matrices, against LIBSVM and against the conditions for an optimum."""

import numpy as np
import pytest
from flushing import subnormals_flushed
from hypothesis import given
from hypothesis import strategies as st
from reference import run_script
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from ktesn._utils.workers import Workers
from ktesn.estimators.svm import solver
from ktesn.estimators.svm.machines import native_gram, predict_from_gram
from ktesn.estimators.svm.solver import Solver, merged_problem
from ktesn.pairsum._points import INSTRUCTION_SETS

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=INSTRUCTION_SETS)
def every_instruction_set(request, monkeypatch):
    monkeypatch.setenv("KTESN_SIMD", request.param)


def overlapping(n, n_classes=2, seed=0):
    """Points and their classes, which no plane separates."""
    y = np.arange(n) % n_classes
    return np.random.RandomState(seed).normal(size=(n, 4)) + y[:, np.newaxis] % 3 * 0.7, y


def problem_of(y, weights=None):
    return merged_problem(
        np.arange(len(y)), y, np.ones(len(y)) if weights is None else weights, None
    )


def train(gram, y, costs, weights=None, n_jobs=1, **options):
    with Workers(n_jobs) as workers:
        [sets] = Solver(**options).train(gram, [problem_of(y, weights)], costs, workers)
    return sets


def values(gram, machines):
    return gram @ machines.weights + machines.intercepts


def assert_optimal(gram, y, bounds, machines, tol=1e-3):
    """Karush, Kuhn and Tucker's conditions for two classes, on the matrix in single precision."""
    signs, weights = 2 * y - 1, machines.weights.toarray()[:, 0]
    alphas, scale = signs * weights, 2.0 ** np.frexp(np.abs(gram).max())[1]
    margins = signs * values(np.float32(gram / scale).astype(float) * scale, machines)[:, 0]
    assert np.all((alphas >= 0) & (alphas <= bounds))
    assert abs(weights.sum()) <= 1e-10 * alphas.sum()
    assert np.all(margins[alphas < bounds] > 1 - tol)
    assert np.all(margins[alphas > 0] < 1 + tol)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("pairwise", [True, False])
@pytest.mark.parametrize(("n", "n_classes"), [(2, 2), (37, 2), (150, 3), (90, 12)])
def test_each_cost_of_a_path_decides_as_libsvm_does(n, n_classes, pairwise):
    points, y = overlapping(n, n_classes)
    gram, weights = rbf_kernel(points), np.random.RandomState(1).uniform(0.2, 2, n)
    costs = [30, 0.01, 1, 30]
    sets = train(gram, y, costs, weights, pairwise=pairwise, tol=1e-8)
    for cost, machines in zip(costs, sets, strict=True):
        svc = SVC(kernel="precomputed", C=cost, tol=1e-8, decision_function_shape="ovo")
        targets = [y] if pairwise or n_classes == 2 else np.eye(n_classes)[y].T
        expected = [svc.fit(gram, each, weights).decision_function(gram) for each in targets]
        assert values(gram, machines) == pytest.approx(np.column_stack(expected), abs=1e-4)


@given(
    n=st.integers(2, 90),
    kind=st.sampled_from(["linear", "indefinite", "repeats", "flat", "uneven", "zero", "constant"]),
    cost=st.sampled_from([1e-3, 1, 1e3, 1e6]),
    scale=st.sampled_from([1, 1e-60, 1e60]),
    seed=st.integers(0, 99),
)
def test_awkward_matrices_are_solved(n, kind, cost, scale, seed):
    points, y = overlapping(n, seed=seed)
    sizes = 10 ** points[:, :1]
    gram = {
        "linear": points @ points.T,
        "indefinite": np.tanh(points @ points.T - 1),
        "repeats": rbf_kernel(np.sign(points)),
        "flat": rbf_kernel(points, gamma=1e-4),
        "uneven": rbf_kernel(points) * sizes * sizes.T / 100,
        "zero": np.zeros((n, n)),
        "constant": np.ones((n, n)),
    }[kind]
    gram = (gram + gram.T) / 2 * scale
    costs = [cost / scale / 10, cost / scale]
    for bound, machines in zip(costs, train(gram, y, costs), strict=True):
        assert_optimal(gram, y, bound, machines)


@pytest.mark.usefixtures("every_instruction_set")
def test_iterations_do_not_grow_with_the_cost_on_a_singular_matrix():
    points, y = overlapping(300)
    gram = points @ points.T
    [machines] = train(gram, y, [1e5])
    assert_optimal(gram, y, 1e5, machines)
    assert machines.iterations[0] < 200_000


def test_a_huge_cost_gives_the_hard_margin():
    points, y = overlapping(80)
    gram = rbf_kernel(points, gamma=1)
    expected = SVC(kernel="precomputed", C=1e8, tol=1e-8).fit(gram, y).decision_function(gram)
    for machines in train(gram, y, [1e8, 1e100], tol=1e-8):
        assert values(gram, machines)[:, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("cost", "tol"), [(1, 1e-100), (1e100, 1e-3), (1e15, 1e-9)])
def test_what_rounding_keeps_out_of_reach_ends_with_a_warning(cost, tol):
    points, y = overlapping(60)
    with pytest.warns(ConvergenceWarning, match="rounding"):
        [machines] = train(rbf_kernel(np.sign(points)), y, [cost], tol=tol)
    assert machines.iterations[0] < 100_000


@pytest.mark.parametrize("max_iter", [0, 5, 4005])
def test_the_limit_on_iterations_warns(max_iter):
    points, y = overlapping(300)
    with pytest.warns(ConvergenceWarning, match=rf"terminated early \(max_iter={max_iter}\)"):
        [machines] = train(points @ points.T, y, [1e5], max_iter=max_iter)
    assert machines.iterations.tolist() == [max_iter]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_refused(value):
    with pytest.raises(ValueError, match="not finite"):
        train(np.diag([1, 1, value, 1]), np.arange(4) % 2, [1])


@pytest.mark.parametrize(("pairwise", "n_classes"), [(True, 3), (True, 9), (False, 3)])
def test_threads_cache_and_layout_change_no_bit(pairwise, n_classes, monkeypatch):
    points, y = overlapping(200, n_classes)
    gram = points @ points.T
    expected = train(gram, y, [1, 100], pairwise=pairwise)
    corner = np.pad(gram, (0, 7), constant_values=np.nan)[:200, :200]
    monkeypatch.setattr(solver, "CACHE_BYTES", 0)
    monkeypatch.setattr(solver, "CACHE_SHARE", 0)
    for matrix, n_jobs in (corner, 3), (np.asfortranarray(gram), 2):
        found = train(matrix, y, [1, 100], n_jobs=n_jobs, pairwise=pairwise)
        for ours, theirs in zip(found, expected, strict=True):
            assert np.array_equal(ours.weights.toarray(), theirs.weights.toarray())
            assert np.array_equal(ours.intercepts, theirs.intercepts)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("n", [30, 150])
def test_single_precision_is_read_in_place(n):
    points, y = overlapping(n, 3)
    single, each = np.pad(rbf_kernel(points), (0, 5)).astype(np.float32)[:n, :n], np.arange(n)
    assert native_gram(single, each, each) is single
    ours, theirs = (
        predict_from_gram(train(gram, y, [10]), gram, each, each, Workers(1))[0].scores
        for gram in (single, single.astype(float))
    )
    assert np.array_equal(ours, theirs)


def test_a_quiet_solver_does_not_warn():
    points, y = overlapping(50)
    assert train(rbf_kernel(points), y, [1], max_iter=2, quiet=True)[0].iterations == 2


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("gamma", [0.5, 200])
def test_flushed_subnormals_change_no_bit(gamma):
    points, y = overlapping(150, 3)
    gram, problem = rbf_kernel(points, gamma=gamma), problem_of(y)

    def weights():
        [[machines]] = Solver().train(gram, [problem], [10], Workers(1).inline())
        return machines.weights.toarray()

    expected = weights()
    with subnormals_flushed():
        assert np.array_equal(weights(), expected)


def test_a_warm_start_saves_iterations():
    points, y = overlapping(200)
    gram = rbf_kernel(points)
    [cold], [_, warm] = train(gram, y, [11]), train(gram, y, [10, 11])
    assert warm.iterations < cold.iterations


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize(("pairwise", "n_classes"), [(True, 2), (True, 7), (False, 7)])
def test_native_predictions_are_those_of_the_values(pairwise, n_classes):
    points, y = overlapping(100, n_classes)
    gram, rows = rbf_kernel(points), np.arange(99, 28, -1)
    sets = train(gram, y, [1, 10], pairwise=pairwise)
    with Workers(2) as workers:
        predictions = predict_from_gram(sets, gram, rows, np.arange(100), workers)
        with pytest.raises(IndexError):
            predict_from_gram(sets, gram, rows + 1, np.arange(100), workers)
    for machines, prediction in zip(sets, predictions, strict=True):
        expected = machines.voting.prediction(values(gram[rows], machines))
        assert prediction.scores == pytest.approx(expected.scores)
        assert np.array_equal(prediction.predicted, expected.predicted)


@pytest.mark.parametrize("batch", [1, 2**22])
def test_folds_with_repeated_trees_and_an_absent_class(batch, monkeypatch):
    monkeypatch.setattr(solver, "BATCH_WEIGHTS", batch)
    gram, rng = rbf_kernel(overlapping(50)[0]), np.random.RandomState(0)
    groups, y = rng.randint(50, size=120), np.append(0, rng.randint(1, 4, 119))
    splits = [(np.flatnonzero(np.arange(120) % 3 != k), np.arange(k, 120, 3)) for k in range(3)]
    problems = [
        merged_problem(groups[known], y[known], np.ones(80), "balanced") for known, _ in splits
    ]
    with Workers(2) as workers:
        folds = list(Solver(tol=1e-8).train(gram, problems, [3], workers))
    assert folds[0][0].voting.classes.tolist() == [1, 2, 3]
    for (known, test), problem, sets in zip(splits, problems, folds, strict=True):
        [prediction] = predict_from_gram(sets, gram, groups[test], problem.groups, Workers(1))
        svc = SVC(kernel="precomputed", C=3, tol=1e-8, class_weight="balanced")
        svc.fit(gram[np.ix_(groups[known], groups[known])], y[known])
        expected = svc.decision_function(gram[np.ix_(groups[test], groups[known])])
        assert prediction.scores == pytest.approx(expected, abs=1e-4)


def test_ctrl_c_stops_the_training():
    """The machine would take minutes. bench/ measures how soon it stops."""
    code = """
        import _thread, signal, threading
        from ktesn._utils.workers import Workers
        from ktesn.estimators.svm.solver import Solver, merged_problem
        signal.signal(signal.SIGINT, signal.default_int_handler)
        points, each = np.random.RandomState(0).normal(size=(2000, 500)), np.arange(2000)
        gram = points @ points.T
        problem = merged_problem(each, each % 2, np.ones(2000), None)
        try:
            # As on Windows, this interrupt does not wake a thread that waits for a lock.
            threading.Timer(0.3, _thread.interrupt_main).start()
            with Workers(1) as workers:
                list(Solver().train(gram, [problem], [1e6], workers))
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run_script(code, timeout=60) == "stopped"
