"""Writing files so that no mistake, kill or second writer costs the user a file."""

import errno
import os
import re
import shutil
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
HEAD_BYTES = 2**16
PATIENCE = 5  # seconds, for another writer of the same file to finish


class Kind(NamedTuple):
    """A kind of output, which may replace only its like."""

    name: str  # such as "a model"
    recognises: Callable[[Path], bool]

    def check_replaceable(self, path: str | os.PathLike[str]) -> None:
        there = Path(path)
        if not there.exists():
            return
        if not os.access(there, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        filled = any(there.iterdir()) if there.is_dir() else there.stat().st_size
        if filled and not self.recognises(there):
            cause = f"it holds something other than {self.name}; delete it, or write elsewhere"
            raise FileExistsError(errno.EEXIST, cause, str(path))


ANYTHING = Kind("anything", lambda _: True)


def starting(name: str, pattern: bytes) -> Kind:
    """The kind of file whose first bytes match the pattern."""

    def recognises(path: Path) -> bool:
        with open(path, "rb") as file:
            return re.match(pattern, file.read(HEAD_BYTES), re.DOTALL) is not None

    return Kind(name, recognises)


def _beside(path: Path, suffix: str) -> Path:
    """A hidden name that is not too long, whatever the length of the path's own."""
    return path.with_name(f".{path.name[:50]}.{zlib.crc32(os.fsencode(path.name)):x}.{suffix}")


def _new_draft(draft: Path, target: Path) -> BinaryIO:
    """From its first byte, the draft is open to those alone who may read the target."""
    draft.unlink(missing_ok=True)  # a killed run's
    if not target.exists():
        return open(draft, "xb")
    old = target.stat()
    file = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    with suppress(OSError, AttributeError):  # only a member may, and not on Windows
        shutil.chown(draft, group=old.st_gid)
    with suppress(OSError):  # some file systems have no modes
        draft.chmod(stat.S_IMODE(old.st_mode))
    return file


def _publish(draft: Path, target: Path, path: str | os.PathLike[str], kind: Kind) -> None:
    """Move a finished draft to its target, or else to a free name beside it."""
    try:
        kind.check_replaceable(path)  # hours may have passed
        draft.replace(target)  # Windows refuses if a program has the target open
    except OSError as error:
        names = (target.with_stem(f"{target.stem[:50]}-{number}") for number in count(2))
        kept = next(name for name in names if not os.path.lexists(name))
        draft.rename(kept)
        cause = f"{error.strerror}. The result is in {kept}"
        raise OSError(error.errno, cause, os.fspath(path)) from None


@contextmanager
def replacing(path: str | os.PathLike[str], kind: Kind = ANYTHING) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds, and vanishes if not.

    If by then `path` cannot be replaced, the file is kept beside it, and the error says where.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must stay one
        with open(path, "wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    draft = _beside(target, "part")
    with sole_writer(path, PATIENCE):
        kind.check_replaceable(path)
        try:
            with _new_draft(draft, target) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _publish(draft, target, path, kind)
        except OSError as error:
            if error.filename == str(draft) or (not error.filename and error.errno in NO_ROOM):
                error.filename = os.fspath(path)
            raise
        finally:
            draft.unlink(missing_ok=True)


def _lock(target: Path, patience: float) -> Any:
    from filelock import FileLock, SoftFileLock

    try:
        return FileLock(_beside(target, "lock")).acquire(patience).lock
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
    _beside(target, "lock").unlink(missing_ok=True)
    # This one is a file that names its process, so a run on the same host sees if that has ended.
    return SoftFileLock(_beside(target, "pid")).acquire(patience).lock


@contextmanager
def sole_writer(path: str | os.PathLike[str], patience: float = 0) -> Iterator[None]:
    """Refuse a path that another run is writing. A killed process's lock does not count."""
    from filelock import Timeout

    target = Path(os.path.realpath(path))
    try:
        target.parent.stat()  # the lock would create a missing folder
        lock = _lock(target, patience)
    except Timeout as busy:
        cause = f"another run is writing it, and holds {Path(busy.lock_file).name}"
        raise OSError(errno.EBUSY, f"{cause}; wait, or write elsewhere", str(path)) from None
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    try:
        yield
    finally:
        # filelock tries again if it wins a file that was deleted. On Windows it deletes it.
        with suppress(OSError):
            _beside(target, "lock").unlink()
        lock.release()


def sync(*paths: Path) -> None:
    """Wait until these files, and these folders' lists of names, are on the disk."""
    for path in paths:
        is_folder = path.is_dir()  # which Windows and some network file systems cannot sync
        with suppress(OSError) if is_folder else nullcontext():
            descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
