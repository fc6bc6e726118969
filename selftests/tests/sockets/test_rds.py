# SPDX-License-Identifier: GPL-2.0
"""Programs written for RDS, and sharing a kernel with other families."""

import re
import socket

from lib import Guest, parallel, test, wait_for
from lib.cases import (AF_RDG, AF_RDS, can_make_socket, run_cases,
                       without_keepalives)

COMPAT = {"rds_compat": 1}
QPERF_PORT = 19765


@test(params=COMPAT)
def interface(a: Guest, b: Guest) -> None:
    without_keepalives(a, b)
    run_cases("rds_test", a, b, AF_RDS)


@test(params=COMPAT, drivers=("tcp",), kernels="stock-6.12")
def over_tcp(a: Guest, b: Guest) -> None:
    run_cases("rds_test -t transport_tcp -t tables_name_the_transport "
              "-t like_rds_ping -t like_rds_stress", a, b, AF_RDS)


def start_qperf(server: Guest) -> None:
    server.spawn("qperf")
    wait_for(lambda: f":{QPERF_PORT:X} " in server.read("/proc/net/tcp6"),
             "qperf to listen")


def measure(client: Guest, server: Guest, arguments: str) -> float:
    """The result of one qperf test, which is 0 if its sends failed."""
    def attempt() -> str | None:
        # qperf's server names a TCP port before it listens there. That race
        # is over before either side has an RDS socket.
        qperf = client.run(f"qperf {server.addr} -t 1 -uu {arguments}",
                           check=False)
        if "connect failed: Connection refused" in qperf.output:
            return None
        return qperf.wait().stdout

    output = wait_for(attempt, "qperf's own connection")
    result = re.search(r"(?:latency|bw) += +([\d.]+)", output)
    assert result, output
    return float(result[1])


def counter(guest: Guest, name: str) -> int:
    return int(guest.info()["counters"][name])


@test(params=COMPAT)
def qperf(a: Guest, b: Guest) -> None:
    start_qperf(b)
    # So that the one second of the first test is not spent on dialling.
    a.run(f"rdg ping -c 1 {b.addr}")
    assert measure(a, b, "rds_lat") > 0
    assert measure(a, b, "rds_bw") > 0
    assert counter(b, "rx_bytes") >= 8192


def failed_load(guest: Guest, parameter: str) -> str:
    """The line that rdg logs when it refuses to load."""
    start = len(guest.log())
    insmod = guest.run(f"insmod {guest.modules}/rdg.ko {parameter}",
                       check=False)
    assert insmod.status, f"rdg loaded with {parameter}"
    return "\n".join(re.findall(r"rdg: (?!loading|module ver).*",
                                guest.log()[start:]))


@test()
def family_moves(a: Guest) -> None:
    assert a.read("/sys/module/rdg/parameters/family") == str(AF_RDG)
    assert not can_make_socket(a, AF_RDS)
    a.unload_rdg()

    for unusable in int(socket.AF_INET), 1000:
        line = failed_load(a, f"family={unusable}")
        assert str(unusable) in line and "family=" in line, line

    a.load_rdg(family=19)
    assert a.read("/sys/module/rdg/parameters/family") == "19"
    assert can_make_socket(a, 19)
    assert not can_make_socket(a, AF_RDG)
    a.run(f"rdg ping -c 1 {a.addr}")


@test(kernels="stock-6.12")
def beside_in_tree_rds(a: Guest, b: Guest) -> None:
    parallel(lambda guest: guest.run("modprobe rds_rdma"), (a, b))
    start_qperf(b)
    a.run(f"rdg ping -c 1 {b.addr}")
    sent = counter(a, "tx_datagrams")
    assert measure(a, b, "rds_lat") > 0
    assert counter(a, "tx_datagrams") == sent
    a.run(f"rdg ping -c 1 {b.addr}")

    a.unload_rdg()
    line = failed_load(a, "rds_compat=1")
    assert "rds" in line and "rds_compat" in line, line
    # The failure has left rdg's own family free.
    a.load_rdg()
    a.run(f"rdg ping -c 1 {b.addr}")
