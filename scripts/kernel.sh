#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Fetch or build a kernel into the cache, once, and print its directory.
#
#   stock-VERSION    Debian's kernel, unpacked
#   debug-VERSION    Debian's source, built with selftests/config/debug*.config
#   source-VERSION   that source
#   arm64-6.12       just enough to compile for arm64, with 64 KiB pages
#
# A stock or debug directory holds image (to boot), build (the KDIR for
# modules) and lib/modules. Nothing is installed on the host.
set -euo pipefail
shopt -s inherit_errexit

top=$(cd "$(dirname "$0")/.." && pwd)
cache=$(realpath -m "${RDG_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rdg}")
apt_options=(-o APT::Sandbox::User="$(id -un)")
# The functions that correct a debug kernel's source. Each may be applied twice.
fixes=(fix_ib_cm fix_siw fix_siw_leak fix_siw_locks fix_rdma_cm fix_rxe_read fix_rxe_resend)

# A calling make must not pass its variables, O above all, on to kbuild.
unset MAKEFLAGS MFLAGS MAKELEVEL O KDIR

say() { echo "$name: $*" >&2; }
die() { say "$@"; exit 1; }

# Use package lists of our own: the host's may be stale, and name versions that
# have left the mirror. Arguments replace the host's sources.
apt_update() {
	local state=$dir/apt

	mkdir -p "$state/lists/partial" "$state/cache"
	apt_options+=(-o Dir::State::Lists="$state/lists" -o Dir::Cache="$state/cache")
	if [ $# -gt 0 ]; then
		echo "$*" >"$state/sources.list"
		apt_options+=(-o Dir::Etc::SourceList="$state/sources.list"
			      -o Dir::Etc::SourceParts=/dev/null)
	fi
	say "reading Debian's package lists"
	apt-get "${apt_options[@]}" -qq update >&2
}

debian_mirror() {
	# shellcheck disable=SC2016 # apt expands the field
	apt-get "${apt_options[@]}" indextargets --format '$(REPO_URI)' \
		'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# Turn to the suite that has this version's packages, if Debian 12 does not.
apt_update_for_version() {
	local suite

	apt_update
	case $version in
	5.10) suite=bullseye ;;
	7.3) suite=trixie-backports ;;
	*) return ;;
	esac
	apt_update deb "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
		"$(debian_mirror)" $suite main
}

# The dependency of package $1 whose name matches $2.
dependency() {
	apt-cache "${apt_options[@]}" depends "$1" |
		awk -v re="$2" '$1 == "Depends:" && $2 ~ re { print $2; n++ } END { exit !n }' ||
		die "apt knows no $1; are Debian 12's main and security suites among its sources?"
}

unpack() {
	local deb

	say "downloading $*"
	(cd "$dir/apt" && apt-get "${apt_options[@]}" -qq download "$@" >&2)
	for deb in "$dir"/apt/*.deb; do
		say "unpacking ${deb##*/}"
		dpkg-deb -x "$deb" "$dir"
	done
	rm -r "$dir/apt"
}

make_source() {
	apt_update_for_version
	unpack "linux-source-$version"
	say "unpacking the source"
	tar -C "$dir" --strip-components=1 -I 'xz -T0' -xf "$dir/usr/src/linux-source-$version.tar.xz"
	rm -r "${dir:?}"/usr/{src,share}
}

# Guests boot the ELF image, because unpacking a bzImage is slow under emulation.
extract_vmlinux() {
	local sectors offset length tool

	# setup_sects, payload_offset and payload_length of the x86 boot protocol
	sectors=$(od -An -tu1 -j497 -N1 "$1")
	read -r offset length < <(od -An -tu4 -j584 -N8 "$1")
	dd if="$1" of="$dir/payload" iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4))
	case $(od -An -tx1 -N2 "$dir/payload") in
	" fd 37") tool=xz ;;
	" 28 b5") tool=zstd ;;
	*) die "$1 is compressed in an unknown way" ;;
	esac
	$tool -dc <"$dir/payload" >"$dir/image"
	rm "$dir/payload"
}

