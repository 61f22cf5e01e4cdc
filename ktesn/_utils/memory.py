"""Refusing an array that would not fit, before the system kills the process over it."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

SURELY_FITS = 2**26
ROOT = Path("/")
# For each version of cgroups: how /proc names ours, its mount, its limit, its use, its file cache.
_CGROUPS = [
    (r"0::/(.*)", "", "memory.max", "memory.current", r"(?:in)?active_file (\d+)"),
    (
        r"\d+:memory:/(.*)",
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        r"total_(?:in)?active_file (\d+)",
    ),
]


class TooLargeError(MemoryError, ValueError):
    """The arrays that a call needs are larger than the free memory."""


def _find(file: Path, pattern: str) -> list[str]:
    """What the pattern captures at the starts of the file's lines, if there is such a file."""
    with suppress(OSError):
        return re.findall("^" + pattern, file.read_text(errors="replace"), re.MULTILINE)
    return []


def _cgroup_headroom() -> Iterator[int]:
    """What is left under the limit of the process's cgroup, and of each one above it."""
    for own, mount, limit, use, cache in _CGROUPS:
        for group in map(Path, _find(ROOT / "proc/self/cgroup", own)):
            for folder in (ROOT / "sys/fs/cgroup" / mount / up for up in (group, *group.parents)):
                for most in _find(folder / limit, r"(\d+)"):
                    used = sum(map(int, _find(folder / use, r"(\d+)")))
                    reclaimable = sum(map(int, _find(folder / "memory.stat", cache)))
                    yield max(0, int(most) - used + reclaimable)


def available_bytes() -> float:
    """The least of what the machine, the container and the process's own limits leave free."""
    import psutil

    free = [psutil.virtual_memory().available, *_cgroup_headroom()]
    if hasattr(psutil, "RLIMIT_AS"):  # where the system enforces `ulimit -v` and `ulimit -d`
        process = psutil.Process()
        held = process.memory_info()
        for limit, used in (psutil.RLIMIT_AS, held.vms), (psutil.RLIMIT_DATA, held.data):
            if (most := process.rlimit(limit)[0]) != psutil.RLIM_INFINITY:
                free.append(max(0, most - used))
    return min(free)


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
