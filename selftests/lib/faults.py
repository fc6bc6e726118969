# SPDX-License-Identifier: GPL-2.0
"""Faults in the network between guests.

Packets are dropped where they arrive. A drop on the way out would return an
error to the driver, which a broken cable does not do.
"""

import contextlib
import re
from typing import Iterable, Iterator, NamedTuple

from .guest import Guest
from .watch import parallel, wait_for

TCP_PORT = 18641

# A driver's packets are those that fit any of its nftables expressions.
TRAFFIC = {
    "rxe": ["udp dport 4791"],
    "siw": [f"tcp sport != {TCP_PORT} tcp dport != {TCP_PORT}"],
    "tcp": [f"tcp sport {TCP_PORT}", f"tcp dport {TCP_PORT}"],
}
# RoCE's handshakes and probes are datagram sends, and its data never is.
HANDSHAKES = "@th,64,8 == 0x64"
DATA = "@th,64,8 != 0x64"
# All but RoCE's own acknowledgements, which complete a sender's frames.
NOT_ROCE_ACKS = "@th,64,8 != 0x11"


class Path(NamedTuple):
    """A transport, "rdma" or "tcp", and the number of an interface."""
    transport: str
    rail: int

    def __str__(self) -> str:
        return f"{self.transport} on eth{self.rail}"


def _chain(name: str) -> str:
    return (f"add table inet harness; add chain inet harness {name} "
            "{ type filter hook input priority 0; };")


def sent_by(source: Guest) -> str:
    return f"ether saddr {{ {', '.join(source.macs)} }}"


def add_drops(guest: Guest, chain: str, matches: Iterable[str]) -> None:
    """Drop what reaches guest and fits any of these nftables expressions."""
    guest.run("nft -f -", stdin=_chain(chain) + "".join(
        f"add rule inet harness {chain} {match} counter drop\n"
        for match in matches))


def drop(guest: Guest, source: Guest | None = None, match: str = "") -> None:
    """Drop the packets of guest's driver that reach it, until heal().

    With source, only those that it sent; with match, only those that fit that
    nftables expression, such as "meta length > 1500".
    """
    if source:
        match += f" {sent_by(source)}"
    add_drops(guest, "faults",
              (f"{packets} {match}" for packets in TRAFFIC[guest.driver]))


def cut(guest: Guest, *peers: Guest) -> None:
    """Drop the driver's packets both ways between guest and each peer."""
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
        f"mtu iif {interface} {TRAFFIC['rxe'][0]} meta length > {mtu} "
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


@contextlib.contextmanager
def severed(guest: Guest, nic: int = 0) -> Iterator[None]:
    """Lose all of an interface's frames, ARP too, but keep its carrier."""
    guest.qemu.set_severed(nic, True)
    yield
    if guest.running:
        guest.qemu.set_severed(nic, False)
