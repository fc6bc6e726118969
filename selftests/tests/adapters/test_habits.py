# SPDX-License-Identifier: GPL-2.0
"""Habits that only some adapters have, imitated by strict mode."""

from lib import Guest, drop, heal, note, parallel, wait_for
from lib.links import PATIENT, aliases, connection, tune
from lib.program import snapshots, why
from lib.strict import get, strict_test, switch
from lib.topology import ip
from lib.traffic import Traffic


@strict_test("erdma")
def ipv6_on_another_device(a: Guest, b: Guest) -> None:
    def add_roce(guest: Guest) -> str:
        address = guest.addr6.replace("::", ":6::")
        guest.run("modprobe macvlan")
        ip(guest, "link add other link eth0 up type macvlan mode bridge",
           f"address add {address}/64 dev other nodad")
        guest.run("rdma link add rxe0 type rxe netdev other")
        return address

    tune(a, b, **PATIENT)
    assert "cannot listen at 2001:db8::2" in b.log()
    # A device that comes after rdg must be admitted too.
    b.delete_device()
    b.add_device()
    _, far = parallel(add_roce, (a, b))
    for address, device in (b.addr, "siw0"), (far, "rxe0"):
        a.run(f"rdg ping -c 1 -W 0 {address}")
        assert connection(a, address)["device"] == device


@strict_test("irdma")
def dial_that_cannot_be_cancelled(a: Guest, b: Guest) -> None:
    """The connection goes on while the driver still has the old dial."""
    tune(b, **PATIENT)
    # The driver holds probes too. With these, only one follows the first dial.
    tune(a, failover_ms=60000, reconnect_max_ms=60000)
    switch(a, "hold_dials")
    drop(b, match="tcp dport 18640")
    traffic = Traffic(a, b)
    near, far = traffic.bind(a), traffic.bind(b)
    out = traffic.send(near, far, count=5)
    wait_for(lambda: get(a, "held_dials") == 2, "two dials to be given up")
    assert connection(a, b)["last_error"]["cause"] == "connect_timeout"

    tune(a, **PATIENT)
    traffic.settle(out, traffic.send(far, near, count=5))
    assert "dialled" in connection(b, a)["flags"]
    assert get(a, "held_dials") == 2
    switch(a, "hold_dials", False)
    heal(b)
    assert traffic.finish()["delivered"] == 10


@strict_test("qedr", "siw")
def timeout_called_busy(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    a.sysctl("net.ipv4.tcp_syn_retries", 1)
    drop(b, match="tcp dport 18640")
    traffic = Traffic(a, b)
    stream = traffic.send(traffic.bind(a), traffic.bind(b), count=1)
    error = wait_for(lambda: connection(a, b)["last_error"], "a timeout")
    # siw's own timeout would have its errno as the detail.
    assert (error["cause"], error["detail"]) == ("connect_timeout", 0), error
    why("lost_packets", *snapshots(a, b))
    heal(b)
    traffic.settle(stream)
    traffic.finish()


@strict_test("bnxt_re")
def slow_acknowledgements(a: Guest, b: Guest) -> None:
    def ack_timeouts() -> list[int]:
        a.run(f"rdg reset {b.addr}", check=False)
        a.run(f"rdg ping -c 1 -W 0 {b.addr}")
        return parallel(lambda guest: get(guest, "ack_timeout"), (a, b))

    assert ack_timeouts() == [17, 17]
    tune(a, b, ack_timeout=15)
    assert ack_timeouts() == [15, 15]


@strict_test("mlx5")
def mappings_fail(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(0, 200000), window=4)
    traffic.advance()
    switch(a, "fail_maps")
    traffic.advance(by=10)
    traffic.finish()
    assert get(a, "failed_maps")
    assert not traffic.counters(a)["links_dropped"]


@strict_test("confidential")
def few_bounce_buffers(a: Guest, b: Guest) -> None:
    """Full links would need 1.4 MiB each, and all of swiotlb's 64 MiB."""
    tune(a, b, **PATIENT)
    addresses = aliases(1, 64)
    b.add_addresses(addresses)
    traffic = Traffic(a, b)
    source = traffic.bind(a)
    for address in addresses:
        traffic.settle(traffic.send(source, traffic.bind(b, address),
                                    (20000, 20000), count=1))
    assert traffic.links_up(a) == len(addresses)
    for guest in a, b:
        note(f"{guest.name} has {get(guest, 'mapped_bytes')} bytes mapped")
        assert get(guest, "mapped_bytes") <= 16 << 20

    # At the budget a link is refused with a reason, and comes once it may.
    tune(a, max_bounce_kbytes=256)
    late = traffic.send(source, traffic.bind(b), count=1)
    wait_for(lambda: "max_bounce_kbytes" in a.log(), "the log to say so")
    tune(a, max_bounce_kbytes=16384)
    traffic.settle(late)
    assert traffic.finish()["delivered"] == len(addresses) + 1


@strict_test("erdma")
def address_moves_between_devices(a: Guest, b: Guest) -> None:
    """Unlike RoCE, iWARP has no GID that would go with the address."""
    address, = aliases(1, 1)
    tune(a, b, **PATIENT)
    b.run("modprobe macvlan")
    ip(b, "link add other link eth0 up type macvlan mode bridge")
    b.run("rdma link add siw1 type siw netdev other")
    b.sysctl("net.ipv4.conf.all.arp_ignore", 1)
    b.add_addresses([address])
    a.run(f"rdg ping -c 1 -W 0 {address}")
    assert connection(b, a)["device"] == "siw0"

    # No scan can find the address missing.
    ip(b, f"address add {address}/32 dev other",
       f"address delete {address}/15 dev eth0")
    ip(a, "neighbour flush dev eth0")
    a.run(f"rdg reset {address}")
    a.run(f"rdg ping -c 1 -W 0 {address}")
    assert connection(b, a)["device"] == "siw1"
