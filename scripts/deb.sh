#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: deb.sh DIRECTORY
#
# Build the Debian packages in DIRECTORY. This works on a copy, because
# dpkg-buildpackage writes into its source and into the directory above.
set -euo pipefail

dir=$(realpath -m "$1")
cd "$(dirname "$0")/.."

version=$(scripts/version.sh)
if [ "$(dpkg-parsechangelog -S Version)" != "$version" ]; then
	echo "debian/changelog does not start with version $version." >&2
	exit 1
fi

rm -rf "$dir/source"
mkdir -p "$dir/source"
cp -R COPYING Documentation Kbuild Makefile README.md debian include net scripts tools \
	"$dir/source"

# A calling make must not pass its variables on to debian/rules.
unset MAKEFLAGS MFLAGS MAKELEVEL O DESTDIR PREFIX
cd "$dir/source"
dpkg-buildpackage --build=binary --no-sign
ls "$dir"/rdg-{dkms,tools}_"$version"_*.deb
