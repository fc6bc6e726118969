# SPDX-License-Identifier: GPL-2.0
"""Tuning links, looking at them, and cutting them many times over."""

import threading
from typing import Any

from .faults import drop
from .guest import Guest
from .watch import Failure, parallel, wait_for

WR_FLUSH_ERR = 5
RETRY_EXC_ERR = 12

# No busy host makes a link fail with these, so a test can count its failures.
PATIENT = {"ack_timeout": 21, "connect_timeout_ms": 60000,
           "peer_timeout_ms": 600000}
# With these no timer ends a link before a test's own backstop does.
UNTIMED = {**PATIENT, "ack_timeout": 24, "keepalive_ms": 0,
           "idle_timeout_ms": 0}


def tune(*guests: Guest, **settings: int) -> None:
    """Change net.rdg settings, which last until the module is unloaded."""
    def write(guest: Guest) -> None:
        for name, value in settings.items():
            guest.write(f"/proc/sys/net/rdg/{name}", value)

    parallel(write, guests)


def notice_cuts_quickly(*guests: Guest) -> None:
    """On RoCE the adapter gives up first; over TCP only the keepalive does."""
    roce = guests[0].driver == "rxe"
    tune(*guests, ack_timeout=14, keepalive_ms=200, reconnect_max_ms=100,
         peer_timeout_ms=600000 if roce else 1500)


def is_cut(guest: Guest, fault: Any) -> bool:
    """Whether a fault is what notice_cuts_quickly() makes of a cut."""
    if guest.driver == "rxe":
        return is_status(fault, RETRY_EXC_ERR)
    return bool(fault["cause"] == "keepalive")


def is_status(fault: Any, status: int) -> bool:
    return (fault["cause"], fault["detail"]) == ("completion", status)


def connection(guest: Guest, peer: Guest | str) -> Any:
    """The snapshot of the one connection to a peer."""
    address = peer if isinstance(peer, str) else peer.addr
    found = [entry for entry in guest.info()["connections"]
             if entry["peer"] == address]
    if len(found) != 1:
        raise Failure(f"{guest.name}'s connections to {address}: {found}")
    return found[0]


def await_state(guest: Guest, peer: Guest | str, state: str) -> Any:
    def probe() -> Any:
        entry = connection(guest, peer)
        return entry if entry["state"] == state else None

    return wait_for(probe, f"{guest.name}'s connection to be {state}")


def await_mtu(guest: Guest, peer: Guest | str, mtu: int) -> None:
    def probe() -> bool:
        entry = connection(guest, peer)
        return (entry["state"], entry["mtu"]) == ("up", mtu)

    wait_for(probe, f"{guest.name} to have a link with an RDMA MTU of {mtu}")


def resources(guest: Guest, kind: str) -> list[str]:
    """What "rdma resource show" lists, but for the core's own."""
    lines = guest.run(f"rdma resource show {kind}").stdout.splitlines()
    return [line for line in lines if "[ib_core]" not in line]


def aliases(network: int, count: int) -> list[str]:
    """Addresses on the guests' network that no guest starts with."""
    return [f"198.18.{network + n // 250}.{n % 250 + 1}" for n in range(count)]


class Cables:
    """Like cut() and heal(), but without starting a program each time.

    Each peer's rule tests one bit of eth0's group, which sysfs can change.
    """

    def __init__(self, *guests: Guest) -> None:
        self._bits = {guest: 1 << n for n, guest in enumerate(guests)}
        self._masks = dict.fromkeys(guests, 0)
        self._lock = threading.Lock()
        parallel(self._install, guests)

    def _install(self, guest: Guest) -> None:
        for peer, bit in self._bits.items():
            if peer is not guest:
                drop(guest, peer, f"meta iifgroup & {bit} == {bit}")

    def _set(self, guest: Guest, source: Guest, dropped: bool) -> None:
        with self._lock:
            self._masks[guest] &= ~self._bits[source]
            self._masks[guest] |= self._bits[source] * dropped
            guest.set("/sys/class/net/eth0/netdev_group", self._masks[guest])

    def drop(self, guest: Guest, source: Guest) -> None:
        self._set(guest, source, True)

    def cut(self, guest: Guest, *peers: Guest) -> None:
        for peer in peers:
            self._set(guest, peer, True)
            self._set(peer, guest, True)

    def heal(self, guest: Guest, *peers: Guest) -> None:
        for peer in peers:
            self._set(guest, peer, False)
            self._set(peer, guest, False)
