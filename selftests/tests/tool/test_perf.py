# SPDX-License-Identifier: GPL-2.0
"""rdg perf: that it measures what it is asked to, at whatever speed, and that
its check passes or fails as it should."""

import json
import re
import signal
from collections import Counter
from typing import Any

from lib import TOP, Guest, Process, note, test, wait_for
from lib.links import PATIENT, connection, tune
from lib.program import rdg

BRIEFLY = "--warm-up 0 --time 0.2 --buffer 65536"
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
LIMITED = f"prlimit --memlock={1 << 20} {NOBODY} rdg"
MEDDLER = f"python3 {TOP}/selftests/guest/tools/perf_meddler.py"

# The patience is the harness's, so that a busy host cannot fail a check.
CHECK = "rdg perf check --time 0.2 --patience 180"
SWEEP = 4271
FAULTS = "lost", "duplicated", "reordered", "damaged"

on_stock = test(kernels="stock-6.12")


@test(kernels="stock-6.12", params={"rds_compat": 1})
def measures(a: Guest, b: Guest) -> None:
    def perf(arguments: str) -> Any:
        return json.loads(a.run(f"rdg perf -j {BRIEFLY} {arguments}").stdout)

    alone = a.run(f"rdg perf latency {b.addr}", check=False)
    assert alone.status == 2 and "rdg perf server" in alone.stderr

    b.spawn(f"rdg perf server --idle 3 {b.addr}").expect("listening")
    b.spawn(f"rdg perf server --rds {b.addr}:4200").expect("listening")
    bound = [entry for entry in b.info()["sockets"] if entry["port"]]
    assert len(bound) == 3 + 2 + 2, bound
    assert {entry["port"] for entry in bound
            if "rds" in entry["flags"]} == {4200, 4201}

    result = perf(f"latency --size 8,5000 --background 16384 {b.addr}")
    trips = result["round_trips"]
    ranks = [trips[f"{name}_ns"]
             for name in ("min", "p50", "p90", "p99", "p999", "max")]
    assert trips["count"] and 0 < ranks[0] and ranks == sorted(ranks), trips
    assert 0.99 * ranks[0] <= trips["mean_ns"] <= ranks[-1], trips
    assert result["stream"]["datagrams"], result

    before = b.info()["counters"]["rx_datagrams"]
    result = perf(f"stream --rds --size 1000 --sockets 3 --lanes 2 "
                  f"{b.addr} {b.addr}:4200")
    stream = result["stream"]
    assert result["round_trips"] is None and len(stream["shares"]) == 3
    assert abs(stream["bytes_per_second"]
               - 1000 * stream["datagrams_per_second"]) < 2, stream
    info = b.info()
    assert 0 < stream["datagrams"] < info["counters"]["rx_datagrams"] - before
    assert {entry["lane"] for entry in info["connections"]} == {0, 1}

    # A limit on the reader holds on any machine, unlike a speed.
    slow = perf(f"stream --size 1000 --read-rate 10 --time 1 {b.addr}")
    assert 0 < slow["stream"]["datagrams_per_second"] < 12, slow
    assert "p99" in a.run(f"rdg perf latency {BRIEFLY} {b.addr}").stdout


@on_stock
def measures_without_copying(a: Guest, b: Guest) -> None:
    def stream(arguments: str, guest: Guest = a,
               program: str = "rdg") -> tuple[Any, Any, Any]:
        """The result, and what both hosts' counters gained meanwhile."""
        before = [Counter(end.info()["counters"]) for end in (a, b)]
        done = guest.run(f"{program} perf stream -j -w 0 -t 0.2 {arguments}")
        return json.loads(done.stdout)["stream"], *(
            Counter(end.info()["counters"]) - old
            for end, old in zip((a, b), before))

    server = serve(a, b)
    size = 1500000
    for kind, sender, receiver in ("write", a, b), ("read", b, a):
        sent = [end.hw_counter("sent_pkts") for end in (sender, receiver)]
        result, ours, theirs = stream(f"-o {kind} -s {size} {b.addr}")
        assert abs(result["bytes_per_second"]
                   - size * result["datagrams_per_second"]) < 2, result
        assert 0 < result["datagrams"] < ours["tx_transfers"], (result, ours)
        assert theirs["rx_chunk_bytes"] > result["datagrams"] * size, theirs
        assert theirs["rx_bytes"] < size and not theirs["rx_chunks_refused"]
        # Only the packets show which way the data went.
        assert (sender.hw_counter("sent_pkts") - sent[0]
                > receiver.hw_counter("sent_pkts") - sent[1]), kind
    assert [entry["region_bytes"] for entry in b.info()["sockets"]
            if entry["regions"]] == [size]

    # The limit has room for one, so the second send follows a completion.
    result, ours, _ = stream(f"--zerocopy -s 600000 {b.addr}", a, LIMITED)
    assert 0 < result["datagrams"] < ours["tx_zerocopy"], (result, ours)
    assert result["completions"] and not result["copied"], result
    assert not any(entry["regions"] for entry in b.info()["sockets"])

    # Within a host, rdg copies.
    result, _, _ = stream(f"--zerocopy -s 600000 {b.addr}", b, LIMITED)
    assert result["copied"] == result["completions"] > 0, result
    assert server.status is None, server.describe()


