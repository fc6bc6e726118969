#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: lint.sh [CHECK...]
#
# Run the named checks, or all but newest and arm64, which prepare more kernels.
# Any warning is a failure.
set -uo pipefail

cd "$(dirname "$0")/.." || exit
out=${O:-$PWD/build}
checks=(checkpatch kerneldoc module layers shell python lua go manual)

# The project's files that match a pathspec, whether committed or not.
files() {
	git ls-files --cached --others --exclude-standard --deduplicate -- "$@" |
		while read -r file; do [ ! -f "$file" ] || echo "$file"; done
}

# The scripts whose interpreter matches $1.
scripts_for() {
	# shellcheck disable=SC2016 # for awk
	files | xargs awk -v re="^#!.*($1)" 'FNR == 1 && $0 ~ re { print FILENAME } { nextfile }'
}

checkpatch() {
	xargs -P "$(nproc)" -n 8 "$linux/scripts/checkpatch.pl" \
		--strict --no-tree --terse --show-types --no-summary "$@" --file
}

# The exports for KUnit stand apart from their functions on purpose, and an
# iterator has to name its cursor more than once.
check_checkpatch() {
	local exports=net/rdg/test/exports.c iterator=net/rdg/proto/failover.h status=0

	files '*.[ch]' ":!$exports" ":!$iterator" | checkpatch || status=1
	files $iterator | checkpatch --ignore MACRO_ARG_REUSE || status=1
	files $exports | checkpatch --ignore EXPORT_SYMBOL || status=1
	return $status
}

check_kerneldoc() {
	files 'net/*.[ch]' 'include/*.h' | xargs "$linux/scripts/kernel-doc" -none -Werror
}

# usage: build KERNEL KBUILD-ARGUMENT...
# Sparse has no exit status for warnings, so the output counts too.
build() {
	local output status=0

	scripts/kernel.sh "$1" >/dev/null || return
	output=$(scripts/module.sh "$1" "$out/lint-$1" -- W=1 KCFLAGS=-Werror "${@:2}" 2>&1) ||
		status=1
	echo "$output"
	! grep -qE '(warning|error):' <<<"$output" || status=1
	return $status
}

check_module() {
	build stock-5.10 && build stock-6.1 C=2 RDG_STRICT=1 && build stock-6.12 C=2
}

# Prints "USER PROVIDER" for each use of another object's symbol.
calls() {
	nm -A -g "$@" | awk '
		{ sub(/:.*/, "", $1) }
		$2 == "U" { users[$3] = users[$3] " " $1; next }
		{ provider[$3] = $1 }
		END {
			for (symbol in provider)
				for (i = split(users[symbol], list, " "); i > 0; i--)
					print list[i], provider[symbol]
		}'
}

# tsort fails on a circle: among the layers, or among the files of conn/.
check_layers() (
	build stock-6.12 >/dev/null && cd "$out/lint-stock-6.12/net/rdg" || exit
	{
		echo sock conn conn queue conn link conn rails queue proto link proto
		calls {conn,link,link/rdma,link/tcp,proto,queue,rails,sock}/*.o | sed -E 's|/[^ ]*||g'
		calls conn/*.o
	} | tsort >/dev/null
)

check_newest() {
	build debug-7.3
}

# That kernel is not built, so there are no symbols to link against.
check_arm64() {
	build arm64-6.12 ARCH=arm64 LLVM=1 KBUILD_MODPOST_WARN=1 |
		sed -E '/^WARNING.*(undefined!|unresolved symbol)/d'
}

check_shell() {
	scripts_for '[/ ](ba)?sh$' | xargs shellcheck
}

check_python() {
	local programs

	{ files '*.py'; scripts_for python; } | sort -u | xargs flake8 || return
	mapfile -t programs < <(scripts_for python | grep ^selftests/)
	MYPYPATH=selftests mypy --strict --scripts-are-modules --cache-dir "$out/mypy" \
		selftests/lib "${programs[@]}" tools/examples/ask_asyncio.py
}

# "min" allows only what every version of Lua has. The globals are Wireshark's.
check_lua() {
	files '*.lua' | xargs luacheck --quiet --no-color --std min --max-line-length 100 \
		--read-globals ByteArray DESEGMENT_ONE_MORE_SEGMENT DissectorTable Pref Proto \
		ProtoExpert ProtoField UInt64 base expert --
}

check_go() {
	! files '*.go' | xargs gofmt -d | grep '' &&
		files '*.go' | CGO_ENABLED=0 GOCACHE=$out/go-cache xargs -n 1 go vet
}

check_manual() {
	sphinx-build -q -W --keep-going -C -D project=rdg Documentation "$out/manual"
}

scripts/deps.sh lint || exit
linux=$(scripts/kernel.sh source-6.12) || exit
[ $# = 0 ] || checks=("$@")
failed=()
for check in "${checks[@]}"; do
	echo "lint: $check"
	"check_$check" || failed+=("$check")
done
if [ ${#failed[@]} != 0 ]; then
	echo "lint: failed: ${failed[*]}"
	exit 1
fi
