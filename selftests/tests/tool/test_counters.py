# SPDX-License-Identifier: GPL-2.0
"""The counters of adapters that no guest has, in snapshots and in rdg why."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from lib import TOP, Guest, test
from lib.program import rdg, why

# For each driver, some of its counters and what rdg why must take them for.
DRIVERS = {
    "core": {"port_xmit_discards": "bad or discarded packets",
             "link_downed": "port failures"},
    "bnxt_re": {"max_retry_exceeded": "sends out of retries",
                "to_retransmits": "timeouts and resends",
                "rx_out_of_buffer": "missing receive buffers"},
    "cxgb4": {"ip4RetransSegs": "timeouts and resends",
              "ip6OutRsts": "TCP resets sent"},
    "erdma": {"rx_pps_limit_drop_cnt": "bad or discarded packets"},
    "hfi1": {"RcTimeOut": "timeouts and resends",
             "RnrNak": "missing receive buffers"},
    "hns": {"rx_err_pkt": "bad or discarded packets",
            "rx_cnp_pkt": "congestion signals"},
    "irdma": {"tcpRetransSegs": "timeouts and resends",
              "ip4InDiscards": "bad or discarded packets",
              "cnpHandled": "congestion signals"},
    "mlx4": {"sq_num_tree": "sends out of retries",
             "sq_num_to": "timeouts and resends",
             "rq_num_rnr": "missing receive buffers",
             "num_cqovf": "adapter errors"},
    "mlx5": {"req_transport_retries_exceeded": "sends out of retries",
             "local_ack_timeout_err": "timeouts and resends",
             "packet_seq_err": "packets out of sequence",
             "out_of_buffer": "missing receive buffers"},
    "qib": {"rc_timeouts": "timeouts and resends"},
    "rxe": {"retry_exceeded_err": "sends out of retries",
            "send_rnr_err": "missing receive buffers"},
}


def holding(name: str, **members: dict[str, int]) -> Any:
    """A saved snapshot of a cut, with other counters for its port."""
    path = TOP / f"selftests/data/snapshots/v1/{name}.json"
    snapshot = json.loads(path.read_text())
    snapshot["ports"][0].update({"counters": {}} | members)
    return snapshot


def port_words(*files: Any, finding: str = "lost_packets") -> str:
    found, = why(finding, *files)["findings"]
    line, = (line for line in found["evidence"] if line.startswith("a's port"))
    return str(line).partition("MTU 9000. ")[2]


def table() -> dict[str, list[str]]:
    """The names in rdg's table, by the driver that their comment gives."""
    source = (TOP / "tools/rdg/why/counters.c").read_text()
    return {driver: re.findall(r'"(\w+)"', rows) for driver, rows in
            re.findall(r'\t/\* (\w+).*\n((?:\t\{ ".*\n)+)', source)}


@test()
def names_are_the_kernels() -> None:
    linux = subprocess.run([TOP / "scripts/kernel.sh", "source-6.12"],
                           check=True, stdout=subprocess.PIPE, text=True)
    top = Path(linux.stdout.strip(), "drivers/infiniband")
    assert set(table()) == set(DRIVERS)
    for driver, names in table().items():
        directory, = (*top.glob(driver), *top.glob(f"?w/{driver}"))
        source = "".join(path.read_text(errors="replace")
                         for path in directory.glob("*.c"))
        defined = set(re.findall(
            r'(?:"|_COUNTER\(|_ATTR\(|_CNTR\()(\w+)\s*[",)]', source))
        assert set(names) <= defined, (driver, set(names) - defined)

    # A driver that gains counters needs rows, or a reason to have none.
    counting = {path.parent.name for path in top.glob("?w/*/*.c")
                if re.search(rb"\.alloc_hw_\w+_stats", path.read_bytes())}
    assert counting - set(DRIVERS) == {"efa"}, counting


@test()
def every_driver_gives_evidence() -> None:
    for driver, names in table().items():
        before = {name: 100 * n + 1 for n, name in enumerate(names)}
        after = {name: value + 7 for name, value in before.items()}
        words = port_words(holding("a-before", counters=before),
                           holding("a-after", counters=after | {"other": 5}))
        assert "other" not in words and "counted no" not in words, words
        for name, value in after.items():
            assert words.count(f" {name} {value} (+7)") == 1, (name, words)
        for name, sign in DRIVERS[driver].items():
            assert re.search(rf"{sign}: [^;]*\b{name} ", words), (name, words)


@test()
def zero_is_not_the_same_as_unknown() -> None:
    counters = {"sq_num_tree": 2, "sq_num_rnr": 0, "rq_num_rnr": 0}
    assert port_words(holding("a-after", counters=counters)) == (
        "It counted sends out of retries: sq_num_tree 2. "
        "It counted no missing receive buffers.")
    assert port_words(holding("a-after")) == (
        "The snapshot has no error counters for it.")


@test()
def an_empty_ring_shows_them_too() -> None:
    snapshot = holding("a-after", counters={"rnr_nak_retry_err": 3})
    snapshot["connections"][0]["history"][0]["cause"]["detail"] = 13
    assert "missing receive buffers: rnr_nak_retry_err 3" in port_words(
        snapshot, finding="starved_ring")


@test()
def of_the_whole_device() -> None:
    before = holding("a-before", counters={"sq_num_tree": 1},
                     device_counters={"sq_num_tree": 10, "num_cqovf": 1})
    after = holding("a-after", counters={"sq_num_tree": 2},
                    device_counters={"sq_num_tree": 30, "num_cqovf": 4})
    assert port_words(before, after) == (
        "It counted sends out of retries: sq_num_tree 2 (+1); "
        "adapter errors: num_cqovf 4 (+3) on the whole device.")
    assert re.search(r"whole device.*\n +sq_num_tree +10 -> 30",
                     rdg("diff", before, after).stdout)

    del before["ports"][0]["device_counters"]
    assert "num_cqovf 4 on the whole device" in port_words(before, after)
    assert re.search("num_cqovf +not known -> 4",
                     rdg("diff", before, after).stdout)


@test(kernels="stock-6.12")
def snapshots_collect_them(a: Guest, b: Guest) -> None:
    """Only the program sees this directory, which is laid out like sysfs."""
    files = {"hw_counters/ip4RetransSegs": 1, "hw_counters/lifespan": 10,
             "ports/1/counters/link_downed": 2,
             "ports/1/counters/port_xmit_wait": "N/A (no PMA)",
             "ports/1/hw_counters/sq_num_to": 3,
             "ports/2/diag_counters/rc_timeouts": 4}
    paths = {f"/tmp/class/fake0/{name}": files[name] for name in files}
    a.run("mkdir -p " + " ".join(str(Path(path).parent) for path in paths))
    for path, value in paths.items():
        a.write(path, value)
    ports = json.loads(a.run(
        "unshare --mount sh -c 'mount --bind /tmp/class /sys/class/infiniband "
        "&& rdg snapshot'").stdout)["ports"]
    assert [(port["counters"], port["device_counters"]) for port in ports] == [
        ({"link_downed": 2, "sq_num_to": 3}, {"ip4RetransSegs": 1}),
        ({"rc_timeouts": 4}, {"ip4RetransSegs": 1})], ports

    real, = json.loads(b.run("rdg snapshot").stdout)["ports"]
    assert set(table()["rxe"]) <= set(real["counters"]), real
