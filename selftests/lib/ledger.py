# SPDX-License-Identifier: GPL-2.0
"""Accounting for every datagram and every add, from what both ends saw."""

import collections
import errno
from dataclasses import dataclass, field
from typing import Any, Sequence

from .watch import Failure

Address = tuple[str, int]


@dataclass
class Restart:
    """A receiver ended while datagrams from oldest on had no verdict."""
    life: int
    oldest: int


@dataclass
class Arrival:
    """Datagrams that one run of the traffic program, its life, has read."""
    life: int
    indexes: range


@dataclass(eq=False)
class Stream:
    id: int
    source: Address
    destination: Address
    deadline: bool
    # The sender's latest account; see traffic_send.c.
    accepted: int = 0
    oldest: int = 0
    ended: bool = False
    blocked: bool = False
    verdicts: list[list[int]] = field(default_factory=list)
    # What may excuse a failure, or the lack of a verdict.
    restarts: list[Restart] = field(default_factory=list)
    unbound: bool = False
    abandoned: bool = False
    short_of_memory: bool = False
    # Its socket was closed, so no more verdicts come. The rest must arrive.
    orphaned: bool = False

    def __str__(self) -> str:
        return (f"stream {self.id} from {self.source} to {self.destination} "
                f"({self.oldest} of {self.accepted} resolved)")

    def update(self, entry: Any) -> None:
        self.accepted, self.oldest = entry["accepted"], entry["oldest"]
        self.ended, self.blocked = entry["ended"], entry["blocked"]
        self.verdicts = entry["verdicts"]

    @property
    def settled(self) -> bool:
        return self.ended and self.oldest == self.accepted

    @property
    def delivered_to(self) -> int:
        """One more than the last datagram that was confirmed."""
        return max((end for _, end, error, _ in self.verdicts if not error),
                   default=0)

    @property
    def unjudged(self) -> set[int]:
        """The datagrams that have no verdict."""
        return set(range(self.oldest, self.accepted)).difference(
            *(range(first, end) for first, end, _, _ in self.verdicts))

    def failed(self, reason: int) -> int:
        return sum(end - first for first, end, error, _ in self.verdicts
                   if error == reason)


@dataclass(eq=False)
class Borrower:
    """A socket that makes transfers on one region."""
    region: int
    source: Address
    destination: Address
    # Its latest account; see traffic/borrow.c. An add counts as a round.
    rounds: int = 0
    pending: int = 0
    error: int = 0
    doubts: int = 0
    timeouts: int = 0
    moved: int = 0
    found: list[int] = field(default_factory=list, repr=False)
    # What may excuse its error.
    lender_left: bool = False

    def update(self, entry: Any) -> None:
        vars(self).update(entry)


def _lost_to_a_restart(stream: Stream, arrivals: list[Arrival],
                       indexes: range) -> bool:
    """Whether they fall between a receiver's end and its successor's first."""
    for restart in stream.restarts:
        resumed = min((arrival.indexes.start for arrival in arrivals
                       if arrival.life > restart.life),
                      default=stream.accepted)
        if restart.oldest <= indexes.start < resumed:
            indexes = range(resumed, indexes.stop)
    return not indexes


def _is_true(stream: Stream, arrivals: list[Arrival], indexes: range,
             error: int, may_have_arrived: bool) -> bool:
    if error == errno.ETIMEDOUT:
        # The sender has checked each one's age.
        return stream.deadline
    restarted = _lost_to_a_restart(stream, arrivals, indexes)
    if error == errno.ECONNREFUSED:
        return not may_have_arrived and (stream.unbound or restarted)
    return error == errno.ECONNRESET and may_have_arrived and restarted


def audit(stream: Stream, arrivals: list[Arrival]) -> collections.Counter[str]:
    """Count the outcomes, and fail unless each is true."""
    def insist(condition: object, complaint: str) -> None:
        if not condition:
            raise Failure(f"{stream}: {complaint}\nverdicts {stream.verdicts}"
                          f"\n{arrivals}\n{stream.restarts}")

    arrived: set[int] = set()
    end = 0
    for arrival in sorted(arrivals, key=lambda arrival: arrival.life):
        insist(arrival.indexes.start >= end, f"{arrival} came twice or late")
        arrived.update(arrival.indexes)
        end = arrival.indexes.stop
    insist(end <= stream.accepted, "more arrived than was sent")
    insist(stream.settled or stream.abandoned or stream.orphaned,
           "some have no verdict")

    outcomes: collections.Counter[str] = collections.Counter()
    for first, end, error, may_have_arrived in stream.verdicts:
        indexes = range(first, end)
        outcome = errno.errorcode[error] if error else "delivered"
        outcomes[outcome] += len(indexes)
        # Without memory for a confirmation, rdg reports an overflow.
        if not error or error == errno.EOVERFLOW and stream.short_of_memory:
            insist(arrived.issuperset(indexes),
                   f"{indexes} were confirmed, but not all arrived")
            continue
        insist(may_have_arrived or arrived.isdisjoint(indexes),
               f"{indexes} failed for certain, but some arrived")
        insist(_is_true(stream, arrivals, indexes, error,
                        bool(may_have_arrived)),
               f"nothing explains {outcome} for {indexes}")
    if stream.orphaned:
        orphans = stream.unjudged
        insist(arrived.issuperset(orphans), "some orphans did not arrive")
        outcomes["delivered after close"] += len(orphans)
    return outcomes


def audit_counter(value: int,
                  adders: Sequence[Borrower]) -> collections.Counter[str]:
    """Fail unless adds of 1 explain a counter's last value exactly.

    Each add that took effect found another of the numbers below that value.
    Only a failure that may have begun can stand for one that nobody found.
    """
    def insist(condition: object, complaint: str) -> None:
        if not condition:
            raise Failure(f"a counter ended at {value}, but {complaint}: "
                          f"{adders}")

    found = [number for adder in adders for number in adder.found]
    doubts = sum(adder.doubts for adder in adders)
    insist(len(set(found)) == len(found), "two adds found the same number")
    insist(max(found, default=-1) < value, "an add found at least that")
    insist(value <= len(found) + doubts,
           f"only {len(found)} adds succeeded, and {doubts} may have begun")
    return collections.Counter({
        "adds": len(found), "adds in doubt": doubts,
        "of those carried out": value - len(found),
        "timeouts": sum(adder.timeouts for adder in adders),
        "counters without doubt" if not doubts else "counters in doubt": 1})
