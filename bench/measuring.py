"""Clocks and memory gauges."""

import json
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

THREADS = 2


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def best_times(*functions: Callable[[], Any], rounds: int = 5, warm: bool = False) -> list[float]:
    """Each function's best time, after a round that is discarded unless all have run before. They
    take turns, so that a slow spell of the machine hits all alike."""
    times = [[timed(function)[0] for function in functions] for _ in range(rounds + (not warm))]
    return [min(column) for column in zip(*times[-rounds:], strict=True)]


def difference(ours: Any, theirs: Any) -> float:
    """The largest difference of two matrices, as a share of the largest entry."""
    return max(abs(a - b).max() for a, b in zip(ours, theirs, strict=True)) / ours.max()


def peak_bytes() -> int:
    """This process's largest resident size. Unlike getrusage's, it is not inherited."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def in_new_process(code: str) -> dict[str, Any]:
    """Run code that fills the dict `found`, and return that with the process's `peak` memory."""
    lines = [
        "import json, numpy as np, ktesn",
        "from bench.measuring import *",
        "from bench.workloads import *",
        "found = {}",
        textwrap.dedent(code),
        "print(json.dumps(found | {'peak': peak_bytes()}))",
    ]
    command = [sys.executable, "-c", "\n".join(lines)]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
