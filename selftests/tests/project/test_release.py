# SPDX-License-Identifier: GPL-2.0
"""The tree keeps the promises of the last release, which config/release names.

Each test names the modules that it loads, so MODULE makes no difference here.
"""

import copy
import errno
import json
import re
import signal
from typing import Any

from lib import Guest, cut, heal, note, parallel, test, wait_for
from lib.cases import AF_RDG, AF_RDS, run_cases, without_keepalives
from lib.links import (PATIENT, RETRY_EXC_ERR, aliases, connection, is_status,
                       tune)
from lib.program import check_metrics, rdg, why
from lib.traffic import Traffic
from lib.workspace import RELEASE, TREE, release

on_stock = test(kernels="stock-6.12", load=False)

BUILD_ID = "/sys/module/rdg/notes/.note.gnu.build-id"
# With these, and a PATIENT peer, only one end notices a cut, in about 2 s.
WATCHFUL = {"ack_timeout": 16, "connect_timeout_ms": 1000}
# These cases take the release's record types and lengths for the only ones,
# which the interface does not promise. The tree's own info_test has them.
NOT_INTERFACE = "-T layout -T leaky_snapshot -T module_record"
# This one insists that RDS's one-sided calls are missing, and now they work.
SINCE_ADDED = "-T one_sided_refused"
# Likewise for SOCK_DGRAM, which only AF_RDS still lacks.
NO_DGRAM = "-T socket_type"


def load(module: str, *guests: Guest, **params: object) -> None:
    """Load a build, and ask the kernel whether that is the one that runs."""
    def load_one(guest: Guest) -> None:
        guest.module = module
        guest.load_rdg(**params)
        # Even equal sources get different ids, since their paths differ.
        build_id = guest.read_bytes(BUILD_ID)
        released = release("module", guest.machine.kernel.name) / "rdg.ko"
        assert (build_id in released.read_bytes()) == (module == RELEASE), (
            f"{guest.name} does not run the {module}'s module")

    parallel(load_one, guests)


def await_stall(guest: Guest, peer: Guest, port: int) -> None:
    wait_for(lambda: any((stall["port"], stall["reason"]) == (port, "full")
                         for stall in connection(guest, peer)["stalls"]),
             f"{peer.name}'s port {port} to hold {guest.name} back")


def interoperate(dialler: Guest, acceptor: Guest) -> None:
    """Stream both ways, to readers and to unread sockets, through a cut."""
    ways = (dialler, acceptor), (acceptor, dialler)
    tune(dialler, acceptor, **PATIENT)
    tune(dialler, **WATCHFUL)
    traffic = Traffic(dialler, acceptor)

    traffic.settle(traffic.send(traffic.bind(dialler), traffic.bind(acceptor),
                                count=1))
    link = connection(dialler, acceptor)
    assert "dialled" in link["flags"], link
    counters = traffic.counters(acceptor)
    assert counters["accepts"] and not counters["dials"], counters

    # Datagrams that share a frame, and ones that need several. The latter do
    # not wait for an earlier frame to complete, so the cut finds them sent.
    traffic.both_ways(dialler, acceptor, sizes=(0, 300))
    traffic.both_ways(dialler, acceptor, sizes=(32768, 100000), window=2)
    flowing = traffic.streams[1:]
    unread, held = {}, []
    for guest, peer in ways:
        unread[peer] = traffic.bind(peer, rcvbuf=16384)
        unread[peer].pause()
        held.append(traffic.send(traffic.bind(guest), unread[peer],
                                 sizes=(2000, 20000), count=100))

    def flow_past_the_unread() -> None:
        for guest, peer in ways:
            await_stall(guest, peer, unread[peer].address[1])
        traffic.advance(flowing, by=10)

    flow_past_the_unread()
    link = connection(dialler, acceptor)
    cut(dialler, acceptor)
    wait_for(lambda: dialler.hw_counter("retry_exceeded_err")
             and not traffic.links_up(dialler), "the cut to end the link")
    heal(dialler, acceptor)
    traffic.advance(flowing)
    flow_past_the_unread()

    ours, theirs = (
        next(entry for entry in connection(*way)["history"]
             if entry["link_id"] == link["link_id"]) for way in ways)
    assert is_status(ours["cause"], RETRY_EXC_ERR), ours
    assert is_status(theirs["peer_cause"], RETRY_EXC_ERR), theirs
    assert ours["unacked_datagrams"], ours

    traffic.refresh(held)
    assert not any(stream.settled for stream in held), held
    for socket in unread.values():
        socket.resume()
    traffic.settle(*held)
    assert [stream.delivered_to for stream in held] == [100, 100]
    outcomes = traffic.finish()
    assert set(outcomes) == {"delivered"}, outcomes
    # A replay can hide a record that one end does not understand.
    for guest in dialler, acceptor:
        assert not traffic.counters(guest)["protocol_errors"], guest.log()
    note(f"{outcomes['delivered']} datagrams")


