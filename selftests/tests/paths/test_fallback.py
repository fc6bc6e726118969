# SPDX-License-Identifier: GPL-2.0
"""TCP in place of RDMA, and hosts that allow or know no other path."""

from lib import Failure, Guest, by_form, severed, test, wait_for
from lib.failover import HASTY, STEADY, Pair, causes
from lib.links import PATIENT, await_state, connection, tune
from lib.paths import (EVERY_PATH, FAILOVER, RAIL0, RAIL1, RDMA, TCP0, TCP1,
                       TCP_PORT, add_rail, allow_rails, allow_tcp,
                       await_health, await_path, set_peer_rails, two_rails)
from lib.workspace import RELEASE, TREE


def listens(guest: Guest) -> bool:
    """Whether anything listens on rdg's TCP port."""
    return any(words[1].endswith(f":{TCP_PORT:04X}") and words[3] == "0A"
               for table in ("tcp", "tcp6") for words in map(
                   str.split, guest.read(f"/proc/net/{table}").splitlines()))


@test(drivers=("tcp",))
def no_device(a: Guest, b: Guest) -> None:
    """No timer can explain these links."""
    pair = Pair(a, b, **PATIENT)
    pair.stream()
    pair.stream(ipv6=True)
    for entry in pair.flows_on(TCP0):
        assert "tcp" in entry["flags"] and entry["device"] == "tcp", entry
        assert not entry["drops"], entry
    pair.finish()


@test()
def device_at_one_end(a: Guest, b: Guest) -> None:
    allow_tcp(a, b)
    pair = Pair(a, b, **PATIENT)
    traffic = pair.traffic
    with pair.cables.without_device(a):
        # a knows at once, and b learns it before its dial times out.
        for dialler, ipv6 in (a, False), (b, True):
            near, far = pair.bind(ipv6=ipv6)
            source, to = (near, far) if dialler is a else (far, near)
            traffic.advance([traffic.send(source, to, **STEADY)])
            traffic.send(to, source, **STEADY)
            entry = await_path(dialler, to.address[0], TCP0)
            assert "dialled" in entry["flags"], entry
            assert (entry["last_error"] or {}).get(
                "cause") != "connect_timeout", entry
            tune(a, b, failover_ms=400)
        pair.flows_on(TCP0)
        tune(a, b, connect_timeout_ms=2000)
    pair.flows_on(RAIL0)
    pair.finish()


@test()
def takes_over_and_gives_way(a: Guest, b: Guest) -> None:
    allow_tcp(a, b)
    # However slow the first dials are, they must not give way to TCP.
    pair = Pair(a, b, **PATIENT)
    for ipv6 in by_form(long=(False, True), short=(False,)):
        pair.stream(ipv6=ipv6)
    pair.flows_on(RAIL0)
    assert not pair.count("tcp_links")

    tune(a, b, **FAILOVER)
    pair.cables.cut(a, b, paths=[RAIL0])
    moved = pair.flows_on(TCP0)
    assert "silent" in causes(*moved), moved
    for entry in moved:
        assert {"tcp", "fallback"} <= set(entry["flags"]), entry
    assert f"to TCP {a.addr} -> {b.addr} after" in a.log()

    pair.cables.heal(a, b, paths=[RAIL0])
    back = pair.flows_on(RAIL0)
    assert "better_path" in causes(*back), back
    for entry in back:
        assert {"tcp", "fallback"}.isdisjoint(entry["flags"]), entry
    pair.finish()


def start_with_everything(a: Guest, b: Guest, **settings: int) -> Pair:
    two_rails(a, b)
    allow_tcp(a, b)
    pair = Pair(a, b, **settings)
    pair.stream()
    pair.flows_on(RAIL0)
    pair.knows(TCP1)
    return pair


@test(nics=2)
def down_the_ranks_and_back(a: Guest, b: Guest) -> None:
    pair = start_with_everything(a, b)
    for lost, following in zip(EVERY_PATH, EVERY_PATH[1:]):
        pair.cables.cut(a, b, paths=[lost])
        pair.flows_on(following)
    for path in RAIL1, RAIL0:
        pair.cables.heal(a, b, paths=[path])
        assert "better_path" in causes(*pair.flows_on(path))
    pair.finish()


@test(nics=2)
def rails_that_each_work_one_way(a: Guest, b: Guest) -> None:
    pair = start_with_everything(a, b)
    pair.cables.drop(b, a, [RAIL1])
    pair.cables.drop(a, b, [RAIL0])
    pair.flows_on(TCP0)
    pair.finish()


