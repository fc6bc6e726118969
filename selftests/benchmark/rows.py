# SPDX-License-Identifier: GPL-2.0
"""What is measured, and the targets."""

from dataclasses import dataclass
from functools import partial
from typing import Callable

from lib.workspace import RELEASE

from .costs import Meter
from .rig import Rig

# One measurement. Its headline figure is "value".
Sample = dict[str, float]

KIB = 1024
MIB = 1024 * KIB
# How much of what its senders could deliver a slightly slow reader takes.
SLOW = 0.8
# A percentile needs longer than a rate does, for a thousand trips of rdg's.
P99_LENGTH = 30

OVER_RDMA = "rdg", "rds", "verbs", "tcp", RELEASE
OVER_TCP = "rdg-tcp", "rds-tcp", "tcp"


@dataclass(frozen=True)
class Target:
    """A bound on rdg's median of a figure, or of its ratio to another.

    The divisor is another transport in the same row, or rdg in another row.
    """
    bound: float
    against: str | None = None
    at_most: bool = False
    figure: str = "value"


@dataclass(frozen=True)
class Row:
    """Its targets are about the first of its transports."""
    name: str
    title: str
    unit: str
    measure: Callable[[Rig], Sample]
    targets: tuple[Target, ...] = ()
    transports: tuple[str, ...] = OVER_RDMA
    mtu: int = 9000
    # In each direction.
    delay_ms: int = 0
    # Whether the last release's module can do the work.
    released: bool = True

    @property
    def group(self) -> str:
        """What rdg runs over."""
        return "tcp" if self.transports == OVER_TCP else "rdma"

    @property
    def network(self) -> tuple[str, int, int]:
        """Rows that agree in this take turns. TCP comes last, for good."""
        return self.group, self.delay_ms, -self.mtu


def round_trips(size: int, rig: Rig) -> Sample:
    meter = Meter(rig)
    figures = rig.qperf("lat", size)
    # qperf's latency is half of a round trip.
    return {"value": 1e9 / (2 * figures["latency"]),
            **meter.costs(figures["loc_recv_msgs"] + figures["rem_recv_msgs"])}


def stream(size: int, rig: Rig) -> Sample:
    meter = Meter(rig)
    figures = rig.qperf("bw", size)
    return {"value": figures["bw"] / size,
            **meter.costs(figures["recv_msgs"])}


def uncopied(option: str, raw_test: str, rig: Rig) -> Sample:
    """A stream of 1 MiB pieces, by an option of rdg perf or by qperf."""
    meter = Meter(rig)
    if rig.transport == "rdg":
        result = rig.perf(f"stream --size {MIB} --warm-up 0.2 {option}")
        value = result["stream"]["datagrams_per_second"]
    else:
        value = rig.qperf(raw_test, MIB)["bw"] / MIB
    return {"value": value, **meter.costs(value * rig.seconds)}


def beside_bulk(rig: Rig) -> Sample:
    result = rig.perf(f"latency --warm-up 0.5 --background {MIB} "
                      f"--time {P99_LENGTH * rig.seconds}")
    trips = result["round_trips"]
    return {"value": trips["p99_ns"] / 1e6, "p50_ms": trips["p50_ns"] / 1e6,
            "trips": trips["count"],
            "bulk_per_second": result["stream"]["datagrams_per_second"]}


def rate(rig: Rig, options: str, both: str = "") -> Sample:
    result = rig.perf(f"stream --size {4 * KIB} {options}", both)["stream"]
    return {"value": result["datagrams_per_second"],
            "share_ratio": max(result["shares"])
            / max(min(result["shares"]), 1)}


def slow_reader(rig: Rig) -> Sample:
    pace = round(SLOW * rate(rig, "--sockets 16 --time 0.7")["value"])
    meter = Meter(rig)
    # Shares mean little until all 16 send buffers have been through once.
    sample = rate(rig, f"--sockets 16 --read-rate {pace} "
                       f"--time {2 * rig.seconds}")
    sample["of_pace"] = sample["value"] / pace
    if rig.transport == "rdg":
        client, server = meter.counts()
        sample["sent_twice"] = (client["tx_retransmit_bytes"]
                                / server["rx_bytes"])
        sample["refusals"] = server["rx_refused_full"]
    return sample


