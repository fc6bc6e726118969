# SPDX-License-Identifier: GPL-2.0
"""Rings that follow a connection's load, and windows that follow its path."""

from typing import Any

from lib import Guest, netem, parallel, test, wait_for
from lib.links import PATIENT, aliases, connection, tune
from lib.memory import KIB, MIB
from lib.traffic import Traffic
from lib.workspace import RELEASE

LIGHT, FULL = "light", "full"
RING_DEPTH = 32
SMALL = 0, 200
BULK = 30000, 70000
SMALLEST_WINDOW = 6


def size_of(link: Any) -> str | None:
    if link["state"] != "up":
        return None
    frame, depth = link["frame_size"], link["ring_depth"]
    if (frame, depth) == (4 * KIB, 8):
        return LIGHT
    # siw's full frames are shorter, so its ring has more of them.
    full = (frame * depth >= MIB if link["device"].startswith("siw")
            else (frame, depth) == (32 * KIB, RING_DEPTH))
    return FULL if full else None


def await_size(a: Guest, b: Guest, size: str) -> None:
    wait_for(lambda: size_of(connection(a, b)) == size, f"a {size} link")


def assert_no_faults(*guests: Guest) -> None:
    for guest in guests:
        counters = guest.info()["counters"]
        assert not counters["links_dropped"], guest.run("rdg info").output
        assert not counters["attempts_failed"], guest.run("rdg info").output


def grow(sender: Guest, receiver: Guest, thrifty: Guest) -> Traffic:
    """The sender dials. Only the thrifty guest has a reason to save memory."""
    tune(sender, receiver, **PATIENT)
    tune(thrifty, full_links=0)
    traffic = Traffic(sender, receiver)
    ends = traffic.bind(sender), traffic.bind(receiver)
    traffic.settle(traffic.send(*ends, SMALL, count=50))
    assert size_of(connection(sender, receiver)) == LIGHT
    other = receiver if thrifty is sender else sender
    assert "light" in connection(thrifty, other)["link_flags"]

    traffic.send(*ends, BULK)
    traffic.send(*ends[::-1], SMALL)
    await_size(sender, receiver, FULL)
    traffic.advance(by=5)
    assert traffic.counters(thrifty)["links_grown"] == 1
    return traffic


@test(drivers=("rxe", "siw"))
def sender_grows(a: Guest, b: Guest) -> None:
    grow(a, b, thrifty=a).finish()
    assert_no_faults(a, b)


@test(drivers=("rxe", "siw"))
def receiver_grows_and_shrinks(a: Guest, b: Guest) -> None:
    traffic = grow(a, b, thrifty=b)
    traffic.stop(a)
    await_size(a, b, LIGHT)
    traffic.advance(by=5)
    traffic.finish()
    assert traffic.counters(b)["links_shrunk"] == 1
    assert not traffic.counters(a)["links_shrunk"]
    assert_no_faults(a, b)


@test(kernels="stock-6.12", load=False)
def grows_for_the_release(a: Guest, b: Guest) -> None:
    a.module = RELEASE
    parallel(Guest.load_rdg, (a, b))
    grow(a, b, thrifty=b).finish()
    assert_no_faults(a, b)


@test()
def budget(a: Guest, b: Guest) -> None:
    """It has room for two full links, and five are busy."""
    def full() -> int:
        return [size_of(link) for link in b.info()["connections"]].count(FULL)

    tune(a, b, **PATIENT, send_depth=SMALLEST_WINDOW)
    tune(b, full_links=0, max_ring_kbytes=3000)
    addresses = aliases(1, 5)
    a.add_addresses(addresses)
    traffic = Traffic(a, b)
    server = traffic.bind(b)
    for address in addresses:
        traffic.send(traffic.bind(a, address), server, BULK, window=2)
    wait_for(lambda: full() == 2, "two links to grow")
    traffic.advance(by=5)
    links = traffic.counters(b)["links_up"]
    traffic.advance(by=5)
    assert full() == 2
    assert traffic.counters(b)["links_up"] == links

    tune(b, max_ring_kbytes=10000)
    wait_for(lambda: full() == 5, "the others to grow")
    traffic.finish()
    assert_no_faults(a, b)


def far_stream(a: Guest, b: Guest) -> Traffic:
    tune(a, b, **PATIENT)
    parallel(lambda guest: netem(guest, "delay 200ms"), (a, b))
    traffic = Traffic(a, b)
    traffic.send(traffic.bind(a), traffic.bind(b), BULK, window=32)
    return traffic


@test()
def window_grows_on_a_long_path(a: Guest, b: Guest) -> None:
    traffic = far_stream(a, b)
    wait_for(lambda: connection(a, b)["sends_in_flight"] > SMALLEST_WINDOW,
             "more frames in flight")
    assert SMALLEST_WINDOW <= connection(a, b)["send_window"] <= RING_DEPTH
    traffic.finish()


@test()
def chosen_window_is_kept(a: Guest, b: Guest) -> None:
    tune(a, send_depth=SMALLEST_WINDOW)
    traffic = far_stream(a, b)
    traffic.advance(by=10)
    for _ in range(3):
        assert connection(a, b)["send_window"] == SMALLEST_WINDOW
        traffic.advance()
    traffic.finish()
