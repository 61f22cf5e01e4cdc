# What the scripts in this folder share. Each works in a folder of its own under build/.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
place=$PWD/build/$(basename "$0" .sh)
mkdir -p "$place"

OLDEST_PYTHON=3.11
PATH=$PWD/build/platform-tools/bin:$PATH
export PYTHONSAFEPATH=1  # import the installed ktesn, and not the one in this folder
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

fail() {
    echo "$0: $*" >&2
    exit 1
}

need_debian_packages() {
    command -v apt-get > /dev/null || fail "this needs Debian, for its packages $*"
    if [ "$(dpkg-query --show --showformat '${Status}\n' "$@" 2> /dev/null |
        grep --count 'ok installed')" -lt $# ]; then
        echo "Installing Debian's $*"
        local as_root=()
        [ "$(id -u)" = 0 ] || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@"
    fi
}

# Puts the Python of a conda platform in $place/python.
need_foreign_python() {
    [ ! -e "$place/python/complete" ] || return 0
    command -v micromamba > /dev/null ||
        fail "this needs micromamba on the PATH, to fetch conda-forge's Python for $1." \
            "Debian does not have it; see https://mamba.readthedocs.io for how to install it."
    rm -rf "$place/python"
    micromamba create --quiet --yes --prefix "$place/python" --platform "$1" \
        --override-channels --channel conda-forge "python=$OLDEST_PYTHON"
    touch "$place/python/complete"
}

# Builds an sdist, and from it a wheel, in $place/dist. The arguments are for `uv build`.
# shellcheck disable=SC2120
build_wheel() {
    rm -rf "$place/dist" ktesn.egg-info
    uv build --quiet --python python --out-dir "$place/dist" "$@"
}

# Installs pip and all that the tests need for a platform, as uv names it, into a folder.
install_foreign_packages() {
    uv pip install --quiet --python python --python-platform "$1" --target "$2" \
        --python-version "$OLDEST_PYTHON" --only-binary :all: \
        --requirements pyproject.toml --all-extras --group test pip
    # An emulated Python is slow to compile them. Some packages hold files that are not Python 3.
    python -m compileall -qq -x /tests/ "$2"/{numpy,scipy,sklearn,pandas,_pytest,hypothesis} || true
}

# Installs the wheel with `target_python`, which the calling script defines, and runs the demo.
install_and_try_wheel() {
    local folder=${place#"$PWD/"}
    target_python -m pip install --quiet --no-index --no-deps --force-reinstall \
        --no-warn-script-location --root-user-action ignore "$folder"/dist/*.whl
    target_python tools/check_vector_code.py
    (cd "$place" && target_python -m ktesn demo)
}
