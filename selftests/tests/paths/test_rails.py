# SPDX-License-Identifier: GPL-2.0
"""Connections that move between two RDMA rails, and lose nothing."""

import errno
import re
import time
from typing import Any, Callable, ContextManager

from lib import Failure, Guest, drop, note, severed, test, unplugged, wait_for
from lib.failover import HASTY, STEADY, Pair, causes
from lib.faults import DATA
from lib.links import PATIENT, aliases, connection, tune
from lib.paths import (RAIL0, RAIL1, RDMA, TCP0, TCP1, Path, add_rail, address,
                       allow_rails, allow_tcp, await_health, await_path,
                       current_path, path_of, set_peer_rails, two_rails)
from lib.traffic import LABEL

on_two_rails = test(nics=2)

FIRST_HOLD_MS = 4000


def start(a: Guest, b: Guest, load: dict[str, Any] = STEADY,
          **settings: int) -> Pair:
    """Streams on rail 0, between guests that know each other's rail 1."""
    two_rails(a, b)
    pair = Pair(a, b, **settings)
    pair.stream(**load)
    pair.flows_on(RAIL0)
    pair.knows(RAIL1)
    return pair


def hold_ms(entries: list[Any], path: Path) -> int:
    return max(int(each["hold_ms"]) for entry in entries
               for each in entry["paths"] if path_of(each) == path)


@on_two_rails
def silent_cut_and_return(a: Guest, b: Guest) -> None:
    two_rails(a, b)
    pair = Pair(a, b)
    pair.stream(sizes=(0, 70000), window=8)
    for entry in pair.flows_on(RAIL0):
        assert "fallback" not in entry["flags"] and not entry["moves"], entry
    pair.knows(RAIL1)

    pair.cables.cut(a, b, paths=[RAIL0])
    moved = pair.flows_on(RAIL1)
    assert "silent" in causes(*moved), moved
    for entry in moved:
        move, = entry["move_history"]
        assert (path_of(move["from"]), path_of(move["to"])) == RDMA, move
        assert "fallback" in entry["flags"] and entry["device"] == "rxe1"
    assert pair.count("tx_retransmits")
    assert re.search(f"moved from RDMA {a.addr} -> {b.addr} to RDMA "
                     f"{address(a, 1)} -> {address(b, 1)} after", a.log())

    healed = time.monotonic()
    pair.cables.heal(a, b, paths=[RAIL0])
    back = pair.flows_on(RAIL0)
    assert time.monotonic() - healed > 0.9 * FIRST_HOLD_MS / 1000
    assert "better_path" in causes(*back), back
    for before, entry in zip(moved, back):
        assert "fallback" not in entry["flags"] and entry["moves"] == 2, entry
        assert entry["drops"] == before["drops"], entry
    pair.finish()


def check_event(pair: Pair, cause: str,
                outage: Callable[[Guest, int], ContextManager[None]]) -> None:
    """Each guest loses rail 0 in turn, and no timer can explain the move."""
    for guest, peer in (pair.a, pair.b), (pair.b, pair.a):
        pair.flows_on(RAIL0)
        tune(guest, peer, failover_ms=PATIENT["failover_ms"])
        with outage(guest, 0):
            pair.flows_on(RAIL1)
            entry = connection(guest, peer)
            found = causes(entry)
            # rxe can trip over the outage before its event has reached rdg.
            local = entry["history"][-1]["local_fault"]
            if "qp_stopped" in found and local:
                found.add(local["cause"])
            assert cause in found, entry
            pair.tune(guest, peer)
    pair.finish()


@on_two_rails
def lost_carrier(a: Guest, b: Guest) -> None:
    check_event(start(a, b), "port_down", unplugged)


@on_two_rails
def removed_device(a: Guest, b: Guest) -> None:
    pair = start(a, b)
    check_event(pair, "device_removed", pair.cables.without_device)


