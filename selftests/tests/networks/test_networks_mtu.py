# SPDX-License-Identifier: GPL-2.0
"""Paths that carry less than the ports do, and MTUs that change."""

from typing import Callable

from lib import Guest, drop, dropped, note, parallel, set_mtu, test, wait_for
from lib.links import PATIENT, await_mtu, await_state, connection, tune
from lib.program import snapshots, why
from lib.topology import VLAN, Subnets, add_vlan, send_large_packet, snmp
from lib.traffic import Socket, Traffic

LARGE = 65536, 65536
# The largest RDMA MTU whose packets fit in 1500 bytes.
NARROW = 1024


def hang_up(traffic: Traffic, ends: dict[Guest, Socket]) -> None:
    """Leave no link, so that whoever sends next dials."""
    (a, near), (b, far) = ends.items()
    assert traffic.reset(a, far.address[0]) == 1
    await_state(a, far.address[0], "idle")
    await_state(b, near.address[0], "idle")


def each_dials(traffic: Traffic, ends: dict[Guest, Socket],
               too_large: Callable[[], int]) -> None:
    """Whoever dials, all must arrive with no packet too large for the path."""
    a, b = ends
    for dialler, acceptor in (a, b), (b, a):
        for source, to in (dialler, acceptor), (acceptor, dialler):
            stream = traffic.send(ends[source], ends[to], LARGE, count=3)
            traffic.wait([stream], lambda s: s.settled or too_large(),
                         "large datagrams to arrive")
            assert stream.settled, f"{too_large()} packets were too large"
        near = connection(dialler, ends[acceptor].address[0])
        far = connection(acceptor, ends[dialler].address[0])
        assert "dialled" in near["flags"]
        assert near["mtu"] == far["mtu"] == NARROW, (near, far)
        hang_up(traffic, ends)
    assert not too_large()


def deliver_large(traffic: Traffic, source: Socket, to: Socket,
                  links: int) -> None:
    """Deliver large datagrams at the cost of no more than so many links."""
    def lost() -> int:
        return traffic.counters(source.program.guest)["links_dropped"]

    stream = traffic.send(source, to, LARGE, count=3)
    traffic.wait([stream], lambda s: s.settled or lost() > links,
                 "large datagrams to arrive")
    assert stream.settled, f"{lost()} links died: {stream}"
    note(f"links lost: {lost()}")


@test()
def narrow_vlan(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    near, far = parallel(add_vlan, (a, b))
    set_mtu(b, 1500, VLAN)
    traffic = Traffic(a, b)
    each_dials(traffic, {a: traffic.bind(a, near), b: traffic.bind(b, far)},
               lambda: dropped(b))
    assert traffic.finish()["delivered"] == 12

    send_large_packet(a, far)
    wait_for(lambda: dropped(b), "proof that b drops large packets")


@test()
def mtu_of_a_route(a: Guest, b: Guest, router: Guest) -> None:
    """Only a knows the path's MTU, as the dialler and as the acceptor."""
    tune(a, b, **PATIENT)
    subnets = Subnets(a, b, router)
    subnets.narrow(1500)
    subnets.set_route_mtu(a, 1500)
    traffic = Traffic(a, b)
    ends = {guest: traffic.bind(guest, subnets.address[guest])
            for guest in (a, b)}
    each_dials(traffic, ends,
               lambda: snmp(a, "FragFails") + snmp(router, "FragFails"))
    assert traffic.finish()["delivered"] == 12

    send_large_packet(b, subnets.address[a])
    wait_for(lambda: snmp(router, "FragFails"), "proof of the narrow path")


@test()
def mtu_from_icmp(a: Guest, b: Guest, router: Guest) -> None:
    """a's kernel learns the path's MTU while a link is up with a larger."""
    tune(a, b, **PATIENT)
    subnets = Subnets(a, b, router)
    traffic = Traffic(a, b)
    ends = {guest: traffic.bind(guest, subnets.address[guest])
            for guest in (a, b)}
    deliver_large(traffic, ends[a], ends[b], links=0)
    assert connection(a, subnets.address[b])["mtu"] == 4096

    subnets.narrow(1500)
    # rxe passes on no ICMP errors, so other traffic has to draw one.
    send_large_packet(a, subnets.address[b])
    wait_for(lambda: subnets.known_mtu(a) == 1500, "the router's ICMP error")
    deliver_large(traffic, ends[a], ends[b], links=1)
    assert connection(a, subnets.address[b])["mtu"] == NARROW
    hang_up(traffic, ends)

    def refused() -> int:
        return snmp(a, "FragFails") + snmp(router, "FragFails")

    before = refused()
    each_dials(traffic, ends, lambda: refused() - before)
    assert traffic.finish()["delivered"] == 18


@test()
def silent_black_hole(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    tune(a, ack_timeout=15)
    drop(b, match="meta length > 1500")
    traffic = Traffic(a, b)
    # It may take three links to suspect each of the two sizes that fail.
    deliver_large(traffic, traffic.bind(a), traffic.bind(b), links=8)
    assert dropped(b) and a.hw_counter("retry_exceeded_err")
    assert connection(a, b)["mtu"] <= NARROW
    why("mtu_black_hole", *snapshots(a, b))
    assert traffic.finish()["delivered"] == 3


@test()
def mtu_grows_again(a: Guest, b: Guest) -> None:
    """Only b knows of the changes, and a makes the links."""
    traffic = Traffic(a, b)
    traffic.send(traffic.bind(a), traffic.bind(b), LARGE, window=2)
    traffic.advance()
    assert connection(a, b)["mtu"] == 4096

    for mtu, rdma_mtu in (1000, 512), (9000, 4096):
        set_mtu(b, mtu)
        await_mtu(a, b, rdma_mtu)
        await_mtu(b, a, rdma_mtu)
        traffic.advance()
    traffic.finish()
