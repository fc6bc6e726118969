# SPDX-License-Identifier: GPL-2.0
"""Faults that look like others, or drop no link: the root cause is first."""

import contextlib
import json
import signal
import time
from typing import Any, Iterator

from lib import (Guest, Process, cut, drop, dropped, heal, netem, parallel,
                 set_mtu, test, unplugged, wait_for)
from lib.faults import HANDSHAKES
from lib.links import PATIENT, await_state, connection, tune
from lib.program import check_metrics, rdg, snapshots, why
from lib.topology import add_bond, add_vlan, ip

# What is under test here is the program, so the faster kernel will do.
STOCK = "stock-6.12"
# Links end only for the test's own reason, and then dials fail soon.
PROMPT = {**PATIENT, "ack_timeout": 17, "connect_timeout_ms": 1000,
          "unreachable_ms": 100}
WEEK_MS = 7 * 86400 * 1000
FLOATING = "198.18.9.9"
FAR_AWAY = "203.0.113.9"


def ping(guest: Guest, peer: Guest | str, options: str = "") -> None:
    guest.run(f"rdg ping -c 1 -W 0 {options} {getattr(peer, 'addr', peer)}")


def start_ping(guest: Guest, peer: Guest | str, options: str = "") -> Process:
    return guest.spawn(
        f"rdg ping -c 1 -W 0 {options} {getattr(peer, 'addr', peer)}")


def stream(sender: Guest, receiver: Guest) -> None:
    receiver.spawn(f"rdg recv {receiver.addr}:4000 >/dev/null").expect(
        "listening")
    sender.spawn(f"rdg send {receiver.addr}:4000 </dev/zero")
    wait_for(lambda: receiver.info()["counters"]["rx_bytes"], "the stream")


def await_failing(guest: Guest, count: int = 1) -> None:
    wait_for(lambda: count == sum(
        entry["failed_attempts"] > 0 and "unreachable" in entry["flags"]
        for entry in guest.info()["connections"]), f"{guest.name} to fail")


def only(cause: str, *files: Any) -> Any:
    """The one finding, with all of the diagnosis's words."""
    diagnosis = why(cause, *files)
    finding, = diagnosis["findings"]
    summary = diagnosis["text"].split("\n\n")[1]
    assert summary.startswith("1. [") and summary.endswith(finding["title"])
    return finding | {"words": diagnosis["words"]}


@test(kernels=STOCK, drivers=("rxe", "tcp"))
def healthy_busy_and_idle(a: Guest, b: Guest) -> None:
    """The default timers are in force, and only a fault may end a link."""
    def check(samples: int) -> None:
        goal = connection(a, b)["round_trips"] + samples
        wait_for(lambda: connection(a, b)["round_trips"] >= goal, "samples")
        why("tcp_only tcp_only" * (a.driver == "tcp"), *snapshots(a, b))

    tune(a, b, ack_timeout=18, failover_ms=PATIENT["failover_ms"])
    tune(a, keepalive_ms=100)
    ping(a, b)
    check(4)
    stream(a, b)
    check(20)

    entry = connection(a, b)
    assert 0 < entry["round_trip_us"] <= entry["round_trip_worst_us"], entry
    assert "round trip " in a.run("rdg info connections").stdout


@test(kernels=STOCK, drivers=("rxe", "tcp"))
def loss(a: Guest, b: Guest) -> None:
    tune(a, b, **{**PATIENT, "ack_timeout": 16})
    stream(a, b)
    drop(b, match="numgen random mod 100 < 10")
    wait_for(lambda: connection(a, b)["spell_waits"] >= 3, "three waits")
    files = snapshots(a, b)
    assert dropped(b) and not files[0]["counters"]["links_dropped"]

    finding = why("degraded_path" + " tcp_only" * 2 * (a.driver == "tcp"),
                  *files)["findings"][0]
    assert finding["hosts"] == ["a", "b"] and finding["ongoing"], finding
    assert finding["addresses"] == [a.addr, b.addr], finding
    assert "sends waited" in finding["title"] or "round trips" in \
        finding["title"], finding
    assert any("waited long enough" in line for line in finding["evidence"])
    samples = {series.partition("{")[0]: value for series, value
               in check_metrics(rdg("metrics", files[0]).stdout).items()}
    assert samples["rdg_connection_resend_waits_total"] >= 3
    assert samples["rdg_connection_resend_wait_seconds_total"] >= 0.5


