#!/usr/bin/env bash
# Build a copy of the package with AddressSanitizer and UBSan, and run the tests on it. Needs GCC.
#
#     tools/sanitize.sh PYTHON [PYTEST ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."
copy=$PWD/build/sanitize
flags="-fsanitize=address,undefined -fno-sanitize-recover=all"

# Python's own flags define signed overflow, which would hide it from UBSan.
KTESN_CFLAGS="$flags -fno-wrapv -O1 -g" LDFLAGS=$flags \
    "$1" setup.py --quiet build --build-lib "$copy" --build-temp "$copy-objects"

# The interpreter never frees much of what it holds, so leaks have a test of their own.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
export PYTHONPATH=$copy PYTHONSAFEPATH=1
"$1" -c "import ktesn; assert ktesn.__file__.startswith('$copy')"
exec "$1" -m pytest --capture=sys "${@:2}"
