# SPDX-License-Identifier: GPL-2.0
"""Two guests, and the transport that they have loaded."""

import contextlib
import json
import re
from typing import Any, Iterator, Mapping

from lib import Failure, Guest, netem, parallel, wait_for
from lib.workspace import RELEASE

TRANSPORTS = {"rdg": "rdg", "rds": "RDS", "verbs": "verbs",
              "rdg-tcp": "rdg-TCP", "rds-tcp": "RDS-TCP", "tcp": "TCP",
              RELEASE: "last release"}
QPERF_PORT = 19765
QPERF_ATTEMPTS = 20
BUFFER = 4 << 20

# rdg keeps its default buffers; RDS's are too small for a large datagram.
QPERF = {"rdg": "rds_{}", "rds": f"-sb {BUFFER} rds_{{}}",
         "verbs": "-cm1 rc_{}", "tcp": f"-sb {BUFFER} tcp_{{}}"}


class Rig:
    def __init__(self, client: Guest, server: Guest, seconds: int,
                 settings: Mapping[str, str]) -> None:
        self.client = client
        self.server = server
        self.guests = client, server
        self.seconds = seconds
        # "rdg", "rds", "verbs" or "tcp", whatever the first two run over.
        self.transport = ""
        self.has_rdma = True
        self._settings = settings
        self._module = client.module
        for guest in self.guests:
            guest.sysctl("net.core.wmem_max", BUFFER)
            guest.sysctl("net.core.rmem_max", BUFFER)
        server.spawn("qperf")
        wait_for(lambda: f":{QPERF_PORT:X} " in server.read("/proc/net/tcp6"),
                 "qperf to listen")

    def _each(self, command: str) -> None:
        parallel(lambda guest: guest.run(command), self.guests)

    def set_network(self, mtu: int, delay_ms: int) -> None:
        """Only while no link is up: rxe does not survive a change of qdisc."""
        self._each(f"ip link set eth0 mtu {mtu}")
        for guest in self.guests:
            if delay_ms:
                netem(guest, f"delay {delay_ms}ms")
            else:
                guest.run("tc qdisc del dev eth0 root", check=False)

    def remove_rdma(self) -> None:
        """From now on rdg and RDS run over TCP."""
        if self.has_rdma:
            parallel(Guest.delete_device, self.guests)
        self.has_rdma = False

    def _load_rdg(self, guest: Guest) -> None:
        guest.load_rdg(rds_compat=1)
        if not self.has_rdma:
            guest.write("/proc/sys/net/rdg/tcp", "1")
        for name, value in self._settings.items():
            guest.write(f"/proc/sys/net/rdg/{name}", value)

    @contextlib.contextmanager
    def using(self, transport: str) -> Iterator[None]:
        """rdg and RDS take turns, since both serve AF_RDS."""
        for guest in self.guests:
            guest.module = RELEASE if transport == RELEASE else self._module
        self.transport = transport = (
            "rdg" if transport == RELEASE else transport.removesuffix("-tcp"))
        rds = "rds_rdma" if self.has_rdma else "rds_tcp"
        if transport == "rdg":
            parallel(self._load_rdg, self.guests)
        elif transport == "rds":
            self._each(f"modprobe {rds}")
        if transport in ("rdg", "rds"):
            # qperf would count the time that it takes to connect.
            self.perf("latency --warm-up 0 --time 0.1")
        yield
        if transport == "rdg":
            self._each("rmmod rdg")
        elif transport == "rds":
            self._each(f"rmmod {rds} rds")

    def qperf(self, test: str, size: int,
              seconds: int = 0) -> dict[str, float]:
        """The figures of a test such as "lat" or "bw", in bytes and ns."""
        command = (f"qperf {self.server.addr} -t {seconds or self.seconds} "
                   f"-m {size} -uu -vvs -e 6 "
                   + QPERF[self.transport].format(test))
        for _ in range(QPERF_ATTEMPTS):
            # Its server names a TCP port before it listens there.
            done = self.client.run(command, check=False)
            if "connect failed: Connection refused" not in done.output:
                break
        figures = {name: float(value) for name, value in re.findall(
            r"(\w+) += +([\d.]+)", done.wait().stdout.replace(",", ""))}
        # It reports failed sends as a success at a rate of 0.
        if not figures.get("latency" if test == "lat" else "bw"):
            raise Failure(done.describe())
        return figures

    def perf(self, arguments: str, both: str = "") -> Any:
        """The result of rdg perf, with the options in both at both ends."""
        if self.transport == "rds":
            both += " --rds"
        server = self.server.spawn(
            f"rdg perf server {both} {self.server.addr}")
        server.expect("listening")
        done = self.client.run(f"rdg perf --json --time {self.seconds} "
                               f"{arguments} {both} {self.server.addr}")
        server.kill()
        server.wait(check=False)
        return json.loads(done.stdout)
