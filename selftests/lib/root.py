# SPDX-License-Identifier: GPL-2.0
"""A guest in which things can be installed. Only a reboot undoes that."""

from .guest import Guest
from .watch import TIMEOUT

# That of root on Debian 12.
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
WRITABLE = "etc", "usr", "var"
BUILD_TIMEOUT = 20 * TIMEOUT


def shell(guest: Guest, script: str) -> str:
    """Run commands outside the checkout, with none of the harness's tools."""
    return guest.run(f"set -e; export PATH={PATH}; cd /tmp; {script}",
                     timeout=BUILD_TIMEOUT).stdout


def make_installable(guest: Guest) -> None:
    """Let the guest change its root, and give it its kernel's files."""
    for name in WRITABLE:
        layer = f"/run/layers/{name}"
        shell(guest, f"""/run/rdg/bin/modprobe overlay
            mkdir -p {layer}/upper {layer}/work
            mount -t overlay overlay /{name} -o \\
                lowerdir=/{name},upperdir={layer}/upper,workdir={layer}/work
            """)
    # Under emulation, indexing all modules or all manuals takes many minutes.
    shell(guest, """mount -t tmpfs boot /boot
        mkdir -p /lib/modules; mount -t tmpfs modules /lib/modules
        to=/lib/modules/$(uname -r); from=/run/kernel$to
        mkdir -p $to/kernel
        cp -r $from/modules.builtin* $from/modules.order $to
        cp -r $from/kernel/drivers/infiniband/core $to/kernel
        ln -s $(readlink -f /run/kernel/build) $to/build
        depmod
        rm -f /var/lib/man-db/auto-update""")
