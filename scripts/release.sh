#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: release.sh source | programs | module KERNEL
#
# Prepare a part of the last release in the cache, once, and print its directory.
# selftests/config/release names the commit, and that commit's own rules build it.
#
#   source          its tree, from git's history
#   programs        rdg, and the programs of its socket tests
#   module KERNEL   its modules, for a kernel that kernel.sh knows
set -euo pipefail
shopt -s inherit_errexit

top=$(cd "$(dirname "$0")/.." && pwd)
cache=$(realpath -m "${RDG_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rdg}")
read -r version commit < <(grep '^[^#]' "$top/selftests/config/release")
name=release-${commit:0:12}
programs="puppet socket_test socket_test32 info_test limit_test rds_test report_test"

# What is cached must not depend on the variables of a calling make.
unset MAKEFLAGS MFLAGS MAKELEVEL O CFLAGS CPPFLAGS LDFLAGS RDG_GCOV

say() { echo "release $version: $*" >&2; }

make_source() {
	if ! git -C "$top" cat-file -e "$commit^{commit}" 2>/dev/null; then
		say "commit $commit is not in the git history of $top."
		say "In a shallow clone, run \"git fetch --unshallow\"; in place of a tarball, use a full clone."
		exit 1
	fi
	git -C "$top" archive "$commit" | tar -x -C "$dir"
}

make_programs() {
	local source program

	source=$("$0" source)
	say "building its programs"
	make -s -j"$(nproc)" -C "$source" selftests O="$dir/build" PROGS="$programs"
	mv "$dir/build/rdg" "$dir"
	for program in $programs; do
		mv "$dir/build/selftests/$program" "$dir"
	done
	rm -r "$dir/build"
}

make_module() {
	local source

	source=$("$0" source)
	"$source/scripts/module.sh" "$kernel/build" "$dir/build" "$dir"
	rm -r "$dir/build"
}

case ${1:-}:$# in
source:1)
	dir=$cache/$name/source ;;
programs:1)
	dir=$cache/$name/programs-$(sha256sum <<<"$programs" | cut -c -12) ;;
module:2)
	# Inside the kernel's directory, so that a new kernel gets a new module.
	kernel=$("$top/scripts/kernel.sh" "$2")
	dir=$kernel/$name ;;
*)
	echo "usage: $0 source | programs | module KERNEL" >&2
	exit 2 ;;
esac

if [ ! -e "$dir/.done" ]; then
	mkdir -p "$(dirname "$dir")"
	exec 9>"$dir.lock"
	flock -n 9 || { say "waiting for another process to prepare its $1"; flock 9; }
fi
if [ ! -e "$dir/.done" ]; then
	rm -rf "$dir"
	mkdir "$dir"
	"make_$1" >&2
	touch "$dir/.done"
fi
echo "$dir"
