"""Worker processes change nothing but the time."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

from ktesn.io import FormatError, parallel, read
from ktesn.io.collector import Collector


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parallel, "LEAST_COST", 0)
    for n in range(12):
        text = [f"[&target={n}] (a:{n},b[&k{n}=1]);", f"{n} |BT| (c d{n}) |ET| {n}:1"][n % 2]
        (tmp_path / f"{n:02}.txt").write_text(text + "\n(broken" * (n in (4, 10)))
    return "."


def test_results_and_their_order_are_the_same(folder, monkeypatch):
    parts, extend = [], Collector.extend
    monkeypatch.setattr(Collector, "extend", lambda *args: parts.append(extend(*args)))
    with pytest.warns(UserWarning, match="skipped 2") as caught:
        alone, helped = (read(folder, errors="skip", n_jobs=n_jobs) for n_jobs in (1, 2))
    assert len(parts) > 1
    assert caught[0].message.records == caught[1].message.records
    assert (helped, helped.symbols, helped.reading) == (alone, alone.symbols, alone.reading)
    assert (list(helped.names), list(helped.targets)) == (list(alone.names), list(range(12)))
    assert (helped.vectors != alone.vectors).nnz == 0


def test_the_first_error_is_the_one_raised(folder):
    with pytest.raises(FormatError, match=r"10\.txt:2: a '\(' is never closed"):
        read(["00.txt", "01.txt", "10.txt", "04.txt"], n_jobs=2)


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="no signal masks")
def test_a_worker_does_not_hear_ctrl_c_while_it_starts():
    with parallel._ctrl_c_held():
        child = subprocess.run([sys.executable, "-Sc", "import os; os.kill(os.getpid(), 2)"])
    assert child.returncode == 0
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


CALLER = """
import sys, time
from ktesn.io import collector, parallel, read

parallel.LEAST_COST, parallel.IDLE_SECONDS = 0, 300
collector.Collector.extend = lambda *_: (print(flush=True), time.sleep(60))
read(".", errors="skip", n_jobs=2)
"""


def test_workers_end_with_a_caller_that_is_killed(folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", CALLER], **pipes) as caller:
        caller.stdout.readline()
        workers = psutil.Process(caller.pid).children(recursive=True)
        caller.terminate()
    assert len(workers) >= 2
    deadline = time.monotonic() + 20
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
