"""Calls into LAPACK that Ctrl-C can stop.

LAPACK hears no signal, and a thread that is left inside it can hang the interpreter's exit. So a
large matrix goes to a child process, which runs the same code and can be killed.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

QUICK_ROWS = 1024  # a matrix of this size takes well under a second
CHILD = (
    "import pickle, sys; sys.path[:] = sys.argv[1:]; "
    "pickle.dump(pickle.load(sys.stdin.buffer)(), sys.stdout.buffer)"
)


def stoppably(n_rows: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, which decomposes a square matrix and changes nothing."""
    call = partial(function, *arguments)
    if n_rows > QUICK_ROWS and sys.executable and not hasattr(sys, "frozen"):
        command = [sys.executable, "-P", "-c", CHILD, *map(str, sys.path)]
        # If the child fails, the call below gives the result or the true error.
        with suppress(OSError, subprocess.CalledProcessError, pickle.UnpicklingError):
            child = subprocess.run(
                command, input=pickle.dumps(call), capture_output=True, check=True
            )
            return pickle.loads(child.stdout)
    return call()
