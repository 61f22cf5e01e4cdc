#!/usr/bin/env bash
# Cross-compile the Windows wheel with GCC, since MSVC builds no vector code, and try it under Wine.
#
#     tools/platforms/windows.sh build | install | test [PYTEST ARGUMENT...]
# shellcheck source=tools/platforms/common.sh
source "$(dirname "$0")/common.sh"

COMPILER=x86_64-w64-mingw32-gcc
# Wine's folder holds a link to /, which setuptools would follow for ever if it were in the checkout.
export WINEPREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/ktesn-wine WINEDEBUG=-all
# NumPy needs Microsoft's C library, which comes with Python. Wine must not ask for .NET or Gecko.
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="

# Under Wine, Python cannot write to a redirected file, but it can to a pipe.
target_python() {
    : | wine "$place/python/python.exe" "$@" 2>&1 | cat
}

build() {
    need_debian_packages gcc-mingw-w64-x86-64-win32
    need_foreign_python win-64
    # MinGW's own pow is far slower than that of Windows, so link the latter.
    printf 'LIBRARY api-ms-win-crt-math-l1-1-0.dll\nEXPORTS pow\n' > "$place/pow.def"
    x86_64-w64-mingw32-dlltool --input-def "$place/pow.def" --output-lib "$place/python/libs/pow.lib"
    printf '[build_ext]\nlibraries = python3 pow\n' > "$place/setup.cfg"
    # Windows aligns the stack to 16 bytes only, and GCC may spill wider vectors as if it did more.
    local unaligned=-Wa,-muse-unaligned-vector-move
    _PYTHON_HOST_PLATFORM=win-amd64 DIST_EXTRA_CONFIG=$place/setup.cfg CC=$COMPILER \
        CFLAGS="-I$place/python/include -DMS_WIN64 -DNDEBUG -fwrapv $unaligned" \
        LDSHARED="$COMPILER -shared -static-libgcc -s -L$place/python/libs" build_wheel

    # setuptools names the modules as on the system that it runs on.
    wheel unpack --dest "$place/dist/unpacked" "$place"/dist/*.whl > /dev/null
    local contents=("$place"/dist/unpacked/*)
    find "${contents[0]}" -name '*.abi3.so' | while read -r module; do
        mv "$module" "${module%.abi3.so}.pyd"
    done
    # The modules hold parts of MinGW-w64's runtime, whose licences ask for this notice.
    local licences=("${contents[0]}"/*.dist-info/licenses)
    cp /usr/share/doc/mingw-w64-common/copyright "${licences[0]}/MinGW-w64.txt"
    wheel pack --dest-dir "$place/dist" "${contents[0]}"
}

install() {
    need_debian_packages wine wine64
    mkdir -p "$WINEPREFIX"
    winecfg -v win10
    rm -rf "$place/python/lib"  # micromamba puts pip here, but to Windows this is the same as Lib
    $COMPILER -shared tools/platforms/bcryptprimitives.c -lbcrypt \
        -o "$place/python/bcryptprimitives.dll"
    install_foreign_packages x86_64-pc-windows-msvc "$place/python/Lib/site-packages"
    install_and_try_wheel
}

case ${1:-} in
    build | install) "$1" ;;
    test) target_python -m pytest "${@:2}" ;;
    *) fail "say build, install or test" ;;
esac
