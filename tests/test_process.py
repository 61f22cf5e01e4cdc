"""Signals, forks, memory limits and leaks, each in an interpreter of its own."""

import os
import sys

import pytest
from reference import assert_ctrl_c_stops, run_script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /proc")
own_allocator = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="AddressSanitizer replaces the allocator"
)


@pytest.mark.parametrize(
    "call",
    [
        "ktesn.gram(forest, n_units=200, epsilon=100, n_jobs=1)",
        "ktesn.gram(forest, n_units=200, epsilon=100, normalize=True)",
        "ktesn.gram(forest, n_units=1000, connectivity=1)",
        "ktesn.gram(['(a)'], n_units=4096)",
    ],
)
def test_ctrl_c_stops_a_gram(call):
    """One huge tree would take many minutes. bench/ measures how soon it stops."""
    code = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        forest = star(200_000).with_features(np.random.rand(200_001))
        forest += chain(10**5).with_features(np.ones(10**5))
        try:
            print("started", flush=True)
            {call}
        except KeyboardInterrupt:
            print("stopped")
    """
    assert_ctrl_c_stops(code, delay=1.5, timeout=10)


def test_a_forked_child_computes_after_its_parent():
    code = """
        import os, signal
        forest = random_forest(1200)
        expected = ktesn.gram(forest, n_jobs=2)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int(not np.array_equal(ktesn.gram(forest, n_jobs=2), expected)))
        print(os.wait()[1])
    """
    assert run_script(code) == "0"


@own_allocator
def test_a_failed_allocation_is_a_memory_error():
    code = """
        import resource
        forest = random_forest(1100, 40, 50)
        expected = ktesn.gram(forest, normalize=True, n_units=25)
        unlimited = resource.getrlimit(resource.RLIMIT_AS)
        outcomes = set()
        for spare in [*range(0, 60, 3), 2000]:
            held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (held + spare * 2**20, unlimited[1]))
            try:
                found = ktesn.gram(forest, normalize=True, n_units=25)
            except MemoryError:
                found = None
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
            outcomes.add("refused" if found is None else np.array_equal(found, expected))
            del found
        print(sorted(map(str, outcomes)))
    """
    assert run_script(code) == "['True', 'refused']"


@own_allocator
def test_no_room_for_a_thread_is_a_memory_error_and_no_hang():
    code = """
        import faulthandler, resource
        from ktesn._utils.workers import Workers
        faulthandler.dump_traceback_later(30, exit=True)
        def run():
            with Workers(1) as workers:
                workers.map(abs, [1], Workers.TASK_COST)
        run()  # the C library keeps this thread's stack, so the next thread is created, then dies
        resource.setrlimit(resource.RLIMIT_AS, (1, resource.getrlimit(resource.RLIMIT_AS)[1]))
        try:
            run()
        except MemoryError as error:
            print(error)
    """
    assert "cannot start a thread" in run_script(code)


@own_allocator
def test_ten_thousand_calls_leak_nothing():
    code = """
        import gc, os
        os.environ["KTESN_PATH"] = "cells"
        text = random_forest(10).to_brackets()
        def held_after(calls):
            for _ in range(calls):
                ktesn.gram(ktesn.parse(text, "bracket"), normalize=True)
            gc.collect()
            return int(open("/proc/self/statm").read().split()[1]), sys.getallocatedblocks()
        before, after = held_after(500), held_after(10_000)
        print(after[0] - before[0], after[1] - before[1])
    """
    pages, objects = map(int, run_script(code).split())
    assert pages < 64  # malloc's smallest block, lost once a call, would make 78
    assert objects < 1000


def test_entries_past_two_to_the_31_are_indexed_correctly(tmp_path):
    """Only the touched pages of this 20 GB file ever exist."""
    import numpy as np

    from ktesn.pairsum._matrix import copy_columns, copy_rows, place

    n = 50_000
    out = np.memmap(tmp_path / "sparse", np.float64, "w+", shape=(n, n))
    last, before = np.array([n - 1]), np.array([n - 2])
    place(out, np.array([[7.0]]), before, before)
    copy_columns(out, before, last, before)
    copy_rows(out, last, before)
    assert out[-2:, -3:].tolist() == [[0, 7, 7], [0, 7, 7]]
    (tmp_path / "sparse").unlink()
