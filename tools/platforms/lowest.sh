#!/usr/bin/env bash
# Build and test with the lowest version that pyproject.toml allows of every dependency and extra.
#
#     tools/platforms/lowest.sh build | install | test [PYTEST ARGUMENT...]
# shellcheck source=tools/platforms/common.sh
source "$(dirname "$0")/common.sh"

target_python() {
    "$place/python/bin/python" "$@"
}

# Pins the requirements that are named, and leaves free whatever those need in turn.
pin_lowest() {
    uv pip compile --quiet --python python --resolution lowest-direct --only-binary :all: \
        --no-deps --no-header --no-annotate "$@"
}

build() {
    [[ $(python --version) == "Python $OLDEST_PYTHON."* ]] ||
        fail "the lowest versions need Python $OLDEST_PYTHON; run make clean, and name it in PYTHON"
    python -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")' < pyproject.toml |
        pin_lowest - | tee "$place/build-pins.txt"
    build_wheel --build-constraints "$place/build-pins.txt"
    # A module that leaves the stable ABI still works on this Python, but not on the next.
    abi3audit --strict "$place"/dist/*.whl
}

install() {
    pin_lowest --all-extras pyproject.toml | tee "$place/pins.txt"
    uv venv --quiet --clear --python python "$place/python"
    uv pip install --quiet --python "$place/python" --requirements "$place/pins.txt" --group test pip
    install_and_try_wheel
}

case ${1:-} in
    build | install) "$1" ;;
    test) target_python -m pytest "${@:2}" ;;
    *) fail "say build, install or test" ;;
esac
