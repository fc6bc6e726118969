# SPDX-License-Identifier: GPL-2.0
"""Checked traffic between guests. guest/tools/traffic/ is the other end."""

import collections
import itertools
import json
import threading
from dataclasses import dataclass
from typing import Any, Callable, Iterable, Sequence

from .faults import Path
from .guest import Guest
from .ledger import Address, Arrival, Restart, Stream, audit
from .paths import path_of
from .watch import Failure, Timeout, parallel, wait_for

ENDLESS = 2**32 - 1
# Streams that may lose datagrams need this many bytes in each.
LABEL = 16
FIRST_PORT = 5000

Command = Sequence[object]


class Program:
    """One run of the traffic program."""

    def __init__(self, guest: Guest, life: int, first_port: int,
                 cgroup: str) -> None:
        self.guest = guest
        self.life = life
        self.ports = itertools.count(first_port)
        self.bound: set[Address] = set()
        self.streams: dict[int, Stream] = {}
        self.received: list[Any] = []
        self.process = guest.spawn(
            f"echo 0 >{cgroup}/cgroup.procs && exec traffic" if cgroup
            else "traffic")
        self._answers = self.process.lines()
        self._asking = threading.RLock()

    def ask(self, *words: object) -> Any:
        return self.ask_all([words])[0]

    def ask_all(self, commands: Sequence[Command]) -> list[Any]:
        """Give many commands for the price of one round trip."""
        with self._asking:
            self.process.send("".join(" ".join(map(str, words)) + "\n"
                                      for words in commands))
            answers = [next(self._answers, "") for _ in commands]
        if not all(answer.endswith("]") for answer in answers):
            self.process.wait(check=False)
            self.check()
        return [next(iter(json.loads(answer)), None) for answer in answers]

    def check(self) -> None:
        if self.process.status:
            raise Failure(f"{self.process.label} ended: {self.process.stderr}")

    def refresh(self) -> None:
        with self._asking:
            ledger = self.ask("ledger")
            self.received = ledger["received"]
            for entry in ledger["sent"]:
                self.streams[entry["stream"]].update(entry)

    def stop(self) -> None:
        self.ask("stop")

    def shut(self) -> None:
        """Take an account that no later arrival can outdate."""
        self.ask("shut")
        self.refresh()

    def add(self, commands: dict[Stream, Command]) -> None:
        with self._asking:
            self.streams.update((stream.id, stream) for stream in commands)
            self.ask_all(list(commands.values()))


@dataclass
class Socket:
    program: Program
    index: int
    address: Address
    deadline_ms: int

    def pause(self) -> None:
        self.program.ask("pause", self.index, 1)

    def resume(self) -> None:
        self.program.ask("pause", self.index, 0)

    def watch(self) -> None:
        """Ask for events about the peers that it sends to from now on."""
        self.program.ask("watch", self.index)

    def peer_events(self) -> int:
        return int(self.program.ask("events", self.index))


