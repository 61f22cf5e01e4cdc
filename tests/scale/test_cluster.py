"""On a cluster whose workers are threads that talk over loopback, and so pickle all."""

import ctypes
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr
from distributed import Client, Future, LocalCluster
from distributed.client import FutureCancelledError
from reference import assert_close, random_forest

import ktesn
from ktesn.kernels.bands import Bands
from ktesn.kernels.packing import PackedTrees
from ktesn.kernels.profile import ProfileKernel
from ktesn.scale import cluster

FOREST = random_forest(230, 8)


@pytest.fixture(scope="module")
def client():
    if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
        pytest.skip("distributed waits for ever on Wine's clock, which is finer than Windows's")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options |= {"processes": False, "protocol": "tcp"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        yield client


def test_it_equals_the_matrix_in_memory(client):
    matrix = ktesn.dask_gram(FOREST, chunks=60, normalize=True).compute()
    assert_close(matrix, ktesn.gram(FOREST, normalize=True))
    assert np.array_equal(matrix, matrix.T)
    kernel = ktesn.KTESN(epsilon=1)
    lazy = ktesn.dask_gram(FOREST[:15], FOREST, kernel=kernel, chunks=10)
    assert_close(lazy[:, :40].compute(), kernel(FOREST[:15], FOREST)[:, :40])
    assert ktesn.dask_gram([], FOREST).shape == (0, 230)


def test_each_band_is_in_the_graph_once_and_a_task_takes_one_thread():
    graph = dict(ktesn.dask_gram(FOREST, chunks=50).dask)
    assert sum(len(v.trees) for v in graph.values() if isinstance(v, PackedTrees)) == 230
    tasks = [
        task for task in graph.values() if isinstance(task, tuple) and task[0] is cluster._piece
    ]
    assert len(tasks) == 15
    assert all(task[2] == 1 for task in tasks)
    assert not any(isinstance(a, ktesn.Forest | PackedTrees) for task in tasks for a in task)


def test_a_process_packs_each_band_once():
    asked = []

    class SizeKernel(ktesn.TreeKernel):
        def items(self, trees):
            asked.append(len(trees))
            return trees.sizes[:, np.newaxis]

    matrix = ktesn.dask_gram(FOREST, kernel=SizeKernel(), chunks=50).compute(scheduler="sync")
    assert len(asked) == 5
    assert_close(matrix, np.outer(FOREST.sizes, FOREST.sizes))


def test_workers_may_leave_and_join_midway(client, monkeypatch):
    submitted, submit = [], Client.submit
    monkeypatch.setattr(Client, "submit", lambda *a, **k: submitted.append(1) or submit(*a, **k))
    bands, kernel = Bands(FOREST, FOREST, 30), ktesn.KTESN().fit(FOREST)
    pieces = cluster.cluster_pieces(client.scheduler.address, kernel, bands, bands.pairs())
    found = [next(pieces)]
    at_first, victim = len(submitted), next(iter(client.nthreads()))
    client.sync(client.cluster.scheduler.remove_worker, victim, stimulus_id="lost")
    client.cluster.new_spec["options"]["nthreads"] = 10
    client.cluster.scale(4)
    client.wait_for_workers(3, timeout=60)
    found += [next(pieces), next(pieces)]
    assert len(submitted) > at_first + 10
    for piece, expected in zip(
        [*found, *pieces], bands.compute(kernel, bands.pairs()), strict=True
    ):
        assert_close(piece, expected)


def test_the_command_uses_a_running_cluster(client, command):
    Path("trees.txt").write_text(FOREST.to_brackets())
    done_before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    for name in "K.npy", "K.zarr":
        assert (
            command("gram", "trees.txt", "-o", name, "--scheduler", client.scheduler.address)[0]
            == 0
        )
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > done_before
    assert_close(np.load("K.npy"), ktesn.gram(FOREST))
    assert np.array_equal(zarr.open_array("K.zarr")[:], np.load("K.npy"))


@pytest.mark.parametrize("name", ["K.npy", "K.zarr"])
def test_a_lost_scheduler_is_named_with_the_way_on(client, command, monkeypatch, name):
    def result(future):
        raise FutureCancelledError(future.key, "scheduler-connection-lost")

    Path("trees.txt").write_text("(a)")
    monkeypatch.setattr(Future, "result", result)
    address = client.scheduler.address
    status, _, errors = command("gram", "trees.txt", "-o", name, "--scheduler", address)
    assert status == 1
    assert all(part in errors for part in (name, f"{address} does not answer", "repeat the"))


@pytest.mark.parametrize(
    ("flags", "kernel"),
    [
        ("--dtype float32", ktesn.KTESN(dtype="float32")),
        ("--bins 2,5 --depth 1", ktesn.KTESN(bins=(2, 5), depth=1)),
        ("--kernel profile --dtype float32", ProfileKernel(dtype="float32")),
    ],
)
def test_measurements_and_single_precision_go_through_every_route(client, command, flags, kernel):
    lengths = np.random.RandomState(0).rand(30, 3)
    Path("trees.nwk").write_text("".join("(a:{},(b:{}):{});\n".format(*row) for row in lengths))
    forest = ktesn.read("trees.nwk")
    expected = kernel(forest)
    found = [ktesn.dask_gram(forest, kernel=kernel, chunks=20).compute()]
    for more in [], ["--scheduler", client.scheduler.address]:
        for name, load in ("K.npy", np.load), ("K.zarr", zarr.load):
            assert command("gram", "trees.nwk", "-o", name, *flags.split(), *more)[0] == 0
            found.append(load(name))
    for matrix in found:
        assert matrix.dtype == expected.dtype == kernel.dtype
        assert_close(matrix, expected, 1e-6)
