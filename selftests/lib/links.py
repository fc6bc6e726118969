# SPDX-License-Identifier: GPL-2.0
"""Tuning links, looking at them, and cutting them many times over."""

import contextlib
import itertools
import re
import threading
from typing import Any, Iterator, Sequence

from .faults import HANDSHAKES, TRAFFIC, Path, add_drops, sent_by
from .guest import Guest
from .kernel import TOP
from .watch import Failure, parallel, wait_for
from .workspace import RELEASE

WR_FLUSH_ERR = 5
RETRY_EXC_ERR = 12

# No busy host makes a link fail with these, so a test can count its failures.
PATIENT = {"ack_timeout": 21, "connect_timeout_ms": 60000,
           "peer_timeout_ms": 600000, "failover_ms": 600000}
# With these no timer ends a link before a test's own backstop does.
UNTIMED = {**PATIENT, "ack_timeout": 24, "keepalive_ms": 0,
           "idle_timeout_ms": 0}
# The last release lacks these, and tune() leaves them out for its module.
SINCE_THE_RELEASE = {"failover_ms", "full_links"}


def tune(*guests: Guest, **settings: int) -> None:
    """Change net.rdg settings, which last until the module is unloaded."""
    def write(guest: Guest) -> None:
        for name, value in settings.items():
            if guest.module != RELEASE or name not in SINCE_THE_RELEASE:
                guest.write(f"/proc/sys/net/rdg/{name}", value)

    parallel(write, guests)


def notice_cuts_quickly(*guests: Guest) -> None:
    """On RoCE the adapter gives up first; over TCP only the keepalive does."""
    roce = guests[0].driver == "rxe"
    tune(*guests, ack_timeout=14, keepalive_ms=200, reconnect_max_ms=100,
         peer_timeout_ms=600000 if roce else 1500)


def dead_peer_settings() -> dict[str, int]:
    """Those that the manual gives for finding a dead peer soon."""
    page = (TOP / "Documentation/sockets.rst").read_text()
    found = re.findall(r"(?m)^ +net\.rdg\.(\w+) = (\d+)$", page)
    if not found:
        raise Failure("sockets.rst gives no settings")
    return {name: int(value) for name, value in found}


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

    With paths, a call acts on those. Otherwise it acts on the driver's own
    transport, on eth0. A path's packets are dropped at the interface that
    receives them, where each rule tests one bit of the interface's group,
    which sysfs can change.
    """

    _NO_HANDSHAKES = 1

    def __init__(self, *guests: Guest) -> None:
        self._bits = {key: 2 << n for n, key in enumerate(
            itertools.product(guests, ("rdma", "tcp")))}
        self._masks: dict[tuple[Guest, int], int] = {}
        self._lock = threading.Lock()
        parallel(self.install, guests)

    def install(self, guest: Guest) -> None:
        """Add a guest's rules. It needs them again after a reboot."""
        packets = {"rdma": TRAFFIC["siw" if guest.driver == "siw" else "rxe"],
                   "tcp": TRAFFIC["tcp"]}
        for nic in range(guest.machine.nics):
            self._masks[guest, nic] = 0
        rules = [(bit, f"{match} {sent_by(peer)}")
                 for (peer, transport), bit in self._bits.items()
                 if peer is not guest for match in packets[transport]]
        rules += [(self._NO_HANDSHAKES, f"{TRAFFIC['rxe'][0]} {HANDSHAKES}")]
        add_drops(guest, "cables", (f"meta iifgroup & {bit} == {bit} {match}"
                                    for bit, match in rules))

    def _switch(self, guest: Guest, nic: int, bits: int, on: bool) -> None:
        with self._lock:
            self._masks[guest, nic] &= ~bits
            self._masks[guest, nic] |= bits * on
            guest.set(f"/sys/class/net/eth{nic}/netdev_group",
                      self._masks[guest, nic])

    def _set(self, guest: Guest, sources: Sequence[Guest],
             paths: Sequence[Path], dropped: bool) -> None:
        paths = paths or [Path("tcp" if guest.driver == "tcp" else "rdma", 0)]
        for nic in sorted({path.rail for path in paths}):
            bits = sum({self._bits[source, path.transport]
                        for source in sources
                        for path in paths if path.rail == nic})
            self._switch(guest, nic, bits, dropped)

    @contextlib.contextmanager
    def without_device(self, guest: Guest, nic: int = 0) -> Iterator[None]:
        """Remove an RDMA device for the length of a block."""
        # A connection manager packet that arrives while ib_core closes QP1
        # makes it post to the destroyed queue pair, and rxe warns of that.
        self._switch(guest, nic, self._NO_HANDSHAKES, True)
        guest.delete_device(nic)
        self._switch(guest, nic, self._NO_HANDSHAKES, False)
        yield
        guest.add_device(nic)

    def drop(self, guest: Guest, source: Guest,
             paths: Sequence[Path] = ()) -> None:
        self._set(guest, [source], paths, True)

    def admit(self, guest: Guest, source: Guest,
              paths: Sequence[Path] = ()) -> None:
        """Heal one direction."""
        self._set(guest, [source], paths, False)

    def cut(self, guest: Guest, *peers: Guest,
            paths: Sequence[Path] = ()) -> None:
        self._set(guest, peers, paths, True)
        for peer in peers:
            self._set(peer, [guest], paths, True)

    def heal(self, guest: Guest, *peers: Guest,
             paths: Sequence[Path] = ()) -> None:
        self._set(guest, peers, paths, False)
        for peer in peers:
            self._set(peer, [guest], paths, False)
