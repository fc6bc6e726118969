# SPDX-License-Identifier: GPL-2.0
"""Hosts that lose a device, an address or everything, or fall silent."""

import errno
import time

from lib import (Guest, Process, by_form, drop, heal, note, parallel, test,
                 wait_for)
from lib.faults import NOT_ROCE_ACKS
from lib.links import (PATIENT, UNTIMED, Cables, await_state, connection,
                       dead_peer_settings, notice_cuts_quickly, resources,
                       tune)
from lib.traffic import LABEL, Traffic

DRIVERS = ("rxe", "siw", "tcp")


def remove_device(guest: Guest) -> None:
    start = time.monotonic()
    guest.delete_device()
    note(f"{guest.name}'s device went in {time.monotonic() - start:.1f} s")


@test(drivers=("rxe", "siw"))
def device_removal(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT, reconnect_max_ms=200)
    # A request that meets no device may go unanswered.
    tune(a, b, connect_timeout_ms=2000)
    a.sysctl("net.ipv4.tcp_syn_retries", 2)
    cables = Cables(a, b)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, window=4)

    for cut_off in False, True:
        traffic.advance()
        if cut_off:
            cables.cut(a, b)
        remove_device(a)
        cause = connection(a, b)["history"][-1]["cause"]
        assert cause["cause"] == "device_removed", cause
        wait_for(lambda: (connection(a, b)["last_error"] or {}).get("cause")
                 == "no_device", "a dial without a device")
        a.add_device()
        cables.heal(a, b)

    traffic.advance()
    cables.cut(a, b)
    tune(a, connect_timeout_ms=60000)
    assert traffic.reset(a, b.addr) == 1
    await_state(a, b, "connecting")
    remove_device(a)
    tune(a, connect_timeout_ms=2000)
    a.add_device()
    cables.heal(a, b)
    traffic.advance()
    traffic.finish()
    for kind in "qp", "cq", "pd":
        wait_for(lambda: len(resources(a, kind)) == 1, f"only one {kind}")


@test(cpus=2, nics=(1, 2))
def address_move(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, window=4)
    for old, new in (0, 1), (1, 0):
        traffic.advance()
        assert connection(b, a)["device"] == f"rxe{old}"
        b.run(f"ip address delete {b.addr}/15 dev eth{old}")
        b.add_addresses([b.addr], nic=new)
        traffic.advance(by=10)
        moved = connection(b, a)
        assert moved["device"] == f"rxe{new}"
        assert f"rxe{old}" in [entry["device"] for entry in moved["history"]]
    traffic.finish()


@test(drivers=DRIVERS, reboots=True)
def restart(a: Guest, b: Guest) -> None:
    """b dies while it receives and sends, and in the long form then a does."""
    sizes = LABEL, 20000
    traffic = Traffic(a, b)
    ends = {a: traffic.bind(a), b: traffic.bind(b)}
    streams = {one: traffic.send(ends[one], ends[other], sizes, window=4)
               for one, other in ((a, b), (b, a))}

    for victim, survivor in by_form(long=[(b, a), (a, b)], short=[(b, a)]):
        tune(a, b, **PATIENT)
        tune(a, b, connect_timeout_ms=2000)
        traffic.advance(by=10)
        # Without rdg's acks, what the survivor sends stays in flight. RoCE's
        # must pass, or a frame that never completes could hold it all back.
        drop(survivor, source=victim,
             match=NOT_ROCE_ACKS if survivor.driver == "rxe" else "")
        wait_for(lambda: connection(survivor, victim)["unacked_datagrams"],
                 "datagrams in flight")
        streams[victim].abandoned = True
        traffic.leave(victim)
        victim.reboot()

        traffic.join(victim)
        ends[victim] = traffic.bind(victim)
        heal(survivor)
        # Its ids start again, below those that the survivor has seen.
        streams[victim] = traffic.send(ends[victim], ends[survivor], sizes,
                                       window=4)
        traffic.advance(by=10)
        assert streams[survivor].failed(errno.ECONNRESET)
        assert not streams[survivor].failed(errno.ECONNREFUSED)
        assert connection(survivor, victim)["peer_restarts"] == 1
    traffic.finish()


@test(drivers=DRIVERS)
def idle_links(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT, idle_timeout_ms=100, ring_depth=4, frame_size=4096)
    traffic = Traffic(a, b)
    # These silences end before, during and after the closing of the link.
    traffic.both_ways(a, b, sizes=(0, 2000), burst=(1, 3), gap_ms=500)
    wait_for(lambda: traffic.counters(a)["links_idled"] >= 8, "idle links")
    traffic.advance()
    traffic.finish()

    for guest, peer in (a, b), (b, a):
        idle = await_state(guest, peer, "idle")
        assert not resources(guest, "qp")
        assert (idle["drops"], idle["peer_restarts"]) == (0, 0), idle
        assert len(idle["history"]) == 1, idle
        assert "link down" not in guest.log()


