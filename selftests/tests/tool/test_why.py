# SPDX-License-Identifier: GPL-2.0
"""Provoke each cause for real; rdg why must name it and no other."""

import json
import signal

from lib import (Guest, Process, cut, drop, heal, netem, parallel, set_mtu,
                 test, wait_for)
from lib.inject import KERNEL, page_injector
from lib.links import PATIENT, await_state, connection, tune
from lib.program import snapshots, why

DRIVERS = ("rxe", "siw")

# What is under test here is the program, so the faster kernel will do.
STOCK = "stock-6.12"


def ping(guest: Guest, peer: Guest, options: str = "") -> None:
    guest.run(f"rdg ping -c 1 -W 0 {options} {peer.addr}")


def start_ping(guest: Guest, peer: Guest) -> Process:
    return guest.spawn(f"rdg ping -c 1 -W 0 {peer.addr}")


def listen(guest: Guest) -> Process:
    reader = guest.spawn(f"rdg recv {guest.addr}:4000 >/dev/null")
    reader.expect("listening")
    return reader


def counter(guest: Guest, name: str) -> int:
    return int(guest.info()["counters"][name])


def await_status_12(guest: Guest) -> None:
    wait_for(lambda: counter(guest, "retry_exceeded"), "status 12")


@test(kernels=STOCK)
def healthy(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT, idle_timeout_ms=300, rmem_default=4096)
    before = snapshots(a, b)

    set_mtu(b, 1500)
    ping(a, b)
    assert connection(a, b)["mtu"] == 1024
    await_state(a, b, "idle")

    parallel(lambda guest: netem(guest, "delay 700ms"), (a, b))
    lanes = iter(range(1, 256))

    def cross() -> int:
        lane = f"--lane {next(lanes)}"
        parallel(lambda ends: ping(ends[0], ends[1], lane), ((a, b), (b, a)))
        return counter(a, "dials_crossed")

    wait_for(cross, "dials to cross")
    parallel(lambda guest: netem(guest, ""), (a, b))

    listen(b)
    a.spawn(f"rdg send {b.addr}:4000 </dev/zero")
    wait_for(lambda: counter(b, "rx_grants") > 5, "back-pressure")
    during = snapshots(a, b)
    assert all(each["counters"]["links_idled"] for each in during)
    assert "All is well" in why("", *before, *during)["text"]
    assert not why("", *during)["missing"]
    assert "All is well" in b.run("rdg why").stdout


