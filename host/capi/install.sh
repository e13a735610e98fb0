#!/bin/sh
# Lays libdtspump, its headers and its pkg-config and CMake files into PREFIX, which may then be moved.
# The command goes into bin/ if it has been built, because isolated runs need it.
#
#     cargo build --release -p dtspump -p dtspump-c
#     host/capi/install.sh PREFIX [BUILD_DIR]
set -eu

if [ $# -lt 1 ] || [ $# -gt 2 ] || [ "${1#-}" != "$1" ]; then
    echo "usage: $0 PREFIX [BUILD_DIR]" >&2
    exit 2
fi
here=$(dirname "$0")
top=$here/../..
prefix=$1
build=${2:-${CARGO_TARGET_DIR:-$top/target}/release}
if [ ! -f "$build/libdtspump_c.so" ] || [ ! -f "$build/libdtspump_c.a" ]; then
    echo "$build has no libdtspump_c; first run: cargo build --release -p dtspump -p dtspump-c" >&2
    exit 1
fi
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$top/Cargo.toml")
major=${version%%.*}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install -D -m 644 -t "$prefix/include" "$top"/include/*.h
install -D "$build/libdtspump_c.so" "$prefix/lib/libdtspump.so.$version"
ln -sf "libdtspump.so.$version" "$prefix/lib/libdtspump.so.$major"
ln -sf "libdtspump.so.$major" "$prefix/lib/libdtspump.so"
if [ -f "$build/dtspump" ]; then
    install -D "$build/dtspump" "$prefix/bin/dtspump"
fi

# One object in which all but the API is local, so that it cannot clash with a program's own SQLite, zstd or
# Rust. Its section groups are dissolved, or the linker would merge them with the program's.
"${NM:-nm}" -D --defined-only "$build/libdtspump_c.so" | grep -o 'dtspump_.*' >"$scratch/api"
# shellcheck disable=SC2046
"${LD:-ld}" -r --gc-sections --force-group-allocation --strip-debug $(sed 's/^/-u /' "$scratch/api") \
    -o "$scratch/dtspump.o" "$build/libdtspump_c.a"
"${OBJCOPY:-objcopy}" --keep-global-symbols="$scratch/api" --strip-unneeded -R .llvmbc -R .llvmcmd "$scratch/dtspump.o"
"${AR:-ar}" crsD "$scratch/libdtspump.a" "$scratch/dtspump.o"
install -m 644 "$scratch/libdtspump.a" "$prefix/lib"

fill() {
    sed "s/@VERSION@/$version/g; s/@MAJOR@/$major/g" "$here/packaging/$1.in" >"$scratch/$1"
    install -D -m 644 "$scratch/$1" "$prefix/lib/$2/$1"
}
fill dtspump.pc pkgconfig
fill dtspumpConfig.cmake cmake/dtspump
fill dtspumpConfigVersion.cmake cmake/dtspump
