# SPDX-License-Identifier: GPL-2.0
"""What sockets cost in memory."""

from lib import Guest, note, test, wait_for
from lib.agent import Process
from lib.cases import run_cases
from lib.links import PATIENT, aliases, connection, tune
from lib.memory import KIB, MIB, available
from lib.traffic import Traffic

# KASAN would inflate the figures.
STOCK = "stock-6.12"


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

    def deliver() -> None:
        traffic.settle(traffic.send(source, to, (size, size), count=1))
        wait_for(lambda: not connection(a, b)["sends_in_flight"],
                 "the device to finish with the pages")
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


def memory_cases(options: str, near: Guest, far: Guest) -> None:
    tune(near, far, **PATIENT)
    run_cases(f"memory_test {options}", near, far)


@test(kernels=STOCK)
def large_orphans(a: Guest, b: Guest) -> None:
    memory_cases("-v large", a, b)


@test(kernels=STOCK)
def tiny_orphans(a: Guest, b: Guest) -> None:
    memory_cases("-v tiny", a, b)


@test(kernels=STOCK)
def lone_orphans(a: Guest, b: Guest) -> None:
    memory_cases("-v lone", a, b)


@test(kernels=STOCK)
def passing_orphans(a: Guest, b: Guest) -> None:
    memory_cases("-t delivered_orphans_make_room", a, b)


@test(kernels=STOCK)
def quota_of_many_sockets(a: Guest, b: Guest) -> None:
    memory_cases("-t quota_after_sending -t quota_after_receiving "
                 "-t quota_after_closing", a, b)


@test(kernels=STOCK)
def cgroups(a: Guest, b: Guest) -> None:
    a.run(f"modprobe brd rd_nr=1 rd_size={64 * MIB // KIB}")
    memory_cases("-T pays_true_sizes -f cgroup", a, b)
    a.run("rmmod brd")


@test(kernels=STOCK)
def true_sizes(a: Guest, b: Guest) -> None:
    """Apart, because what other cases free late would hide some cost."""
    memory_cases("-t pays_true_sizes", a, b)


@test(kernels=STOCK)
def local_cgroups(a: Guest, _: Guest) -> None:
    """A local datagram is always copied, and in its sender's context."""
    memory_cases("-t pays_true_sizes -t limit_of_ancestor", a, a)


def leave_marks(sender: Guest, receiver: Guest) -> None:
    """Send on each lane to many short-lived ports, behind a stuck datagram."""
    lanes, ports, batch, limit = 32, 4000, 250, 2 * MIB
    frames = int(sender.read("/proc/sys/net/rdg/ring_depth"))

    def order(process: Process, first: int, count: int) -> None:
        process.send(f"{first} {count}\n")
        process.expect("done")

    def stuck() -> int:
        return sum(stall["reason"] == "full"
                   for entry in sender.info()["connections"]
                   for stall in entry["stalls"])

    # The quota holds a batch, but not the marks of all batches.
    tune(sender, receiver, **PATIENT, max_user_kbytes=6 * MIB // KIB)
    sink = receiver.spawn(f"marks receive {receiver.addr}")
    sink.expect("done")
    source = sender.spawn(f"marks send {sender.addr} {receiver.addr}")
    source.expect("done")
    wait_for(lambda: stuck() == lanes, "a stuck datagram on each lane")

    before = available(receiver)
    for first in range(5000, 5000 + ports, batch):
        order(sink, first, batch)
        order(source, first, batch)
    order(sink, 4001, 1)
    note(f"{(before - available(receiver)) // KIB} KiB at the end of the load")

    # Between guests, the last marks go when later frames return credits.
    for _ in range(frames):
        order(source, 4001, 1)
    # Closed sockets are freed a little later.
    try:
        wait_for(lambda: before - available(receiver) < limit, "marks to go",
                 timeout=60)
    finally:
        note(f"{(before - available(receiver)) // KIB} KiB are left")
    assert stuck() == lanes
    assert (receiver.info()["counters"]["rx_datagrams"]
            == lanes * (ports + frames) + 1)


@test(kernels=STOCK)
def local_marks(a: Guest, _: Guest) -> None:
    leave_marks(a, a)


@test(kernels=STOCK)
def remote_marks(a: Guest, b: Guest) -> None:
    leave_marks(a, b)
