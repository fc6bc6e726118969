# SPDX-License-Identifier: GPL-2.0
"""Giving guests a second rail and TCP, and seeing which path they use.

Rail N is ethN. links.Cables cuts single paths, and faults.severed() and
faults.unplugged() take a whole rail. Addresses last until the network is reset
between tests, and settings until rdg is unloaded.
"""

from typing import Any, Callable

from .faults import TCP_PORT, Path
from .guest import Guest
from .links import PATIENT
from .topology import ip
from .watch import Failure, Timeout, parallel, wait_for

__all__ = [
    "EVERY_PATH", "FAILOVER", "RAIL0", "RAIL1", "RDMA", "TCP", "TCP0", "TCP1",
    "TCP_PORT", "Path", "add_rail", "address", "allow_rails", "allow_tcp",
    "await_health", "await_path", "connections", "current_path", "path_of",
    "set_peer_rails", "tcp_sockets", "two_rails",
]

RAIL0, RAIL1 = RDMA = Path("rdma", 0), Path("rdma", 1)
TCP0, TCP1 = TCP = Path("tcp", 0), Path("tcp", 1)
EVERY_PATH = RDMA + TCP

# With these only failover ends a silent link, and a busy host does not set it
# off.
FAILOVER = {**PATIENT, "failover_ms": 400, "connect_timeout_ms": 2000,
            "reconnect_max_ms": 200}

# What comes before a guest's number in its addresses on rail 1. The last one
# is within eth0's subnet.
_OWN_SUBNET, _OWN_SUBNET6, _SAME_SUBNET = (
    "192.0.2.", "2001:db8:1::", "198.19.255.")


def address(guest: Guest, rail: int, ipv6: bool = False,
            same_subnet: bool = False) -> str:
    """A guest's address on a rail."""
    if not rail:
        return guest.addr6 if ipv6 else guest.addr
    prefix = (_OWN_SUBNET6 if ipv6 else
              _SAME_SUBNET if same_subnet else _OWN_SUBNET)
    return prefix + guest.addr.rpartition(".")[2]


def add_rail(*guests: Guest, same_subnet: bool = False) -> None:
    """Give eth1 its addresses, without telling rdg to use them."""
    def add(guest: Guest) -> None:
        ipv4 = address(guest, 1, same_subnet=same_subnet)
        ipv6 = address(guest, 1, ipv6=True)
        # All interfaces share one segment. Each already answers only for its
        # own addresses, and with this it names only those when it asks.
        guest.sysctl("net.ipv4.conf.all.arp_announce", 2)
        ip(guest, f"address add {ipv4}/{15 if same_subnet else 24} dev eth1",
           f"address add {ipv6}/64 dev eth1 nodad")
        # One ordered queue fills the GID table, so the last one tells.
        guest.await_gid(ipv6, 1)

    parallel(add, guests)


def _set(guests: tuple[Guest, ...], name: str, value: object) -> None:
    # The newline makes a write of an empty value.
    parallel(lambda guest: guest.write(f"/proc/sys/net/rdg/{name}",
                                       f"{value}\n"), guests)


def allow_rails(*guests: Guest, names: str = "eth0 eth1") -> None:
    _set(guests, "rails", names)


def allow_tcp(*guests: Guest, allowed: bool = True) -> None:
    _set(guests, "tcp", int(allowed))


def two_rails(*guests: Guest, same_subnet: bool = False) -> None:
    add_rail(*guests, same_subnet=same_subnet)
    allow_rails(*guests)


def set_peer_rails(guest: Guest, *peers: Guest) -> None:
    """State the IPv4 rails of exactly these peers."""
    _set((guest,), "peer_rails", " ".join(
        f"{address(peer, 0)},{address(peer, 1)}" for peer in peers))


def path_of(name: Any) -> Path:
    """The path of an entry of "paths", or of a move's "from" or "to"."""
    local = name["local"]
    return Path(name["transport"], int(local.startswith(
        (_OWN_SUBNET, _OWN_SUBNET6, _SAME_SUBNET))))


def current_path(entry: Any) -> Path | None:
    """The path of a connection's link, if it has one that is up."""
    if entry["state"] != "up":
        return None
    current = [path for path in entry["paths"] if path["current"]]
    if len(current) != 1:
        raise Failure(f"not exactly one path is current: {entry}")
    return path_of(current[0])


def connections(guest: Guest, peer: Guest | str) -> list[Any]:
    """The snapshots of all connections to an address."""
    wanted = peer if isinstance(peer, str) else peer.addr
    return [entry for entry in guest.info()["connections"]
            if entry["peer"] == wanted]


def _await(guest: Guest, peer: Guest | str, fits: Callable[[Any], bool],
           what: str) -> Any:
    found: list[Any] = []

    def probe() -> bool:
        found[:] = connections(guest, peer)
        return bool(found) and all(map(fits, found))

    try:
        wait_for(probe, what)
    except Timeout as timeout:
        wrong = [entry for entry in found if not fits(entry)]
        raise Timeout(f"{timeout}; {len(wrong)} of {len(found)} are not:\n"
                      f"{wrong[:1]}") from None
    return found[0]


def await_path(guest: Guest, peer: Guest | str, *paths: Path) -> Any:
    """Wait until each connection to a peer is up on one of these paths.

    Returns the snapshot of the first.
    """
    return _await(guest, peer, lambda entry: current_path(entry) in paths,
                  f"{guest.name}'s connections to be up over "
                  + " or ".join(map(str, paths)))


def await_health(guest: Guest, peer: Guest | str, path: Path,
                 *healths: str) -> Any:
    """Wait until each connection to a peer knows a path, in such health.

    Without healths, any will do. Returns the snapshot of the first.
    """
    def fits(entry: Any) -> bool:
        return any(path_of(each) == path
                   and (not healths or each["health"] in healths)
                   for each in entry["paths"])

    return _await(guest, peer, fits, f"{guest.name}'s connections to have "
                  f"{path} as {' or '.join(healths) or 'a path'}")


def tcp_sockets(guest: Guest, options: str = "") -> str:
    """What ss lists of the connections to and from the port, in any state."""
    return guest.run(f"ss -Htn {options} state connected "
                     f"sport = :{TCP_PORT} or dport = :{TCP_PORT}").stdout