@on_stock
def explains_what_cannot_be_pinned(a: Guest, b: Guest) -> None:
    stream = f"perf stream -w 0 -t 0.2 {b.addr}"
    server = serve(a, b, LIMITED)
    ends(a, f"rdg {stream} -o read -s 2000000", 2, "cannot lend its memory")
    server.expect("ulimit -l")

    # A window that exceeds the limit only gets narrower.
    ends(a, f"{LIMITED} {stream} -o write -s 300000", 0, " done: ")
    ends(a, f"{LIMITED} {stream} -z -s {1 << 20}", 2, "ulimit -l")


def serve(a: Guest, b: Guest, program: str = "rdg") -> Process:
    tune(a, b, **PATIENT)
    server = b.spawn(f"{program} perf server {b.addr}")
    server.expect("listening")
    return server


def ends(guest: Guest, command: str, status: int, words: str = "") -> str:
    done = guest.run(command, check=False)
    assert done.status == status and words in done.output, done.describe()
    return done.stdout


def faults(result: Any) -> dict[str, int]:
    return {f"{way} {name}": result[way][name] for name in FAULTS
            for way in ("to_server", "from_server") if result[way][name]}


def relay(guest: Guest, port: int, *deeds: str) -> str:
    """The address of a relay to the guest's server, which meddles."""
    guest.spawn(f"{MEDDLER} relay {guest.addr} {port} "
                + " ".join(deeds)).expect("ready")
    return f"{guest.addr}:{port}"


def failing(guest: Guest, server: str) -> Any:
    """The result of a check that must run to its end, and fail."""
    result = json.loads(ends(guest, f"{CHECK} -jN {server}", 1))
    assert result["passed"] is False and not result["stopped"], result
    return result


@test()
def check_usage() -> None:
    for command, words in {
            "check 192.0.2.1 192.0.2.2": "one server",
            "check --size 64 192.0.2.1": "--size is not for check",
            "check --rds 192.0.2.1": "--rds is not for check",
            "check --patience 0 192.0.2.1": "--patience must be",
            "stream --no-resets 192.0.2.1": "--no-resets is for check",
            "latency --zerocopy 192.0.2.1": "--zerocopy is for stream",
            "server -o read 192.0.2.1": "--one-sided is for stream",
            "stream -o add 192.0.2.1": "unknown kind of transfer",
            "stream -o read --rds 192.0.2.1": "is not for --rds",
            "stream -o read -z 192.0.2.1": "is not for --one-sided",
            "stream -s 8,1048577 192.0.2.1": "without --one-sided",
            "stream -o read -s 67108865 192.0.2.1": "--size must be",
            # The released abbreviation of --time is still unambiguous.
            "latency --t 0 192.0.2.1": "--time must be"}.items():
        assert words in rdg(f"perf {command}", status=2).stderr, command


@on_stock
def check_passes_through_resets(a: Guest, b: Guest) -> None:
    serve(a, b)
    result = json.loads(a.run(f"{CHECK} --time 3 --json {b.addr}").stdout)
    note(json.dumps(result))
    assert result["passed"] is True and not faults(result), result
    assert result["resets"] and not result["resets_left_out"], result
    assert result["retransmits"] and not result["other_drops"], result

    # The modules' own records must bear the program out.
    ours, theirs = connection(a, b), connection(b, a)
    assert ours["drops"] == theirs["drops"] == result["resets"], (ours, theirs)
    assert {drop["cause"]["cause"] for drop in ours["history"]} == {"reset"}
    assert any(drop["unacked_datagrams"] for drop in ours["history"]), ours
    for way, end in ("to_server", theirs), ("from_server", ours):
        # Two echoes, the request and the end are not numbered.
        datagrams = result[way]["datagrams"]
        assert SWEEP < datagrams == end["received_datagrams"] - 4, end
        assert 0 < end["received_bytes"] - result[way]["bytes"] < 200, end


