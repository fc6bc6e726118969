# SPDX-License-Identifier: GPL-2.0
"""Traffic between two guests that must not notice their changes of path."""

from typing import Any

from .guest import Guest
from .links import Cables, tune
from .paths import FAILOVER, Path, address, await_health, await_path
from .traffic import LABEL, Socket, Traffic
from .watch import Failure, parallel, wait_for

# A move on a busy host must not pass for an outage.
UNREACHABLE_MS = 30000
# With these a cut ends even a link with no other path, and dials fail soon.
HASTY = {"ack_timeout": 15, "connect_timeout_ms": 500}
# Datagrams are often in flight, and yet the guests have time to spare.
STEADY = {"sizes": (LABEL, 70000), "burst": (1, 6), "gap_ms": 30}


class Pair:
    def __init__(self, a: Guest, b: Guest, **settings: int) -> None:
        self.a, self.b = a, b
        self.sockets: list[Socket] = []
        self._settings = {**FAILOVER, "unreachable_ms": UNREACHABLE_MS,
                          **settings}
        # Each guest with the addresses that it sends to.
        self._ends: set[tuple[Guest, str]] = set()
        self.tune(a, b)
        self.cables = Cables(a, b)
        self.traffic = Traffic(a, b)

    def tune(self, *guests: Guest) -> None:
        """Go back to the settings of the start."""
        tune(*guests, **self._settings)

    def bind(self, rail: int = 0, ipv6: bool = False,
             watch: bool = True) -> tuple[Socket, Socket]:
        """A socket on each guest, by default with peer events."""
        near, far = (self.traffic.bind(guest, address(guest, rail, ipv6))
                     for guest in (self.a, self.b))
        if watch:
            near.watch()
            far.watch()
            self.sockets += near, far
        self._ends |= {(self.a, far.address[0]), (self.b, near.address[0])}
        return near, far

    def stream(self, rail: int = 0, ipv6: bool = False,
               **options: Any) -> None:
        """Start a stream each way, without waiting for it."""
        near, far = self.bind(rail, ipv6)
        self.traffic.send(near, far, **(options or STEADY))
        self.traffic.send(far, near, **(options or STEADY))

    def knows(self, path: Path, *healths: str) -> list[Any]:
        """Wait until both ends of each connection have that path."""
        return parallel(lambda end: await_health(end[0], end[1], path,
                                                 *healths), self._sorted())

    def is_on(self, *paths: Path) -> list[Any]:
        """Wait until both ends of each connection are up on such a path."""
        return parallel(lambda end: await_path(end[0], end[1], *paths),
                        self._sorted())

    def flows_on(self, *paths: Path) -> list[Any]:
        """The same, and until new datagrams arrive.

        Returns the snapshots of the connections, with those of a first.
        """
        self.is_on(*paths)
        self.traffic.advance(by=3)
        return self.is_on(*paths)

    def _sorted(self) -> list[tuple[Guest, str]]:
        return sorted(self._ends, key=lambda end: (end[0].name, end[1]))

    def count(self, counter: str) -> int:
        """The sum over both guests. The last release lacks some counters."""
        return sum(self.traffic.counters(guest).get(counter, 0)
                   for guest in (self.a, self.b))

    def stays_down(self, *diallers: Guest) -> None:
        """Wait for several attempts to fail, in which no link may come up."""
        def failures(guest: Guest) -> int:
            return self.traffic.counters(guest)["attempts_failed"]

        diallers = diallers or (self.a, self.b)
        wait_for(lambda: not any(map(self.traffic.links_up, diallers)),
                 "the links to drop")
        goals = {guest: failures(guest) + 2 for guest in diallers}
        links = self.count("links_up")
        wait_for(lambda: self.count("links_up") > links or all(
            failures(guest) >= goals[guest] for guest in diallers),
            "attempts to fail")
        if self.count("links_up") > links:
            raise Failure("a link came up:\n" + self.a.run("rdg info").stdout)

    def peer_events(self) -> int:
        return sum(socket.peer_events() for socket in self.sockets)

    def finish(self, peer_events: int = 0) -> None:
        """Every datagram was delivered, and no socket was told otherwise."""
        outcomes = self.traffic.finish()
        if set(outcomes) != {"delivered"}:
            raise Failure(f"not every datagram was delivered: {outcomes}")
        if (events := self.peer_events()) != peer_events:
            raise Failure(f"{events} peer events, not {peer_events}")
        if self.count("protocol_errors"):
            raise Failure(f"protocol errors:\n{self.a.log()}\n{self.b.log()}")


def causes(*entries: Any) -> set[str]:
    """Why the ends of a connection made their latest move, by their words."""
    moves = [entry["move_history"][-1] for entry in entries]
    return {move[key]["cause"] for move in moves
            for key in ("cause", "peer_cause") if move[key]}
