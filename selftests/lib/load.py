# SPDX-License-Identifier: GPL-2.0
"""Scenarios of heavy load, which tests judge and bench-load prints.

Each is a case of a program guest/cases/load_*.c, and yields figures.
"""

import re
import signal
from dataclasses import dataclass, field

from .agent import Process
from .faults import drop, heal, netem
from .guest import Guest
from .links import tune
from .suites import REQUEST
from .watch import Failure, parallel

KERNEL = "stock-6.12"
PARAMS = {"rds_compat": 1}
AF_RDG = 18
# An address of the far guest that can die alone.
ALIAS = "198.18.1.1"
# However far the guests' clocks drift apart, links last and orphans stay.
SETTINGS = {"ack_timeout": 20, "connect_timeout_ms": 2000, "keepalive_ms": 0,
            "orphan_timeout_ms": 3600000}
FIGURE = re.compile(r"# figure: (\w+) (\w+) (\d+)")

# Values by phase and unit.
Figures = dict[str, dict[str, int]]


class Host:
    """What a case can ask for with ask_host()."""

    def __init__(self, near: Guest, far: Guest) -> None:
        self._near = near
        self._far = far
        self._peer: Process
        self.environment = f"FAMILY={AF_RDG} NEAR={near.addr} FAR={far.addr}"

    def answer(self, request: str) -> int:
        action, *arguments = request.split()
        return getattr(self, action)(*arguments) or 0

    def far_counter(self, name: str) -> int:
        return int(self._far.info()["counters"][name])

    def cut(self) -> None:
        """At the far guest, so that the near one does no work for it."""
        drop(self._far)

    def cut_alias(self) -> None:
        drop(self._far, match=f"ip daddr {ALIAS}")

    def heal(self) -> None:
        heal(self._far)

    def add_alias(self) -> None:
        self._far.add_addresses([ALIAS])

    def delay(self, ms: str) -> None:
        """Before any link is up: rxe does not survive a change of qdisc."""
        parallel(lambda guest: netem(guest, f"delay {ms}ms"),
                 (self._near, self._far))

    def unload_far(self) -> None:
        self._far.unload_rdg()

    def load_far(self) -> None:
        self._far.load_rdg(**PARAMS)
        tune(self._far, **SETTINGS)

    def start_peer(self, *arguments: str) -> None:
        self._peer = self._far.spawn(
            f"{self.environment} exec load_peer {' '.join(arguments)}")
        self._peer.expect("ready")

    def stop_peer(self) -> None:
        self._peer.kill(signal.SIGSTOP)
        # The agent takes requests in order, so the signal has then been sent.
        self._far.read("/proc/uptime")

    def continue_peer(self) -> None:
        self._peer.kill(signal.SIGCONT)

    def await_peer(self) -> None:
        self._peer.wait()


@dataclass(frozen=True)
class Scenario:
    program: str
    case: str
    settings: dict[str, int] = field(default_factory=dict)
    puppet: bool = False

    def run(self, near: Guest, far: Guest, **variables: int) -> Figures:
        """Run the case in near, with variables in its environment."""
        host = Host(near, far)
        tune(near, far, **SETTINGS | self.settings)
        near.sysctl("user.max_net_namespaces", 1)
        if self.puppet:
            far.spawn(f"{host.environment} puppet").expect("listening")

        process = near.spawn(" ".join([
            host.environment, *(f"{k}={v}" for k, v in variables.items()),
            f"ALIAS={ALIAS} {self.program} -t {self.case} 2>&1"]))
        figures: Figures = {}
        for line in process.lines():
            if request := REQUEST.fullmatch(line):
                process.send(f"{host.answer(request[1])}\n")
            elif figure := FIGURE.fullmatch(line):
                figures.setdefault(figure[1], {})[figure[2]] = int(figure[3])
            elif line.startswith("# the real-time thread waited"):
                # The guest may need minutes to let the program go.
                raise Failure(line[2:])
        if process.status or "pass:1 " not in process.stdout:
            raise Failure(process.describe())
        return figures


HOLDS = {scenario.case: scenario for scenario in (
    Scenario("load_ports", "expiry"),
    Scenario("load_ports", "healed_cut"),
    Scenario("load_ports", "stalled_ports"),
    Scenario("load_ports", "watchers"),
    Scenario("load_backlog", "reader_closes"),
    Scenario("load_backlog", "cancelled"),
    Scenario("load_backlog", "abandoned"),
    Scenario("load_backlog", "namespace_deleted"),
    Scenario("load_backlog", "local_flood"),
    Scenario("load_backlog", "remote_flood"),
    Scenario("load_backlog", "new_session", puppet=True),
)}
SPRAY = Scenario("load_traffic", "spray")
LINE_CLEARS = Scenario("load_traffic", "line_clears")
RATE_RECOVERS = Scenario("load_traffic", "rate_recovers")
