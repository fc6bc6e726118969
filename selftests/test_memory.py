# SPDX-License-Identifier: GPL-2.0
"""What sockets cost in memory."""

from lib import Guest, note, test, wait_for
from lib.links import PATIENT, aliases, connection, tune
from lib.memory import KIB, MIB, available
from lib.traffic import Traffic


@test(kernels=("stock-6.1", "stock-6.12"))
def unread_socket(a: Guest, b: Guest) -> None:
    """On stock kernels, because KASAN would inflate the figures."""
    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    source = traffic.bind(a)
    other = traffic.send(source, traffic.bind(b), (0, 65536), burst=(1, 8))
    traffic.advance(by=100)

    for size in 0, 1, 64 * KIB:
        before = available(b)
        unread = traffic.bind(b, rcvbuf=256 * KIB)
        unread.pause()
        flood = traffic.send(source, unread, (size, size), window=1000000)
        traffic.wait([flood], lambda flood: flood.blocked and flood.oldest,
                     "the sender's buffer to fill")
        port = unread.address[1]
        wait_for(lambda: (port, "full") in [
            (stall["port"], stall["reason"])
            for stall in connection(a, b)["stalls"]], "the receiver's to fill")
        traffic.advance([other], by=50)

        cost = before - available(b)
        note(f"{size} B: {flood.oldest} unread datagrams of {flood.accepted} "
             f"cost {cost // KIB} KiB")
        assert cost < MIB
        assert 128 * KIB < flood.oldest * (size + 64) <= 257 * KIB
        unread.resume()
        traffic.stop(a)
        other = traffic.send(source, other.destination, (0, 65536),
                             burst=(1, 8))
    traffic.finish()
    assert traffic.counters(a)["links_up"] == 1


@test()
def pages_are_reused(a: Guest, b: Guest) -> None:
    def allocations() -> list[int]:
        return [traffic.counters(guest)["allocations"] for guest in (a, b)]

    def completed() -> bool:
        count = traffic.counters(a)
        return (count["tx_completions"]
                >= count["tx_frames"] - count["tx_control_frames"])

    def deliver() -> None:
        traffic.settle(traffic.send(source, to, (size, size), count=1))
        wait_for(completed, "the device to finish with the pages")
        wait_for(lambda: not any(entry["recv_datagrams"]
                                 for entry in b.info()["sockets"]), "a read")

    tune(a, b, **PATIENT, keepalive_ms=0)
    traffic = Traffic(a, b)
    source, to = traffic.bind(a), traffic.bind(b)
    size, rounds = 300 * KIB, 4
    # A socket keeps spares only while it has other datagrams on their way.
    silent, = aliases(1, 1)
    traffic.send(source, (silent, 4000), (MIB, MIB), count=1).abandoned = True

    start = allocations()
    deliver()
    first = allocations()
    for _ in range(rounds):
        deliver()
    for before, once, end in zip(start, first, allocations()):
        assert end - once < rounds * (once - before) / 2, (before, once, end)
    traffic.finish()