@test(kernels=STOCK)
def delay(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    netem(a, "delay 300ms")
    a.spawn(f"rdg ping -i 0.05 -W 0 {b.addr}")
    wait_for(lambda: any(entry["round_trip_recent_us"]
                         for entry in a.info()["connections"]), "samples")
    files = snapshots(a, b)
    assert files[0]["connections"][0]["round_trip_recent_us"] >= 300000
    for some in files, files[:1]:
        finding = only("degraded_path", *some)
        assert "round trips take" in finding["title"] and finding["ongoing"]
    files[0]["connections"][0]["round_trip_age_ms"] = WEEK_MS
    assert not only("degraded_path", files[0])["ongoing"]

    a.run("tc qdisc change dev eth0 root netem delay 0ms")
    wait_for(lambda: not a.run("rdg why", check=False).status, "recovery")


@test(kernels=STOCK)
def stopped_process(a: Guest, b: Guest) -> None:
    """Its parent bound the sockets and exited, as a daemon's does."""
    tune(a, b, **PATIENT)
    daemon = b.spawn(f"""exec python3 -uc '
import os, signal, socket
sockets = [socket.socket(18, socket.SOCK_SEQPACKET) for _ in range(2)]
import ctypes, struct
for port, each in enumerate(sockets, 5000):
    name = struct.pack("=H", socket.AF_INET) + struct.pack(
        "!H4s8x", port, socket.inet_aton("{b.addr}"))
    assert not ctypes.CDLL(None).bind(each.fileno(), name, len(name))
if not os.fork():
    print("holder", os.getpid())
    signal.pause()'""")
    daemon.expect(r"holder \d+\n")
    pid = int(daemon.stdout.split()[1])
    b.run(f"kill -{signal.SIGSTOP.value} {pid}")
    for port in 5000, 5001:
        a.run(f"echo hello | rdg send {b.addr}:{port}")
    wait_for(lambda: "1 other port" in b.run("rdg why", check=False).stdout,
             "a finding")

    finding = only("unread_socket", *snapshots(a, b))
    assert (finding["hosts"], finding["ports"]) == (["b"], [5000, 5001])
    assert f"python3 (pid {pid}, from python3)" in finding["title"], finding
    assert "had stopped that process" in finding["words"]
    shown = b.run("rdg info sockets").stdout
    assert f"(pid {pid}, from" in shown and " unread for " in shown, shown
    assert "none match" in b.run("rdg info sockets --port 7").stdout
    assert "none match" not in a.run("rdg info sockets --port 7").stdout


@test(kernels=STOCK)
def interface_down(a: Guest, b: Guest, c: Guest) -> None:
    tune(a, b, c, **PROMPT)
    stream(b, a)
    ping(c, b)
    ip(b, "link set eth0 down")
    start_ping(a, b), start_ping(c, b)
    parallel(await_failing, (a, c))
    files = snapshots(a, b, c)
    for some in files, files[1:2]:
        finding = only("port_down", *some)
        assert finding["title"] == f"eth0 is down on b ({b.addr})", finding
        assert (finding["hosts"], finding["interfaces"]) == (["b"], ["eth0"])
        assert finding["devices"] == ["rxe0"] and finding["ongoing"], finding

    # That the address was elsewhere a week ago explains none of this.
    files[0]["connections"][0].update(peer_restarts=2, peer_returns=1,
                                      peer_restart_ms=WEEK_MS)
    why("port_down address_moved", *files)


@test(kernels=STOCK, nics=2)
def carrier_under_vlan_and_bond(a: Guest, b: Guest) -> None:
    def interface(snapshot: Any, address: str) -> Any:
        found, = (each for each in snapshot["interfaces"]
                  if address in each["addresses"])
        return found

    tune(a, b, **PROMPT)
    address = parallel(add_vlan, (a, b))[1]
    ping(a, address)
    with unplugged(b):
        start_ping(a, address)
        await_failing(a)
        files = snapshots(a, b)
    assert interface(files[1], address)["carrier"] == "eth0"
    assert only("port_down", *files)["title"].startswith("eth0 has no carrier")

    add_bond(a)
    bond = interface(snapshots(a)[0], a.addr)
    assert (bond["kind"], bond["carrier"]) == ("bond", a.read(
        "/sys/class/net/bond0/bonding/active_slave")), bond


@test(kernels=STOCK)
def dead_management_qp(a: Guest, b: Guest) -> None:
    """A flap or a new qdisc does the same, if it meets a handshake."""
    tune(a, b, **PROMPT)
    assert snapshots(b)[0]["ports"][0]["management_qp"] == "RTS"
    b.run("nft -f -", stdin=f"""table inet refuse {{ chain output {{
        type filter hook output priority 0; udp dport 4791 {HANDSHAKES} drop;
        }}; }}\n""")
    waiting = start_ping(a, b)
    wait_for(lambda: b.hw_counter("send_err"), "a refused packet")
    b.run("nft delete table inet refuse")
    await_failing(a)

    files = snapshots(a, b)
    for some in files, files[1:]:
        finding = only("dead_device", *some)
        assert finding["title"] == "rxe0 on b can make no connection", finding
    cure, = (line.partition("To cure it: ")[2] for line in finding["evidence"]
             if "To cure it" in line)
    cut(a, b)
    b.run(cure)
    heal(a, b)
    waiting.wait()


@test(kernels=STOCK)
def no_route(a: Guest, b: Guest) -> None:
    tune(a, b, **PROMPT)
    start_ping(a, FAR_AWAY, f"--from {a.addr}")
    await_failing(a)
    finding = only("no_route", *snapshots(a, b))
    assert finding["title"] == f"No route on a ({a.addr}) to {FAR_AWAY}"
    assert "Network is unreachable" in finding["words"]


@test(kernels=STOCK)
def no_route_back(a: Guest, b: Guest) -> None:
    """Only a's snapshot has the connection, and only b's the cause."""
    tune(a, b, **PROMPT)
    ip(b, f"address add {FAR_AWAY}/32 dev eth0",
       f"address delete {b.addr}/15 dev eth0")
    b.await_gid(FAR_AWAY)
    ip(a, f"route add {FAR_AWAY} dev eth0")
    drop(b)
    start_ping(a, FAR_AWAY)
    await_failing(a)
    finding = only("no_route", *snapshots(a, b))
    assert finding["hosts"] == ["b"], finding


@test(kernels=STOCK)
def address_deleted(a: Guest, b: Guest) -> None:
    tune(a, b, **PROMPT)
    stream(b, a)
    ip(b, f"address delete {b.addr}/15 dev eth0")
    start_ping(a, b)
    parallel(await_failing, (a, b))
    files = snapshots(a, b)
    for some in files, files[1:]:
        finding = only("address_moved", *some)
        assert finding["title"] == f"The address {b.addr} left b", finding
        assert finding["ongoing"], finding

    b.add_addresses([b.addr])
    await_state(a, b, "up"), await_state(b, a, "up")
    assert not only("address_moved", *snapshots(a, b))["ongoing"]


@test(kernels=STOCK)
def mtu_lowered(a: Guest, b: Guest) -> None:
    tune(a, b, **PROMPT)
    stream(a, b)
    set_mtu(a, 1500)
    wait_for(lambda: all(connection(*ends)["mtu"] == 1024 and
                         connection(*ends)["state"] == "up"
                         for ends in ((a, b), (b, a))), "a new link")
    files = snapshots(a, b)
    for some in files, files[:1]:
        finding = only("mtu_changed", *some)
        assert (finding["hosts"], finding["interfaces"]) == (["a"], ["eth0"])
        assert "eth0 (up, MTU 1500)" in finding["words"], finding


def meet(a: Guest, owner: Guest) -> None:
    """Have a connect with whichever host has the floating address."""
    ip(a, f"neighbour replace {FLOATING} dev eth0 lladdr {owner.macs[0]}")
    instance = owner.info()["module"]["instance"]
    wait_for(lambda: a.run(f"rdg ping -c 1 -W 0 {FLOATING}", check=False) and
             connection(a, FLOATING)["peer_instance"] == instance,
             f"a to reach {owner.name}")


@test(kernels=STOCK)
def two_owners(a: Guest, b: Guest, c: Guest) -> None:
    tune(a, b, c, **PROMPT)
    parallel(lambda guest: guest.add_addresses([FLOATING]), (b, c))
    for owner in b, c, b, c:
        meet(a, owner)
    files = snapshots(a, b, c)
    assert files[0]["counters"]["peer_restarts"] == 3
    finding = only("duplicate_address", *files)
    assert finding["hosts"] == ["b", "c"] and finding["ongoing"], finding
    assert finding["addresses"] == [FLOATING], finding
    assert "no restart can cause" in only("duplicate_address",
                                          files[0])["words"]


@test(kernels=STOCK)
def address_moves(a: Guest, b: Guest, c: Guest) -> None:
    tune(a, b, c, **PROMPT)
    wait_for(lambda: c.info()["module"]["uptime_ms"] > 2000, "c's rdg to age")
    b.add_addresses([FLOATING])
    meet(a, b)
    ip(b, f"address delete {FLOATING}/15 dev eth0")
    c.add_addresses([FLOATING])
    meet(a, c)
    files = snapshots(a, b, c)
    finding = only("address_moved", *files)
    assert finding["title"] == f"The address {FLOATING} moved from b to c"
    assert finding["hosts"] == ["b", "c"] and not finding["ongoing"], finding
    assert "from another host to c" in only("address_moved", files[0],
                                            files[2])["title"]


@test(kernels=STOCK)
def service_ports_differ(a: Guest, b: Guest) -> None:
    b.unload_rdg()
    b.load_rdg(port=18700)
    tune(a, b, **PROMPT)
    start_ping(a, b)
    await_failing(a)
    files = snapshots(a, b)
    finding = only("port_mismatch", *files)
    assert finding["ports"] == [files[0]["module"]["service_port"], 18700]
    assert finding["hosts"] == ["a", "b"], finding


@test(kernels=STOCK)
def isolated_namespace(a: Guest, b: Guest) -> None:
    ip(a, "netns add box", "link add veth0 up type veth peer veth1 netns box")
    inside = "ip netns exec box"
    a.run(f"{inside} ip -batch -",
          stdin="link set veth1 up\naddress add 198.18.1.1/15 dev veth1\n")
    assert a.run(f"{inside} rdg why", check=False).status == 1
    assert a.run(f"{inside} rdg ping -c 1 {b.addr}", check=False).status == 2
    box = json.loads(a.run(f"{inside} rdg snapshot").stdout)
    diagnosis = why("isolated_namespace", box, *snapshots(a))
    assert len(diagnosis["hosts"]) == 2 and "ENETUNREACH" in diagnosis["words"]

    # A socket in there keeps the module in use, and can be found from outside.
    a.spawn(f"{inside} rdg recv 198.18.1.1:4000").expect("listening")
    assert "198.18.1.1" not in a.run("rdg info sockets").stdout
    shown = a.run("rdg info --all-namespaces sockets").stdout
    assert "198.18.1.1:4000" in shown.partition(" (box):\n")[2], shown
    own, other = json.loads(a.run("rdg info -A --json").stdout)["namespaces"]
    assert other["module"]["netns"] == box["host"]["netns"]
    assert other["module"]["netns"] != own["module"]["netns"]
    refused = a.run("unshare --user --map-root-user --net rdg info -A",
                    check=False)
    assert refused.status == 2 and "CAP_NET_ADMIN" in refused.output

    a.run(f"{inside} sysctl net.rdg.tcp=1 && {inside} rdg why")


@contextlib.contextmanager
def clock_set_back(guest: Guest) -> Iterator[None]:
    guest.run(f"date -s @{int(time.time()) - 86400}")
    yield
    guest.run(f"date -s @{int(time.time())}")


@test(kernels=STOCK)
def clock_and_planned_reload(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    ping(a, b)
    before, = snapshots(b)
    with clock_set_back(b):
        b.unload_rdg()
        b.load_rdg()
        await_state(a, b, "idle")
        # The program there has not bound its port again yet.
        assert a.run(f"rdg send {b.addr}:4000", check=False).status == 1
        files = snapshots(a, b)
    assert files[1]["host"]["time"] < before["host"]["time"]

    finding = only("peer_restarted", *files, before)
    assert "b (3.json, then 2.json)" in finding["words"], finding
    assert finding["ports"] == [4000] and "cannot tell" not in finding["words"]
    assert "earlier one" in rdg("diff", files[1], before, status=2).stderr
    assert "A restart of b" in rdg("why --current", *files, before).stdout

    # After a reboot there is no such clock.
    files[1]["host"]["boot_id"] = "another"
    assert "cannot tell" in rdg("why", before, files[1], status=None).stdout


@test(kernels=STOCK)
def dead_host(a: Guest, b: Guest, c: Guest) -> None:
    tune(a, b, c, **PROMPT)
    ping(a, c)
    for guest, lane in (a, 0), (a, 1), (c, 0):
        ping(guest, b, f"--lane {lane}")
    cut(b, a, c)
    for guest, lane in (a, 0), (a, 1), (c, 0):
        start_ping(guest, b, f"--lane {lane}")
    await_failing(a, 2), await_failing(c)
    files = snapshots(a, c)

    finding = only("lost_packets", *files)
    assert finding["title"] == (
        f"A dead host, or lost packets between {b.addr} and 2 peers")
    assert finding["ongoing"] and "route to 198.18.0.2" in finding["words"]
    rdg("why --current", *files, status=1)

    assert all(entry["recv_posted_min"] for entry in files[0]["connections"])
    samples = check_metrics(rdg("metrics", files[0]).stdout)
    assert [series for series in samples if "recv_posted_min" in series] == [
        f'rdg_connection_recv_posted_min{{local="{a.addr}",peer="{c.addr}",'
        'lane="0"}']
