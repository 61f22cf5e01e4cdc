#!/usr/bin/env bash
# Cross-compile a wheel for Linux on aarch64, and try it under qemu.
#
#     tools/platforms/arm.sh build | install | test [PYTEST ARGUMENT...]
# shellcheck source=tools/platforms/common.sh
source "$(dirname "$0")/common.sh"

COMPILER=aarch64-linux-gnu-gcc
LAUNCHER=$place/python/bin/emulated-python

target_python() {
    "$LAUNCHER" "$@"
}

build() {
    need_debian_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    need_foreign_python linux-aarch64
    _PYTHON_HOST_PLATFORM=linux-aarch64 CC=$COMPILER LDSHARED="$COMPILER -shared" \
        CFLAGS="-I$place/python/include/python$OLDEST_PYTHON -DNDEBUG -fwrapv" build_wheel
}

install() {
    need_debian_packages qemu-user libstdc++6-arm64-cross
    # With -0, Python takes the launcher for sys.executable, so its subprocesses are emulated too.
    cat > "$LAUNCHER" << 'END'
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$0" "${0%/*}/python" "$@"
END
    chmod +x "$LAUNCHER"
    install_foreign_packages aarch64-manylinux_2_28 \
        "$place/python/lib/python$OLDEST_PYTHON/site-packages"
    install_and_try_wheel
}

case ${1:-} in
    build | install) "$1" ;;
    test) target_python -m pytest "${@:2}" ;;
    *) fail "say build, install or test" ;;
esac