# No measurement can show that two rates are equal, only that they are close.
NO_SLOWER = Target(0.95, RELEASE)


def ratios(rds: float, verbs: float) -> tuple[Target, ...]:
    return Target(rds, "rds"), Target(verbs, "verbs"), NO_SLOWER


def against_verbs(name: str, title: str, option: str, raw_test: str,
                  bound: float) -> Row:
    """In-tree RDS has neither lasting regions nor zero-copy sends on RDMA."""
    return Row(name, title, "/s", partial(uncopied, option, raw_test),
               (Target(bound, "verbs"),), ("rdg", "verbs"), released=False)


def over_tcp(name: str, title: str, measure: Callable[[Rig], Sample],
             *targets: Target) -> Row:
    return Row(f"tcp-{name}", f"{title} over TCP", "/s", measure,
               (Target(1.0, "rds-tcp"), *targets), OVER_TCP)


ROWS = (
    Row("trips", "64 B round trips", "/s", partial(round_trips, 64),
        ratios(1.05, 1.0)),
    Row("64", "64 B stream", "/s", partial(stream, 64),
        (Target(15, "rds"), Target(0.8, "tcp"), NO_SLOWER)),
    Row("4k", "4 KiB stream", "/s", partial(stream, 4 * KIB),
        ratios(1.5, 1.0)),
    Row("64k", "64 KiB stream", "/s", partial(stream, 64 * KIB),
        ratios(1.6, 0.8)),
    Row("1m", "1 MiB stream", "/s", partial(stream, MIB), ratios(1.6, 0.8)),
    against_verbs("zerocopy", "1 MiB zero-copy stream", "--zerocopy", "bw",
                  0.85),
    against_verbs("write", "1 MiB writes of a region", "--one-sided write",
                  "rdma_write_bw", 0.95),
    against_verbs("read", "1 MiB reads of a region", "--one-sided read",
                  "rdma_read_bw", 0.95),
    Row("mtu1500", "64 KiB stream, MTU 1500", "/s", partial(stream, 64 * KIB),
        ratios(1.1, 0.85), mtu=1500),
    Row("far", "64 KiB stream, 10 ms away", "/s", partial(stream, 64 * KIB),
        ratios(1.2, 0.8), ("rdg", "rds", "verbs", RELEASE), delay_ms=10),
    Row("p99", "64 B p99 beside 1 MiB stream", "ms", beside_bulk,
        (Target(0.25, "rds", at_most=True),), ("rdg", "rds")),
    Row("slow", "16 sockets, slow reader", "/s", slow_reader,
        (Target(1.0, "rds"), Target(0.1, figure="sent_twice", at_most=True),
         Target(2, figure="share_ratio", at_most=True)), ("rdg", "rds")),
    Row("one", "1 connection", "/s", partial(rate, options="--warm-up 0.5"),
        transports=("rdg",)),
    Row("idle", "1,000 idle sockets", "/s",
        partial(rate, options="--warm-up 0.5", both="--idle 1000"),
        (Target(0.8, "one"),), ("rdg",)),
    # The warm-up is for filling 64 send buffers.
    Row("many", "64 connections", "/s",
        partial(rate, options="--warm-up 3 --lanes 64"),
        (Target(0.8, "one"),), ("rdg",)),
    over_tcp("trips", "64 B round trips", partial(round_trips, 64)),
    over_tcp("trips-4k", "4 KiB round trips", partial(round_trips, 4 * KIB)),
    over_tcp("trips-64k", "64 KiB round trips",
             partial(round_trips, 64 * KIB)),
    over_tcp("trips-1m", "1 MiB round trips", partial(round_trips, MIB)),
    over_tcp("64", "64 B stream", partial(stream, 64)),
    over_tcp("4k", "4 KiB stream", partial(stream, 4 * KIB)),
    over_tcp("64k", "64 KiB stream", partial(stream, 64 * KIB),
             Target(0.7, "tcp")),
    over_tcp("1m", "1 MiB stream", partial(stream, MIB)),
)
