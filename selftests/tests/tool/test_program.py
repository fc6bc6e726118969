# SPDX-License-Identifier: GPL-2.0
"""The rdg program on a live host, and what the module gives it to show."""

import json
import re
import signal

from lib import TOP, Guest, Process, cut, heal, test, wait_for
from lib.links import PATIENT, await_state, connection, is_status, tune
from lib.program import check_metrics, is_plain, rdg, snapshots

TRACING = "/sys/kernel/tracing"
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"

# What is under test here is the program, so the faster kernel will do.
STOCK = "stock-6.12"


def fails(guest: Guest, command: str, status: int, words: str) -> None:
    done = guest.run(command, check=False)
    assert done.status == status and words in done.output, done.output


def listen(guest: Guest, address: str, program: str = "rdg") -> Process:
    reader = guest.spawn(f"{program} recv {address}")
    reader.expect("listening")
    return reader


@test()
def help_and_usage() -> None:
    version = re.findall(r'"(.*)"', (TOP / "net/rdg/version.h").read_text())
    assert rdg("--version").stdout.split() == ["rdg", *version]

    manual = (TOP / "Documentation/man/rdg.8").read_text().replace("\\-", "-")
    commands = re.findall(r"^  ([a-z]+) ", rdg("--help").stdout, re.M)
    assert {"info", "why", "ping"} <= set(commands)
    for command in commands:
        text = rdg(f"{command} --help").stdout
        assert text.startswith(f"usage: rdg {command} ")
        assert text == rdg(f"help {command}").stdout
        for word in f"rdg {command}", *re.findall(r", (--[a-z-]+)", text):
            assert word in manual, f"rdg(8) lacks {word}"
    assert rdg("sn -h").stdout == rdg("snapshot -h").stdout

    for command, words in {
            "": "expected a command",
            "re": "could be recv or reset",
            "frob": 'unknown command "frob"',
            "info co": "could be connections or counters",
            "info --frob": 'bad option --frob; see "rdg info --help"',
            "info --port": "--port needs a value",
            "info --port 65536": "from 1 to 65535",
            "why --since soon": "--since must be",
            "diff one": "expected BEFORE AFTER",
            "snapshot file": "too many arguments"}.items():
        done = rdg(command, status=2)
        assert words in done.stderr and not done.stdout, (command, done)


