# SPDX-License-Identifier: GPL-2.0
"""Network namespaces that talk to others, and their deletion."""

import json
from typing import Any

from lib import (Guest, Process, dropped, heal, kselftest, parallel, test,
                 wait_for)
from lib.cases import AF_RDG
from lib.faults import add_drops
from lib.links import tune
from lib.paths import allow_tcp, connections
from lib.topology import add_vlan, ip
from lib.traffic import Socket, Traffic

STOCK = "stock-6.12"
# Only the deletion of their namespace ends orphans during a test.
HOUR_MS = 3600000
# TCP would hold a namespace for longer than this, were it allowed to.
FREEING_S = 40


class Container:
    """A namespace behind veth. It stands in for a guest in Traffic."""

    def __init__(self, host: Guest, number: int = 1) -> None:
        self.host = host
        self.name = f"box{number}"
        prefix, prefix6 = f"198.51.100.{4 * number}", f"2001:db8:c{number}::"
        gateway = f"198.51.100.{4 * number + 1}"
        self.addr = f"198.51.100.{4 * number + 2}"
        self.addr6 = f"{prefix6}2"
        ip(host, f"netns add {self.name}",
           f"link add {self.name} up type veth peer eth0 netns {self.name}",
           f"address add {gateway}/30 dev {self.name}",
           f"address add {prefix6}1/64 dev {self.name} nodad")
        ip(self, "link set lo up", "link set eth0 up",
           f"address add {self.addr}/30 dev eth0",
           f"address add {self.addr6}/64 dev eth0 nodad",
           f"route add default via {gateway}",
           f"route add default via {prefix6}1")
        self._subnets = f"{prefix}/30", f"{prefix6}/64"

    def _inside(self, command: str) -> str:
        return f"nsenter --net=/run/netns/{self.name} {command}"

    def spawn(self, command: str) -> Process:
        return self.host.spawn(self._inside(command))

    def run(self, command: str, **options: Any) -> Process:
        return self.host.run(self._inside(command), **options)

    def write(self, path: str, data: object) -> None:
        self.run(f"tee {path}", stdin=str(data))

    def info(self) -> Any:
        return json.loads(self.run("rdg info --json").stdout)

    def route_from(self, guest: Guest) -> None:
        """Let another guest reach it, through its host."""
        for family in "ipv4", "ipv6":
            self.host.sysctl(f"net.{family}.conf.all.forwarding", 1)
        ip(guest, f"route add {self._subnets[0]} via {self.host.addr}",
           f"route add {self._subnets[1]} via {self.host.addr6}")

    def add_device(self, driver: str, interface: str) -> None:
        self.run(f"rdma link add {self.name} type {driver} netdev {interface}")

    def delete(self) -> None:
        """Return once the kernel has let go of it, which takes its veth."""
        def exists() -> bool:
            return f"{self.name}:" in self.host.read("/proc/net/dev")

        assert exists()
        ip(self.host, f"netns delete {self.name}")
        wait_for(lambda: not exists(), f"{self.name} to be freed",
                 timeout=FREEING_S)


def exchange(traffic: Traffic, one: Socket, other: Socket) -> None:
    """The first socket's side dials."""
    traffic.settle(traffic.send(one, other, count=20))
    traffic.settle(traffic.send(other, one, count=20))


def devices(guest: Guest | Container) -> dict[str, str]:
    """The device of the latest link to each peer."""
    return {entry["peer"]: entry["device"]
            for entry in guest.info()["connections"]}


def assert_cannot_leave(box: Container, peer: str) -> None:
    ping = box.run(f"rdg ping -c 1 -W 1 {peer}", check=False)
    assert ping.status == 2, ping.describe()
    assert not box.info()["connections"]


def silence(guest: Guest, box: Container) -> None:
    """To the container, the guest is dead."""
    add_drops(guest, "faults", [f"ip saddr {box.addr}"])


def leave_orphans(traffic: Traffic, box: Container, b: Guest) -> None:
    """End the container's program, with a link's datagrams in the void."""
    near, far = traffic.bind(box), traffic.bind(b)
    traffic.advance([traffic.send(near, far)])
    silence(b, box)
    # This one never gets a link.
    traffic.send(near, ("198.18.0.99", 4000), count=5)
    wait_for(lambda: dropped(b), "packets to be lost")
    assert traffic.orphan([near])
    traffic.close()
    for peer in b.addr, "198.18.0.99":
        entry, = connections(box, peer)
        assert entry["queued_datagrams"] + entry["unacked_datagrams"], entry


@test(kernels=STOCK)
def behind_veth(a: Guest, b: Guest) -> None:
    one = Container(a, 1)
    one.route_from(b)
    allow_tcp(a, b)
    assert_cannot_leave(one, b.addr)
    allow_tcp(one)
    # This one inherits the setting.
    two = Container(a, 2)

    traffic = Traffic(one, two, a, b)
    near = traffic.bind(one)
    exchange(traffic, near, traffic.bind(b))
    exchange(traffic, traffic.bind(b, b.addr6), traffic.bind(one, one.addr6))
    exchange(traffic, traffic.bind(a), near)
    exchange(traffic, near, traffic.bind(two))
    traffic.finish()
    assert devices(one) == dict.fromkeys(
        (b.addr, b.addr6, a.addr, two.addr), "tcp")
    assert devices(a) == {one.addr: "tcp"}

    # TCP holds nothing, so it needs no socket to answer.
    traffic.close()
    b.run(f"rdg reset {one.addr}")
    b.run(f"rdg ping -c 1 {one.addr}")