@test(nics=2)
def unreachable_only_without_any_path(a: Guest, b: Guest) -> None:
    pair = start_with_everything(a, b, ack_timeout=15, keepalive_ms=200)
    pair.cables.cut(a, b, paths=RDMA)
    with severed(b, 0):
        pair.flows_on(TCP1)
        tune(a, b, unreachable_ms=100)
        probes = pair.count("path_probes")
        wait_for(lambda: pair.count("path_probes") > probes + 8, "probes")
        assert not pair.peer_events()

        tune(a, b, peer_timeout_ms=1500)
        pair.cables.cut(a, b, paths=[TCP1])
        wait_for(lambda: pair.peer_events() == 2, "both to be unreachable")
        pair.tune(a, b)
        pair.cables.heal(a, b, paths=[RAIL1])
        pair.flows_on(RAIL1)
    pair.finish(peer_events=4)


@test()
def both_must_allow_it(a: Guest, b: Guest) -> None:
    pair = Pair(a, b, **HASTY)
    pair.stream()
    pair.flows_on(RAIL0)
    pair.cables.cut(a, b, paths=[RAIL0])
    assert not listens(a) and not listens(b)
    allow_tcp(a)
    assert listens(a)
    await_health(a, b, TCP0, "failed")
    pair.stays_down()
    assert not pair.count("tcp_links")

    for guest, peer in (b, a), (a, b):
        allow_tcp(a, b)
        pair.flows_on(TCP0)
        allow_tcp(guest, allowed=False)
        assert not listens(guest)
        pair.stays_down()
        entry = connection(guest, peer)
        assert entry["last_cause"]["cause"] == "not_allowed", entry
    pair.cables.heal(a, b, paths=[RAIL0])
    pair.flows_on(RAIL0)
    pair.finish()


@test()
def port_is_taken(a: Guest, b: Guest) -> None:
    squatter = a.spawn(f"busybox nc -l -p {TCP_PORT}")
    wait_for(lambda: listens(a), "the port to be taken")
    try:
        allow_tcp(a)
    except Failure as failure:
        assert "Address already in use" in str(failure), failure
    assert a.read("/proc/sys/net/rdg/tcp") == "0"

    squatter.kill()
    squatter.wait(check=False)
    allow_tcp(a, b)
    pair = Pair(a, b)
    pair.cables.cut(a, b, paths=[RAIL0])
    pair.stream()
    pair.flows_on(TCP0)
    pair.finish()


@test(kernels="stock-6.12", nics=2, load=False)
def beside_the_release(old: Guest, new: Guest) -> None:
    """A released host would take a link on rail 1 for a new connection."""
    old.module, new.module = RELEASE, TREE
    old.load_rdg()
    new.load_rdg()
    old.run("test ! -e /proc/sys/net/rdg/rails")
    add_rail(old, new)
    allow_rails(new)
    allow_tcp(new)
    pair = Pair(old, new, **HASTY)
    traffic = pair.traffic
    ends = dict(zip((old, new), pair.bind()))

    for stated in [], [old]:
        set_peer_rails(new, *stated)
        for dialler, acceptor in (old, new), (new, old):
            # Only the dialler has a reason to dial, before and after the cut.
            source, to = traffic.bind(dialler), traffic.bind(acceptor)
            traffic.advance([traffic.send(source, to, **STEADY)])
            pair.cables.cut(old, new, paths=[RAIL0])
            pair.stays_down(dialler)
            traffic.reset(acceptor, dialler.addr)
            # For a while after it has lost a link, it looks for another path.
            await_state(acceptor, dialler, "idle")
            pair.cables.heal(old, new, paths=[RAIL0])
            traffic.advance()
            assert "dialled" in connection(dialler, acceptor)["flags"]
            traffic.advance([traffic.send(to, source, **STEADY)])
            traffic.stop(old, new)
        assert bool(old.hw_counter("rcvd_pkts", "rxe1")) == bool(stated)

    for guest, peer in (old, new), (new, old):
        traffic.send(ends[guest], ends[peer], **STEADY)
    traffic.advance()
    pair.cables.cut(old, new, paths=[RAIL0])
    pair.stays_down()
    pair.cables.heal(old, new, paths=[RAIL0])
    traffic.advance()
    assert len(old.info()["connections"]) == 1
    assert not await_path(new, old, RAIL0)["moves"]
    pair.finish()