@on_stock
def check_without_resets(a: Guest, b: Guest) -> None:
    serve(a, b)
    b.spawn(f"rdg perf server {b.addr6}").expect("listening")
    text = ends(a, f"{NOBODY} {CHECK} {b.addr6}", 0, "PASSED")
    assert "left out, because they need CAP_NET_ADMIN" in text, text
    assert "rdg snapshot" in text and "Warning" not in text, text
    assert not connection(a, b.addr6)["drops"]

    # The only reset is the relay's, and the check must mention it.
    server = relay(b, 4300, "down:reset:50")
    result = json.loads(a.run(f"{CHECK} --no-resets --json {server}").stdout)
    assert result["resets_left_out"] == "forbidden", result
    assert (result["resets"], result["other_drops"]) == (0, 1), result
    assert connection(a, b)["drops"] == 1


@on_stock
def check_finds_damage(a: Guest, b: Guest) -> None:
    serve(a, b)
    result = failing(a, relay(b, 4300, f"up:flip:{SWEEP - 1}",
                              "down:shorten:100", "down:flip:3"))
    assert faults(result) == {"to_server damaged": 1, "from_server damaged": 2}
    assert result["to_server"]["first_fault"] == {
        "number": SWEEP - 1, "size": 1 << 20, "received_size": 1 << 20,
        "offset": (1 << 20) - 1}, result
    assert result["from_server"]["first_fault"]["number"] == 3, result


@on_stock
def check_finds_loss(a: Guest, b: Guest) -> None:
    """An empty datagram goes missing, and so does the very last."""
    serve(a, b)
    result = failing(a, relay(b, 4300, "up:drop:0", "down:drop:last"))
    assert faults(result) == {"to_server lost": 1, "from_server lost": 1}


@on_stock
def check_finds_disorder(a: Guest, b: Guest) -> None:
    """A fault in either direction is enough, and stays in that direction."""
    serve(a, b)
    assert faults(failing(a, relay(b, 4300, "up:repeat:50"))) == {
        "to_server duplicated": 1}
    text = ends(a, f"{CHECK} {relay(b, 4301, 'down:delay:50')}", 1, "FAILED")
    note(text)
    assert re.findall(r"^(\w+) the server: .*; (.*)", text, re.M) == [
        ("To", "0 lost, 0 duplicated, 0 reordered, 0 damaged"),
        ("From", "0 lost, 0 duplicated, 1 reordered, 0 damaged")], text
    assert "datagram 50 of 50 bytes was due; 51 bytes came" in text, text


@on_stock
def check_needs_a_peer(a: Guest, b: Guest) -> None:
    ends(a, f"{CHECK} {b.addr}", 2, 'is "rdg perf server" running')
    server = serve(a, b)
    ends(b, f"{CHECK} {b.addr}", 2, "no adapter would be checked")
    ends(a, f"{CHECK} --buffer 65536 {b.addr}", 2, "buffer is too small")
    b.spawn(f"rdg perf server -B 65536 {b.addr}:4200").expect("listening")
    ends(a, f"{CHECK} {b.addr}:4200", 2, "start it with --buffer")

    before = b.info()["counters"]["rx_datagrams"]
    check = a.spawn(f"{CHECK} --time 3600 --patience 10 {b.addr}")
    wait_for(lambda: b.info()["counters"]["rx_datagrams"] > before + 10,
             "the check to begin")
    server.kill(signal.SIGSTOP)
    check.wait(check=False)
    assert check.status == 1, check.describe()
    assert "FAILED: the server did not answer" in check.stdout, check.stdout
    ends(a, f"{CHECK} --patience 0.2 {b.addr}", 2, "no answer")


@on_stock
def check_server_guards_itself(a: Guest, b: Guest) -> None:
    server = serve(a, b)
    assert b.run(f"{MEDDLER} pester {b.addr}").stdout == "done\n"
    assert server.status is None, server.describe()


@on_stock
def check_and_the_release(a: Guest, b: Guest) -> None:
    old = f"{a.release_programs}/rdg"
    serve(a, b, old)
    ends(a, f"{CHECK} {b.addr}", 2, "too old")
    ends(a, f"rdg perf stream --one-sided read {b.addr}", 2, "too old")
    ends(a, f"rdg perf stream --zerocopy {BRIEFLY} -s 20000 {b.addr}", 0,
         " read: ")

    b.spawn(f"rdg perf server {b.addr}:4200").expect("listening")
    result = json.loads(a.run(f"{old} perf latency -j {BRIEFLY} --size 8,16 "
                              f"--background 4096 {b.addr}:4200").stdout)
    assert result["round_trips"]["count"] and result["stream"]["datagrams"]
