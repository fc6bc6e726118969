# SPDX-License-Identifier: GPL-2.0
"""Measure rdg, RDS, raw verbs and TCP between two guests, in one boot."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Sequence

from lib import Cluster, Failure, Shape, Workspace
from lib.kernel import get_kernel
from lib.qemu import has_kvm
from lib.workspace import RELEASE

from . import instructions
from .chart import chart
from .results import Results
from .rig import TRANSPORTS, Rig
from .rows import OVER_RDMA, ROWS, Row

KERNEL = "stock-6.12"
MIN_ROUNDS = 6
MAX_ROUNDS = 100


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
    parser.add_argument("--rounds", type=positive, nargs="?",
                        help="by default, until the precision is reached")
    parser.add_argument("--precision", type=positive, default=5,
                        help="half of an interval, in percent of its median")
    parser.add_argument("--seconds", type=positive, default=1)
    parser.add_argument("--instructions", action="store_true",
                        help="count instructions, in place of rates")
    parser.add_argument("--set", nargs="*", type=setting, default=[],
                        metavar="NAME=VALUE", help="settings under net.rdg")
    arguments = parser.parse_args()
    if arguments.instructions and (
            set(arguments.rows or ()) - set(instructions.WORK)
            or set(arguments.transports or ()) - set(OVER_RDMA)):
        parser.error(f"instructions are counted for the rows "
                     f"{', '.join(instructions.WORK)}, over RDMA")
    return arguments


def measure_round(rig: Rig, results: Results, rows: Sequence[Row],
                  transports: Sequence[str]) -> None:
    for transport in transports:
        if not any(transport in row.transports for row in rows):
            continue
        with rig.using(transport):
            for row in rows:
                if transport in row.transports:
                    results.add(row, transport, row.measure(rig))


def measure(rig: Rig, results: Results, transports: Sequence[str],
            rounds: int | None, precision: float) -> None:
    """Every other round goes backwards, so that a drift favours nobody."""
    start = time.monotonic()
    for network in sorted({row.network for row in results.rows}):
        rows = [row for row in results.rows if row.network == network]
        if rows[0].group == "tcp":
            rig.remove_rdma()
        rig.set_network(rows[0].mtu, rows[0].delay_ms)
        for done in range(rounds or MAX_ROUNDS):
            if not rounds and done >= MIN_ROUNDS:
                unsettled = results.unsettled(precision)
                rows = [row for row in rows if row.name in unsettled]
            if not rows:
                break
            print(f"[{time.monotonic() - start:4.0f} s] round {done + 1}:",
                  *(row.name for row in rows), file=sys.stderr)
            measure_round(rig, results, rows,
                          transports[::-1 if done % 2 else 1])


def rates(rig: Rig, arguments: argparse.Namespace, build: Path) -> str:
    rows = [row for row in ROWS
            if row.released or rig.client.module != RELEASE]
    results = Results([row for row in rows if not arguments.rows
                       or {row.name, row.group} & set(arguments.rows)])
    measure(rig, results, arguments.transports
            or [each for each in TRANSPORTS if each != RELEASE],
            arguments.rounds, arguments.precision / 100)

    method = (f"Two {'KVM' if has_kvm() else 'emulated'} one-CPU guests with "
              "Soft-RoCE (rxe), Linux "
              f"{rig.client.read('/proc/sys/kernel/osrelease')}; runs of "
              f"{arguments.seconds} s.")
    (build / "bench.json").write_text(json.dumps(
        {"method": method, "settings": dict(arguments.set), **results.json()},
        indent=1))
    (build / "bench.svg").write_text(chart(results, method))
    return (f"\n{method}\n{results.text()}\n\n"
            f"Wrote bench.json and bench.svg in {build}")


def main() -> int:
    arguments = parse_arguments()
    shape = Shape(KERNEL, icount=arguments.instructions)

    with Workspace("bench") as workspace, \
            Cluster(workspace, [shape] * 2) as cluster:
        workspace.build_module(get_kernel(KERNEL))
        try:
            client, server = cluster.prepare("bench", params=None)
            rig = Rig(client, server, arguments.seconds, dict(arguments.set))
            if arguments.instructions:
                print(instructions.count(
                    rig, arguments.rows or list(instructions.WORK),
                    arguments.transports or ["rdg", "rds", "verbs"],
                    arguments.rounds or 3))
            else:
                print(rates(rig, arguments, workspace.build))
        except Failure as failure:
            print(f"The benchmark failed: {failure}\nConsole logs are in "
                  f"{workspace.directory}", file=sys.stderr)
            return 1
    return 0
