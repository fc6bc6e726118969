# SPDX-License-Identifier: GPL-2.0
"""Random faults among guests that all send to all; each datagram is audited.

So is each transfer, as sharing.py describes.
The seed fixes the datagrams and the series of faults, though not their timing.
"""

import collections
import contextlib
import functools
import json
import random
import time
from typing import Callable, ContextManager, Iterator, NamedTuple, Sequence

from .episodes import Episodes
from .faults import severed, unplugged
from .guest import Guest
from .ledger import Stream
from .links import WR_FLUSH_ERR, Cables, is_status, tune
from .paths import (EVERY_PATH, RAIL0, RAIL1, RDMA, TCP, TCP0, Path, add_rail,
                    allow_rails, allow_tcp, set_peer_rails)
from .report import note
from .sharing import Sharing
from .traffic import LABEL, Socket, Traffic
from .watch import Failure, Timeout, parallel, wait_for
from .workspace import RELEASE

# A busy host must not cause so many faults of its own that nothing flows.
SETTINGS = {"ack_timeout": 15, "keepalive_ms": 500, "peer_timeout_ms": 30000,
            "connect_timeout_ms": 1500, "reconnect_max_ms": 200,
            "failover_ms": 300, "ring_depth": 8, "frame_size": 16384,
            # Links then also change their size among the faults.
            "full_links": 0,
            # Every datagram has a report, or else is an orphan that arrives.
            "max_reports": 65536, "orphan_timeout_ms": 3600000}
UNBOUND_PORT = 4999
# A fault that leaves no evidence in this many seconds is undone, uncounted.
EVIDENCE_SECONDS = 8
ROUNDS_BETWEEN_CHECKS = 3
ROUNDS_BETWEEN_EPISODES = 4
# A kind that has been tried this often without any evidence fails the soak.
MAX_TRIES = 10
# A shorter soak insists on only a few of the faults of single paths.
THOROUGH_SECONDS = 120
TOTALS = ("path_moves", "path_probes", "tcp_links", "links_up", "tx_transfers",
          "rx_chunk_bytes", "transfer_copied_bytes")

# A fault acts on a guest, perhaps towards a peer, and undoes itself. It
# returns whether it left evidence.
Fault = Callable[[Guest, Guest], bool]
Block = ContextManager[None]
Outage = Callable[[Guest, Guest, Path], Block]


class Kind(NamedTuple):
    name: str
    fault: Fault
    weight: float
    # Whether even the shortest soak must have it.
    basic: bool = True

    @property
    def reloads(self) -> bool:
        return self.name.endswith("reload")


def shows(evidence: Callable[[], object]) -> bool:
    try:
        wait_for(evidence, timeout=EVIDENCE_SECONDS)
    except Timeout:
        return False
    return True


