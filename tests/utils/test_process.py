"""Signals, forks, memory limits and leaks, most in an interpreter of their own."""

import os
import sys

import psutil
import pytest
from reference import run_script

from ktesn._utils.memory import available_bytes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /proc")
own_allocator = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="AddressSanitizer replaces the allocator"
)


def test_ctrl_c_stops_a_gram():
    """One huge tree would take many minutes. bench/ measures how soon it stops."""
    code = """
        import faulthandler, signal
        faulthandler.dump_traceback_later(40, exit=True)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        forest = star(100_000).with_features(np.random.rand(100_001))
        forest += chain(10**5).with_features(np.ones(10**5))
        all_match = {"n_units": 100, "epsilon": 100}
        for options in (
            all_match | {"n_jobs": 1},
            all_match | {"normalize": True},
            {"n_units": 600, "connectivity": 1},
        ):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.7)
                ktesn.gram(forest, **options)
            except KeyboardInterrupt:
                print("stopped")
    """
    assert run_script(code).split() == ["stopped"] * 3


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
def test_thousands_of_calls_leak_nothing():
    code = """
        import ctypes, gc, os
        os.environ["KTESN_PATH"] = "cells"
        text = random_forest(10).to_brackets()
        class Heap(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_int * 10)]  # the eighth is the bytes in use
        heap = ctypes.CDLL(None).mallinfo
        heap.restype = Heap
        def held_after(calls):
            for _ in range(calls):
                ktesn.gram(ktesn.parse(text, "bracket"), normalize=True)
            gc.collect()
            return heap().counts[7], sys.getallocatedblocks()
        before, after = held_after(200), held_after(2000)
        print(after[0] - before[0], after[1] - before[1])
    """
    n_bytes, objects = map(int, run_script(code).split())
    assert n_bytes < 32_000  # malloc's smallest block, lost once a call, would make 64,000
    assert objects < 1000


@own_allocator
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_free_memory_counts_the_processs_own_limits(limit):
    import resource

    held = psutil.Process().memory_info()
    before = resource.getrlimit(number := getattr(resource, limit))
    resource.setrlimit(
        number, ((held.vms if limit == "RLIMIT_AS" else held.data) + 2**28, before[1])
    )
    try:
        free = available_bytes()
    finally:
        resource.setrlimit(number, before)
    assert 2**27 < free < 2**29 < available_bytes()
