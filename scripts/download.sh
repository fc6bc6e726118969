#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: download.sh PACKAGE DIRECTORY
#
# Save a Debian package as DIRECTORY/PACKAGE.deb, without installing it.
set -euo pipefail

package=$1
dir=$(realpath "$2")
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT

# Package lists of our own: the host's may be stale.
apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)"
     -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state")

echo "Downloading Debian's $package" >&2
mkdir -p "$state/lists/partial"
cd "$state"
"${apt[@]}" update >&2
"${apt[@]}" download "$package" >&2
mv "$package"_*.deb "$dir/$package.deb"
