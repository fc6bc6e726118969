# SPDX-License-Identifier: GPL-2.0
"""The instructions that each guest runs for a datagram, as QEMU counts them.

Unlike a rate, that does not depend on how fast the host is at the moment.
"""

import statistics
from typing import NamedTuple, Sequence

from .results import number, table
from .rig import TRANSPORTS, Rig
from .rows import KIB, MIB

WORK = {"trips": ("lat", 64), "64": ("bw", 64), "4k": ("bw", 4 * KIB),
        "64k": ("bw", 64 * KIB), "1m": ("bw", MIB)}
ENDS = "client", "server"


class Run(NamedTuple):
    datagrams: float
    instructions: list[int]


def _run(rig: Rig, row: str, seconds: int) -> Run:
    before = [guest.qemu.instructions() for guest in rig.guests]
    figures = rig.qperf(*WORK[row], seconds)
    return Run(figures.get("recv_msgs") or figures["rem_recv_msgs"],
               [guest.qemu.instructions() - start
                for guest, start in zip(rig.guests, before)])


def _cost(rig: Rig, row: str) -> list[float]:
    """The difference of two runs leaves out starting and stopping."""
    short, long = _run(rig, row, 1), _run(rig, row, 1 + 2 * rig.seconds)
    return [(more - less) / (long.datagrams - short.datagrams)
            for more, less in zip(long.instructions, short.instructions)]


def count(rig: Rig, rows: Sequence[str], transports: Sequence[str],
          rounds: int) -> str:
    def cell(values: Sequence[float]) -> str:
        median = statistics.median(values)
        return f"{number(median)} ({(max(values) - min(values)) / median:.0%})"

    lines = [["Transport", "End", *rows]]
    for transport in transports:
        with rig.using(transport):
            costs = [[_cost(rig, row) for _ in range(rounds)] for row in rows]
        lines += [[TRANSPORTS[transport], end,
                   *(cell([run[i] for run in runs]) for runs in costs)]
                  for i, end in enumerate(ENDS)]
    return ("Instructions for each datagram or round trip: medians, and their "
            f"range as a share of the median.\n\n{table(lines, left=2)}")
