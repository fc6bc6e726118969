#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: rpm.sh DIRECTORY
#
# Build the RPM packages in DIRECTORY, and on Debian check them.
set -euo pipefail

dir=$(realpath -m "$1")
cd "$(dirname "$0")/.."
version=$(scripts/version.sh)
options=(--define "_topdir $dir" --define "_rpmdir $dir" --define "rdg_version $version"
	 --define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm')

# Elsewhere, rpmbuild names what is missing.
if [ -e /etc/debian_version ]; then
	scripts/deps.sh tools rpm
	# Its rpm knows no packages, and has a script that dash cannot run.
	options+=(--nodeps --define '__brp_compress bash /usr/lib/rpm/brp-compress')
fi

rm -rf "$dir"
mkdir -p "$dir/SOURCES"
tar -czf "$dir/SOURCES/rdg-$version.tar.gz" --transform "s|^|rdg-$version/|" \
	COPYING Documentation Kbuild Makefile README.md debian include net scripts tools

# A calling make must not pass its variables on to the spec's.
unset MAKEFLAGS MFLAGS MAKELEVEL O DESTDIR PREFIX
rpmbuild --quiet -bb "${options[@]}" rpm/rdg.spec
# Each distribution's rpmlint has its own options and policy.
if [ -e /etc/debian_version ]; then
	rpmlint -r rpm/rdg.rpmlintrc "$dir"/rdg-{dkms,tools}-"$version"-*.rpm
fi
ls "$dir"/*.rpm