@on_two_rails
def idle_connection(a: Guest, b: Guest) -> None:
    two_rails(a, b)
    pair = Pair(a, b, keepalive_ms=300)
    near, far = pair.bind(watch=False)
    pair.traffic.settle(pair.traffic.send(near, far, count=1))
    pair.knows(RAIL1)
    with severed(b, 0):
        assert "silent" in causes(*pair.is_on(RAIL1))
        pair.traffic.settle(pair.traffic.send(far, near, count=1))
    pair.is_on(RAIL0)
    pair.finish()


@on_two_rails
def flapping_rail(a: Guest, b: Guest) -> None:
    def await_rail(*healths: str) -> None:
        wait_for(lambda: any(
            each["health"] in healths for way in ((a, b), (b, a))
            for each in connection(*way)["paths"] if path_of(each) == RAIL0),
            f"rail 0 to be {healths[0]}")

    pair = start(a, b)
    pair.cables.cut(a, b, paths=[RAIL0])
    pair.flows_on(RAIL1)
    pair.cables.heal(a, b, paths=[RAIL0])
    pair.flows_on(RAIL0)
    pair.cables.cut(a, b, paths=[RAIL0])
    hold = hold_ms(pair.flows_on(RAIL1), RAIL0) / 1000
    assert hold == 2 * FIRST_HOLD_MS / 1000

    # It works for longer than the hold time in all, but never at a stretch.
    moves, worked = pair.count("path_moves"), 0.0
    while worked < hold + 1:
        pair.cables.heal(a, b, paths=[RAIL0])
        healed = time.monotonic()
        await_rail("good")
        pair.traffic.advance(by=50)
        pair.cables.cut(a, b, paths=[RAIL0])
        stretch = time.monotonic() - healed
        worked += stretch
        for entry in pair.flows_on(RAIL1):
            assert stretch > hold / 2 or entry["moves"] == moves / 2, entry
        moves = pair.count("path_moves")
        wait_for(lambda: all(
            each["health"] != "good" for way in ((a, b), (b, a))
            for each in connection(*way)["paths"] if path_of(each) == RAIL0),
            "rail 0 to fail")

    pair.cables.heal(a, b, paths=[RAIL0])
    pair.flows_on(RAIL0)
    pair.finish()


@on_two_rails
def one_way_cuts(a: Guest, b: Guest) -> None:
    pair = start(a, b)
    for deaf, peer in (a, b), (b, a):
        for lost, other in (RAIL0, RAIL1), (RAIL1, RAIL0):
            pair.cables.drop(deaf, peer, [lost])
            pair.flows_on(other)
            pair.cables.admit(deaf, peer, [lost])
    pair.finish()


@on_two_rails
def rail_that_loses_only_data(a: Guest, b: Guest) -> None:
    """Its probes and handshakes pass, so it keeps looking like the best."""
    pair = start(a, b, ack_timeout=15)
    drop(b, match=f"iif eth0 {DATA}")
    first = hold_ms(pair.flows_on(RAIL1), RAIL0)
    assert a.hw_counter("retry_exceeded_err") + b.hw_counter(
        "retry_exceeded_err")
    wait_for(lambda: hold_ms(pair.is_on(RAIL1), RAIL0) > first,
             "a failed return to lengthen the hold time")
    pair.flows_on(RAIL1)
    pair.finish()


@on_two_rails
def sockets_on_each_rail(a: Guest, b: Guest) -> None:
    def each_uses_its_own() -> None:
        for path in RDMA:
            entry = await_path(a, address(b, path.rail), path)
            assert entry["device"] == f"rxe{path.rail}", entry
            assert "fallback" not in entry["flags"], entry
        pair.traffic.advance()

    two_rails(a, b)
    pair = Pair(a, b)
    pair.stream(rail=0)
    pair.stream(rail=1)
    each_uses_its_own()
    for path in RDMA:
        pair.knows(path)
    for lost, other in (RAIL0, RAIL1), (RAIL1, RAIL0):
        pair.cables.cut(a, b, paths=[lost])
        pair.flows_on(other)
        pair.cables.heal(a, b, paths=[lost])
    each_uses_its_own()
    pair.finish()