@test(kernels=STOCK)
def lost_packets(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    tune(a, ack_timeout=16, connect_timeout_ms=1000, unreachable_ms=100)
    ping(a, b)
    before = snapshots(a, b)
    cut(a, b)
    waiting = start_ping(a, b)
    await_status_12(a)
    wait_for(lambda: connection(a, b)["failed_attempts"], "a failed attempt")
    during = snapshots(a, b)
    heal(a, b)
    waiting.wait()
    after = snapshots(a, b)

    for files in during, after, after + before + during:
        diagnosis = why("lost_packets", *files)
        finding, = diagnosis["findings"]
        assert finding["buffers_posted"] == "yes", finding
        assert finding["buffers"].startswith("b ha"), finding
        assert finding["ongoing"] == (files is during), finding
        assert "RETRY_EXC_ERR (status 12" in diagnosis["words"]
        assert "did not cause it" in diagnosis["words"]

    # Either side alone knows the cause, and whose snapshot is lacking.
    for guest, peer in (a, b), (b, a):
        live = guest.run("rdg why --json", check=False)
        diagnosis = json.loads(live.stdout)
        assert live.status == 1
        assert [f["id"] for f in diagnosis["findings"]] == ["lost_packets"]
        assert diagnosis["missing"] == [peer.addr]


@test(kernels=KERNEL)
def starved_ring(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT, ring_depth=4)
    reader = listen(b)
    ping(a, b)
    pages = page_injector(b)
    pages.fail_all()
    sender = a.spawn(f"head -c 300000 /dev/zero | rdg send {b.addr}:4000")
    wait_for(lambda: connection(b, a)["starvations"], "starvation")
    during = snapshots(a, b)
    pages.stop()
    sender.wait()
    reader.wait()

    for files in during, snapshots(a, b):
        finding, = why("starved_ring", *files)["findings"]
        assert finding["title"].endswith(f"b ({b.addr})"), finding


@test(kernels=STOCK)
def stalled_reader(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT, rmem_default=4096)
    reader = b.spawn(f"rdg recv {b.addr}:4000")
    reader.expect("listening")
    reader.kill(signal.SIGSTOP)
    sender = a.spawn(f"head -c 200000 /dev/zero | rdg send {b.addr}:4000")
    wait_for(lambda: b.run("rdg why", check=False).status, "a finding")
    during = snapshots(a, b)
    reader.kill(signal.SIGCONT)
    sender.wait()
    assert len(reader.wait().raw_stdout) == 200000
    after = snapshots(a, b)

    pid, = (entry["pid"] for entry in during[1]["sockets"] if entry["port"])
    diagnosis = why("stalled_reader", *during)
    assert f"{b.addr}:4000" in diagnosis["findings"][0]["title"]
    assert f"rdg (pid {pid})" in diagnosis["words"]
    assert diagnosis["findings"][0]["buffers_posted"] == "yes"
    assert not why("stalled_reader", *during, *after)["findings"][0]["ongoing"]
    why("", *after)


@test(kernels=STOCK)
def unbound_port(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    assert a.run(f"rdg send {b.addr}:4000", check=False).status == 1
    files = snapshots(a, b)
    for some in files, files[:1], files[1:]:
        finding, = why("unbound_port", *some)["findings"]
        assert f"{b.addr}:4000" in finding["title"]


@test(kernels=STOCK)
def restarted_peer(a: Guest, b: Guest) -> None:
    """The cut hides the unloading, so a sees what a crash would show it."""
    tune(a, b, **PATIENT)
    tune(a, ack_timeout=16, connect_timeout_ms=1000)
    ping(a, b)
    before = snapshots(a, b)
    cut(a, b)
    b.unload_rdg()
    b.load_rdg()
    waiting = start_ping(a, b)
    await_status_12(a)
    heal(a, b)
    waiting.wait(check=False)
    assert connection(a, b)["peer_restarts"] == 1
    after = snapshots(a, b)

    for files in after, after[:1], before + after, [before[1], after[1]]:
        finding, = why("peer_restarted", *files)["findings"]
        assert finding["title"].endswith(b.addr + ")" * (files != after[:1]))


@test(drivers=DRIVERS)
def peer_without_rdg(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    ping(a, b)
    b.unload_rdg()
    await_state(a, b, "idle")
    sender = a.spawn(f"rdg send {b.addr}:4000 </dev/null")
    sender.expect("does not run rdg.*modprobe rdg")
    files = snapshots(a, b)
    assert "not loaded" in why("peer_without_rdg", *files)["words"]
    assert why("peer_without_rdg", files[0])["missing"] == [b.addr]


@test(kernels=STOCK)
def version_mismatch(a: Guest, b: Guest) -> None:
    assert "rejected" in a.run(f"bad_peer version {a.addr} {b.addr}").stdout
    words = why("version_mismatch", *snapshots(b))["words"]
    assert "the peer speaks version" in words and "speaks version 1." in words


@test(kernels=STOCK)
def mtu_black_hole(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    tune(a, ack_timeout=15)
    reader = listen(b)
    drop(b, match="meta length > 1500")
    sender = a.spawn(f"rdg send {b.addr}:4000")
    sender.send(bytes(4000))
    sender.close_stdin()
    wait_for(lambda: "black_hole" in sum(
        (each["flags"] for each in a.info()["connections"]), []), "the flag")
    sender.wait()
    reader.wait()
    during = snapshots(a, b)
    for files in during, during[:1]:
        finding, = why("mtu_black_hole", *files)["findings"]
        assert finding["ongoing"], finding

    heal(b)
    tune(a, mtu_retry_ms=100)
    wait_for(lambda: connection(a, b)["state"] == "idle", "the cap to lift")
    findings = why("mtu_black_hole", *snapshots(a, b))["findings"]
    assert not any(finding["ongoing"] for finding in findings), findings


@test(drivers=DRIVERS)
def removed_device(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    tune(a, b, ack_timeout=16, connect_timeout_ms=1000, unreachable_ms=100)
    ping(a, b)
    b.delete_device()
    waiting = start_ping(a, b), start_ping(b, a)
    for guest, peer in (a, b), (b, a):
        wait_for(lambda: connection(guest, peer)["failed_attempts"],
                 "a failed attempt")
    during = snapshots(a, b)
    b.add_device()
    for process in waiting:
        process.wait()
    after = snapshots(a, b)

    for files in during, during[1:], after, after[:1], during + after:
        finding, = why("device_removed", *files)["findings"]
        assert b.addr in finding["title"], finding


@test(kernels=STOCK)
def stopped_queue_pair(a: Guest, b: Guest) -> None:
    """When a packet cannot be sent, this rxe only flushes."""
    tune(a, b, **PATIENT)
    reader = listen(b)
    ping(a, b)
    a.run("nft -f -", stdin="""table inet refuse { chain output {
        type filter hook output priority 0; meta length > 1500 drop; }; }\n""")
    sender = a.spawn(f"head -c 4000 /dev/zero | rdg send {b.addr}:4000")
    wait_for(lambda: a.hw_counter("send_err"), "a refused packet")
    a.run("nft delete table inet refuse")
    sender.wait()
    reader.wait()

    assert connection(a, b)["last_cause"]["cause"] == "qp_stopped"
    assert "stopped the queue pair" in why(
        "link_error", *snapshots(a, b))["words"]


@test(drivers=DRIVERS)
def operator_reset(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    ping(a, b)
    assert a.run(f"rdg reset {b.addr}").stdout.startswith("dropped 1 link ")
    await_state(b, a, "idle")
    files = snapshots(a, b)
    why("operator_reset", *files)
    # Until the next handshake, b can know only that it was hung up on.
    assert why("unexplained_drop", files[1])["missing"] == [a.addr]
    ping(a, b)
    why("operator_reset", *snapshots(b))
