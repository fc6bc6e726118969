# SPDX-License-Identifier: GPL-2.0
"""What administrators and other programs do to a host that runs rdg."""

from lib import Guest, parallel, test, wait_for
from lib.links import (PATIENT, connection, notice_cuts_quickly, resources,
                       tune)
from lib.topology import ip
from lib.traffic import LABEL, Traffic

SERVICE_PORT = 18640
DAY = 86400


@test(load=False)
def port_taken(a: Guest, b: Guest) -> None:
    """rdma_cm's error depends on the address that the other program bound."""
    for guest, address in (a, "0.0.0.0"), (b, b.addr):
        guest.spawn(f"rping -s -a {address} -p {SERVICE_PORT}")
        wait_for(lambda: any("LISTEN" in line and f":{SERVICE_PORT}" in line
                             for line in resources(guest, "cm_id")),
                 "rping to listen")
        # Loading with the remedy first also builds the module.
        guest.load_rdg(port=SERVICE_PORT + 1)
    a.run(f"rdg ping -c 1 -W 0 {b.addr}")

    for guest in a, b:
        guest.unload_rdg()
        insmod = guest.run(f"insmod {guest.modules}/rdg.ko", check=False)
        assert insmod.status
        assert any(f"port {SERVICE_PORT}" in line and "port=" in line
                   for line in guest.log().splitlines()), (
            f"{insmod.stderr}{guest.log()}")


@test()
def address_removed_and_added(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, window=4)
    for guest in a, b:
        traffic.advance()
        ip(guest, f"address delete {guest.addr}/15 dev eth0")
        wait_for(lambda: not any(parallel(traffic.links_up, (a, b))),
                 "the link to drop")
        guest.add_addresses([guest.addr])
    traffic.advance()
    traffic.finish()


@test()
def tentative_address(a: Guest, b: Guest) -> None:
    def tentative() -> bool:
        return address in b.run("ip -6 address show tentative").stdout

    address = "2001:db8::77"
    # Detection lasts for minutes, until the interval is shortened.
    b.sysctl("net.ipv6.conf.eth0.accept_dad", 1)
    b.sysctl("net.ipv6.conf.eth0.dad_transmits", 100)
    b.sysctl("net.ipv6.neigh.eth0.retrans_time_ms", 2000)
    ip(b, f"address add {address}/64 dev eth0")

    refused = b.run(f"rdg recv [{address}]:4000", check=False)
    assert refused.status and address in refused.stderr, refused.output
    ping = a.spawn(f"rdg ping -c 1 -W 0 {address}")
    wait_for(lambda: a.info()["counters"]["attempts_failed"], "a failed dial")
    assert tentative() and ping.status is None

    b.sysctl("net.ipv6.neigh.eth0.retrans_time_ms", 10)
    wait_for(lambda: not tentative(), "the end of the detection")
    ping.wait()
    traffic = Traffic(a, b)
    ends = traffic.bind(a, a.addr6), traffic.bind(b, address)
    for source, to in ends, ends[::-1]:
        traffic.settle(traffic.send(source, to, count=5))
    assert traffic.finish()["delivered"] == 10


@test()
def renamed(a: Guest, b: Guest) -> None:
    def rename(interfaces: str, devices: str) -> None:
        b.run("ip link set {} name {} && rdma dev set {} name {}".format(
            *interfaces.split(), *devices.split()))

    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, window=4)
    traffic.advance()
    rename("eth0 storage0", "rxe0 roce0")
    traffic.advance(by=10)
    assert not traffic.counters(b)["links_dropped"]

    assert traffic.reset(b, a.addr) == 1
    traffic.advance(by=10)
    assert connection(b, a)["device"] == "roce0"
    traffic.finish()
    rename("storage0 eth0", "roce0 rxe0")


@test(cpus=2, nics=(1, 2))
def cpu_offline(a: Guest, b: Guest) -> None:
    def set_online(guest: Guest, online: bool) -> None:
        guest.set("/sys/devices/system/cpu/cpu1/online", int(online))
        assert guest.read("/sys/devices/system/cpu/online") == (
            "0-1" if online else "0")

    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, window=4)
    traffic.advance()
    # Each link is made with one set of CPUs, and goes on with the other.
    for resets, online in enumerate((False, True, False)):
        parallel(lambda guest: set_online(guest, online), (a, b))
        traffic.advance(by=10)
        assert traffic.counters(a)["links_dropped"] == resets
        assert traffic.reset(a, b.addr) == 1
        traffic.advance(by=10)
    traffic.finish()


@test()
def clock_jumps(a: Guest, b: Guest) -> None:
    """No deadline, timeout or age follows the time of day."""
    def jump(guest: Guest, days: int) -> None:
        before = int(guest.run("date +%s").stdout)
        after = guest.run(f"date -s @{before + days * DAY} +%s").stdout
        assert round((int(after) - before) / DAY) == days
        assert abs(int(guest.run("date +%s").stdout) - int(after)) < DAY

    tune(a, b, **PATIENT, keepalive_ms=100)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, window=4, burst=(1, 4))
    flowing = list(traffic.streams)
    full = traffic.bind(b, rcvbuf=4096)
    full.pause()
    held = traffic.send(traffic.bind(a, deadline_ms=3600000), full,
                        (LABEL + 4000, 20000), count=10)
    wait_for(lambda: traffic.counters(b)["rx_refused_full"], "a full socket")

    for days in 400, -800, 400:
        parallel(lambda guest: jump(guest, days if guest is a else -days),
                 (a, b))
        traffic.advance(flowing, by=5)
        link = connection(a, b)
        assert link["state_ms"] < 3600000 and link["oldest_ms"] < 3600000, link
    full.resume()
    traffic.settle(held)
    assert held.delivered_to == 10
    for guest in a, b:
        counters = traffic.counters(guest)
        assert (counters["links_up"], counters["tx_failed_deadline"]) == (1, 0)
    traffic.finish()