def there_and_back(pair: Pair) -> None:
    pair.flows_on(RAIL0)
    pair.knows(RAIL1)
    for lost, other in (RAIL0, RAIL1), (RAIL1, RAIL0):
        with severed(pair.b, lost.rail):
            for entry in pair.flows_on(other):
                assert entry["device"] == f"rxe{other.rail}", entry
    pair.finish()


@on_two_rails
def ipv6(a: Guest, b: Guest) -> None:
    two_rails(a, b)
    pair = Pair(a, b)
    pair.stream(ipv6=True)
    there_and_back(pair)


@on_two_rails
def one_subnet(a: Guest, b: Guest) -> None:
    two_rails(a, b, same_subnet=True)
    pair = Pair(a, b)
    pair.stream()
    there_and_back(pair)


@on_two_rails
def start_on_a_dead_rail(a: Guest, b: Guest) -> None:
    two_rails(a, b)
    pair = Pair(a, b, **HASTY)
    with severed(b, 0):
        pair.stream()
        pair.stays_down()
        # b has only a's word for whose address that is.
        set_peer_rails(a, b)
        await_health(a, b, RAIL1, "good", "failed")
        pair.stays_down(b)
        set_peer_rails(b, a)
        for entry in pair.flows_on(RAIL1):
            assert "fallback" in entry["flags"] and entry["moves"], entry
    pair.flows_on(RAIL0)
    pair.finish()


@on_two_rails
def restart_in_a_failover(a: Guest, b: Guest) -> None:
    """b loses its state while a is looking for a path that works."""
    # Long frames could fill the window at the cut with no datagram wholly sent
    # and unacknowledged, and then the restart would fail none.
    pair = start(a, b, {**STEADY, "sizes": (LABEL, 100)})
    traffic, (near, _) = pair.traffic, pair.sockets
    outgoing, incoming = traffic.streams
    probes = traffic.counters(a)["path_probes"]
    # So could a frame that arrived but never completes, if a went deaf first.
    pair.cables.drop(b, a, paths=RDMA)
    wait_for(lambda: connection(a, b)["unacked_datagrams"]
             and traffic.counters(a)["path_probes"] > probes, "a to probe")
    pair.cables.drop(a, b, paths=RDMA)
    incoming.abandoned = True
    traffic.leave(b)
    b.unload_rdg()

    b.load_rdg()
    pair.tune(b)
    allow_rails(b)
    set_peer_rails(b, a)
    traffic.join(b)
    traffic.send(traffic.bind(b), near, **STEADY)
    pair.cables.heal(a, b, paths=[RAIL1])
    ours, _ = pair.flows_on(RAIL1)
    assert ours["peer_restarts"] == 1, ours
    assert set(traffic.finish()) == {"delivered", "ECONNRESET"}
    assert outgoing.failed(errno.ECONNRESET)
    assert near.peer_events() == 1


@on_two_rails
def both_must_allow_it(a: Guest, b: Guest) -> None:
    def cut_stops_traffic() -> None:
        pair.flows_on(RAIL0)
        pair.cables.cut(a, b, paths=[RAIL0])
        pair.stays_down()
        pair.cables.heal(a, b, paths=[RAIL0])

    add_rail(a, b)
    pair = Pair(a, b, **HASTY)
    pair.stream()
    cut_stops_traffic()
    allow_rails(a)
    cut_stops_traffic()
    for guest in a, b:
        assert not guest.hw_counter("sent_pkts", "rxe1")

    # Knowing each other's rails does not allow the use of b's.
    set_peer_rails(a, b)
    set_peer_rails(b, a)
    pair.flows_on(RAIL0)
    pair.cables.cut(a, b, paths=[RAIL0])
    pair.stays_down(b)
    assert not pair.count("path_moves")
    allow_rails(b)
    pair.flows_on(RAIL1)
    pair.finish()


