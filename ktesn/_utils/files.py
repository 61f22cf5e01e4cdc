"""Writing files so that a signal, a power cut or a second writer leaves nothing half written."""

import errno
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def _unwinding_first() -> Iterator[None]:
    """Let a signal that would end the process at once run the block's `finally` clauses first."""
    caught: list[int] = []

    def unwind(number: int, _: Any) -> None:
        caught.append(number)
        raise SystemExit(128 + number)

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = [n for n in ENDING_SIGNALS if may_handle and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, unwind)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            signal.raise_signal(caught[0])


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name[:100]}.{suffix}")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds, and vanishes if not."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must stay one
        with open(path, "wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    draft = _beside(target, f"{os.urandom(4).hex()}.part")
    with _unwinding_first():
        try:
            with open(draft, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        except OSError as error:
            if error.filename == str(draft) or (not error.filename and error.errno in NO_ROOM):
                error.filename = os.fspath(path)
            raise
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Refuse a path that another run is writing. The system frees a killed process's lock."""
    from filelock import FileLock, Timeout

    marker = _beside(path.resolve(), "lock")
    lock = FileLock(marker, timeout=0)
    with _unwinding_first():
        try:
            lock.acquire()
        except Timeout:
            advice = "another run is writing it; wait for that one, or choose another output"
            raise OSError(errno.EBUSY, advice, str(path)) from None
        try:
            yield
        finally:
            # filelock tries again if it wins a file that was deleted. On Windows it deletes it.
            with suppress(OSError):
                marker.unlink()
            lock.release()


def sync(*paths: Path) -> None:
    """Wait until these files, and these folders' lists of names, are on the disk."""
    for path in paths:
        if path.is_dir():
            # Windows and some network file systems cannot sync a folder.
            with suppress(OSError):
                _sync(path, os.O_RDONLY)
        else:
            _sync(path, os.O_RDWR)


def _sync(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