@test()
def deleted_with_a_dead_peer(a: Guest, b: Guest) -> None:
    tune(a, orphan_timeout_ms=HOUR_MS)
    allow_tcp(a, b)
    box = Container(a)
    box.route_from(b)
    leave_orphans(Traffic(box, b), box, b)
    box.delete()
    a.run(f"rdg ping -c 1 {b.addr}")


@test()
def unloaded_under_them(a: Guest, b: Guest) -> None:
    tune(a, orphan_timeout_ms=HOUR_MS)
    allow_tcp(a, b)
    stuck, linked = Container(a, 1), Container(a, 2)
    stuck.route_from(b)
    linked.route_from(b)
    leave_orphans(Traffic(stuck, b), stuck, b)
    linked.run(f"rdg ping -c 1 {b.addr}")
    a.unload_rdg()

    # Their ports are free again, and their settings are new.
    a.load_rdg()
    assert_cannot_leave(linked, b.addr)
    allow_tcp(stuck, linked)
    linked.run(f"rdg ping -c 1 {b.addr}")
    parallel(Container.delete, (stuck, linked))


@test(kernels=STOCK)
def many(a: Guest, b: Guest) -> None:
    allow_tcp(a)
    kselftest(a, f"FAMILY={AF_RDG} container_test")


@test(kernels=STOCK)
def old_rxe_is_no_device(a: Guest, b: Guest) -> None:
    """A dial from there would stop the host's rxe from making any link."""
    peer, own = add_vlan(b), "203.0.113.1"
    box = Container(a)
    ip(a, f"link add vlan7 link eth0 netns {box.name} type vlan id 7")
    ip(box, "link set vlan7 up", f"address add {own}/24 dev vlan7")
    a.await_gid(own)
    assert_cannot_leave(box, peer)

    allow_tcp(box, b)
    box.run(f"rdg ping -c 1 {peer}")
    entry, = connections(box, peer)
    assert entry["device"] == "tcp", entry
    assert entry["paths"][0]["fault"]["cause"] == "no_device", entry
    allow_tcp(b, allowed=False)
    a.run(f"rdg ping -c 1 {b.addr}")
    box.delete()


@test(drivers=("siw",))
def siw_is_no_device(a: Guest, b: Guest) -> None:
    """It would listen and dial in the initial namespace."""
    box = Container(a)
    box.route_from(b)
    box.add_device("siw", "eth0")
    assert_cannot_leave(box, b.addr)

    allow_tcp(box, b)
    box.run(f"rdg ping -c 1 {b.addr}")
    entry, = connections(box, b.addr)
    assert entry["device"] == "tcp", entry
    assert entry["paths"][0]["fault"]["cause"] == "no_device", entry
    box.delete()


def with_own_device(host: Guest) -> Container:
    """A container that is on the guests' network, through a macvlan."""
    box = Container(host)
    box.addr = "198.18.1.1"
    # rdma_cm would pick the parent's rxe, which gets no packet of the box's.
    host.delete_device()
    ip(host, f"link add own link eth0 netns {box.name} type macvlan")
    ip(box, "link set own up", f"address add {box.addr}/15 dev own")
    box.add_device("rxe", "own")
    return box


def cm_ids(box: Container) -> list[str]:
    listing = box.run(f"rdma resource show cm_id link {box.name}")
    return listing.stdout.splitlines()


@test(kernels="debug-7.3")
def own_device(a: Guest, b: Guest) -> None:
    box = with_own_device(a)
    assert not cm_ids(box)

    traffic = Traffic(box, b)
    near, far = traffic.bind(box), traffic.bind(b)
    exchange(traffic, near, far)
    assert box.info()["counters"]["accepts"] == 0
    b.run(f"rdg ping -c 1 --lane 4 {box.addr}")
    assert box.info()["counters"]["accepts"] > 0
    traffic.finish()
    assert devices(box) == {b.addr: box.name}

    traffic.close()
    wait_for(lambda: not cm_ids(box), "RDMA to close after the last socket")
    box.run(f"rdg ping -c 1 {b.addr}")
    box.delete()


@test(kernels="debug-7.3")
def own_device_and_orphans(a: Guest, b: Guest) -> None:
    tune(a, orphan_timeout_ms=HOUR_MS)
    box = with_own_device(a)

    # Orphans are still delivered after RDMA has been closed.
    traffic = Traffic(box, b)
    near, far = traffic.bind(box), traffic.bind(b)
    traffic.advance([traffic.send(near, far)])
    silence(b, box)
    wait_for(lambda: dropped(b), "packets to be lost")
    assert traffic.orphan([near])
    wait_for(lambda: not cm_ids(box), "a rest")
    heal(b)
    traffic.finish()
    traffic.close()

    leave_orphans(Traffic(box, b), box, b)
    box.delete()
