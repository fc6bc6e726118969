# SPDX-License-Identifier: GPL-2.0
"""rdg perf: that it measures what it is asked to, at whatever speed."""

import json
from typing import Any

from lib import Guest, test

BRIEFLY = "--warm-up 0 --time 0.2 --buffer 65536"


@test(kernels="stock-6.12", params={"rds_compat": 1})
def measures(a: Guest, b: Guest) -> None:
    def perf(arguments: str) -> Any:
        return json.loads(a.run(f"rdg perf -j {BRIEFLY} {arguments}").stdout)

    alone = a.run(f"rdg perf latency {b.addr}", check=False)
    assert alone.status == 2 and "rdg perf server" in alone.stderr

    b.spawn(f"rdg perf server --idle 3 {b.addr}").expect("listening")
    b.spawn(f"rdg perf server --rds {b.addr}:4200").expect("listening")
    bound = [entry for entry in b.info()["sockets"] if entry["port"]]
    assert len(bound) == 3 + 2 + 2, bound
    assert {entry["port"] for entry in bound
            if "rds" in entry["flags"]} == {4200, 4201}

    result = perf(f"latency --size 8,5000 --background 16384 {b.addr}")
    trips = result["round_trips"]
    ranks = [trips[f"{name}_ns"]
             for name in ("min", "p50", "p90", "p99", "p999", "max")]
    assert trips["count"] and 0 < ranks[0] and ranks == sorted(ranks), trips
    assert 0.99 * ranks[0] <= trips["mean_ns"] <= ranks[-1], trips
    assert result["stream"]["datagrams"], result

    before = b.info()["counters"]["rx_datagrams"]
    result = perf(f"stream --rds --size 1000 --sockets 3 --lanes 2 "
                  f"{b.addr} {b.addr}:4200")
    stream = result["stream"]
    assert result["round_trips"] is None and len(stream["shares"]) == 3
    assert abs(stream["bytes_per_second"]
               - 1000 * stream["datagrams_per_second"]) < 2, stream
    info = b.info()
    assert 0 < stream["datagrams"] < info["counters"]["rx_datagrams"] - before
    assert {entry["lane"] for entry in info["connections"]} == {0, 1}

    # A limit on the reader holds on any machine, unlike a speed.
    slow = perf(f"stream --size 1000 --read-rate 10 --time 1 {b.addr}")
    assert 0 < slow["stream"]["datagrams_per_second"] < 12, slow
    assert "p99" in a.run(f"rdg perf latency {BRIEFLY} {b.addr}").stdout