@on_two_rails
def withdrawn_rail(a: Guest, b: Guest) -> None:
    pair = start(a, b, **HASTY)
    pair.cables.cut(a, b, paths=[RAIL0])
    for guest, peer, names in (a, b, "eth0"), (b, a, ""):
        pair.flows_on(RAIL1)
        allow_rails(guest, names=names)
        pair.stays_down(guest)
        entry = connection(guest, peer)
        assert entry["last_cause"]["cause"] == "not_allowed", entry
        set_peer_rails(a, b)
        set_peer_rails(b, a)
        allow_rails(guest)
    pair.flows_on(RAIL1)
    pair.finish()


@on_two_rails
def many_connections(a: Guest, b: Guest) -> None:
    """They move to one address of the other rail, over RDMA and over TCP."""
    def all_flow_on(path: Path) -> None:
        def arrived() -> bool:
            return all([current_path(entry) for entry
                        in guest.info()["connections"]] == [path] * len(ours)
                       for guest in (a, b))

        start = time.monotonic()
        try:
            wait_for(arrived, f"every connection to be up over {path}")
        except Failure:
            note(a.run("rdg info | sed -n '1,40p;/^COUNTER/,$p'").stdout)
            raise
        note(f"all on {path} after {time.monotonic() - start:.1f} s")
        traffic.advance()

    two_rails(a, b)
    allow_tcp(a, b)
    ours = aliases(1, 48)
    a.add_addresses(ours)
    pair = Pair(a, b, ring_depth=4, frame_size=4096, failover_ms=2000,
                connect_timeout_ms=10000, unreachable_ms=600000)
    traffic = pair.traffic
    far, nears = traffic.bind(b), [traffic.bind(a, each) for each in ours]
    pair.sockets += far, *nears
    for socket in pair.sockets:
        socket.watch()
    for ends in [(near, far) for near in nears], [(far, n) for n in nears]:
        traffic.send_many(ends, (16, 6000), burst=(1, 2), gap_ms=2000)
        traffic.advance()
    all_flow_on(RAIL0)
    await_health(a, b, RAIL1)

    pair.cables.cut(a, b, paths=[RAIL0, TCP0])
    all_flow_on(RAIL1)
    pair.cables.cut(a, b, paths=[RAIL1])
    all_flow_on(TCP1)
    pair.cables.heal(a, b, paths=RDMA)
    all_flow_on(RAIL0)
    pair.finish()


# For each setting a good value, and then bad ones.
VALUES = {
    "rails": ["eth0 eth1", "a b c d e", "eth0 sixteen-letters!", "eth0 a/b",
              "x" * 5000],
    "peer_rails": [
        "198.18.0.2,192.0.2.2 2001:db8::2,2001:db8:1::2", "198.18.0.2",
        "198.18.0.2,", ",198.18.0.2", "198.18.0.2,,192.0.2.2",
        "198.18.0.2,192.0.2.256", "198.18.0.2,192.0.2.2x", "one,two",
        "198.18.0.3,192.0.2.3 198.18.0.4",
        ",".join(f"192.0.2.{n}" for n in range(1, 6)),
        "198.18.0.2,0.0.0.0", "198.18.0.2,224.0.0.1"],
    "tcp": ["1", "2", "-1", "on"],
    "failover_ms": ["250", "9", "3600001", "-1", "soon"],
}


@on_two_rails
def bad_settings(a: Guest, b: Guest) -> None:
    for name, (good, *bad) in VALUES.items():
        path = f"/proc/sys/net/rdg/{name}"
        a.write(path, f"{good}\n")
        assert a.read(path) == good
        for value in bad:
            try:
                a.write(path, f"{value}\n")
            except Failure:
                assert a.read(path) == good, (name, value)
            else:
                raise AssertionError(f"{name} took {value[:80]!r}")
    for name in "rails", "peer_rails":
        path = f"/proc/sys/net/rdg/{name}"
        a.write(path, "\n")
        assert a.read(path) == b.read(path) == ""