@test(drivers=("rxe", "siw"))
def send_recv_and_ping(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    data = bytes(range(256)) * 500
    for address in f"{b.addr}:4000", f"[{b.addr6}]:4000":
        reader = listen(b, address)
        a.run(f"rdg send --size 50000 {address}", stdin=data)
        assert reader.wait().raw_stdout == data
    assert "2 sent, 2 answered" in a.run(
        f"rdg ping -c 2 -i 0 -W 0 {b.addr6}").stdout

    endless = a.spawn(f"rdg ping -i 600 -W 0 {a.addr}")
    endless.expect("answer from")
    endless.kill(signal.SIGINT)
    assert "1 sent, 1 answered" in endless.wait().stdout


@test(kernels=STOCK)
def example(a: Guest, b: Guest) -> None:
    client = f"rdg-example {a.addr} {b.addr} hello"
    fails(a, client, 1, "Connection refused")
    b.spawn(f"rdg-example {b.addr}")
    wait_for(lambda: any(entry["port"] for entry in b.info()["sockets"]),
             "the server to bind")
    assert a.run(client).stdout == "hello\n"


@test(kernels=STOCK)
def errors_give_the_remedy(a: Guest, b: Guest) -> None:
    fails(a, f"rdg send {b.addr}:4000", 1, "no socket is bound to that port")
    fails(a, f"rdg send {b.addr}", 2, "needs a port")
    fails(a, f"rdg recv {b.addr}:4000", 2, "not an address of this host")
    fails(a, f"{NOBODY} rdg reset {b.addr}", 2, "needs CAP_NET_ADMIN")
    fails(a, f"rdg reset {b.addr6}", 2, "there is no connection")
    fails(a, "rdg info >/dev/full", 2, "cannot write")

    a.delete_device()
    sender = a.spawn(f"rdg send [{b.addr6}]:4000 </dev/null")
    sender.expect("no RDMA device has the address.*rdma link add")
    fails(a, f"rdg ping -c 1 -W 0.2 {b.addr6}", 1, "no RDMA device")
    fails(a, "rdg why", 1, "No RDMA device for")
    fails(a, f"rdg send -d 0.1 {b.addr}:4000", 1, "the deadline passed")

    b.unload_rdg()
    for command in "info", "why", f"ping {a.addr}":
        fails(b, f"rdg {command}", 2, "modprobe rdg")
    assert check_metrics(b.run("rdg metrics").stdout) == {"rdg_loaded": 0}

    b.load_rdg(family=19)
    assert b.info()["module"]["family"] == 19


@test(kernels=STOCK)
def info(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT, rmem_default=4096)
    listen(b, f"{b.addr}:4001")
    listen(b, f"{b.addr}:4000").kill(signal.SIGSTOP)
    a.run(f"rdg ping -c 1 -W 0 {b.addr6}")
    a.spawn(f"rdg send {b.addr}:4000 </dev/zero")
    wait_for(lambda: any(entry["stalls"] for entry in a.info()["connections"]),
             "a stall")

    entry = connection(a, b)
    assert [(s["port"], s["reason"]) for s in entry["stalls"]] == [
        (4000, "full")]
    assert entry["oldest_ms"] and entry["queued_bytes"], entry
    assert entry["last_heard_ms"] is not None and entry["device"] == "rxe0"
    assert "port 4000 is full" in a.run("rdg info").stdout
    for option, peer in ((f"--peer {b.addr6}", b.addr6),
                         ("--port 4000", b.addr)):
        table = a.run(f"rdg info conn {option}").stdout
        assert re.findall(r"^\S+ +(\S+) +0 +up", table, re.M) == [peer], table

    full, = json.loads(b.run("rdg i s -j --port 4000").stdout)["sockets"]
    assert full["command"] == "rdg" and full["recv_bytes"] and full["waiters"]
    assert f"socket:[{full['inode']}]" in b.run(
        f"ls -l /proc/{full['pid']}/fd").stdout
    assert "another user's" in b.run(f"{NOBODY} rdg info sockets").stdout

    listed = re.findall(r'^RDG_COUNTER\((\w+), "(.*)"\)',
                        (TOP / "net/rdg/counter_list.h").read_text(), re.M)
    assert listed == re.findall(r"^(\w+) +\d+  (.*)",
                                a.run("rdg info counters").stdout, re.M)

    watch = b.spawn("rdg info counters --watch --interval 0.2")
    watch.expect("PER SECOND")
    a.run(f"rdg ping -c 1 -W 0 {b.addr6}")
    watch.expect(r"pings_answered +2 +(?!0\.0)[\d.]+ ")
    watch.kill()
    lines = b.run("rdg info --json -c 2 -i 0").stdout.splitlines()
    assert [len(json.loads(line)["connections"]) for line in lines] == [2, 2]


@test()
def history_and_log(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    tune(a, ack_timeout=16, connect_timeout_ms=1000)
    reader = listen(b, f"{b.addr}:4000")
    a.run(f"rdg ping -c 1 -W 0 {b.addr}")
    links = connection(a, b), connection(b, a)
    cut(a, b)
    sender = a.spawn(f"rdg send {b.addr}:4000")
    sender.send(bytes(100))
    wait_for(lambda: connection(a, b)["failed_attempts"], "a failed attempt")
    heal(a, b)
    sender.close_stdin()
    sender.wait()
    reader.wait()

    ends = connection(a, b), connection(b, a)
    ours, theirs = (end["history"][0] for end in ends)
    assert is_status(ours["cause"], 12) and is_status(theirs["peer_cause"], 12)
    assert ours["peer_cause"]["cause"] == theirs["cause"]["cause"], ours
    assert ours["link_id"] == theirs["link_id"] == links[0]["link_id"]
    assert ours["sends_in_flight"] and ours["unacked_bytes"] == 100, ours
    assert ends[0]["retransmits"] and ends[0]["reconnects"], ends
    for link, drop in zip(links, (ours, theirs)):
        assert (drop["device"], drop["qp_num"]) == ("rxe0", link["qp_num"])
        assert 0 < drop["recv_posted_min"] <= drop["recv_posted"] <= 32, drop
        assert drop["flushes"] >= drop["recv_posted"], drop
    assert "the peer's reason: RETRY_EXC_ERR" in b.run("rdg info hist").stdout

    lines = re.findall(r"rdg: (.*link (?:up|down).*)", a.log())
    assert len(lines) == 2 * ends[0]["drops"], lines
    prefix = f"{a.addr} -> {b.addr} lane 0: link "
    assert lines[0].startswith(prefix + "down") and "RETRY_EXC_ERR" in lines[0]
    assert lines[1].startswith(prefix + "up after"), lines


@test()
def tracepoints(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    a.run(f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}")
    a.write(f"{TRACING}/events/rdg/enable", 1)
    for sender, receiver in (a, b), (b, a):
        fails(sender, f"rdg send {receiver.addr}:4000", 1, "")
    a.run(f"rdg ping -c 1 -W 0 {b.addr} && rdg reset {b.addr}")
    qp = await_state(a, b, "idle")["history"][0]["qp_num"]
    trace = a.read(f"{TRACING}/trace")
    name = f"{a.addr} -> {b.addr} lane 0:"
    for event, fields in {
            "rdg_state": f"{name} from=connecting event=established to=up",
            "rdg_frame": f"{name} received len=",
            "rdg_completion": f"qp={qp} receive status=0",
            "rdg_refusal": f"{name} port=4000 reason=unbound",
            "rdg_failure": rf"{name} sport=\d+ port=4000 .* reason=refused",
            "rdg_drop": f"{name} link cause="}.items():
        assert re.search(f"{event}: {fields}", trace), trace
        # perf cannot call the kernel's functions or see its enumerations.
        form = a.read(f"{TRACING}/events/rdg/{event}/format")
        assert not re.search(r"\{ *RDG_|rdg_\w+\(", form), form


@test(kernels=STOCK)
def hostile_process_names(a: Guest, b: Guest) -> None:
    names = {4000: b'\x1b[2J"\\\n\t\x7f}', 4001: b"\xff\xc2\x9b\xe2\x80\xae",
             4002: "é😀%s%n".encode()}
    tune(a, rmem_default=4096)
    for port, name in names.items():
        path = "/tmp/" + "".join(f"\\{byte:03o}" for byte in name)
        program = f'"$(printf \'{path}\')"'
        reader = listen(a, f"{a.addr}:{port}",
                        f"ln -s /run/rdg/bin/rdg {program} && exec {program}")
    reader.kill(signal.SIGSTOP)
    a.spawn(f"rdg send {a.addr}:4002 </dev/zero")
    wait_for(lambda: a.run("rdg why", check=False).status, "a finding")

    shown = {command: a.run(f"rdg {command}", check=False).raw_stdout.decode()
             for command in ("info", "snapshot", "metrics", "why")}
    assert all(map(is_plain, shown.values())), shown
    assert r'\x1b[2J"\x5c\x0a\x09\x7f}' in shown["info"]
    assert r"\xc3\xa9\xf0\x9f\x98\x80%s%n (pid" in shown["why"]
    assert {entry["port"]: entry["command"]
            for entry in json.loads(shown["snapshot"])["sockets"]
            if entry["port"] in names} == {
        port: name.replace(b"\xff", b"?").decode()
        for port, name in names.items()}
    samples = check_metrics(shown["metrics"])
    assert sum(name.startswith("rdg_socket_waiters") for name in samples) == 4


@test(kernels=STOCK)
def snapshot_diff_and_metrics(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    ping = f"rdg ping -c 3 -i 0 -W 0 {b.addr}"
    a.run(ping)
    first, = snapshots(a)
    assert first["host"]["name"] == "a"
    assert {a.addr, a.addr6} <= set(first["host"]["addresses"])
    assert first["settings"]["ack_timeout"] == PATIENT["ack_timeout"]
    port, = first["ports"]
    assert [port[key] for key in ("device", "state", "interface", "mtu")] == [
        "rxe0", "ACTIVE", "eth0", 9000]
    assert port["counters"]["sent_pkts"]
    # Reading a file loses nothing that the kernel said.
    again = json.loads(rdg("info --json --file", first).stdout)
    assert again == {key: first[key] for key in again}

    samples = check_metrics(a.run("rdg metrics").stdout)
    labels = f'{{local="{a.addr}",peer="{b.addr}",lane="0"}}'
    assert samples["rdg_tx_datagrams_total"] == 3
    assert samples["rdg_connection_up" + labels] == 1
    assert samples["rdg_connection_received_datagrams_total" + labels] == 3

    tune(a, ring_depth=16)
    a.run(f"rdg reset {b.addr} && {ping}")
    second, = snapshots(a)
    changes = rdg("diff", first, second).stdout
    for change in (r"tx_datagrams +3 -> 6 \(\+3\)", r"ring_depth +32 -> 16",
                   "a link dropped .* ago: reset by an operator"):
        assert re.search(change, changes), changes
    assert "reloaded" not in changes

    a.unload_rdg()
    a.load_rdg()
    a.run(ping)
    changes = rdg("diff", second, *snapshots(a)).stdout
    assert "reloaded" in changes, changes
    assert re.search(r"tx_datagrams +0 -> 3 ", changes), changes
