# SPDX-License-Identifier: GPL-2.0
"""VLANs, routers, bonds and long distances."""

import time

from lib import Guest, netem, note, parallel, test, wait_for
from lib.links import PATIENT, connection, notice_cuts_quickly, tune
from lib.topology import (VLAN, Subnets, active_port, add_bond, add_vlan, ip,
                          set_active_port, snmp)
from lib.traffic import Traffic


def received(guest: Guest, interface: str) -> int:
    return int(guest.read(f"/sys/class/net/{interface}/statistics/rx_bytes"))


def assert_flows_through(traffic: Traffic, guest: Guest,
                         interface: str) -> None:
    """For streams whose datagrams have at least 1000 bytes."""
    before = received(guest, interface)
    traffic.advance(by=20)
    assert received(guest, interface) - before >= 20 * 1000


def assert_can_connect(guest: Guest) -> None:
    """One packet that rxe cannot send from QP1 stops that for good."""
    qp1 = guest.run(f"rdma resource show qp link {guest.device}/1 lqpn 1")
    assert "state RTS" in qp1.stdout, f"{guest.name}: {qp1.stdout}"


@test()
def vlan_made_again(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    near, far = parallel(add_vlan, (a, b))
    traffic = Traffic(a, b)
    ends = traffic.bind(a, near), traffic.bind(b, far)
    for source, to in ends, ends[::-1]:
        traffic.send(source, to, (1000, 20000), window=4)
    assert_flows_through(traffic, b, VLAN)

    ip(b, f"link delete {VLAN}")
    wait_for(lambda: not any(parallel(traffic.links_up, (a, b))),
             "the link to drop")
    add_vlan(b)
    assert_can_connect(b)
    assert_flows_through(traffic, b, VLAN)
    traffic.finish()


@test()
def routed_subnets(a: Guest, b: Guest, router: Guest) -> None:
    tune(a, b, **PATIENT)
    subnets = Subnets(a, b, router)
    before = snmp(router, "ForwDatagrams")
    traffic = Traffic(a, b)
    ends = [traffic.bind(guest, subnets.address[guest]) for guest in (a, b)]
    for source, to in ends, ends[::-1]:
        traffic.settle(traffic.send(source, to, (65536, 65536), count=5))
    assert connection(a, subnets.address[b])["mtu"] == 4096
    assert snmp(router, "ForwDatagrams") - before >= 10 * 65536 // 4096
    assert not traffic.counters(a)["links_dropped"]
    assert traffic.finish()["delivered"] == 10


@test(cpus=2, nics=(1, 2))
def bond_changes_port(a: Guest, b: Guest) -> None:
    add_bond(b)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(1000, 20000), window=4)
    assert_flows_through(traffic, b, "eth0")
    for port in "eth1", "eth0":
        set_active_port(b, port)
        assert_flows_through(traffic, b, port)
    traffic.finish()


@test(cpus=2, nics=(1, 2))
def bond_loses_its_port(a: Guest, b: Guest) -> None:
    """Until the bond switches, whatever b's device sends is refused."""
    # The delay gives rdg ample time to provoke rxe, if it is going to.
    add_bond(b, "downdelay 1000")
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(1000, 20000), window=4)
    assert_flows_through(traffic, b, "eth0")

    ip(b, "link set eth0 down")
    wait_for(lambda: active_port(b) == "eth1", "the bond to switch")
    assert "disabling it in 1000 ms" in b.log()
    note(f"the bond refused {b.hw_counter('send_err')} packets")
    assert_can_connect(b)
    assert_flows_through(traffic, b, "eth1")
    assert traffic.counters(b)["links_up"] > 1
    traffic.finish()


@test()
def long_round_trips(a: Guest, b: Guest) -> None:
    """With the default settings."""
    def setbacks() -> int:
        counters = traffic.counters(a)
        return counters["attempts_failed"] + counters["links_dropped"]

    parallel(lambda guest: netem(guest, "delay 500ms"), (a, b))
    traffic = Traffic(a, b)
    source, to = traffic.bind(a), traffic.bind(b)
    # The first datagram needs a link, and the second that the link lasts.
    for _ in range(2):
        start = time.monotonic()
        stream = traffic.send(source, to, (100, 100), count=1)
        # From the eighth on, some dials get longer whatever the setting.
        traffic.wait([stream], lambda s: s.settled or setbacks() >= 6,
                     "a datagram to arrive")
        assert stream.settled, connection(a, b)
        assert time.monotonic() - start >= 1
    note(f"{setbacks()} dials or links failed")
    assert traffic.finish()["delivered"] == 2
