#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Print the path of promtool. Installing Debian's prometheus would start a
# server, so a host without it gets the one program unpacked into the cache.
set -euo pipefail

dir=$(realpath -m "${RDG_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rdg}")/promtool

fetch() {
	"$(dirname "$0")/download.sh" prometheus "$dir"
	cd "$dir"
	dpkg-deb --fsys-tarfile prometheus.deb | tar -x ./usr/bin/promtool
	mv usr/bin/promtool .
	rm -r prometheus.deb usr
}

! command -v promtool || exit 0
mkdir -p "$dir"
exec 9>"$dir.lock"
flock 9
[ -x "$dir/promtool" ] || fetch >&2
echo "$dir/promtool"
