#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Print the path of promtool. Installing Debian's prometheus would start a
# server, so a host without it gets the one program unpacked into the cache.
set -euo pipefail

dir=$(realpath -m "${RDG_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rdg}")/promtool

fetch() {
	# Package lists of our own: the host's may be stale.
	local apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)"
		   -o Dir::State::Lists="$dir/apt/lists" -o Dir::Cache="$dir/apt")

	echo "promtool: downloading Debian's prometheus"
	rm -rf "$dir/apt"
	mkdir -p "$dir/apt/lists/partial"
	cd "$dir/apt"
	"${apt[@]}" update
	"${apt[@]}" download prometheus
	dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x ./usr/bin/promtool
	mv usr/bin/promtool "$dir"
	rm -r "$dir/apt"
}

! command -v promtool || exit 0
mkdir -p "$dir"
exec 9>"$dir.lock"
flock 9
[ -x "$dir/promtool" ] || fetch >&2
echo "$dir/promtool"
