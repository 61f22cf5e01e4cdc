"""Refusing an array that would not fit, before the system kills the process over it."""

import errno
import os
import re
from contextlib import suppress
from pathlib import Path

SURELY_FITS = 2**26
_LIMITS = {
    "/proc/meminfo": (r"MemAvailable:\s*(\d+)", 1024),
    "/sys/fs/cgroup/memory.max": (r"(\d+)", 1),
    "/sys/fs/cgroup/memory/memory.limit_in_bytes": (r"(\d+)", 1),
}


class TooLargeError(MemoryError, ValueError):
    """The arrays that a call needs are larger than the free memory."""


def available_bytes() -> float:
    """The least of what the machine and the container allow; infinite where neither says."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path, (pattern, unit) in _LIMITS.items():
        with suppress(OSError):
            if found := re.search(pattern, Path(path).read_text()):
                limits.append(int(found[1]) * unit)
    return min(limits)


def gigabytes(n_bytes: float) -> str:
    amount = n_bytes / 1e9
    return (f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}") + " GB"


def require_floats(count: float, purpose: str, advice: str = "") -> None:
    if 8 * count > SURELY_FITS and 8 * count > (available := available_bytes()):
        raise TooLargeError(
            f"{purpose} takes {gigabytes(8 * count)}, and {gigabytes(available)} of memory is free"
            + (advice and f". {advice}")
        )


def reserve_disk(path: str | os.PathLike[str]) -> None:
    """Claim a mapped file's blocks now: a write to a map on a full disk kills the process."""
    if not hasattr(os, "posix_fallocate") or not os.path.isfile(path):
        return
    with open(path, "r+b") as file:
        size = os.fstat(file.fileno()).st_size
        try:
            os.posix_fallocate(file.fileno(), 0, size)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                message = f"the disk is too full for a Gram matrix of {gigabytes(size)}"
                raise OSError(error.errno, message, os.fspath(path)) from None