@test(drivers=DRIVERS)
def dead_peer_by_the_manual(a: Guest, b: Guest) -> None:
    """Its settings alone find the peer. bench-recovery times how soon."""
    patient = {**UNTIMED, "keepalive_ms": 2000, "connect_timeout_ms": 2000,
               "unreachable_ms": 600000}
    tune(a, b, **patient)
    cables = Cables(a, b)
    traffic = Traffic(a, b)
    watcher, to = traffic.bind(a), traffic.bind(b)
    watcher.watch()
    traffic.settle(traffic.send(watcher, to, count=1))
    assert not watcher.peer_events()

    # They hold only during the cut, since a busy host can look dead to them.
    cables.cut(a, b)
    tune(a, **dead_peer_settings())
    wait_for(watcher.peer_events, "PEER_UNREACHABLE")
    assert "unreachable" in connection(a, b)["flags"]
    # The event does not wait for the link to drain, but its history does.
    history = wait_for(lambda: connection(a, b)["history"], "the link's end")
    assert history[-1]["cause"]["cause"] == "keepalive", history

    tune(a, **patient)
    cables.heal(a, b)
    wait_for(lambda: watcher.peer_events() == 2, "PEER_BACK")
    traffic.settle(traffic.send(watcher, to, count=1))
    assert traffic.finish()["delivered"] == 2


def wakeups(guest: Guest, pid: str) -> int | None:
    """How often a process has slept, if it sleeps now."""
    status = dict(line.split(":\t", 1) for line in
                  guest.read(f"/proc/{pid}/status").splitlines())
    asleep = status["State"].startswith("S")
    return int(status["voluntary_ctxt_switches"]) if asleep else None


@test(drivers=("rxe", "tcp"))
def lost_wakeup(a: Guest, b: Guest) -> None:
    """A writer that misses a wake-up leaves its reader waiting for a stall."""
    def stall(times: int) -> None:
        for reader in readers:
            reader.send(f"{times}\n")
        for reader in readers:
            reader.expect("stalled", timeout=600)

    def pid(writer: Process) -> str:
        return writer.expect(r"writing as (\d+)")[1]

    notice_cuts_quickly(a, b)
    cables = Cables(a, b)
    traffic = Traffic(a, b)
    modes = {4000: "block", 4001: "poll"}
    readers = [b.spawn(f"wakeup read {b.addr} {port}") for port in modes]
    parallel(lambda reader: reader.expect("listening"), readers)
    writers = [a.spawn(f"wakeup {mode} {a.addr} {b.addr} {port}")
               for port, mode in modes.items()]
    pids = parallel(pid, writers)
    stall(1000)
    assert traffic.counters(a)["tx_buffer_full"] >= 2000

    # The readers drain during a cut, so their grants are lost with the link.
    cables.cut(a, b)
    for reader in readers:
        reader.send("1\n")
    wait_for(lambda: not traffic.links_up(a), "the link to drop")
    before = [wait_for(lambda: wakeups(a, pid), "sleep") for pid in pids]
    failed = traffic.counters(a)["attempts_failed"]
    wait_for(lambda: traffic.counters(a)["attempts_failed"] >= failed + 2,
             "attempts to fail")
    assert [wakeups(a, pid) for pid in pids] == before
    cables.heal(a, b)
    parallel(lambda reader: reader.expect("stalled"), readers)
    stall(5)

    for reader, writer in zip(readers, writers):
        reader.close_stdin()
        reader.wait()
        assert "refused after" in writer.wait().stdout


@test(cpus=2, nics=(1, 2), drivers=("rxe", "tcp"))
def missed_completion(a: Guest, b: Guest) -> None:
    """Each round ends in silence, so an unnoticed completion stops it."""
    tune(a, b, **PATIENT, keepalive_ms=0, idle_timeout_ms=0, ack_delay_ms=1,
         frame_size=1024, ring_depth=512, send_depth=64)
    traffic = Traffic(a, b)
    ends = traffic.bind(a), traffic.bind(b)
    # One to a frame. The core polls 16 at a time, and 256 before it yields.
    sizes = 900, 900
    for source, to in ends, ends[::-1]:
        traffic.settle(traffic.send(source, to, (0, 100), count=200,
                                    burst=(1, 1), gap_ms=3))
        for batch, rounds in (16, 12), (64, 3), (256, 1):
            traffic.settle(traffic.send(
                source, to, sizes, count=batch * rounds + 1,
                burst=(batch - 1, batch + 1), gap_ms=10))
    traffic.finish()
    for guest in a, b:
        counters = traffic.counters(guest)
        assert (counters["links_up"], counters["keepalives"]) == (1, 0)
        assert counters["rx_frames"] > 800
