#!/usr/bin/env bash
# Install ktesn into a fresh environment outside the checkout. Run the demo there without extras,
# and then the README's example with the extra that the README installs.
#
#     tools/try-install.sh PYTHON REQUIREMENT...
#
# A requirement is a wheel, an sdist or a git+file:// address, and then any pins. OLD_CPUS, such as
# "Haswell:avx2", also runs the example under qemu and checks which instruction set is picked.
set -euo pipefail
readme=$(realpath "$(dirname "$0")/../README.md")
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT

"$1" -m venv "$place/env"
"$place/env/bin/pip" install --quiet "${@:2}"
cd "$place"
sed -n '/^```python$/,/^```$/{/^```/!p}' "$readme" > example.py
env/bin/ktesn demo
env/bin/pip install --quiet "ktesn[plot]"  # keeps the installed ktesn
env/bin/python example.py

# NumPy's AVX2 argsort gives wrong orders under qemu 7.2. NumPy 2.4 renamed the feature.
export NPY_DISABLE_CPU_FEATURES="AVX2 X86_V3"
for pair in ${OLD_CPUS:-}; do
    emulated=(qemu-x86_64 -cpu "${pair%:*}" env/bin/python)
    "${emulated[@]}" -m ktesn --version 2> /dev/null | grep "(${pair#*:})"
    "${emulated[@]}" example.py
done
