# SPDX-License-Identifier: GPL-2.0
"""A path that loses packets: all of them, some of them, or the large ones."""

import json

from lib import (Guest, drop, heal, netem, note, parallel, set_mtu, test,
                 wait_for)
from lib.links import (PATIENT, WR_FLUSH_ERR, Cables, await_mtu, await_state,
                       connection, is_cut, is_status, notice_cuts_quickly,
                       tune)
from lib.traffic import Traffic

DRIVERS = ("rxe", "siw", "tcp")


def cut_until_noticed(traffic: Traffic, cables: Cables, a: Guest, b: Guest,
                      times: int, one_way: bool = False) -> None:
    """Only cuts that a noticed for itself count, by its driver's word."""
    def failures() -> int:
        if a.driver == "rxe":
            return a.hw_counter("retry_exceeded_err")
        return traffic.counters(a)["links_dropped"]

    while times:
        traffic.advance()
        before = failures()
        if one_way:
            cables.drop(a, source=b)
        else:
            cables.cut(a, b)
        wait_for(lambda: not traffic.links_up(a), "the link to drop")
        times -= failures() > before
        cables.heal(a, b)
    traffic.advance()


def assert_cuts_were_named(a: Guest, b: Guest) -> None:
    causes = [entry["cause"] for entry in connection(a, b)["history"]]
    assert any(is_cut(a, cause) for cause in causes), causes
    assert not any(is_status(cause, WR_FLUSH_ERR) for cause in causes), causes


@test(drivers=DRIVERS)
def cuts(a: Guest, b: Guest) -> None:
    # A keepalive takes several times as long to notice as an adapter.
    times = 20 if a.driver == "rxe" else 2
    notice_cuts_quickly(a, b)
    cables = Cables(a, b)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, window=4)
    cut_until_noticed(traffic, cables, a, b, times)
    if a.driver == "rxe":
        assert traffic.counters(a)["retry_exceeded"] >= times
        assert traffic.counters(a)["flushes"]
    assert_cuts_were_named(a, b)
    traffic.finish()


@test(drivers=DRIVERS)
def lost_acks(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    cables = Cables(a, b)
    traffic = Traffic(a, b)
    traffic.send(traffic.bind(a), traffic.bind(b), sizes=(0, 2000))
    # Now and then a cut catches nothing that has arrived unacknowledged.
    for _ in range(10):
        cut_until_noticed(traffic, cables, a, b, 2, one_way=True)
        if traffic.counters(b)["rx_duplicates"]:
            break
    traffic.finish()
    assert traffic.counters(b)["rx_duplicates"]
    assert traffic.counters(a)["tx_retransmits"]
    assert_cuts_were_named(a, b)


@test(kernels=("stock-6.1", "stock-6.12"), drivers=("rxe", "tcp"))
def cuts_between_kernels(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    cables = Cables(a, b)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(0, 1 << 20), window=4)
    for one, other in (a, b), (b, a):
        cut_until_noticed(traffic, cables, one, other, 1)
        cut_until_noticed(traffic, cables, one, other, 1, one_way=True)
        assert_cuts_were_named(one, other)
    traffic.finish()


@test(drivers=DRIVERS)
def loss_reordering_and_duplication(a: Guest, b: Guest) -> None:
    def disturbed(guest: Guest) -> bool:
        queue, = json.loads(guest.run("tc -s -j qdisc show dev eth0").stdout)
        if guest.driver == "rxe":
            noticed = (guest.hw_counter("out_of_seq_request")
                       and guest.hw_counter("duplicate_request"))
        else:
            names, values = guest.read("/proc/net/netstat").split("\n")[:2]
            tcp = dict(zip(names.split(), values.split()))
            noticed = int(tcp["TCPOFOQueue"]) and int(tcp["TCPDSACKOldSent"])
        return bool(noticed and queue["drops"] >= 10)

    # What netem "reorders" is sent at once, ahead of the 2% that it delays.
    parallel(lambda guest: netem(
        guest, "loss 1% duplicate 1% delay 10ms reorder 98%"), (a, b))
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(0, 70000))
    traffic.both_ways(a, b, sizes=(0, 300))
    for guest in a, b:
        wait_for(lambda: traffic.advance(by=30) or disturbed(guest),
                 f"{guest.name} to meet each kind of damage")
    note(f"{traffic.finish()['delivered']} datagrams")


@test()
def unequal_mtus(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    set_mtu(b, 1500)
    traffic = Traffic(a, b)
    ends = {a: traffic.bind(a), b: traffic.bind(b)}
    for dialler, acceptor in (a, b), (b, a):
        for source, to in (dialler, acceptor), (acceptor, dialler):
            traffic.settle(traffic.send(ends[source], ends[to], count=3,
                                        sizes=(20000, 40000)))
        near = connection(dialler, acceptor)
        far = connection(acceptor, dialler)
        assert "dialled" in near["flags"]
        assert near["mtu"] == far["mtu"] == 1024
        assert near["last_error"] is None, near["last_error"]
        assert traffic.reset(a, b.addr) == 1
        await_state(a, b, "idle")
        await_state(b, a, "idle")
    assert traffic.counters(a)["links_up"] == 2
    traffic.finish()


@test()
def black_hole(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    drop(b, match="meta length > 1500")
    traffic = Traffic(a, b)
    source, to = traffic.bind(a), traffic.bind(b)
    traffic.settle(traffic.send(source, to, sizes=(0, 500), count=5))
    assert "black_hole" not in connection(a, b)["flags"]

    large = traffic.send(source, to, sizes=(8000, 8000), count=5)
    wait_for(lambda: "black_hole" in connection(a, b)["flags"], "the flag")
    assert a.hw_counter("retry_exceeded_err") >= 3
    traffic.settle(large)
    assert connection(a, b)["mtu"] <= 1024

    # The full size is tried again, and kept only once the path takes it.
    failures = a.hw_counter("retry_exceeded_err")
    tune(a, mtu_retry_ms=1000)
    traffic.send(source, to, sizes=(8000, 8000), window=2)
    wait_for(lambda: a.hw_counter("retry_exceeded_err") > failures, "a trial")
    traffic.advance()
    heal(b)
    await_mtu(a, b, 4096)
    traffic.advance()
    assert "black_hole" not in connection(a, b)["flags"]
    traffic.finish()
