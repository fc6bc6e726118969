#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Install the Debian packages that the named purposes need and the host lacks.
# None of them holds a kernel, loads a module or starts a service.
set -euo pipefail

declare -A needs=(
	[tools]="gcc make libc6-dev pkgconf libjson-c-dev libmnl-dev"
	[source]="xz-utils"
	[stock]="gcc make kmod xz-utils zstd pahole libelf1 rsync"
	[debug]="gcc make libc6-dev kmod bc bison flex libelf-dev libssl-dev perl rsync"
	[arm64]="make clang lld llvm bc bison flex libssl-dev rsync"
	[guests]="gcc libc6-dev python3 qemu-system-x86 busybox-static kmod iproute2 nftables"
	[test]="gcc-multilib ibverbs-providers libibverbs-dev librdmacm-dev rdmacm-utils
		qperf procps git tshark golang-go"
	[bench]="ibverbs-providers qperf"
	[fuzz]="make clang libclang-rt-14-dev llvm"
	[lint]="git perl sparse shellcheck flake8 mypy lua-check golang-go python3-sphinx"
	[deb]="build-essential debhelper dh-dkms"
	[rpm]="rpm rpmlint"
	[installation]="git lintian lsb-release"
)

missing() {
	local package

	for package; do
		[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			echo "$package"
	done
}

is_debian_12() {
	grep -qx ID=debian /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release
}

install_packages() {
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)

	[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
	echo "Installing missing packages: $*"
	"${apt[@]}" update
	"${apt[@]}" install -y --no-install-recommends "$@"
}

main() {
	local purpose wanted=() packages

	[ $# -gt 0 ] || set -- "${!needs[@]}"
	for purpose; do
		if [ ! -v "needs[$purpose]" ]; then
			echo "usage: $0 [PURPOSE...], from: ${!needs[*]}"
			exit 2
		fi
		read -rd '' -a packages <<<"${needs[$purpose]}" || true
		wanted+=("${packages[@]}")
	done
	mapfile -t packages < <(missing "${wanted[@]}" | sort -u)
	if [ ${#packages[@]} = 0 ] || [ -n "${RDG_NO_DEPS:-}" ]; then
		return
	fi
	if ! is_debian_12; then
		echo "This is not Debian 12. Install your distribution's equivalents of"
		echo "  ${packages[*]}"
		echo "and run again with RDG_NO_DEPS=1. Fetching kernels also takes apt and dpkg."
		exit 1
	fi
	install_packages "${packages[@]}"
}

main "$@" >&2
