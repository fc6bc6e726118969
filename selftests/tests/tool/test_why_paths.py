# SPDX-License-Identifier: GPL-2.0
"""Provoke the findings about paths for real. test_paths_shown has the rest."""

import json

from lib import Guest, test, wait_for
from lib.links import Cables, connection, tune
from lib.paths import (FAILOVER, RAIL0, RAIL1, TCP0, add_rail, allow_rails,
                       allow_tcp, await_health, await_path, set_peer_rails,
                       two_rails)
from lib.program import check_metrics, rdg, snapshots, why

# What is under test here is the program, so the faster kernel will do.
STOCK = "stock-6.12"


def ping(guest: Guest, peer: Guest) -> None:
    guest.run(f"rdg ping -c 1 -W 0 {peer.addr}")


@test(kernels=STOCK, nics=2)
def fallback_and_return(a: Guest, b: Guest) -> None:
    tune(a, b, **FAILOVER)
    two_rails(a, b)
    cables = Cables(a, b)
    ping(a, b)
    await_health(b, a, RAIL1, "good")
    await_health(a, b, RAIL1, "good")
    before = snapshots(a, b)
    why("", *before)
    assert before[0]["host"]["rails"] == "eth0 eth1"
    assert before[0]["module"]["flags"] == ["rails"]

    cables.cut(a, b, paths=[RAIL0])
    ping(a, b)
    await_path(b, a, RAIL1)
    await_health(a, b, RAIL0, "silent")
    during = snapshots(a, b)
    for files in during, during[:1], during[1:], before + during:
        words = why("lost_packets fallback", *files)["words"]
        assert "using RDMA 192.0.2." in words and "was silent for" in words
    again = json.loads(rdg("info --json --file", during[0]).stdout)
    assert again == {key: during[0][key] for key in again}
    assert "192.0.2.2: in use" in a.run("rdg info").stdout
    assert "to RDMA 192.0.2.1" in rdg("diff", before[0], during[0]).stdout
    samples = check_metrics(a.run("rdg metrics").stdout)
    assert [value for series, value in samples.items()
            if series.startswith("rdg_path_good")] == [0, 1]

    cables.heal(a, b, paths=[RAIL0])
    await_path(a, b, RAIL0)
    await_path(b, a, RAIL0)
    after = snapshots(a, b)
    for files in after, after[:1], after[1:]:
        assert "a better path works" in why("lost_packets", *files)["words"]


@test(kernels=STOCK, nics=2)
def rail_unknown_to_the_peer(a: Guest, b: Guest) -> None:
    tune(a, b, **FAILOVER, unreachable_ms=100)
    add_rail(a, b)
    allow_rails(a, b)
    set_peer_rails(a, b)
    Cables(a, b).cut(a, b, paths=[RAIL0])
    waiting = a.spawn(f"rdg ping -c 1 -W 0 {b.addr}")
    await_health(a, b, RAIL0, "silent")
    await_health(a, b, RAIL1, "failed")
    wait_for(lambda: "unreachable" in connection(a, b)["flags"], "the flag")
    diagnosis = why("lost_packets unknown_rail", *snapshots(a, b))
    assert f"not known to b ({b.addr})" in diagnosis["words"]

    # The advice works.
    set_peer_rails(b, a)
    waiting.wait()


@test(kernels=STOCK, drivers=["tcp"])
def over_tcp_alone(a: Guest, b: Guest) -> None:
    tune(a, b, **FAILOVER)
    allow_tcp(b, allowed=False)
    b.spawn(f"rdg recv {b.addr}:4000").expect("listening")
    sender = a.spawn(f"rdg send {b.addr}:4000 </dev/null")
    sender.expect("the peer refuses TCP.*net.rdg.tcp=1")
    await_health(a, b, TCP0, "failed")
    files = snapshots(a, b)
    assert "On b, net.rdg.tcp is 0" in why("tcp_refused", *files)["words"]
    why("tcp_refused", files[0])

    allow_tcp(b)
    sender.wait()
    why("tcp_only tcp_only", *snapshots(a, b))
    assert "over TCP" in b.run("rdg info").stdout


@test(kernels=STOCK)
def namespace_without_a_path(a: Guest, b: Guest) -> None:
    done = a.run("unshare --net sh -e", check=False, stdin=f"""
        ip link add veth0 up type veth peer name veth1
        ip address add 198.18.1.1/15 dev veth0
        rdg ping -c 1 {b.addr}\n""")
    assert done.status == 2 and "net.rdg.tcp=1" in done.output, done.output
