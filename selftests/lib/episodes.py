# SPDX-License-Identifier: GPL-2.0
"""Heavy loads that come and go between two guests while the soak's faults run.

Each episode has its own programs and its own audit, and keeps only totals, so
a late one costs no more than an early one.
"""

import collections
import errno
import random
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Callable, Sequence

from .form import by_form
from .guest import Guest
from .memory import KIB, MIB
from .traffic import LABEL, Traffic
from .watch import Failure, wait_for

# Apart from each other, and from the ports of the soak's steady streams.
FIRST_PORT = 10000
FIRST_UNBOUND_PORT = 20000

CGROUPS = "/sys/fs/cgroup"
CGROUP = f"{CGROUPS}/soak"
MEMORY_MAX = 8 * MIB
# After its first time, an episode is up to this many times as large.
MAX_SCALE = 4

Counts = collections.Counter[str]


class Episode:
    """Each kind is a method, which fails unless its load really happened."""

    def __init__(self, sender: Guest, receiver: Guest, scale: int,
                 seed: int) -> None:
        self.guests = sender, receiver
        self.evidence: Counts = collections.Counter()
        self.outcomes: Counts = collections.Counter()
        self._sender = sender
        self._receiver = receiver
        self._scale = scale
        self._random = random.Random(seed)
        self._traffic = Traffic(seed=seed, first_port=FIRST_PORT)
        self._drops = 0

    def _begin(self, cgroup: str = "") -> None:
        self._traffic.join(self._sender)
        self._traffic.join(self._receiver, cgroup)
        self._drops = self._traffic.counters(self._sender)["links_dropped"]

    def _end(self) -> None:
        self.outcomes = self._traffic.finish()
        self.evidence["links lost"] = self._traffic.counters(
            self._sender)["links_dropped"] - self._drops
        self._traffic.close()

    def _prove(self, what: str, count: int, least: int) -> None:
        if count < least:
            raise Failure(f"only {count} {what}, not {least}")
        self.evidence[what] = count

    def many_ports(self) -> None:
        """One socket sends to thousands of ports, bound and unbound."""
        traffic = self._traffic
        bound = by_form(long=500, short=50) * self._scale
        unbound = 3 * bound
        self._begin()
        source = traffic.bind(self._sender)
        ports = [each.address
                 for each in traffic.bind_many(self._receiver, bound)]
        ports += [(self._receiver.addr, FIRST_UNBOUND_PORT + n)
                  for n in range(unbound)]
        self._random.shuffle(ports)
        streams = traffic.send_many([(source, port) for port in ports],
                                    (LABEL, 4000), count=2)
        for stream in streams:
            stream.unbound = stream.destination[1] >= FIRST_UNBOUND_PORT
        traffic.settle(*streams)
        self._end()
        self._prove("ports reached",
                    sum(s.delivered_to == 2 for s in streams), bound)
        self._prove("ports refused",
                    sum(s.failed(errno.ECONNREFUSED) == 2 for s in streams),
                    unbound)

    def many_sockets(self) -> None:
        """Hundreds of sockets wait for a full one, and half of them close."""
        traffic = self._traffic
        count = by_form(long=400, short=100) * self._scale
        self._begin()
        sink = traffic.bind(self._receiver, rcvbuf=32 * KIB)
        sink.pause()
        sources = traffic.bind_many(self._sender, count)
        streams = traffic.send_many([(source, sink) for source in sources],
                                    (500, 4000), count=2)
        traffic.wait(streams, lambda stream: stream.ended, "all to be sent")
        orphaned = traffic.orphan(self._random.sample(sources, count // 2))
        sink.resume()
        self._end()
        self._prove("sockets sent", sum(s.accepted == 2 for s in streams),
                    count)
        # The sink has room for the datagrams of at most 32.
        self._prove("closed with data unsent", orphaned, count // 2 - 32)

    def limited_reader(self) -> None:
        """A reader stalls, with more room in its sockets than its cgroup."""
        traffic, guest = self._traffic, self._receiver

        def charged(figure: str) -> int:
            return int(guest.read(f"{CGROUP}/memory.{figure}"))

        def refusals() -> int:
            return traffic.counters(guest)["rx_refused_busy"]

        def check_limit() -> None:
            if (peak := charged("peak")) > MEMORY_MAX:
                raise Failure(f"the reader was charged {peak // KIB} KiB, "
                              f"with a limit of {MEMORY_MAX // KIB}")

        def held_back() -> bool:
            check_limit()
            return charged("current") > MEMORY_MAX // 2 and refusals() > before

        guest.write(f"{CGROUPS}/cgroup.subtree_control", "+memory")
        guest.run(f"mkdir {CGROUP}")
        guest.write(f"{CGROUP}/memory.max", MEMORY_MAX)
        self._begin(CGROUP)
        sinks = traffic.bind_many(guest, 4 * self._scale)
        for sink in sinks:
            sink.pause()
        before = refusals()
        sources = traffic.bind_many(self._sender, len(sinks))
        traffic.send_many(list(zip(sources, sinks)), (30000, 70000), window=4)
        wait_for(held_back, "senders to be held back")
        self._prove("refusals at a cgroup's limit", refusals() - before, 1)
        for sink in sinks:
            sink.resume()
        self._end()
        check_limit()
        guest.run(f"rmdir {CGROUP}")


Kind = Callable[[Episode], None]
KINDS: list[Kind] = [Episode.many_ports, Episode.many_sockets,
                     Episode.limited_reader]


class Episodes:
    """Runs the kinds in turn, one at a time, in the background."""

    def __init__(self, guests: Sequence[Guest], seed: int) -> None:
        self.proven: Counts = collections.Counter()
        self.evidence: Counts = collections.Counter()
        self.outcomes: Counts = collections.Counter()
        self._guests = guests
        self._seed = seed
        self._started = 0
        self._pool = ThreadPoolExecutor(max_workers=1)
        self._running: tuple[Kind, Episode, Future[None]] | None = None

    @property
    def missing(self) -> bool:
        """Whether some kind has yet to start."""
        return self._started < len(KINDS)

    def start(self, avoid: Sequence[Guest]) -> None:
        """Start the next one, unless one is running."""
        if self._running:
            return
        dice = random.Random(self._seed + self._started)
        kind = KINDS[self._started % len(KINDS)]
        scale = 1 if self.missing else dice.randint(1, MAX_SCALE)
        seed = dice.getrandbits(30)
        sender, receiver = dice.sample(
            [guest for guest in self._guests if guest not in avoid], 2)
        episode = Episode(sender, receiver, scale, seed)
        self._running = kind, episode, self._pool.submit(kind, episode)
        self._started += 1

    def vacate(self, guests: Sequence[Guest]) -> None:
        """Collect an episode that has ended, or that uses these guests."""
        if not self._running:
            return
        kind, episode, future = self._running
        if not future.done() and set(guests).isdisjoint(episode.guests):
            return
        try:
            future.result()
        except Failure as failure:
            sender, receiver = episode.guests
            raise Failure(f"{kind.__name__} from {sender.name} to "
                          f"{receiver.name}: {failure}") from failure
        self._running = None
        self.proven[kind.__name__] += 1
        self.evidence += episode.evidence
        self.outcomes += episode.outcomes
