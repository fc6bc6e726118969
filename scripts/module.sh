#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: module.sh KERNEL DIRECTORY [COPY] [-- KBUILD-ARGUMENT...]
#
# Build the module in DIRECTORY, from a copy of its source, so that builds for
# several kernels can share a checkout. KERNEL is a name that kernel.sh knows,
# or a kernel's build directory. COPY receives the modules.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
kdir=$1
dir=$(realpath -m "$2")
shift 2
copy=
[ "${1:---}" = -- ] || { copy=$1; shift; }
[ $# = 0 ] || shift

if [[ $kdir != */* ]]; then
	kdir=$("$top/scripts/kernel.sh" "$kdir")/build
	# Guests have their kernel's own RDMA stack, whatever the host has.
	export OFA_DIR=
fi
if [ ! -e "$kdir/Makefile" ]; then
	echo "No kernel headers in $kdir: install them, or set KDIR." >&2
	exit 1
fi
if grep -qs '^CONFIG_KUNIT=y' "$kdir/.config"; then
	set -- CONFIG_RDG_KUNIT_TEST=m "$@"
fi

mkdir -p "$dir"
exec 9>"$dir/.lock"
flock 9

# By checksum and without times, so that make sees exactly what has changed.
rsync -r --checksum --delete --exclude='*.o' --exclude='.*' --exclude='*.gcno' \
	"$top"/{Kbuild,include,net} "$dir"

# A calling make must not pass its variables, O above all, on to kbuild.
unset MAKEFLAGS MFLAGS MAKELEVEL O
echo "Building the module in $dir" >&2
make -s -j"$(nproc)" -C "$kdir" M="$dir" ${RDG_GCOV:+RDG_GCOV=1} "$@" modules >&2

if [ -n "$copy" ]; then
	mkdir -p "$copy"
	cp "$dir"/*.ko "$copy"
fi
