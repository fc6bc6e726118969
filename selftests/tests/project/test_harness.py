# SPDX-License-Identifier: GPL-2.0
"""What the other tests take for granted: guests, their network and faults."""

import math
import os
import signal

from benchmark.interval import estimate
from lib import Failure, Guest, Process, cut, heal, parallel, test, wait_for
from lib.watch import clear_alarms


def rping(client: Guest, server: Guest, count: str = "-C 3") -> Process:
    """Start RDMA round trips between two guests, without rdg."""
    port = 7000 + ord(client.name)
    server.spawn(f"rping -s -a {server.addr} -p {port} {count}")
    wait_for(lambda: f":{port}" in server.run(
        "rdma resource show cm_id state LISTEN").stdout, "rping to listen")
    return client.spawn(
        f"stdbuf -oL rping -c -v -a {server.addr} -p {port} {count}")


@test(load=False)
def processes(a: Guest) -> None:
    data = os.urandom(300_000)
    assert a.run("cat", stdin=data).raw_stdout == data

    ended = a.run("echo out; echo err >&2; exit 3", check=False)
    assert (ended.status, ended.stdout, ended.stderr) == (3, "out\n", "err\n")

    cat = a.spawn("cat")
    cat.send("one\n")
    cat.expect("^one$")
    cat.kill(signal.SIGTERM)
    assert cat.wait(check=False).status == -signal.SIGTERM


@test(load=False, drivers=("rxe", "siw"))
def verbs(a: Guest, b: Guest) -> None:
    rping(a, b).wait()


@test(load=False)
def cut_and_heal(a: Guest, b: Guest) -> None:
    client = rping(a, b, count="")
    client.expect("ping data")
    cut(a, b)
    # rping asks for endless retries, so its link outlasts the cut.
    wait_for(lambda: any(guest.hw_counter("completer_retry_err") > 1
                         for guest in (a, b)), "retransmissions")
    stalled_at = len(client.raw_stdout)
    heal(a, b)
    wait_for(lambda: len(client.raw_stdout) > stalled_at, "more round trips")


@test(load=False, reboots=True)
def reboot(a: Guest, b: Guest) -> None:
    b.write("/run/before", "")
    b.reboot()
    b.run("test ! -e /run/before")
    rping(a, b).wait()


@test(load=False, reboots=True)
def warning_fails_a_test(a: Guest) -> None:
    try:
        a.run("echo '<4>WARNING: on purpose' >/dev/kmsg")
        a.log()
    except Failure as failure:
        assert "on purpose" in str(failure)
    else:
        raise AssertionError("the warning went unnoticed")
    clear_alarms()
    a.reboot()


@test(load=False)
def guests_draw_different_random_numbers(a: Guest, b: Guest) -> None:
    ids = parallel(lambda g: g.read("/proc/sys/kernel/random/uuid"), (a, b))
    assert ids[0] != ids[1]


@test()
def intervals_of_medians() -> None:
    """The ranks are those of the sign test's tables."""
    assert estimate(range(1, 6)) == (3, -math.inf, math.inf)
    assert estimate(range(6, 0, -1)) == (3.5, 1, 6)
    assert estimate(range(1, 21)) == (10.5, 6, 15)
    assert estimate(range(1, 101)) == (50.5, 40, 61)
