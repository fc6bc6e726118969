#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: install.sh install|uninstall [module] [dkms] [tools]
#
# Both actions walk the same list of files. install.mk sets the environment.
set -euo pipefail
shopt -s inherit_errexit

: "${O:?}" "${KDIR:?}" "${PREFIX?}" "${DOCDIR:?}" "${WIRESHARK_DIR:?}" "${DESTDIR?}"
cd "$(dirname "$0")/.."
action=$1
shift

# usage: place MODE SOURCE DIRECTORY [NAME]
place() {
	local target=$DESTDIR$3/${4:-${2##*/}}

	if [ "$action" = install ]; then
		install -D -m "$1" "$2" "$target"
		echo "Installed $target"
	elif [ -e "$target" ]; then
		rm "$target"
		echo "Removed $target"
	fi
}

# The headers may have been removed since the module was installed.
kernel_release() {
	local header=$KDIR/include/generated/utsrelease.h

	if [ -e "$header" ]; then
		sed -n 's/^#define UTS_RELEASE "\(.*\)"/\1/p' "$header"
	elif [[ $KDIR =~ /lib/modules/([^/]+)/build$ ]]; then
		echo "${BASH_REMATCH[1]}"
	else
		echo "No kernel headers in $KDIR: set KDIR." >&2
		return 1
	fi
}

place_sysctl_rule() {
	place 644 tools/rdg-sysctl.conf "${MODPROBE_DIR:-/lib/modprobe.d}"
}

# The module's source, as both kinds of package give it to DKMS.
place_dkms() {
	local file source

	source=/usr/src/rdg-$(scripts/version.sh)
	find Kbuild include net -path net/rdg/test -prune -o \
		\( -name Kbuild -o -name '*.[ch]' \) -print | while read -r file; do
		place 644 "$file" "$source/$(dirname "$file")"
	done
	place_sysctl_rule
}

place_module() {
	local release

	release=$(kernel_release)
	place 644 "$O/module/rdg.ko" "/lib/modules/$release/updates"
	place_sysctl_rule
	# A staged tree is indexed by whoever deploys it.
	if [ -z "$DESTDIR" ] && [ -d "/lib/modules/$release" ]; then
		PATH=$PATH:/usr/sbin:/sbin depmod "$release"
	fi
}

place_tools() {
	local file

	place 755 "$O/rdg" "$PREFIX/bin"
	place 644 include/uapi/linux/rdg.h "$PREFIX/include/linux"
	place 644 Documentation/man/rdg.7 "$PREFIX/share/man/man7"
	place 644 Documentation/man/rdg.8 "$PREFIX/share/man/man8"
	place 644 tools/rdg.bash "$PREFIX/share/bash-completion/completions" rdg
	place 644 tools/wireshark/rdg.lua "$WIRESHARK_DIR"
	for file in Documentation/*.rst; do
		place 644 "$file" "$DOCDIR"
	done
	for file in tools/examples/*.{c,conf,go,py} tools/prometheus/*.yml; do
		place "$([ -x "$file" ] && echo 755 || echo 644)" "$file" "$DOCDIR/examples"
	done

	# The other directories are shared, and may have been there before.
	if [ "$action" = uninstall ] && [ -d "$DESTDIR$DOCDIR" ]; then
		find "$DESTDIR$DOCDIR" -type d -empty -delete
	fi
}

for part; do
	"place_$part"
done
