# SPDX-License-Identifier: GPL-2.0
"""Handshakes between hosts that differ, dial at once, or do not answer."""

from lib import (Guest, by_form, drop, heal, netem, note, parallel, test,
                 wait_for)
from lib.links import (PATIENT, aliases, await_state, connection, resources,
                       tune)
from lib.paths import tcp_sockets
from lib.traffic import LABEL, Traffic

DRIVERS = ("rxe", "siw", "tcp")
# A frame's header and one record's.
HEADERS = 16 + 20


def send_full_frames_first(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    ends = {a: traffic.bind(a), b: traffic.bind(b)}
    # Frame size and ring depth of the dialler, then of the acceptor.
    terms = [((65536, 64), (1024, 4)), ((4096, 4), (65536, 64)),
             ((16384, 4), (20000, 100))]
    for links, (dialler, acceptor, (near, far)) in enumerate(
            ((*pair, term) for term in terms for pair in ((a, b), (b, a))), 1):
        tune(dialler, frame_size=near[0], ring_depth=near[1])
        tune(acceptor, frame_size=far[0], ring_depth=far[1])
        frame = min(near[0], far[0])
        # More than the smaller ring holds is queued before the link is up.
        for source, to in (dialler, acceptor), (acceptor, dialler):
            traffic.settle(traffic.send(ends[source], ends[to], count=6,
                                        sizes=(frame - HEADERS, frame)))
        one, other = parallel(lambda pair: connection(*pair),
                              ((dialler, acceptor), (acceptor, dialler)))
        assert "dialled" in one["flags"]
        assert one["frame_size"] == other["frame_size"] <= frame
        assert one["drops"] == other["drops"] == links - 1, (one, other)
        assert one["retransmits"] == other["retransmits"] == 0

        assert traffic.reset(dialler, acceptor.addr) == 1
        parallel(lambda pair: await_state(*pair, "idle"), ((a, b), (b, a)))
    traffic.finish()


@test(drivers=DRIVERS)
def first_send(a: Guest, b: Guest) -> None:
    send_full_frames_first(a, b)


@test(kernels=("stock-6.1", "stock-6.12"), drivers=("rxe", "tcp"))
def first_send_between_kernels(a: Guest, b: Guest) -> None:
    send_full_frames_first(a, b)


@test(drivers=DRIVERS)
def unanswered(a: Guest, b: Guest) -> None:
    """On RoCE this outlasts the short attempts, about 10 s of them."""
    attempts = 9 if a.driver == "rxe" else 1
    a.sysctl("net.ipv4.tcp_syn_retries", 1)
    drop(a, source=b)
    traffic = Traffic(a, b)
    stream = traffic.send(traffic.bind(a), traffic.bind(b), count=20)
    wait_for(lambda: traffic.counters(a)["attempts_failed"] >= attempts,
             "attempts to fail")
    stuck = connection(a, b)
    assert stuck["state"] != "up" and stuck["queued_datagrams"]
    assert stuck["attempts"] >= stuck["failed_attempts"] >= attempts
    if a.driver == "rxe":
        assert stuck["last_error"]["cause"] == "connect_timeout", stuck
    assert stuck["last_error"]["text"]

    heal(a)
    traffic.settle(stream)
    assert connection(a, b)["failed_attempts"] == 0
    traffic.finish()


@test(reboots=True)
def dialler_dies_in_handshake(a: Guest, b: Guest) -> None:
    # b would wait a minute for the rest of the old handshake.
    tune(a, b, **PATIENT)
    drop(a, source=b)
    traffic = Traffic(a, b)
    to = traffic.bind(b)
    traffic.send(traffic.bind(a), to).abandoned = True
    wait_for(lambda: traffic.counters(b)["accepts"], "the request")
    await_state(b, a, "accepting")
    traffic.leave(a)

    a.reboot()
    # A real boot gives ib_cm new random ids, but a snapshot repeats them. The
    # next dial would then take b's repeated reply to the old one for its own.
    # Making the listeners again uses up that id.
    a.unload_rdg()
    a.load_rdg()
    traffic.join(a)
    traffic.settle(traffic.send(traffic.bind(a), to, count=20))
    accepted = connection(b, a)
    assert accepted["peer_instance"] == a.info()["module"]["instance"]
    assert (accepted["last_error"] or {}).get("cause") != "connect_timeout"
    assert traffic.finish()["delivered"] == 20


@test(drivers=DRIVERS)
def duelling_dials(a: Guest, b: Guest) -> None:
    resets = by_form(long=100, short=20) if a.driver == "rxe" else 10
    # Small rings make links cheap, and a short backoff makes dials cross.
    tune(a, b, **PATIENT, ring_depth=4, frame_size=4096, reconnect_max_ms=10)
    parallel(lambda guest: netem(guest, "delay 50ms"), (a, b))
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(0, 1000), window=4)
    traffic.advance()

    dropped = 0
    while dropped < resets:
        wait_for(lambda: all(parallel(traffic.links_up, (a, b))), "a link")
        dropped += any(parallel(lambda pair: traffic.reset(*pair),
                                ((a, b.addr), (b, a.addr))))
        if dropped % 10 == 0:
            traffic.advance()
    traffic.finish()

    counters = parallel(traffic.counters, (a, b))
    dials, crossed = (sum(side[name] for side in counters)
                      for name in ("dials", "dials_crossed"))
    note(f"{dials} dials for {resets + 1} links; {crossed} crossed")
    assert crossed
    assert dials <= 3 * (resets + 1)
    assert connection(a, b)["link_id"] == connection(b, a)["link_id"]
    for guest in a, b:
        wait_for(lambda: 1 == (tcp_sockets(guest).count("ESTAB")
                               if a.driver == "tcp"
                               else len(resources(guest, "qp"))), "one link")


@test(drivers=DRIVERS)
def dead_peers(a: Guest, b: Guest) -> None:
    # Nobody has the first addresses. b has the others, and ignores dials.
    absent, deaf = aliases(1, 16), aliases(2, 15)
    b.add_addresses(deaf)
    drop(b, match="ip daddr 198.18.2.0/24")
    tune(a, b, **PATIENT, ring_depth=4, frame_size=4096)
    a.sysctl("net.ipv4.tcp_syn_retries", 2)
    traffic = Traffic(a, b)
    source = traffic.bind(a)
    dead = [traffic.send(source, (address, 4000), sizes=(65536, 65536),
                         window=1000) for address in absent + deaf]
    traffic.wait(dead, lambda stream: stream.blocked, "a full send buffer")
    wait_for(lambda: traffic.counters(a)["dials"] >= len(dead), "the dials")

    live = traffic.send(source, traffic.bind(b), sizes=(LABEL, 2000))
    for _ in range(3):
        traffic.advance([live], by=5)
        assert traffic.reset(a, b.addr) == 1
    traffic.advance([live], by=5)
    alive = connection(a, b)
    # A connection tries RDMA first, and finds that there is no device.
    expected = (5, "no_device") if a.driver == "tcp" else (4, None)
    assert (alive["attempts"],
            (alive["last_error"] or {}).get("cause")) == expected, alive

    for stream in dead:
        stream.abandoned = True
    traffic.finish()
    assert all(stream.accepted and not stream.verdicts for stream in dead)
