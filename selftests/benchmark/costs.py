# SPDX-License-Identifier: GPL-2.0
"""What a datagram costs, in units that mean the same on an adapter."""

import collections
import json
import re

from lib import Guest, parallel

from .rig import Rig

Counts = collections.Counter[str]

# Each is the sum of both ends.
COSTS = {
    "sends": "send requests",
    "packets": "packets",
    "interrupts": "NIC interrupts",
    "posts": "calls to post",
    "completions": "completions",
    "events": "completion events",
    "allocations": "allocations",
    "copied": "extra bytes copied",
}


def _total(pattern: str, text: str) -> int:
    """Add up the columns of a table in /proc, which has one for each CPU."""
    return sum(int(count) for line in re.findall(pattern, text, re.M)
               for count in line.split())


def _read(guest: Guest, rig: Rig) -> Counts:
    counts = Counts(
        interrupts=_total(r":([ \d]+) .*virtio\d+-(?:in|out)put",
                          guest.read("/proc/interrupts")),
        events=_total(r"IRQ_POLL:(.*)", guest.read("/proc/softirqs")))
    if rig.has_rdma:
        counts.update(sends=guest.hw_counter("rdma_sends"),
                      packets=guest.hw_counter("sent_pkts"))
    else:
        counts.update(packets=int(
            guest.read("/sys/class/net/eth0/statistics/tx_packets")))
    if rig.transport == "rdg":
        info = json.loads(guest.run("rdg info counters --json").stdout)
        counts.update(info["counters"])
    return counts


class Meter:
    """Counts from when it is made."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._start = self._read()

    def _read(self) -> list[Counts]:
        return parallel(lambda guest: _read(guest, self._rig),
                        self._rig.guests)

    def counts(self) -> list[Counts]:
        """The client's and the server's."""
        return [end - start for end, start in zip(self._read(), self._start)]

    def costs(self, datagrams: float) -> dict[str, float]:
        """datagrams is qperf's count, which lacks those that came late."""
        ends = self.counts()
        both = sum(ends, Counts())
        if self._rig.transport == "rdg":
            both.update(
                posts=both["tx_posts"] + both["rx_posts"],
                completions=both["tx_completions"] + both["rx_frames"],
                copied=both["tx_copied_bytes"] + both["rx_copied_bytes"]
                + both["transfer_copied_bytes"])
            names = list(COSTS)
            datagrams = both["rx_datagrams"]
        elif self._rig.transport == "tcp":
            names = ["interrupts"]
        else:
            names = ["sends", "packets", "interrupts"]
        if not self._rig.has_rdma:
            names = ["packets", "interrupts", *(
                name for name in names if name in ("allocations", "copied"))]
        costs = {name: both[name] / datagrams for name in names}
        if "allocations" in costs:
            # A sender has allocated for more than has arrived.
            costs["allocations"] = sum(
                end["allocations"]
                / (end["tx_datagrams"] + end["rx_datagrams"]) for end in ends)
        return costs
