# SPDX-License-Identifier: GPL-2.0
"""Random faults among guests that all send to all; each datagram is audited.

The seed fixes the datagrams and the series of faults, though not their timing.
"""

import collections
import random
import time
from typing import Callable, Sequence

from .episodes import Episodes
from .form import by_form
from .guest import Guest
from .ledger import Stream
from .links import WR_FLUSH_ERR, Cables, is_status, tune
from .report import note
from .traffic import LABEL, Socket, Traffic
from .watch import Failure, Timeout, parallel, wait_for

# A busy host must not cause so many faults of its own that nothing flows.
SETTINGS = {"ack_timeout": 15, "keepalive_ms": 500, "peer_timeout_ms": 30000,
            "connect_timeout_ms": 1500, "reconnect_max_ms": 200,
            "ring_depth": 8, "frame_size": 16384,
            # Every datagram has a report, or else is an orphan that arrives.
            "max_reports": 65536, "orphan_timeout_ms": 3600000}
UNBOUND_PORT = 4999
# A fault that leaves no evidence in this many seconds is undone, uncounted.
EVIDENCE_SECONDS = 8
FAULTS_AT_ONCE = 2
ROUNDS_BETWEEN_CHECKS = 3
ROUNDS_BETWEEN_EPISODES = 4

Fault = Callable[[Guest, Guest], bool]


def shows(evidence: Callable[[], object]) -> bool:
    try:
        wait_for(evidence, timeout=EVIDENCE_SECONDS)
    except Timeout:
        return False
    return True