make_stock() {
	local flavour=$version-amd64 image headers common kbuild release

	[ "$version" = 6.12 ] || flavour=amd64
	apt_update_for_version
	image=$(dependency "linux-image-$flavour" ^linux-image)
	release=${image#linux-image-}
	headers=linux-headers-$release
	common=$(dependency "$headers" -common)
	kbuild=$(dependency "$headers" ^linux-kbuild)
	unpack "$image" "$headers" "$common" "$kbuild"

	sed -i "s|/usr/src/|$dir/usr/src/|" "$dir/usr/src/$headers/Makefile"
	# Debian 12 lacks the compiler that 5.10 was built with.
	sed -i 's/gcc-10/gcc/' "$dir/usr/src/$headers/.kernelvariables"
	ln -s "usr/src/$headers" "$dir/build"
	[ -d "$dir/lib" ] || ln -s usr/lib "$dir/lib"
	extract_vmlinux "$dir/boot/vmlinuz-$release"
	PATH=$PATH:/usr/sbin:/sbin depmod -b "$dir" "$release"
}

debug_options() {
	grep -hE '^(# )?CONFIG_' "$top"/selftests/config/debug{,"-$version"}.config
}

debug_digest() {
	{
		debug_options | sort
		grep -v '^#' "$top/selftests/config/debug.mk"
		declare -f "${fixes[@]}"
	} | sha256sum | cut -c1-12
}

# Kconfig silently drops an option that is unknown or lacks a dependency.
check_options() {
	local line lost=

	while read -r line; do
		if [[ $line =~ ^#\ (CONFIG_[A-Z0-9_]+) ]]; then
			! grep -q "^${BASH_REMATCH[1]}=" "$1" || lost+=" '$line'"
		else
			grep -qxF "$line" "$1" || lost+=" $line"
		fi
	done < <(debug_options)
	[ -z "$lost" ] || die "these options did not take:$lost"
}

progress() {
	local line files=0

	while read -r line; do
		[[ $line == CC* ]] || continue
		((++files % 100)) || say "compiled $files of about 1450 files in $SECONDS s"
	done
}

# Warns unless file $1 now holds the text $2, since sed is silent when nothing matches.
# That is no error: Debian may have cured the bug.
fixed() {
	grep -qF "$2" "$1" || say "warning: ${FUNCNAME[1]} does not fit $PWD/$1; is its bug still there?"
}

# ib_cm reads the root of a tree before it takes the tree's lock. When a dial is given up
# while another CPU rejects a request, KASAN would report that and end the test.
fix_ib_cm() {
	sed -i '/ \*cm_find_remote_id(/,/^}/ {
		s/\(struct rb_node \*node\) = cm.remote_id_table.rb_node;/\1;/
		s/^\tspin_lock_irq(&cm.lock);$/& node = cm.remote_id_table.rb_node;/
	}' core/cm.c
	fixed core/cm.c 'spin_lock_irq(&cm.lock); node ='
}

# A connection that siw has yet to accept shares its listener's endpoint. If the dialler
# closes it by then, siw takes that for the listener's own end, and frees it.
fix_siw() {
	local guard='if (cep->state == SIW_EPSTATE_LISTENING) break;'

	sed -i "/^static void siw_cm_llp_state_change(.*)$/,/^}/ {
		s/^\tcase TCP_CLOSE_WAIT:$/& $guard/
	}" sw/siw/siw_cm.c
	fixed sw/siw/siw_cm.c "$guard"
}

# siw never frees the endpoint of a connection that closes or times out before its request.
fix_siw_leak() {
	sed -i '/^\tcase SIW_CM_WORK_PEER_CLOSE:$/,/^\tdefault:$/ {
		s/cep->listen_cep = NULL;$/& siw_cep_put(cep);/
	}' sw/siw/siw_cm.c
	fixed sw/siw/siw_cm.c 'NULL; siw_cep_put(cep);'
}

# siw's socket callbacks take sk_callback_lock with softirqs on. Lockdep then warns when any
# TCP listener closes with a connection that it has yet to accept.
fix_siw_locks() {
	sed -i -E 's/(read_(un)?lock)(\(&sk->sk_callback_lock\))/\1_bh\3/' sw/siw/siw_{cm,qp}.c
	fixed sw/siw/siw_cm.c 'read_lock_bh(&sk->sk_callback_lock)'
	fixed sw/siw/siw_qp.c 'read_lock_bh(&sk->sk_callback_lock)'
}

# rdma_cm lets go of a device before the GID of that device. If the task is preempted between
# the two while the device is removed, a worker then looks for a GID table that has gone.
fix_rdma_cm() {
	sed -i '/^static void cma_release_dev(.*)$/,/^}/ {
		s/^\tcma_dev_put(id_priv->cma_dev);$/\tstruct cma_device *dev = id_priv->cma_dev;/
		s/^\tmutex_unlock(&lock);$/\tcma_dev_put(dev); mutex_unlock(\&lock);/
	}' core/cma.c
	fixed core/cma.c 'cma_dev_put(dev); mutex_unlock(&lock);'
}

