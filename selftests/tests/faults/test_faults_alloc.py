# SPDX-License-Identifier: GPL-2.0
"""Allocations that fail while rdg dials, accepts, sends and receives."""

import itertools

from lib import Guest, note, test, wait_for
from lib.inject import KERNEL, Injector
from lib.links import PATIENT, aliases, connection, tune
from lib.traffic import Socket, Traffic

KINDS = "failslab", "fail_page_alloc"
# Reaches rdg's own allocations, and the first in the calls that it makes.
DEPTH = 7


@test(kernels=KERNEL, drivers=("rxe", "siw"))
def starved_ring(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT, ring_depth=4)
    traffic = Traffic(a, b)
    source, to = traffic.bind(a), traffic.bind(b)
    traffic.send(source, to, sizes=(20000, 70000), window=4)
    traffic.send(source, to, sizes=(16, 500))
    slab, pages = (Injector(b, kind, DEPTH) for kind in KINDS)

    for injectors in [pages], [slab], [pages, slab]:
        traffic.advance()
        before = traffic.counters(b)["rx_starved"]
        for injector in injectors:
            injector.fail_next(40)
        wait_for(lambda: all(injector.fired for injector in injectors),
                 "allocations to fail")
        assert traffic.counters(b)["rx_starved"] > before
    traffic.advance()
    traffic.finish()

    receiver = connection(b, a)
    assert receiver["starvations"] >= 3 and not receiver["drops"]
    wait_for(lambda: "starved" not in connection(b, a)["flags"], "a full ring")
    assert traffic.counters(a)["links_up"] == 1
    if a.driver == "rxe":
        assert not b.hw_counter("send_rnr_err")


@test(kernels=KERNEL, drivers=("rxe", "tcp"))
def each_allocation_in_turn(a: Guest, b: Guest) -> None:
    """Fail the nth allocation of a new connection on both sides, for all n."""
    tune(a, b, **PATIENT, ring_depth=4, frame_size=4096, reconnect_max_ms=10,
         keepalive_ms=0)
    # A request that b has no memory to answer is left to time out.
    tune(a, connect_timeout_ms=3000)
    addresses = aliases(1, 80)
    a.add_addresses(addresses)
    traffic = Traffic(a, b)
    to = traffic.bind(b)

    def deliver(source: Socket, size: int) -> None:
        stream = traffic.send(source, to, (size, size), count=1)
        stream.short_of_memory = True
        traffic.settle(stream)

    for kind in KINDS:
        injectors = [Injector(guest, kind, DEPTH) for guest in (a, b)]
        for n in itertools.count(1):
            source = traffic.bind(a, addresses.pop())
            # Polling many sockets would allocate, with rdg among the callers.
            source.pause()
            for injector in injectors:
                injector.fail_nth(n)
            deliver(source, 6000)
            beyond_the_last = not any(one.fired for one in injectors)
            while not all(injector.fired for injector in injectors):
                deliver(source, 20000)
            if beyond_the_last:
                break
        note(f"{kind}: {n - 1} allocations")

    traffic.finish()
    assert traffic.counters(a)["attempts_failed"]
    assert traffic.counters(b)["rx_starved"]
