# SPDX-License-Identifier: GPL-2.0
"""Each Prometheus alert fires for its fault, and not for the harmless case."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from lib import TOP, Guest, test
from lib.links import PATIENT, tune
from lib.program import check_metrics, promtool

RULES = TOP / "tools/prometheus/rdg.rules.yml"
PEER = 'local="L",peer="P",lane="0"'
SOCKET = 'local="L",port="7",command="db"'

# The series, its values by the minute with the fault and without, and the
# severity and summary of the alert after 15 minutes.
CASES = {
    "RdgNotLoaded": (
        "rdg_loaded", "", "1x5 0x10", "1x12 0x3",
        "critical", "rdg is not loaded on H"),
    "RdgPeerUnreachable": (
        "rdg_connection_unreachable", PEER, "0x10 1x5", "0x13 1x2",
        "critical", "H cannot reach P; run rdg why"),
    "RdgDuplicateAddress": (
        "rdg_connection_peer_returns_total", PEER, "0+1x15", "0x10 1x5",
        "critical", "Two hosts take turns to answer for P"),
    "RdgSocketUnread": (
        "rdg_socket_unread_seconds", SOCKET, "0+60x15", "1x15",
        "warning", "db on H does not read port 7"),
    "RdgLinksDropping": (
        "rdg_connection_drops_total", PEER, "0+1x15", "0x10 2x5",
        "warning", "H keeps losing its links to P; run rdg why"),
    "RdgPathLossy": (
        "rdg_connection_resend_wait_seconds_total", PEER, "0+2x15", "0x7 1x8",
        "warning", "Sends from H to P wait for resends"),
    "RdgPathSlow": (
        "rdg_connection_round_trip_recent_seconds", PEER, "0.3x15", "0.001x15",
        "warning", "Round trips from H to P take over 50 ms"),
    "RdgBlackHole": (
        "rdg_connection_black_hole", PEER, "0x10 1x5", "1x10 0x5",
        "warning", "Large packets from H to P vanish"),
    "RdgOnFallback": (
        "rdg_connection_fallback", PEER, "1x15", "0x12 1x3",
        "warning", "H does not use its best path to P"),
    "RdgShortOfMemory": (
        "rdg_rx_starved_total", "", "0+1x15", "0x10 9x5",
        "warning", "H keeps failing to allocate receive buffers"),
}


def unit_test(alert: str, faulty: bool) -> Any:
    metric, labels, bad, good, severity, summary = CASES[alert]
    kept = dict(re.findall(r'(\w+)="(\w+)"', labels)) if labels != PEER else {
        "peer": "P"}
    return {
        "interval": "1m",
        "input_series": [{"series": f'{metric}{{instance="H",{labels}}}',
                          "values": bad if faulty else good}],
        "alert_rule_test": [{
            "eval_time": "15m", "alertname": alert,
            "exp_alerts": [{
                "exp_labels": {"instance": "H", "severity": severity, **kept},
                "exp_annotations": {"summary": summary}}] * faulty}]}


@test()
def rules() -> None:
    assert re.findall(r"alert: (\w+)", RULES.read_text()) == list(CASES)
    promtool("check", "rules", str(RULES))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "tests.json")
        path.write_text(json.dumps({
            "rule_files": [str(RULES)],
            "tests": [unit_test(alert, faulty)
                      for alert in CASES for faulty in (True, False)]}))
        promtool("test", "rules", str(path))


@test(kernels="stock-6.12")
def their_metrics_exist(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    a.spawn(f"rdg ping -W 0 {b.addr}").expect("time")
    metrics = a.run("rdg metrics").stdout
    check_metrics(metrics)
    for name in re.findall(r"\brdg_\w+", RULES.read_text()):
        assert f"# TYPE {name} " in metrics, name