# rxe heeds an old ACK between the responses to a READ, where it should heed only a NAK. It
# then takes the next response for one out of order, and stops the queue pair.
fix_rxe_read() {
	local nak='(aeth_syn(pkt) \& AETH_TYPE_MASK) != AETH_ACK \&\&'

	sed -i "/ check_psn(struct rxe_qp \*qp,$/,/^}/ {
		s/pkt->opcode == IB_OPCODE_RC_ACKNOWLEDGE &&$/& $nak/
	}" sw/rxe/rxe_comp.c
	fixed sw/rxe/rxe_comp.c 'IB_OPCODE_RC_ACKNOWLEDGE && (aeth_syn(pkt)'
}

# rxe heeds a late ACK for all of a request that it is still resending, but does not complete
# the request. If it resends once more, it adds an empty packet and renumbers all that follow.
fix_rxe_resend() {
	local early='(!diff \&\& wqe->state != wqe_state_pending)'

	sed -i "/ check_psn(struct rxe_qp \*qp,$/,/^}/ {
		s/^\tif (diff > 0) {$/\tif (diff > 0 || $early) {/
	}" sw/rxe/rxe_comp.c
	fixed sw/rxe/rxe_comp.c 'diff > 0 || (!diff'
}

apply_fixes() (
	cd "$1/drivers/infiniband"
	for fix in "${fixes[@]}"; do
		"$fix"
	done
)

make_debug() {
	local source kbuild

	source=$("$0" "source-$version")
	apply_fixes "$source"
	kbuild=(env MAKEFILES="$top/selftests/config/debug.mk"
		make -C "$source" O="$dir/build" -j"$(nproc)")
	say "building, which takes about 25 CPU-minutes; the log is $dir/build.log"
	"${kbuild[@]}" tinyconfig &>"$dir/build.log" || die "tinyconfig failed"
	debug_options >"$dir/options"
	(cd "$dir/build" && "$source/scripts/kconfig/merge_config.sh" -m .config ../options) \
		>>"$dir/build.log"
	"${kbuild[@]}" olddefconfig >>"$dir/build.log"
	check_options "$dir/build/.config"
	"${kbuild[@]}" vmlinux modules | tee -a "$dir/build.log" | progress
	PATH=$PATH:/usr/sbin:/sbin "${kbuild[@]}" INSTALL_MOD_PATH="$dir" modules_install \
		>>"$dir/build.log"
	if [ "$version" = 6.1 ]; then
		# Its ELF entry calls memcmp() before KASAN is set up.
		"${kbuild[@]}" bzImage >>"$dir/build.log"
		ln -s build/arch/x86/boot/bzImage "$dir/image"
	else
		ln -s build/vmlinux "$dir/image"
	fi
}

make_arm64() {
	local source kbuild

	source=$("$0" "source-$version")
	kbuild=(make -s -C "$source" O="$dir/build" -j"$(nproc)" ARCH=arm64 LLVM=1)
	say "configuring"
	"${kbuild[@]}" defconfig >&2
	"$source/scripts/config" --file "$dir/build/.config" -m INFINIBAND \
		-e ARM64_64K_PAGES -d ARM64_4K_PAGES
	"${kbuild[@]}" olddefconfig modules_prepare >&2
}

main() {
	name=${1:-kernel.sh}
	version=${name#*-}
	case $name in
	stock-5.10 | stock-6.1 | stock-6.12 | source-6.1 | source-6.12 | source-7.3 | arm64-6.12)
		dir=$cache/$name ;;
	debug-6.1 | debug-6.12 | debug-7.3)
		dir=$cache/$name-$(debug_digest) ;;
	*)
		die "choose from stock- 5.10, 6.1 or 6.12, arm64-6.12, and debug- or source- 6.1, 6.12 or 7.3" ;;
	esac

	if [ ! -e "$dir/.done" ]; then
		mkdir -p "$cache"
		exec 9>"$dir.lock"
		flock -n 9 || { say "waiting for another process to prepare it"; flock 9; }
	fi
	if [ ! -e "$dir/.done" ]; then
		"$top/scripts/deps.sh" "${name%%-*}"
		rm -rf "$dir"
		mkdir "$dir"
		"make_${name%%-*}"
		touch "$dir/.done"
		say "ready in $dir"
	fi
	echo "$dir"
}

main "$@"
