"""Compile each .pyx in the package against the stable ABI of Python 3.11."""

import os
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

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=["csrc"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
        extra_compile_args=FLAGS + os.environ.get("KTESN_CFLAGS", "").split(),
    )
    for source in sorted(Path("ktesn").rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
        },
    ),
    options={
        "bdist_wheel": {"py_limited_api": STABLE_ABI and "cp311"},
        "build_ext": {"parallel": 2},
    },
)
