# SPDX-License-Identifier: GPL-2.0
"""Faults in the network between guests.

Packets are dropped where they arrive. A drop on the way out would return an
error to the driver, which a broken cable does not do.
"""

import contextlib
import re
from typing import Iterator

from .guest import Guest
from .watch import parallel, wait_for

TRAFFIC = {"rxe": "udp dport 4791", "siw": "meta l4proto tcp"}


def _chain(name: str) -> str:
    return (f"add table inet harness; add chain inet harness {name} "
            "{ type filter hook input priority 0; };")


def drop(guest: Guest, source: Guest | None = None, match: str = "") -> None:
    """Drop RDMA packets that reach guest, until heal().

    With source, only those that it sent; with match, only those that fit that
    nftables expression, such as "meta length > 1500".
    """
    if source:
        match += f" ether saddr {{ {', '.join(source.macs)} }}"
    guest.run("nft -f -", stdin=f"{_chain('faults')} add rule inet harness "
              f"faults {TRAFFIC[guest.driver]} {match} counter drop\n")


def cut(guest: Guest, *peers: Guest) -> None:
    """Drop RDMA packets both ways between guest and each peer."""
    if not peers:
        raise TypeError("cut() needs a guest and at least one peer")
    parallel(lambda pair: drop(*pair), [
        pair for peer in peers for pair in ((guest, peer), (peer, guest))])


def heal(*guests: Guest) -> None:
    """Undo drop() and cut() on these guests."""
    rules = f"{_chain('faults')} flush chain inet harness faults\n"
    parallel(lambda guest: guest.run("nft -f -", stdin=rules), guests)


def netem(guest: Guest, settings: str, nic: int = 0) -> None:
    """Disturb what guest sends, as in "delay 50ms loss 1%"; "" stops it."""
    # A netem that replaces a netem would inherit some of its settings.
    kinds = ["pfifo"] + [f"netem limit 100000 {settings}"] * bool(settings)
    guest.run("tc -batch -", stdin="".join(
        f"qdisc replace dev eth{nic} root {kind}\n" for kind in kinds))


def set_mtu(guest: Guest, mtu: int, interface: str = "eth0") -> None:
    """Set an MTU, and drop larger RoCE packets, which virtio accepts."""
    guest.run(f"ip link set {interface} mtu {mtu} && nft -f -", stdin=(
        f"{_chain('mtu')} flush chain inet harness mtu; add rule inet harness "
        f"mtu iif {interface} {TRAFFIC['rxe']} meta length > {mtu} "
        "counter drop\n"))


def dropped(guest: Guest) -> int:
    """How many packets the present rules of drop() and set_mtu() have met."""
    rules = guest.run("nft list table inet harness").stdout
    return sum(map(int, re.findall(r"counter packets (\d+)", rules)))


@contextlib.contextmanager
def unplugged(guest: Guest, nic: int = 0) -> Iterator[None]:
    """Take an interface's carrier away for the length of a block."""
    def set_carrier(present: bool) -> None:
        state = "up" if present else "down"
        guest.qemu.set_carrier(nic, present)
        wait_for(lambda: guest.read(f"/sys/class/net/eth{nic}/operstate")
                 == state, f"{guest.name}'s eth{nic} to be {state}")

    set_carrier(False)
    yield
    # Not after a failure, which ends these guests anyway.
    set_carrier(True)