class Soak:
    def __init__(self, guests: Sequence[Guest], seed: int,
                 one_path: bool) -> None:
        self.proven: collections.Counter[str] = collections.Counter()
        self.tried: collections.Counter[str] = collections.Counter()
        self._totals: collections.Counter[str] = collections.Counter()
        self._guests = list(guests)
        self._one_path = one_path
        self._paths = (RAIL0,) if one_path else EVERY_PATH
        self._random = random.Random(seed)
        self._cables = Cables(*guests)
        self._traffic = Traffic(*guests, seed=self._random.getrandbits(31))
        self._episodes = Episodes(guests, self._random.getrandbits(31))
        # The last release has no transfers.
        self._sharing = (None if guests[0].module == RELEASE else
                         Sharing(self._traffic, self._random.getrandbits(30)))
        self._sockets: dict[Guest, list[Socket]] = {}
        self._flowing: list[Stream] = []
        self._kinds = self._list_kinds()
        if not one_path:
            add_rail(*guests)
        parallel(self._bind, guests)
        for guest in guests:
            self._send(guest)

    def _list_kinds(self) -> list[Kind]:
        """In an order in which neighbours can show their evidence at once."""
        weights: dict[Fault, int] = {
            self.reset: 8, self.isolation: 1, self.cut: 3, self.reload: 1,
            self.lost_acks: 3, self.unseen_reload: 1, self.stalled_reader: 4}
        if self._one_path:
            weights[self.device_removal] = 2
        kinds = [Kind(fault.__name__, fault, weight)
                 for fault, weight in weights.items()]
        if self._one_path:
            return kinds

        # Each with its weight, its paths, and the basic ones among those.
        outages: list[tuple[Outage, float, Sequence[Path], list[Path]]] = [
            (self.path_cut, 2, EVERY_PATH, [RAIL0, TCP0]),
            (self.one_way_cut, 1, EVERY_PATH, []),
            (self.cable_cut, 0.5, EVERY_PATH, []),
            (self.lost_carrier, 1, RDMA, [RAIL1]),
            (self.lost_device, 1, RDMA, [RAIL0])]
        return kinds + [
            Kind(f"{outage.__name__} of {path}",
                 functools.partial(self._moves_off, path, outage), weight,
                 path in basic)
            for outage, weight, paths, basic in outages for path in paths]

    def _peers(self, guest: Guest) -> list[Guest]:
        return [peer for peer in self._guests if peer is not guest]

    def _bind(self, guest: Guest) -> None:
        """A plain socket, and a small one whose datagrams have a deadline."""
        tune(guest, **SETTINGS)
        if not self._one_path:
            allow_rails(guest)
            allow_tcp(guest)
            # The other half of the guests must learn their peers' rails.
            if self._guests.index(guest) % 2:
                set_peer_rails(guest, *self._peers(guest))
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
        if self._sharing:
            self._sharing.join(guest)

    def _sever(self, guest: Guest, peers: list[Guest],
               sever: Callable[[], None]) -> bool:
        """An adapter gives up on a cut link, but TCP only misses a probe."""
        def failures() -> int:
            return sum(guest.hw_counter("retry_exceeded_err", f"rxe{rail}")
                       for transport, rail in self._paths
                       if transport == "rdma")

        def evidence() -> bool:
            return (failures() > before
                    or self._traffic.path(guest, peers[0]) in TCP
                    and self._traffic.is_silent(guest, peers[0]))

        before = failures()
        sever()
        noticed = shows(evidence)
        self._cables.heal(guest, *peers, paths=self._paths)
        return noticed

    def cut(self, guest: Guest, peer: Guest) -> bool:
        return self._sever(guest, [peer], lambda: self._cables.cut(
            guest, peer, paths=self._paths))

    def lost_acks(self, guest: Guest, peer: Guest) -> bool:
        return self._sever(guest, [peer], lambda: self._cables.drop(
            guest, peer, paths=self._paths))

    def isolation(self, guest: Guest, _: Guest) -> bool:
        peers = self._peers(guest)
        return self._sever(guest, peers, lambda: self._cables.cut(
            guest, *peers, paths=self._paths))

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

    def device_removal(self, guest: Guest, peer: Guest) -> bool:
        """Of the only device, when there is one path."""
        shows(lambda: self._traffic.path(guest, peer))
        before = self._traffic.counters(guest)["links_dropped"]
        with self._cables.without_device(guest):
            return self._traffic.counters(guest)["links_dropped"] > before

    def _steer(self, guest: Guest, peer: Guest, path: Path) -> bool:
        """Put a connection on a path, by cutting the others for a while."""
        def arrived() -> bool:
            return self._traffic.path(guest, peer) == path

        if arrived():
            return True
        others = [other for other in self._paths if other != path]
        self._cables.cut(guest, peer, paths=others)
        steered = shows(arrived)
        self._cables.heal(guest, peer, paths=others)
        return steered

    def _moves_off(self, path: Path, outage: Outage, guest: Guest,
                   peer: Guest) -> bool:
        """The evidence is a link on another path, while this one is out."""
        steered = self._steer(guest, peer, path)
        with outage(guest, peer, path):
            return steered and shows(
                lambda: self._traffic.path(guest, peer) not in (None, path))

    @contextlib.contextmanager
    def path_cut(self, guest: Guest, peer: Guest,
                 path: Path) -> Iterator[None]:
        self._cables.cut(guest, peer, paths=[path])
        yield
        self._cables.heal(guest, peer, paths=[path])

    @contextlib.contextmanager
    def one_way_cut(self, guest: Guest, peer: Guest,
                    path: Path) -> Iterator[None]:
        self._cables.drop(guest, peer, [path])
        yield
        self._cables.admit(guest, peer, [path])

    def cable_cut(self, guest: Guest, _: Guest, path: Path) -> Block:
        return severed(guest, path.rail)

    def lost_carrier(self, guest: Guest, _: Guest, path: Path) -> Block:
        return unplugged(guest, path.rail)

    def lost_device(self, guest: Guest, _: Guest, path: Path) -> Block:
        return self._cables.without_device(guest, path.rail)

    def reload(self, guest: Guest, _: Guest, unseen: bool = False) -> bool:
        # Unloading would discard its own datagrams with nobody to tell.
        self._traffic.stop(guest)
        if self._sharing:
            self._sharing.stop(guest)
        peers = self._peers(guest) if unseen else []
        self._cables.cut(guest, *peers, paths=self._paths)
        self._review(guest)
        if self._sharing:
            self._sharing.leave(guest)
        self._traffic.leave(guest)
        guest.unload_rdg()
        guest.load_rdg()
        self._traffic.join(guest)
        self._bind(guest)
        self._cables.heal(guest, *peers, paths=self._paths)
        self._send(guest)
        return True

    def unseen_reload(self, guest: Guest, peer: Guest) -> bool:
        """Behind a cut, so that it looks like a crash."""
        return self.reload(guest, peer, unseen=True)

    def _plan(self, missing: list[Kind]) -> list[tuple[Kind, Guest, Guest]]:
        """Faults on different guests, of which one may be a reload."""
        at_once = len(self._guests) // 2
        drawn = self._random.choices(
            self._kinds, [kind.weight for kind in self._kinds], k=at_once)
        kinds = (missing + drawn)[:at_once]
        if sum(kind.reloads for kind in kinds) > 1:
            kinds[1] = self._kinds[0]
        guests = self._random.sample(self._guests, len(self._guests))
        # Faults between the same guests can hide each other's evidence.
        peers = (guests[at_once:] if missing else
                 [self._random.choice(self._peers(guest)) for guest in guests])
        return list(zip(kinds, guests, peers))

    def _round(self, missing: list[Kind], episode: bool) -> None:
        plan = self._plan(missing)
        # An episode's sockets would keep the module loaded.
        reloading = [guest for kind, guest, _ in plan if kind.reloads]
        self._episodes.vacate(reloading)
        if episode and len(self._guests) - len(reloading) >= 2:
            self._episodes.start(avoid=reloading)

        def inflict(step: tuple[Kind, Guest, Guest]) -> bool:
            kind, guest, peer = step
            try:
                return kind.fault(guest, peer)
            except Failure as failure:
                raise Failure(f"{kind.name} on {guest.name}, towards "
                              f"{peer.name}: {failure}") from failure

        for (kind, _, _), proven in zip(plan, parallel(inflict, plan)):
            self.tried[kind.name] += 1
            self.proven[kind.name] += proven

    def _check(self) -> None:
        """Every pair of guests recovers."""
        self._flowing = [s for s in self._flowing if not s.ended]
        self._traffic.advance(self._flowing)
        if self._sharing:
            self._sharing.advance()

    def run(self, seconds: float) -> None:
        """Go on for that long, and until each fault and episode has come."""
        start = reported = time.monotonic()
        rounds = 0
        while True:
            if rounds % ROUNDS_BETWEEN_CHECKS == 0:
                self._check()
            missing = [kind for kind in self._kinds
                       if not self.proven[kind.name]
                       and (kind.basic or seconds >= THOROUGH_SECONDS)]
            now = time.monotonic()
            if now > start + seconds and not (missing
                                              or self._episodes.missing):
                break
            if now > reported + 60:
                note(f"{now - start:.0f} s: {self.proven.total()} faults, "
                     f"{self._episodes.proven.total()} episodes")
                reported = now
            if missing and self.tried[missing[0].name] >= MAX_TRIES:
                raise Failure(f"no {missing[0].name} left any evidence")
            self._round(missing, self._episodes.missing
                        or rounds % ROUNDS_BETWEEN_EPISODES == 0)
            rounds += 1
        self._finish(time.monotonic() - start)

    def _review(self, guest: Guest) -> None:
        """Check and add up what a guest's module knows, before it goes."""
        info = json.loads(guest.run("rdg info connections --json").stdout)
        causes = [drop["cause"] for entry in info["connections"]
                  for drop in entry["history"]]
        counters = self._traffic.counters(guest)
        if (counters["protocol_errors"] or counters["receiver_not_ready"]
                or any(is_status(c, WR_FLUSH_ERR) for c in causes)):
            raise Failure(f"{guest.name} lost links for the wrong reasons: "
                          f"{causes}\n{counters}")
        self._totals.update({name: counters.get(name, 0)
                             for name in TOTALS})

    def _finish(self, seconds: float) -> None:
        def listing(counts: collections.Counter[str]) -> str:
            return ", ".join(f"{n} {name}" for name, n in counts.most_common())

        self._episodes.vacate(self._guests)
        self._check()
        if self._sharing:
            note(f"transfers: {listing(self._sharing.finish())}")
        outcomes = self._traffic.finish() + self._episodes.outcomes
        for guest in self._guests:
            self._review(guest)
        note(f"{self.proven.total()} faults in {seconds:.0f} s: "
             f"{listing(self.proven)}")
        if unproven := self.tried - self.proven:
            note(f"{unproven.total()} more left no evidence: "
                 f"{listing(unproven)}")
        note(f"all guests together: {listing(self._totals)}")
        note(f"{self._episodes.proven.total()} episodes: "
             f"{listing(self._episodes.proven)}")
        note(f"in those: {listing(self._episodes.evidence)}")
        note(f"{outcomes.total()} datagrams: {listing(outcomes)}")


def soak(guests: Sequence[Guest], seconds: float, seed: int,
         one_path: bool = False) -> None:
    note(f"seed {seed}")
    try:
        Soak(guests, seed, one_path).run(seconds)
    except Exception:
        note(f"the soak failed; RDG_SOAK_SEED={seed} repeats its faults, as "
             "does SEED= for make soak")
        raise
