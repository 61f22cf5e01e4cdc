"""The mode in which a library built with -ffast-math leaves the CPU."""

import ctypes
import platform
from contextlib import contextmanager

import numpy as np
import pytest

# Where glibc's fenv_t has its control word, and the bits that flush subnormals.
CONTROLS = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}


@contextmanager
def subnormals_flushed():
    """On this thread, and on those that it starts."""
    if platform.libc_ver()[0] != "glibc" or platform.machine() not in CONTROLS:
        pytest.skip("cannot set the floating-point mode here")
    word, bits = CONTROLS[platform.machine()]
    libm, before = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(before)
    flushing = type(before)(*before)
    flushing[word] |= bits
    libm.fesetenv(flushing)
    try:
        assert np.float32(1e-30) * np.float32(1e-10) == 0
        yield
    finally:
        libm.fesetenv(before)
