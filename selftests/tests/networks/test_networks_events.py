# SPDX-License-Identifier: GPL-2.0
"""rdg hears of changes when they happen, with no timeout to tell it."""

import contextlib
import time
from typing import Callable, ContextManager, Iterator

from lib import Guest, dropped, note, set_mtu, test, unplugged, wait_for
from lib.links import UNTIMED, connection, tune
from lib.topology import Subnets, ip, neighbour
from lib.traffic import Socket, Traffic

NEW_MAC = "52:54:00:00:ff:ff"
# After this many failures a pause lasts from 30 to 60 s, if it may.
FAILURES = 26
# Seconds. Less than such a pause, and than any timeout of UNTIMED.
BEFORE_ANY_TIMER = 25

Outage = Callable[[Guest], ContextManager[None]]


def deliver(traffic: Traffic, source: Socket, to: Socket) -> None:
    traffic.settle(traffic.send(source, to, (20000, 20000), count=3))


@contextlib.contextmanager
def ends_the_link(guest: Guest, peer: Guest | str) -> Iterator[None]:
    """What the block does must end a link that is up and silent."""
    def ended() -> bool:
        now = connection(guest, peer)
        return (now["state"], now["link_id"]) != ("up", link["link_id"])

    link = connection(guest, peer)
    assert link["state"] == "up", link
    yield
    wait_for(ended, f"{guest.name} to end the link", BEFORE_ANY_TIMER)


@contextlib.contextmanager
def without_address(guest: Guest) -> Iterator[None]:
    ip(guest, f"address delete {guest.addr}/15 dev eth0")
    yield
    guest.add_addresses([guest.addr])


def check_loss(a: Guest, b: Guest, outage: Outage) -> None:
    """The dialler and then the acceptor must drop a link in an outage."""
    tune(a, b, **UNTIMED)
    traffic = Traffic(a, b)
    source, to = traffic.bind(a), traffic.bind(b)
    deliver(traffic, source, to)
    for guest, peer, ends in (a, b, (source, to)), (b, a, (to, source)):
        assert ("dialled" in connection(guest, peer)["flags"]) == (guest is a)
        with contextlib.ExitStack() as until_ended:
            with ends_the_link(guest, peer):
                until_ended.enter_context(outage(guest))
        # The peer may not have heard, so it is for this side to dial.
        deliver(traffic, *ends)
    assert traffic.finish()["delivered"] == 9


def check_return(a: Guest, b: Guest, outage: Outage) -> None:
    """The end of an outage must cut a long pause between dials short."""
    def pausing() -> bool:
        entry = connection(a, b)
        return bool(entry["state"] == "backoff" and entry["state_ms"] > 500)

    tune(a, b, **UNTIMED)
    tune(a, reconnect_max_ms=10, ring_depth=4, frame_size=4096)
    tune(b, max_incoming=0)
    traffic = Traffic(a, b)
    stream = traffic.send(traffic.bind(a), traffic.bind(b), count=3)
    wait_for(lambda: traffic.counters(a)["attempts_failed"] >= FAILURES,
             "b to reject dials")
    tune(a, reconnect_max_ms=60000)
    wait_for(pausing, "a long pause")

    with outage(a):
        tune(b, max_incoming=1)
        assert not traffic.counters(a)["links_up"]
    wait_for(lambda: traffic.links_up(a), "a dial", BEFORE_ANY_TIMER)
    traffic.settle(stream)
    assert traffic.finish()["delivered"] == 3


@test()
def carrier_lost(a: Guest, b: Guest) -> None:
    check_loss(a, b, unplugged)


@test()
def carrier_back(a: Guest, b: Guest) -> None:
    check_return(a, b, unplugged)


@test()
def address_lost(a: Guest, b: Guest) -> None:
    check_loss(a, b, without_address)


@test()
def address_back(a: Guest, b: Guest) -> None:
    check_return(a, b, without_address)


@test()
def mtu_lowered(a: Guest, b: Guest) -> None:
    tune(a, b, **UNTIMED)
    traffic = Traffic(a, b)
    source, to = traffic.bind(a), traffic.bind(b)
    deliver(traffic, source, to)
    for guest, peer, mtu, rdma_mtu in (b, a, 1500, 1024), (a, b, 1000, 512):
        with ends_the_link(peer, guest), ends_the_link(guest, peer):
            set_mtu(guest, mtu)
        deliver(traffic, source, to)
        deliver(traffic, to, source)
        assert connection(a, b)["mtu"] == rdma_mtu
        assert not dropped(guest)
    assert traffic.finish()["delivered"] == 15


def check_next_hop(traffic: Traffic, guest: Guest, hop: str, source: Socket,
                   to: Socket) -> None:
    """An adapter goes on sending to the MAC that a link was made with."""
    with ends_the_link(guest, to.address[0]):
        ip(guest, f"neighbour replace {hop} dev eth0 lladdr {NEW_MAC}")
    ip(guest, f"neighbour delete {hop} dev eth0")
    deliver(traffic, source, to)


@test()
def neighbour_changed(a: Guest, b: Guest) -> None:
    """rdma_cm tells only a dialler of this."""
    tune(a, b, **UNTIMED)
    traffic = Traffic(a, b)
    source, to = traffic.bind(a), traffic.bind(b)
    deliver(traffic, source, to)
    check_next_hop(traffic, a, b.addr, source, to)
    assert "dialled" not in connection(b, a)["flags"]
    check_next_hop(traffic, b, a.addr, to, source)
    assert traffic.finish()["delivered"] == 9


@test()
def gateway_changed(a: Guest, b: Guest, router: Guest) -> None:
    """rdma_cm tells nobody of this."""
    tune(a, b, **UNTIMED)
    subnets = Subnets(a, b, router)
    traffic = Traffic(a, b)
    source, to = (traffic.bind(guest, subnets.address[guest])
                  for guest in (a, b))
    deliver(traffic, source, to)
    check_next_hop(traffic, a, subnets.gateway[a], source, to)
    assert traffic.finish()["delivered"] == 6


def change_mac_under_a_stream(a: Guest, b: Guest) -> None:
    """Left to itself, a's kernel would trust the old MAC for hours."""
    a.sysctl("net.ipv4.neigh.eth0.base_reachable_time_ms", 36000000)
    traffic = Traffic(a, b)
    stream = traffic.send(traffic.bind(a), traffic.bind(b), window=4)
    traffic.advance()
    ip(a, f"neighbour replace {b.addr} dev eth0 lladdr {b.macs[0]} "
       "nud reachable")

    ip(b, f"link set eth0 address {NEW_MAC}")
    start = time.monotonic()
    wait_for(lambda: neighbour(a, b.addr).get("lladdr") == NEW_MAC,
             "a to learn the new MAC", BEFORE_ANY_TIMER)
    traffic.advance([stream])
    note(f"the stream resumed within {time.monotonic() - start:.1f} s")
    assert traffic.counters(a)["links_up"] > 1
    traffic.finish()


@test()
def peer_changes_its_mac(a: Guest, b: Guest) -> None:
    """a has no timeout, so b must speak up although it has no data."""
    tune(a, b, **UNTIMED)
    change_mac_under_a_stream(a, b)


@test()
def peer_changes_its_mac_silently(a: Guest, b: Guest) -> None:
    """a hears no ARP request, so it must doubt a neighbour that is silent."""
    # b broadcasts none, and learns a's MAC from a's own requests.
    b.sysctl("net.ipv4.neigh.eth0.mcast_solicit", 0)
    tune(b, **UNTIMED)
    change_mac_under_a_stream(a, b)
    assert a.hw_counter("retry_exceeded_err")
