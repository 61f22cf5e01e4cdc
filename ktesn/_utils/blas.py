"""Limiting the threads of BLAS, which on a small matrix or a busy machine mostly wait."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller, _limiting = cache(ThreadpoolController), threading.RLock()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """The limit is the whole process's, so two fits that overlapped would restore each other's."""
    with _limiting, _controller().limit(limits=count, user_api="blas"):
        yield
