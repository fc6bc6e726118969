# SPDX-License-Identifier: GPL-2.0
"""A short soak. "make soak" runs this test for longer."""

import errno
import os
import random

from lib import Failure, Guest, test
from lib.ledger import Arrival, Borrower, Restart, Stream, audit, audit_counter
from lib.soak import soak


def passes(error: int, may_have_arrived: bool, arrived: list[range],
           restart: Restart | None = None) -> bool:
    """Audit three datagrams, of which only the second may have failed."""
    stream = Stream(0, ("", 0), ("", 0), deadline=False, accepted=3, oldest=3,
                    ended=True, restarts=[restart] if restart else [],
                    verdicts=[[0, 1, 0, 0], [1, 2, error, may_have_arrived],
                              [2, 3, 0, 0]])
    try:
        audit(stream, [Arrival(*life) for life in enumerate(arrived)])
    except Failure:
        return False
    return True


@test(load=False)
def audit_rejects_untrue_accounts() -> None:
    gap, whole = [range(1), range(2, 3)], [range(2), range(2, 3)]
    restart = Restart(life=0, oldest=1)
    assert passes(0, False, whole)
    assert not passes(0, False, gap)
    assert not passes(0, False, [range(2), range(1, 3)])
    assert not passes(errno.ETIMEDOUT, False, gap)
    assert passes(errno.ECONNREFUSED, False, gap, restart)
    assert not passes(errno.ECONNREFUSED, False, gap)
    assert not passes(errno.ECONNREFUSED, False, whole, restart)
    assert passes(errno.ECONNRESET, True, whole, restart)
    assert not passes(errno.ECONNRESET, True, gap)
    assert not passes(errno.ECONNRESET, True, gap, Restart(life=0, oldest=2))


@test(load=False)
def audit_misses_no_orphan() -> None:
    def passes_with(*arrived: range) -> bool:
        stream = Stream(0, ("", 0), ("", 0), deadline=False, accepted=4,
                        oldest=1, ended=True, orphaned=True,
                        verdicts=[[0, 1, 0, 0]])
        try:
            audit(stream, [Arrival(0, indexes) for indexes in arrived])
        except Failure:
            return False
        return True

    assert passes_with(range(4))
    assert not passes_with(range(3))
    assert not passes_with(range(2), range(3, 4))
    assert not passes_with(range(3), range(2, 4))


@test(load=False)
def audit_rejects_inexact_counters() -> None:
    def explains(value: int, *found: list[int], doubts: int = 0) -> bool:
        adders = [Borrower(0, ("", 0), ("", 0), found=each) for each in found]
        adders[0].doubts = doubts
        try:
            audit_counter(value, adders)
        except Failure:
            return False
        return True

    assert explains(3, [0, 2], [1])
    # An add took effect twice, was lost, or was not atomic.
    assert not explains(4, [0, 3], [1])
    assert not explains(2, [0, 2], [1])
    assert not explains(3, [0, 1], [1])
    assert explains(3, [0, 2], [1], doubts=1)
    assert explains(4, [0, 3], [1], doubts=1)
    assert not explains(5, [0, 4], [1], doubts=1)


def seed() -> int:
    return int(os.environ.get("RDG_SOAK_SEED") or random.getrandbits(32))


@test(guests=4, cpus=2, nics=2)
def random_faults(*guests: Guest) -> None:
    # However few the seconds, it goes on until it has had each kind of fault.
    seconds = os.environ.get("RDG_SOAK_SECONDS") or 20
    paths = os.environ.get("RDG_SOAK_PATHS") or "all"
    assert paths in ("all", "one"), f"PATHS is all or one, not {paths}"
    soak(guests, float(seconds), seed(), one_path=paths == "one")


@test()
def each_fault_once(a: Guest, b: Guest) -> None:
    """Small enough for KASAN, under which four guests swamp two cores."""
    soak([a, b], 0, seed(), one_path=True)