class Traffic:
    """All streams of a test. finish() accounts for each of their datagrams."""

    def __init__(self, *guests: Guest, seed: int = 0,
                 first_port: int = FIRST_PORT) -> None:
        self.streams: list[Stream] = []
        self._first_port = first_port
        self._ids = itertools.count(seed % 2**31)
        self._lives: list[Program] = []
        self._running: dict[Guest, Program] = {}
        self._senders: dict[Stream, Program] = {}
        for guest in guests:
            self.join(guest)

    def join(self, guest: Guest, cgroup: str = "") -> None:
        """cgroup is the directory of one for the guest's program to run in."""
        self._running[guest] = Program(guest, len(self._lives),
                                       self._first_port, cgroup)
        self._lives.append(self._running[guest])

    def bind(self, guest: Guest, addr: str = "", rcvbuf: int = 0,
             deadline_ms: int = 0) -> Socket:
        """Ports count up from the same number in each of a guest's lives."""
        return self.bind_many(guest, 1, addr, rcvbuf, deadline_ms)[0]

    def bind_many(self, guest: Guest, count: int, addr: str = "",
                  rcvbuf: int = 0, deadline_ms: int = 0) -> list[Socket]:
        program = self._running[guest]
        addresses = [(addr or guest.addr, next(program.ports))
                     for _ in range(count)]
        program.bound.update(addresses)
        indexes = program.ask_all([("bind", *address, rcvbuf, deadline_ms)
                                   for address in addresses])
        return [Socket(program, index, address, deadline_ms)
                for index, address in zip(indexes, addresses)]

    def send(self, source: Socket, to: Socket | Address,
             sizes: tuple[int, int] = (0, 20000), count: int = ENDLESS,
             window: int = 16, burst: tuple[int, int] | None = None,
             gap_ms: float = 20) -> Stream:
        """Start a stream that keeps window datagrams unresolved.

        With burst it sends that many, waits for their reports, and is silent
        for up to gap_ms.
        """
        return self.send_many([(source, to)], sizes, count, window, burst,
                              gap_ms)[0]

    def send_many(self, pairs: Sequence[tuple[Socket, Socket | Address]],
                  sizes: tuple[int, int], count: int = ENDLESS,
                  window: int = 16, burst: tuple[int, int] | None = None,
                  gap_ms: float = 20) -> list[Stream]:
        """Start a stream for each source and destination, from one guest."""
        program = pairs[0][0].program
        pace = (*burst, int(gap_ms * 1000)) if burst else (window, window, 0)
        commands: dict[Stream, Command] = {}
        for source, to in pairs:
            address = to.address if isinstance(to, Socket) else to
            stream = Stream(next(self._ids), source.address, address,
                            bool(source.deadline_ms))
            commands[stream] = ("send", source.index, *address, stream.id,
                                *sizes, count, *pace)
        program.add(commands)
        self._senders.update(dict.fromkeys(commands, program))
        self.streams += commands
        return list(commands)

    def orphan(self, sockets: Sequence[Socket]) -> int:
        """Close sockets of one guest, and count those with data left."""
        program = sockets[0].program
        left = program.ask_all([("close", each.index) for each in sockets])
        program.refresh()
        closed = {each.address for each in sockets}
        for stream in program.streams.values():
            stream.orphaned |= stream.source in closed
        return sum(map(bool, left))

    def both_ways(self, a: Guest, b: Guest, **options: Any) -> None:
        """Bind a socket on each guest, and start a stream from each."""
        ends = self.bind(a), self.bind(b)
        parallel(lambda pair: self.send(pair[0], pair[1], **options),
                 (ends, ends[::-1]))

    def counters(self, guest: Guest) -> dict[str, int]:
        """Much faster than Guest.info()."""
        return dict(self._running[guest].ask("counters"))

    def longest_stall(self, guest: Guest) -> float:
        """The most seconds without a datagram to read, since the last call.

        The guest measures it, so the harness's own delays are no part of it.
        """
        return int(self._running[guest].ask("stall")) / 1e6

    def links_up(self, guest: Guest) -> int:
        counters = self.counters(guest)
        return (counters["links_up"] - counters["links_dropped"]
                - counters["links_idled"])

    def _link(self, guest: Guest, peer: Guest) -> Any:
        return next((link for link in self._running[guest].ask("links")
                     if link["to"] == peer.addr), None)

    def path(self, guest: Guest, peer: Guest) -> Path | None:
        """Like paths.current_path(), for one connection, but much faster."""
        link = self._link(guest, peer)
        return path_of(link) if link else None

    def is_silent(self, guest: Guest, peer: Guest) -> bool:
        """Whether a link is up on a path that has missed its probe."""
        link = self._link(guest, peer)
        return bool(link and link["silent"])

    def reset(self, guest: Guest, peer: str) -> int:
        """Drop the links to an address, and return how many there were."""
        return self.reset_many(guest, [peer])

    def reset_many(self, guest: Guest, peers: Sequence[str]) -> int:
        return sum(map(int, self._running[guest].ask_all(
            [("reset", peer) for peer in peers])))

    def live(self) -> list[Stream]:
        """The streams whose senders still run."""
        return [stream for stream in list(self.streams)
                if self._senders[stream] in list(self._running.values())]

    def refresh(self, streams: Iterable[Stream]) -> None:
        parallel(Program.refresh, {self._senders[s] for s in streams})

    def wait(self, streams: Iterable[Stream], done: Callable[[Stream], Any],
             what: str) -> None:
        """Wait until done() has been true of each stream."""
        waiting = list(streams)

        def probe() -> bool:
            # A receiver that failed a check would leave its sender waiting.
            for program in list(self._running.values()):
                program.check()
            self.refresh(waiting)
            waiting[:] = [stream for stream in waiting if not done(stream)]
            return not waiting

        try:
            wait_for(probe, what)
        except Timeout as timeout:
            raise Timeout("\n".join(
                map(str, [timeout, *waiting[:20], *self.states()]))) from None

    def states(self) -> list[str]:
        """What each guest's module shows, for the text of a failure."""
        return [f"{guest.name}: " + guest.run("rdg info").output[:3000]
                for guest in list(self._running)]

    def advance(self, streams: Iterable[Stream] | None = None,
                by: int = 1) -> None:
        """Wait for the delivery of datagrams that are yet to be sent."""
        chosen = list(streams or (s for s in self.live() if not s.ended))
        self.refresh(chosen)
        goals = {stream: stream.accepted + by for stream in chosen}
        self.wait(chosen, lambda stream: stream.delivered_to >= goals[stream],
                  "traffic to flow")

    def settle(self, *streams: Stream) -> None:
        self.wait(streams, lambda s: s.settled or s.abandoned or s.orphaned,
                  "every datagram's verdict")

    def _await_orphans(self) -> None:
        """Only its receiver can tell that an orphan has been delivered."""
        waiting = {stream.id: stream for stream in self.streams
                   if stream.orphaned and stream.unjudged}

        def probe() -> bool:
            wanted = {stream.destination for stream in waiting.values()}
            for program in self._running.values():
                if program.bound.isdisjoint(wanted):
                    continue
                program.refresh()
                for entry in program.received:
                    stream = waiting.get(entry["stream"])
                    if stream and entry["runs"][-1][1] >= stream.accepted:
                        del waiting[stream.id]
            return not waiting

        wait_for(probe, "the datagrams of closed sockets")

    def stop(self, *guests: Guest) -> None:
        """End these guests' streams, and wait for their verdicts."""
        programs = [self._running[guest] for guest in guests]
        parallel(Program.stop, programs)
        self.settle(*(s for p in programs for s in p.streams.values()))

    def leave(self, guest: Guest) -> None:
        """Take the last account of a guest that is about to lose its state."""
        program = self._running[guest]
        affected = [s for s in self.live() if s.destination in program.bound
                    or s.unbound and s.destination[0] == guest.addr]
        self.refresh(affected)
        for stream in affected:
            stream.restarts.append(Restart(program.life, stream.oldest))
        program.stop()
        program.shut()
        del self._running[guest]
        program.process.close_stdin()
        program.process.wait()

    def finish(self) -> collections.Counter[str]:
        """End all streams, check every outcome, and return their totals."""
        self.stop(*self._running)
        self._await_orphans()
        parallel(Program.shut, self._running.values())

        streams = {stream.id: stream for stream in self.streams}
        arrivals: dict[Stream, list[Arrival]] = collections.defaultdict(list)
        for program in self._lives:
            for entry in program.received:
                stream = streams.get(entry["stream"])
                if not stream or (entry["from"], entry["to"]) != (
                        "%s %d" % stream.source, "%s %d" % stream.destination):
                    raise Failure(f"{entry} was not sent that way: {stream}")
                arrivals[stream] += [Arrival(program.life, range(*run))
                                     for run in entry["runs"]]
        return sum((audit(stream, arrivals[stream])
                    for stream in self.streams), collections.Counter())

    def close(self) -> None:
        """Close all sockets, so that rdg can be unloaded."""
        while self._running:
            _, program = self._running.popitem()
            program.process.close_stdin()
            program.process.wait()
