# SPDX-License-Identifier: GPL-2.0
"""Networks beyond one subnet: VLANs, bonds and routers, and what they carry.

The reset of the network between tests undoes all that is built here.
"""

import json
from typing import Any

from .guest import Guest
from .qemu import MTU
from .watch import parallel, wait_for

VLAN = "vlan7"
BOND = "bond0"
ROCE_PORT = 4791


def ip(guest: Guest, *commands: str) -> None:
    """Give ip several commands for the price of one start."""
    guest.run("ip -batch -", stdin="".join(f"{line}\n" for line in commands))


def _host_number(guest: Guest) -> str:
    return guest.addr.rpartition(".")[2]


def add_vlan(guest: Guest) -> str:
    """Put VLAN on eth0, and return the guest's address there."""
    address = f"203.0.113.{_host_number(guest)}"
    ip(guest, f"link add {VLAN} link eth0 up type vlan id 7",
       f"address add {address}/24 dev {VLAN}")
    guest.await_gid(address)
    return address


def add_bond(guest: Guest, options: str = "") -> None:
    """Move the guest's address and rxe0 to an active-backup bond.

    Its ports are eth0, which is active, and eth1.
    """
    guest.run("modprobe bonding max_bonds=0")
    guest.delete_device(0)
    guest.delete_device(1)
    ip(guest, "address flush dev eth0", "link set eth0 down",
       "link set eth1 down",
       f"link add {BOND} mtu {MTU} up type bond mode active-backup "
       f"miimon 100 {options}",
       f"link set eth0 master {BOND}", f"link set eth1 master {BOND}",
       f"address add {guest.addr}/15 dev {BOND}")
    for port in "eth0", "eth1":
        status = f"/sys/class/net/{port}/bonding_slave/mii_status"
        wait_for(lambda: guest.read(status) == "up", f"{port} to join")
    set_active_port(guest, "eth0")
    guest.run(f"rdma link add rxe0 type rxe netdev {BOND}")
    guest.await_gid(guest.addr)


def active_port(guest: Guest) -> str:
    return guest.read(f"/sys/class/net/{BOND}/bonding/active_slave")


def set_active_port(guest: Guest, port: str) -> None:
    ip(guest, f"link set {BOND} type bond active_slave {port}")


def neighbour(guest: Guest, address: str) -> Any:
    """The kernel's entry, with its "lladdr" and its "state"."""
    entry, = json.loads(guest.run(f"ip -j neighbour show {address}").stdout)
    return entry


def snmp(guest: Guest, name: str) -> int:
    """One of IPv4's counters, such as ForwDatagrams."""
    names, values = guest.read("/proc/net/snmp").split("\n")[:2]
    return int(values.split()[names.split().index(name)])


def send_large_packet(guest: Guest, address: str) -> None:
    """Send 4000 bytes that may not be fragmented to a guest's RoCE port.

    The socket stays open, because the kernel ignores ICMP errors otherwise.
    """
    guest.spawn(f"bash -c 'exec 3>/dev/udp/{address}/{ROCE_PORT} && "
                "head -c 4000 /dev/zero >&3 && echo sent && read'"
                ).expect("sent")


class Subnets:
    """Gives two guests an address each, between which a third must route."""

    def __init__(self, a: Guest, b: Guest, router: Guest) -> None:
        self._router = router
        self._prefix = {a: "192.0.2", b: "198.51.100"}
        self._other = {a: b, b: a}
        self.address = {guest: f"{prefix}.{_host_number(guest)}"
                        for guest, prefix in self._prefix.items()}
        self.gateway = {guest: f"{prefix}.254"
                        for guest, prefix in self._prefix.items()}
        parallel(self._configure, (a, b, router))

    def _configure(self, guest: Guest) -> None:
        if guest is self._router:
            for interface in "all", "eth0":
                guest.sysctl(f"net.ipv4.conf.{interface}.send_redirects", 0)
            guest.sysctl("net.ipv4.conf.eth0.forwarding", 1)
            ip(guest, *(f"address add {gateway}/24 dev eth0"
                        for gateway in self.gateway.values()))
        else:
            ip(guest, f"address add {self.address[guest]}/24 dev eth0",
               self._route(guest))
            guest.await_gid(self.address[guest])

    def _route(self, guest: Guest) -> str:
        return (f"route replace {self._prefix[self._other[guest]]}.0/24 "
                f"via {self.gateway[guest]}")

    def narrow(self, mtu: int) -> None:
        """Have the router answer larger packets with ICMP errors."""
        ip(self._router, *(f"route replace {prefix}.0/24 dev eth0 mtu {mtu}"
                           for prefix in self._prefix.values()))

    def set_route_mtu(self, guest: Guest, mtu: int) -> None:
        ip(guest, f"{self._route(guest)} mtu {mtu}")

    def known_mtu(self, guest: Guest) -> int:
        """What a guest's kernel takes for the path's MTU."""
        words = guest.run(f"ip route get {self.address[self._other[guest]]} "
                          f"from {self.address[guest]}").stdout.split()
        return int(words[words.index("mtu") + 1]) if "mtu" in words else MTU


class TosWatch:
    """Notes the TOS byte of each RoCE packet that reaches a guest by IPv4."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        key = "ip saddr . ip daddr . @nh,8,8"
        guest.run("nft -f -", stdin=f"""table ip watch {{
            set seen {{ typeof {key}; flags dynamic; }}
            chain input {{ type filter hook input priority 0;
                udp dport {ROCE_PORT} add @seen {{ {key} }}; }}; }}\n""")

    def seen(self, address: str) -> set[int]:
        """The values in packets from or to an address."""
        listing = json.loads(
            self._guest.run("nft -j list set ip watch seen").stdout)
        keys = [element["concat"]
                for element in listing["nftables"][-1]["set"].get("elem", ())]
        return {tos for *addresses, tos in keys if address in addresses}
