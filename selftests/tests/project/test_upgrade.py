# SPDX-License-Identifier: GPL-2.0
"""The steps of Documentation/upgrading.rst, from the last release."""

from lib import TOP, Guest, parallel, test, wait_for
from lib.links import PATIENT, connection, tune
from lib.root import make_installable, shell
from lib.traffic import Traffic
from lib.workspace import RELEASE, TREE

# One setting that the release has, in each spelling, and one that it lacks.
SETTINGS = """net.rdg.unreachable_ms = 4321
net/rdg/idle_timeout_ms = 654321
-net.rdg.tcp = 1
vm.swappiness = 7
"""


def install(guest: Guest, module: str) -> None:
    """As "make install" does, with a module that the host has built."""
    running, guest.module = guest.module, module
    shell(guest, f"""mkdir -p built; ln -sfn {guest.modules} built/module
        O=/tmp/built KDIR=/run/kernel/build PREFIX=/usr/local DOCDIR=/unused \\
        WIRESHARK_DIR=/unused DESTDIR= {TOP}/scripts/install.sh install module
        """)
    guest.module = running


def setting(guest: Guest, name: str) -> str:
    return guest.read(f"/proc/sys/{name}")


def restart(traffic: Traffic, guest: Guest, peer: Guest, module: str) -> None:
    """Reload one host's module, while the other goes on sending to it."""
    before = connection(peer, guest)["peer_restarts"]
    everywhere = "--all-namespaces" if guest.module == TREE else ""
    assert "traffic" in guest.run(f"rdg info sockets {everywhere}").stdout
    traffic.stop(guest)
    traffic.leave(guest)
    assert "PENDING" in guest.run(f"rdg info connections {everywhere}").stdout
    left = connection(guest, peer)
    assert left["queued_bytes"] == left["unacked_bytes"] == 0, left
    shell(guest, "modprobe -r rdg; modprobe rdg rds_compat=1")
    guest.module = module
    assert guest.read("/sys/module/rdg/version") == shell(
        guest, "modinfo -F version rdg").strip()
    if module == RELEASE:
        assert setting(guest, "net/rdg/unreachable_ms") != "4321"
        shell(guest, "sysctl --pattern net.rdg --system")
    assert guest.read("/sys/module/rdg/parameters/rds_compat") == "Y"
    assert setting(guest, "net/rdg/unreachable_ms") == "4321"
    assert setting(guest, "net/rdg/idle_timeout_ms") == "654321"
    assert setting(guest, "vm/swappiness") != "7"
    tcp = guest.run("cat /proc/sys/net/rdg/tcp", check=False).stdout
    assert tcp == ("1\n" if module == TREE else "")

    tune(guest, **PATIENT)
    guest.run(f"rdg ping -c 1 -W 0 {peer.addr}")
    traffic.join(guest)
    traffic.both_ways(guest, peer, sizes=(16, 20000), window=4)
    wait_for(lambda: connection(peer, guest)["peer_restarts"] == before + 1,
             "the peer to notice")
    traffic.advance(traffic.streams[-2:], by=10)


@test(kernels="stock-6.12", load=False, reboots=True)
def rolling(a: Guest, b: Guest) -> None:
    def begin(guest: Guest) -> None:
        # Loading a build once gives the guest its files.
        for guest.module in TREE, RELEASE:
            guest.run("rmmod rdg", check=False)
            guest.load_rdg()
        make_installable(guest)
        guest.write("/etc/sysctl.d/90-rdg.conf", SETTINGS)
        install(guest, TREE)

    try:
        parallel(begin, (a, b))
        tune(a, b, **PATIENT)
        traffic = Traffic(a, b)
        traffic.both_ways(a, b, sizes=(16, 20000), window=4)
        traffic.advance(by=10)

        restart(traffic, a, b, TREE)
        restart(traffic, b, a, TREE)
        install(a, RELEASE)
        a.run("rm /lib/modprobe.d/rdg-sysctl.conf")
        restart(traffic, a, b, RELEASE)
        traffic.finish()
        for guest in a, b:
            assert not traffic.counters(guest)["protocol_errors"], guest.log()
    finally:
        parallel(Guest.reboot, (a, b))
