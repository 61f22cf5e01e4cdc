"""On a real cluster of worker processes, on loopback."""

import os
import signal
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import zarr
from distributed import Client, Future, LocalCluster, as_completed, futures_of
from distributed.client import FutureCancelledError
from reference import assert_close, random_forest

import ktesn
from ktesn.engine import PackedOnce
from ktesn.engine.activation import ActivationEngine
from ktesn.scale import cluster

FOREST = random_forest(2300, 8)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        yield client


def test_it_equals_the_matrix_in_memory(client):
    matrix = ktesn.dask_gram(FOREST, chunks=600, normalize=True).compute()
    assert_close(matrix, ktesn.gram(FOREST, normalize=True))
    assert np.array_equal(matrix, matrix.T)
    kernel = ktesn.KTESN(epsilon=1)
    lazy = ktesn.dask_gram(FOREST[:50], FOREST, kernel=kernel, chunks=40)
    assert_close(lazy[:, :400].compute(), kernel(FOREST[:50], FOREST)[:, :400])
    assert ktesn.dask_gram([], FOREST).shape == (0, 2300)


def test_each_band_is_in_the_graph_once_and_a_task_takes_one_thread():
    graph = dict(ktesn.dask_gram(FOREST, chunks=500).dask)
    assert sum(len(v.trees) for v in graph.values() if isinstance(v, PackedOnce)) == 2300
    tasks = [
        task for task in graph.values() if isinstance(task, tuple) and task[0] is cluster._piece
    ]
    assert len(tasks) == 15
    assert all(task[2] == 1 for task in tasks)
    assert not any(isinstance(a, ktesn.Forest | PackedOnce) for task in tasks for a in task)


def test_a_process_packs_each_band_once():
    lazy = ktesn.dask_gram(FOREST, chunks=500)
    pack = ActivationEngine.pack
    with patch.object(ActivationEngine, "pack", autospec=True, side_effect=pack) as packs:
        matrix = lazy.compute(scheduler="synchronous")
    assert packs.call_count == 5
    assert_close(matrix, ktesn.gram(FOREST))


def test_a_worker_killed_midway_changes_nothing(client):
    victim = next(iter(client.run(os.getpid).values()))
    running = client.persist(ktesn.dask_gram(FOREST, chunks=100))
    futures = futures_of(running)
    next(as_completed(futures))
    os.kill(victim, signal.SIGKILL)
    assert not all(future.done() for future in futures)
    assert_close(running.compute(), ktesn.gram(FOREST))
    client.wait_for_workers(2, timeout=120)
    assert victim not in client.run(os.getpid).values()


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
