# SPDX-License-Identifier: GPL-2.0
"""Measure rdg, RDS, raw verbs and TCP between two guests, in one boot."""

import argparse
import json
import sys
import time
from typing import Sequence

from lib import Cluster, Failure, Shape, Workspace
from lib.kernel import get_kernel
from lib.qemu import has_kvm

from .chart import chart
from .results import Results, number
from .rig import TRANSPORTS, Rig
from .rows import ROWS

KERNEL = "stock-6.12"


def positive(word: str) -> int:
    if int(word) < 1:
        raise ValueError(word)
    return int(word)


def setting(word: str) -> tuple[str, str]:
    name, value = word.split("=")
    return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*",
                        choices=["rdma", "tcp", *(row.name for row in ROWS)])
    parser.add_argument("--transports", nargs="*", choices=TRANSPORTS)
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--seconds", type=positive, default=2)
    parser.add_argument("--set", nargs="*", type=setting, default=[],
                        metavar="NAME=VALUE", help="settings under net.rdg")
    return parser.parse_args()


def measure(rig: Rig, results: Results, transports: Sequence[str],
            rounds: int) -> None:
    """Transports take turns, so that a drift in speed affects all alike."""
    start = time.monotonic()
    setups = sorted({(row.group, row.mtu) for row in results.rows},
                    key=lambda setup: (setup[0] == "tcp", -setup[1]))
    for group, mtu in setups:
        if group == "tcp":
            rig.remove_rdma()
        rig.set_mtu(mtu)
        for transport in list(transports) * rounds:
            rows = [row for row in results.rows
                    if (row.group, row.mtu) == (group, mtu)
                    and transport in row.transports]
            if not rows:
                continue
            with rig.using(transport):
                for row in rows:
                    sample = row.measure(rig)
                    results.add(row, transport, sample)
                    print(f"[{time.monotonic() - start:5.1f} s] {row.title}, "
                          f"{TRANSPORTS[transport]}: {number(sample['value'])}"
                          f" {row.unit}", file=sys.stderr)


def main() -> int:
    arguments = parse_arguments()
    results = Results([row for row in ROWS if not arguments.rows
                       or {row.name, row.group} & set(arguments.rows)])
    settings = dict(arguments.set)

    with Workspace("bench") as workspace, \
            Cluster(workspace, [Shape(KERNEL)] * 2) as cluster:
        workspace.build_module(get_kernel(KERNEL))
        try:
            client, server = cluster.prepare("bench", params=None)
            release = client.read("/proc/sys/kernel/osrelease")
            measure(Rig(client, server, arguments.seconds, settings), results,
                    arguments.transports or list(TRANSPORTS), arguments.rounds)
        except Failure as failure:
            print(f"The benchmark failed: {failure}\nConsole logs are in "
                  f"{workspace.directory}", file=sys.stderr)
            return 1

    method = (f"Two {'KVM' if has_kvm() else 'emulated'} one-CPU guests with "
              f"Soft-RoCE (rxe), Linux {release}; {arguments.rounds} x "
              f"{arguments.seconds} s.")
    (workspace.build / "bench.json").write_text(json.dumps(
        {"method": method, "settings": settings, **results.json()}, indent=1))
    (workspace.build / "bench.svg").write_text(chart(results, method))
    print(f"\n{method}\n{results.text()}\n\n"
          f"Wrote bench.json and bench.svg in {workspace.build}")
    return 0
