"""Compile each .pyx in the package against the stable ABI of Python 3.11."""

import os
import re
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Contraction is off so that a state has the same bits on every CPU.
# The tile kernel asks for fused multiply-adds by name.
UNIX_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-Wall"]
FLAGS = ["/std:c11", "/fp:precise"] if sys.platform == "win32" else UNIX_FLAGS
# Free-threaded Python has no stable ABI, so there the build serves one version only.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
SHARED = "ktesn._utils._cython"  # Cython's own support code, compiled once for all modules
N_JOBS = min(os.cpu_count() or 1, 61)  # Windows allows a pool no more processes


def extension(name: str, sources: list[Path], headers: list[Path]) -> Extension:
    return Extension(
        name,
        [source.as_posix() for source in sources],
        depends=[header.as_posix() for header in headers],
        include_dirs=["csrc"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
        extra_compile_args=FLAGS + os.environ.get("KTESN_CFLAGS", "").split(),
    )


def module(source: Path) -> Extension:
    """A .pyx file with each library of csrc/ whose header it names."""
    libraries = set(re.findall(r'cdef extern from "(\w+)/', source.read_text("utf-8")))
    folders = [Path("csrc", name) for name in sorted(libraries and libraries | {"simd"})]
    code, headers = (
        [path for folder in folders for path in sorted(folder.rglob(pattern))]
        for pattern in ("*.c", "*.h")
    )
    return extension(".".join(source.with_suffix("").parts), [source, *code], headers)


def extensions() -> list[Extension]:
    # The Makefile has pip install the Python part alone, while it compiles the rest in place.
    if os.environ.get("KTESN_PYTHON_ONLY"):
        return []
    modules = cythonize(
        [extension(SHARED, [], []), *map(module, sorted(Path("ktesn").rglob("*.pyx")))],
        build_dir="build/cython",
        nthreads=N_JOBS,
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
        },
    )
    return sorted(modules, key=lambda each: -len(each.sources))  # the slowest to compile go first


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        ext_modules=extensions(),
        options={
            "bdist_wheel": {"py_limited_api": STABLE_ABI and "cp311"},
            "build_ext": {"parallel": N_JOBS},
        },
    )