@on_stock
def release_dials(a: Guest, b: Guest) -> None:
    load(RELEASE, a)
    load(TREE, b)
    interoperate(a, b)


@on_stock
def tree_dials(a: Guest, b: Guest) -> None:
    load(TREE, a)
    load(RELEASE, b)
    interoperate(a, b)


@on_stock
def transfers_to_the_release(a: Guest, b: Guest) -> None:
    """They fail, whichever end has dialled, and hold up no other datagram."""
    load(TREE, a)
    load(RELEASE, b)
    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    sink = traffic.bind(b)

    def refused(op: str, source: str = a.addr) -> None:
        outcome, memory = a.run(f"one_transfer {op} {source} {b.addr} "
                                f"{sink.address[1]}").stdout.splitlines()
        assert json.loads(outcome) == {
            "transfer": errno.EOPNOTSUPP, "may_have_begun": 0,
            "datagram": errno.EOPNOTSUPP, "may_have_arrived": 0}, op
        assert memory == "1001g 5000o 2191g", op

    # This one has to wait for a link, to learn what the peer can do.
    refused("write")
    assert "dialled" in connection(a, b)["flags"]

    # These share their flow with a stream. Its reader would fail if the
    # datagram of one of them arrived.
    other, = aliases(1, 1)
    a.add_addresses([other])
    traffic.settle(traffic.send(traffic.bind(b), traffic.bind(a, other),
                                count=1))
    assert "dialled" in connection(b, other)["flags"]
    for source in a.addr, other:
        traffic.send(traffic.bind(a, source), sink, burst=(1, 8))
        for op in "read", "write", "add", "swap":
            refused(op, source)
        traffic.advance()

    assert set(traffic.finish()) == {"delivered"}
    assert traffic.counters(a)["tx_failed_transfer"] == 9
    for guest in a, b:
        assert not traffic.counters(guest)["links_dropped"], guest.log()


def run_old_cases(program: str, a: Guest, b: Guest, family: int = AF_RDG,
                  keepalives: bool = True) -> None:
    """Run one of the release's test programs on the tree's module."""
    params = {"rds_compat": int(family == AF_RDS)}
    load(TREE, a, b, **params)
    if not keepalives:
        without_keepalives(a, b)
    run_cases(program, a, b, family, params, a.release_programs)


@on_stock
def old_socket_test(a: Guest, b: Guest) -> None:
    run_old_cases(f"socket_test {NO_DGRAM}", a, b)


@on_stock
def old_socket_test_as_rds(a: Guest, b: Guest) -> None:
    run_old_cases("socket_test", a, b, AF_RDS)


@on_stock
def old_socket_test32(a: Guest, b: Guest) -> None:
    run_old_cases(f"socket_test32 {NO_DGRAM}", a, b)


@on_stock
def old_info_test(a: Guest, b: Guest) -> None:
    run_old_cases(f"info_test {NOT_INTERFACE}", a, b)


@on_stock
def old_report_test(a: Guest, b: Guest) -> None:
    run_old_cases("report_test", a, b, keepalives=False)


@on_stock
def old_rds_test(a: Guest, b: Guest) -> None:
    run_old_cases(f"rds_test {SINCE_ADDED}", a, b, AF_RDS, keepalives=False)


@on_stock
def old_limit_test(a: Guest, b: Guest) -> None:
    run_old_cases("limit_test", a, b)


def old_rdg(guest: Guest, command: str, status: int = 0) -> str:
    """What the release's program prints."""
    done = guest.run(f"{guest.release_programs}/rdg {command}", check=False)
    assert done.status == status, done.describe()
    return done.stdout


def old_snapshots(*guests: Guest) -> list[bytes]:
    return parallel(lambda guest: old_rdg(guest, "snapshot").encode(), guests)


def record_a_cut(a: Guest, b: Guest) -> list[bytes]:
    """With the release's program, snapshots before a cut and after it."""
    program = f"{a.release_programs}/rdg"
    tune(a, b, **PATIENT, rmem_default=4096)
    tune(a, **WATCHFUL)
    assert "2 sent, 2 answered" in old_rdg(a, f"ping -c 2 -i 0 -W 0 {b.addr}")
    before = old_snapshots(a, b)

    reader = b.spawn(f"{program} recv {b.addr}:4000")
    reader.expect("listening")
    cut(a, b)
    data = bytes(range(256)) * 500
    sender = a.spawn(f"{program} send --size 50000 {b.addr}:4000")
    sender.send(data)
    sender.close_stdin()
    wait_for(lambda: connection(a, b)["failed_attempts"], "a failed attempt")
    assert a.hw_counter("retry_exceeded_err")
    heal(a, b)
    sender.wait()
    assert reader.wait().raw_stdout == data
    return before + old_snapshots(a, b)


