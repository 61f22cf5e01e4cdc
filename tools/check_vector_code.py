"""Fail if the installed ktesn leaves out vector instructions that NumPy finds in this CPU."""

import sys

import numpy as np

from ktesn.pairsum import instruction_set

# Our instruction sets, the fastest first, with their names in NumPy before and since 2.4.
NUMPY_NAMES = {"avx512": {"AVX512F", "X86_V4"}, "avx2": {"AVX2", "X86_V3"}, "neon": {"ASIMD"}}


def main() -> None:
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    found = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    offered = [name for name, in_numpy in NUMPY_NAMES.items() if in_numpy & found]
    fastest_first, used = [*NUMPY_NAMES, "portable"], instruction_set()
    if offered and fastest_first.index(used) > fastest_first.index(offered[0]):
        sys.exit(f"this CPU has {offered[0]}, but ktesn runs its {used} code")
    print(f"ktesn runs its {used} code")


if __name__ == "__main__":
    main()