class Soak:
    def __init__(self, guests: Sequence[Guest], seed: int) -> None:
        self.proven: collections.Counter[str] = collections.Counter()
        self._guests = list(guests)
        self._random = random.Random(seed)
        self._cables = Cables(*guests)
        self._traffic = Traffic(*guests, seed=self._random.getrandbits(31))
        self._episodes = Episodes(guests, self._random.getrandbits(31))
        self._sockets: dict[Guest, list[Socket]] = {}
        self._flowing: list[Stream] = []
        # A fault acts on a guest, perhaps towards a peer, and undoes itself.
        self._weights: dict[Fault, int] = {
            self.reset: 8, self.cut: 3, self.lost_acks: 3, self.isolation: 1,
            self.stalled_reader: 4, self.device_removal: 2, self.reload: 1,
            self.unseen_reload: 1}
        parallel(self._bind, guests)
        for guest in guests:
            self._send(guest)

    def _peers(self, guest: Guest) -> list[Guest]:
        return [peer for peer in self._guests if peer is not guest]

    def _bind(self, guest: Guest) -> None:
        """A plain socket, and a small one whose datagrams have a deadline."""
        tune(guest, **SETTINGS)
        self._sockets[guest] = [
            self._traffic.bind(guest),
            self._traffic.bind(guest, rcvbuf=8192, deadline_ms=2000)]

    def _send(self, guest: Guest) -> None:
        plain, hasty = self._sockets[guest]
        for peer in self._peers(guest):
            roomy, small = self._sockets[peer]
            self._flowing += [
                self._traffic.send(plain, roomy, (LABEL, 70000), burst=(1, 4),
                                   gap_ms=1000),
                self._traffic.send(plain, small, (1000, 6000), burst=(1, 6),
                                   gap_ms=1000)]
            self._traffic.send(hasty, small, (LABEL, 20000), burst=(1, 4),
                               gap_ms=1500)
            self._traffic.send(plain, (peer.addr, UNBOUND_PORT), (LABEL, 2000),
                               burst=(1, 3), gap_ms=5000).unbound = True

    def _sever(self, guest: Guest, peers: list[Guest],
               sever: Callable[[], None]) -> bool:
        before = guest.hw_counter("retry_exceeded_err")
        sever()
        noticed = shows(
            lambda: guest.hw_counter("retry_exceeded_err") > before)
        self._cables.heal(guest, *peers)
        return noticed

    def cut(self, guest: Guest, peer: Guest) -> bool:
        return self._sever(guest, [peer],
                           lambda: self._cables.cut(guest, peer))

    def lost_acks(self, guest: Guest, peer: Guest) -> bool:
        return self._sever(guest, [peer],
                           lambda: self._cables.drop(guest, peer))

    def isolation(self, guest: Guest, _: Guest) -> bool:
        peers = self._peers(guest)
        return self._sever(guest, peers,
                           lambda: self._cables.cut(guest, *peers))

    def reset(self, guest: Guest, peer: Guest) -> bool:
        return shows(lambda: self._traffic.reset(guest, peer.addr))

    def stalled_reader(self, guest: Guest, _: Guest) -> bool:
        def stalled() -> bool:
            return any(entry["port"] == small.address[1] and entry["waiters"]
                       for entry in guest.info()["sockets"])

        small = self._sockets[guest][1]
        small.pause()
        noticed = shows(stalled)
        small.resume()
        return noticed

    def device_removal(self, guest: Guest, _: Guest) -> bool:
        shows(lambda: self._traffic.links_up(guest))
        before = self._traffic.counters(guest)["links_dropped"]
        # A connection manager packet that arrives while ib_core closes QP1
        # makes it post to the destroyed queue pair, and rxe warns of that.
        peers = self._peers(guest)
        for peer in peers:
            self._cables.drop(guest, peer)
        guest.delete_device()
        noticed = self._traffic.counters(guest)["links_dropped"] > before
        self._cables.heal(guest, *peers)
        guest.add_device()
        return noticed

    def reload(self, guest: Guest, _: Guest, unseen: bool = False) -> bool:
        # Unloading would discard its own datagrams with nobody to tell.
        self._traffic.stop(guest)
        peers = self._peers(guest) if unseen else []
        self._cables.cut(guest, *peers)
        self._traffic.leave(guest)
        guest.unload_rdg()
        guest.load_rdg()
        self._traffic.join(guest)
        self._bind(guest)
        self._cables.heal(guest, *peers)
        self._send(guest)
        return True

    def unseen_reload(self, guest: Guest, peer: Guest) -> bool:
        """Behind a cut, so that it looks like a crash."""
        return self.reload(guest, peer, unseen=True)

    def _round(self, first: Fault | None, episode: bool) -> None:
        """Faults on different guests at once, of which one may be a reload."""
        faults = self._random.choices(
            list(self._weights), list(self._weights.values()),
            k=FAULTS_AT_ONCE)
        faults[0] = first or faults[0]
        reloads = self.reload, self.unseen_reload
        if faults[0] in reloads and faults[1] in reloads:
            faults[1] = self.reset
        plan = [(fault, guest, self._random.choice(self._peers(guest)))
                for fault, guest in zip(faults, self._random.sample(
                    self._guests, FAULTS_AT_ONCE))]
        # An episode's sockets would keep the module loaded.
        reloading = [guest for fault, guest, _ in plan if fault in reloads]
        self._episodes.vacate(reloading)
        if episode:
            self._episodes.start(avoid=reloading)

        def inflict(step: tuple[Fault, Guest, Guest]) -> bool:
            fault, guest, peer = step
            try:
                return fault(guest, peer)
            except Failure as failure:
                raise Failure(f"{fault.__name__} on {guest.name}, towards "
                              f"{peer.name}: {failure}") from failure

        for fault, proven in zip(faults, parallel(inflict, plan)):
            self.proven[fault.__name__] += proven

    def _check(self) -> None:
        """Every pair of guests recovers."""
        self._flowing = [s for s in self._flowing if not s.ended]
        self._traffic.advance(self._flowing)

    def run(self, seconds: float) -> None:
        """Go on for that long, and until each fault and episode has come."""
        start = reported = time.monotonic()
        rounds = 0
        while True:
            if rounds % ROUNDS_BETWEEN_CHECKS == 0:
                self._check()
            missing = [fault for fault in self._weights
                       if not self.proven[fault.__name__]]
            now = time.monotonic()
            if now > start + seconds and not (missing
                                              or self._episodes.missing):
                break
            if now > reported + 60:
                note(f"{now - start:.0f} s: {self.proven.total()} faults, "
                     f"{self._episodes.proven.total()} episodes")
                reported = now
            if missing and rounds > 5 * len(self._weights):
                raise Failure(f"no {missing[0].__name__} left any evidence")
            self._round(missing[0] if missing else None,
                        self._episodes.missing
                        or rounds % ROUNDS_BETWEEN_EPISODES == 0)
            rounds += 1
        self._finish(time.monotonic() - start)

    def _finish(self, seconds: float) -> None:
        def listing(counts: collections.Counter[str]) -> str:
            return ", ".join(f"{n} {name}" for name, n in counts.most_common())

        self._episodes.vacate(self._guests)
        self._check()
        outcomes = self._traffic.finish() + self._episodes.outcomes
        for guest in self._guests:
            causes = [drop["cause"] for entry in guest.info()["connections"]
                      for drop in entry["history"]]
            counters = self._traffic.counters(guest)
            if (counters["protocol_errors"] or counters["receiver_not_ready"]
                    or any(is_status(c, WR_FLUSH_ERR) for c in causes)):
                raise Failure(f"{guest.name} lost links for the wrong "
                              f"reasons: {causes}\n{counters}")
        note(f"{self.proven.total()} faults in {seconds:.0f} s: "
             f"{listing(self.proven)}")
        note(f"{self._episodes.proven.total()} episodes: "
             f"{listing(self._episodes.proven)}")
        note(f"in those: {listing(self._episodes.evidence)}")
        note(f"{outcomes.total()} datagrams: {listing(outcomes)}")


def soak(guests: Sequence[Guest], seconds: float, seed: int) -> None:
    note(f"seed {seed}")
    try:
        Soak(guests, seed).run(seconds)
    except Exception:
        form = by_form(long="", short=" SHORT=1 SECONDS=0")
        note(f"the soak failed; repeat it with: make soak SEED={seed}{form}")
        raise