def stall_a_reader(a: Guest, b: Guest) -> None:
    program = f"{a.release_programs}/rdg"
    reader = b.spawn(f"{program} recv {b.addr}:4001")
    reader.expect("listening")
    reader.kill(signal.SIGSTOP)
    a.spawn(f"{program} send {b.addr}:4001 </dev/zero")
    await_stall(a, b, 4001)


@on_stock
def old_program(a: Guest, b: Guest) -> None:
    load(TREE, a, b)
    program = release("programs") / "rdg"
    files = record_a_cut(a, b)
    finding, = why("lost_packets", *files, program=program)["findings"]
    assert finding["buffers_posted"] == "yes", finding
    assert "RETRY_EXC_ERR" in rdg("diff", *files[::2], program=program).stdout
    assert "RETRY_EXC_ERR" in old_rdg(a, "why", status=1)

    # Every name that the release's dashboards and scripts could be using.
    saved = json.loads(saved_by_the_release("a-after"))
    now = json.loads(files[2])
    for names in "counters", "settings":
        assert not set(saved[names]) - set(now[names])
    samples = check_metrics(old_rdg(a, "metrics"))
    labels = f'{{local="{a.addr}",peer="{b.addr}",lane="0"}}'
    assert samples["rdg_retry_exceeded_total"]
    assert samples["rdg_connection_up" + labels] == 1
    assert samples["rdg_connection_received_datagrams_total" + labels] == 2

    b.spawn(f"{b.release_programs}/rdg perf server {b.addr}").expect("listen")
    result = json.loads(old_rdg(
        a, f"perf latency -j --warm-up 0 --time 0.2 --buffer 65536 {b.addr}"))
    assert result["round_trips"]["count"], result

    old_rdg(a, f"reset {b.addr}")
    stall_a_reader(a, b)
    tables = old_rdg(a, "info")
    for words in "port 4001 is full", "reset by an operator", "tx_datagrams":
        assert words in tables, tables
    full, = json.loads(old_rdg(b, "info sockets -j --port 4001"))["sockets"]
    assert full["command"] == "rdg" and full["recv_bytes"], full

    # The tree's snapshots may be mailed to someone who has the release.
    new = [guest.run("rdg snapshot").stdout.encode() for guest in (a, b)]
    assert "RETRY_EXC_ERR" in rdg("why", *new, status=1,
                                  program=program).stdout


def saved_by_the_release(name: str) -> bytes:
    """The path is the one in the release's tree, not in ours."""
    return (release("source")
            / f"selftests/snapshots/v1/{name}.json").read_bytes()


def without_prose(text: str | bytes) -> Any:
    """Parse JSON, but for the text of faults, which is only for people."""
    return json.loads(text, object_hook=lambda members: {
        key: value for key, value in members.items() if key != "text"})


def assert_opens_whole(file: bytes) -> None:
    """The tree's program loses nothing of a file, and adds nothing to it."""
    snapshot = without_prose(file)
    assert without_prose(rdg("info --json --file", file).stdout) == {
        key: snapshot[key]
        for key in ("module", "counters", "connections", "sockets")}
    assert snapshot["module"]["instance"] in rdg("info --file", file).stdout
    samples = check_metrics(rdg("metrics", file).stdout)
    for name, value in snapshot["counters"].items():
        assert samples[f"rdg_{name}_total"] == value, name

    # Only a difference shows the settings, the ports and the host.
    changed = copy.deepcopy(snapshot)
    port, = changed["ports"]
    expected = set()
    for members, names in (
            (changed["settings"], changed["settings"]),
            (port["counters"], port["counters"]),
            (port, port.keys() - {"device", "port", "counters"}),
            (changed["host"], ["kernel"])):
        for name in names:
            expected.add((name, str(members[name])))
            members[name] += "x" if isinstance(members[name], str) else 1
    changes = rdg("diff", file, changed).stdout
    assert set(re.findall(r"(?m)^  (\S+) +(.*) -> ", changes)) == expected


def assert_cut_is_explained(files: list[bytes]) -> None:
    """files are of a and b before a cut, and of a and b after it."""
    why("", *files[:2])
    diagnosis = why("lost_packets", *files)
    assert diagnosis["findings"][0]["buffers_posted"] == "yes", diagnosis
    assert not diagnosis["missing"], diagnosis
    assert "RETRY_EXC_ERR" in rdg("diff", *files[::2]).stdout


@test()
def saved_snapshots() -> None:
    files = [saved_by_the_release(name)
             for name in ("a-before", "b-before", "a-after", "b-after")]
    assert_cut_is_explained(files)
    for file in files:
        assert_opens_whole(file)


@on_stock
def fresh_snapshots(a: Guest, b: Guest) -> None:
    load(RELEASE, a, b)
    files = record_a_cut(a, b)
    assert_cut_is_explained(files)
    stall_a_reader(a, b)
    files += old_snapshots(a, b)
    stalled, = json.loads(files[4])["connections"]
    assert stalled["history"] and stalled["stalls"], stalled
    for file in files:
        assert_opens_whole(file)
