# SPDX-License-Identifier: GPL-2.0
"""Snapshots as files: saved long ago, mailed, pasted and damaged."""

import copy
import functools
import itertools
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any, Iterator

from lib import TOP, Guest, test, wait_for
from lib.links import PATIENT, connection, tune
from lib.program import PROGRAM, check_metrics, is_plain, rdg, why

# A real cut, saved by release 0.1.0. Never regenerate these: they show that
# old snapshots still open.
SAVED = TOP / "selftests/data/snapshots/v1"
NAMES = "a-before", "b-before", "a-after", "b-after"


def saved(name: str) -> Any:
    return json.loads((SAVED / f"{name}.json").read_text())


def everything(snapshot: Any) -> list[str]:
    """What each command that reads files makes of one."""
    return [rdg("info --file", snapshot).stdout,
            rdg("metrics", snapshot).stdout,
            rdg("diff", saved("a-before"), snapshot).stdout,
            rdg("why", snapshot, saved("b-after"), status=1).stdout]


def objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        for member in list(value.values()):
            yield from objects(member)
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from objects(item)


def renamed(snapshot: Any, **names: str) -> Any:
    """The snapshot of other hosts: a="c" turns a into c wherever it is."""
    text = json.dumps(snapshot)
    for old, new in names.items():
        i, j = (ord(name) - ord("a") + 1 for name in (old, new))
        instance = saved(f"{old}-after")["module"]["instance"]
        text = re.sub(rf'(198\.18\.0\.|2001:db8::){i}"', rf'\g<1>{j}"', text)
        text = text.replace(f'"name": "{old}"', f'"name": "{new}"')
        text = text.replace(instance, f"{j:016x}")
    return json.loads(text)


@test()
def version_1_still_opens() -> None:
    files = [(SAVED / f"{name}.json").read_bytes() for name in NAMES]
    diagnosis = why("lost_packets", *files)
    assert "b had 25 of 32 receives posted" in diagnosis["words"]
    assert not diagnosis["missing"]
    why("", *files[:2])
    assert "RETRY_EXC_ERR" in rdg("diff", files[0], files[2]).stdout
    samples = check_metrics(rdg("metrics", files[2]).stdout)
    assert samples["rdg_retry_exceeded_total"] == 1


def case(name: str) -> list[bytes]:
    """The files of a real fault, which release 0.1.0 saved too."""
    return [path.read_bytes() for path in sorted(
        (SAVED.parent / name).glob("*.json"))]


@test()
def saved_faults() -> None:
    finding, = why("unread_socket", *case("hung"),
                   options="--since 30")["findings"]
    assert finding["title"].endswith("on c: lockd (pid 202)"), finding
    assert finding["ports"] == [5000, 5001, 5003], finding
    finding, = why("port_down", *case("port-down"))["findings"]
    assert finding["title"] == "eth0 is down on b (198.18.0.2)", finding


@test()
def mailed_and_pasted() -> None:
    snapshot = saved("a-after")
    snapshot["host"]["name"] = "ä😀"
    expected = everything(snapshot)
    text = json.dumps(snapshot, indent=2, ensure_ascii=False)
    windows = text.replace("\n", "\r\n") + "\r\n"
    variants = {
        "BOM": text.encode("utf-8-sig"),
        "CRLF": windows.encode(),
        "UTF-16LE": ("\ufeff" + windows).encode("utf-16-le"),
        "UTF-16BE": ("\ufeff" + windows).encode("utf-16-be"),
        "UTF-16 without a BOM": text.encode("utf-16-le"),
        "one line": json.dumps(snapshot, separators=(",", ":")).encode(),
        "tabs": json.dumps(snapshot, indent="\t").encode(),
        "no-break spaces": json.dumps(snapshot, indent="\xa0").encode(),
        "indented": re.sub("(?m)^", "    ", f"\n{text}\n\n").encode(),
        "Markdown": f"```json\n{text}\n```\n".encode(),
        "floats": re.sub(r"(?m)(: \d+)(,?)$", r"\1.0\2", text).encode(),
    }
    for name, variant in variants.items():
        assert everything(variant) == expected, name


@test()
def from_a_later_release() -> None:
    snapshot = saved("a-after")
    expected = everything(snapshot)
    for each in objects(snapshot):
        each["novel"] = {"nested": [1, None, "x"]}
    snapshot["connections"][0]["flags"].append("novel")
    assert everything(snapshot) == expected

    snapshot["counters"]["novel"] = 7
    assert check_metrics(rdg("metrics", snapshot).stdout)["rdg_novel_total"]
    drop, = snapshot["connections"][0]["history"]
    drop["cause"]["cause"] = drop["peer_cause"]["cause"] = "novel"
    assert "does not know" in why("unexplained_drop", snapshot)["words"]


@functools.cache
def later_program() -> Path:
    """Build rdg as a later release would, with more members in each record."""
    top = PROGRAM.parent / "later"
    members = "__aligned_u64 later_total, later_level, later_ms;\n"
    fields = """FIELD(later_total, TOTAL, .metric = "A total"),
                FIELD(later_level, NUMBER, .metric = "A level"),
                FIELD(later_ms, AGE, .metric = "An age"),\n"""
    records = "module|connection|drop|stall|socket|host|port"
    structure = rf"(?ms)^struct (?:rdg_info_)?(?:{records}) {{.*?^(?=}};)"
    edits = {
        "include/uapi/linux/rdg.h": (structure, members, 5),
        "tools/rdg/snapshot/snapshot.h": (
            structure.replace("connection|", ""), members, 2),
        "tools/rdg/snapshot/fields.c": (
            rf"(?ms)^const struct field (?:{records})_fields.*?^(?=\t{{}})",
            fields, 7)}

    for path in (*TOP.glob("tools/**/*.[ch]"), *TOP.glob("net/rdg/*.h"),
                 *TOP.glob("include/**/*.h"), TOP / "tools/Makefile"):
        name, text = str(path.relative_to(TOP)), path.read_text()
        if name in edits:
            pattern, addition, expected = edits[name]
            text, count = re.subn(pattern, rf"\g<0>{addition}", text)
            assert count == expected, name
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", top / "tools",
                    f"O={top}", "CFLAGS=-O0", top / "rdg"], check=True,
                   env={**os.environ, "MAKEFLAGS": ""})
    return top / "rdg"


def later_rdg(command: str, *snapshots: Any) -> str:
    return rdg(command, *snapshots, program=later_program()).stdout


def with_every_record() -> Any:
    snapshot = saved("a-after")
    snapshot["connections"][0]["stalls"].append(
        {"port": 1, "reason": "full", "queued_bytes": 1, "oldest_ms": 1})
    snapshot["sockets"][0]["flags"] = ["bound"]
    return snapshot


def records(snapshot: Any) -> list[Any]:
    """One record of each kind. The first five are the module's."""
    entry = snapshot["connections"][0]
    return [snapshot["module"], entry, entry["history"][0], entry["stalls"][0],
            snapshot["sockets"][0], snapshot["host"], snapshot["ports"][0]]


@test()
def added_members_are_optional() -> None:
    added = {"later_total": 7, "later_level": 0, "later_ms": 2000}
    metrics = {"later_total": ("later_total_total", 7),
               "later_level": ("later_level", 0),
               "later_ms": ("later_seconds", 2)}

    def having(*names: str) -> Any:
        snapshot = with_every_record()
        for record in records(snapshot):
            record.update({name: added[name] for name in names})
        return snapshot

    for count in range(len(added) + 1):
        for names in itertools.combinations(added, count):
            snapshot = having(*names)
            again = json.loads(later_rdg("info --json --file", snapshot))
            assert again == {key: snapshot[key] for key in again}, names
            samples = check_metrics(later_rdg("metrics", snapshot))
            assert {(series.partition("{")[0], value)
                    for series, value in samples.items()
                    if "later" in series} == {
                (f"rdg_{kind}_{metrics[name][0]}", metrics[name][1])
                for name in names for kind in ("connection", "socket")}
            assert "later" not in later_rdg("diff", snapshot, snapshot)

    def changes(before: Any, after: Any) -> list[str]:
        return re.findall(r"later_\w+ +(.*)", later_rdg("diff", before, after))

    # Once each for the connection, the socket and the RDMA port.
    old, new = having(), having(*added)
    assert changes(old, new) == ["not known -> 7", "not known -> 0"] * 3
    assert changes(new, old) == ["7 -> not known", "0 -> not known"] * 3
    added["later_total"] = 9
    assert changes(new, having(*added)) == ["7 -> 9 (+2)"] * 3
    why("lost_packets", old, saved("b-after"), program=later_program())

    new["connections"][0]["later_total"] = None
    assert "later_total should be a whole number" in rdg(
        "metrics", new, status=2, program=later_program()).stderr


@test()
def first_members_are_required() -> None:
    snapshot = with_every_record()
    fault = snapshot["connections"][0]["last_cause"]
    del fault["text"]
    for record in *records(snapshot), fault:
        for name in list(record):
            value = record.pop(name)
            done = rdg("metrics", snapshot, status=2)
            assert done.stderr.endswith(f".{name} is missing\n"), done
            record[name] = value


@test(kernels="stock-6.12")
def from_an_older_module(a: Guest, b: Guest) -> None:
    """To the later program, each of this module's records is short."""
    a.write("/tmp/later", later_program().read_bytes())
    tune(a, b, **PATIENT, rmem_default=4096)
    a.run(f"chmod +x /tmp/later && rdg ping -c 1 -W 0 {b.addr} && "
          f"rdg reset {b.addr}")
    # Nothing drains the pipe, so this reader soon stops reading.
    b.spawn(f"rdg recv {b.addr}:4000 | sleep infinity").expect("listening")
    a.spawn(f"rdg send {b.addr}:4000 </dev/zero")

    def with_a_stall() -> Any:
        snapshot = json.loads(a.run("/tmp/later snapshot").stdout)
        return snapshot if snapshot["connections"][0]["stalls"] else None

    snapshot = wait_for(with_a_stall, "a stall")
    for record, first in zip(records(snapshot)[:5],
                             records(with_every_record())):
        assert set(first) <= set(record), record
        assert not any(name.startswith("later") for name in record), record
    assert (snapshot["connections"][0]["peer_instance"]
            == connection(a, b)["peer_instance"]
            == b.info()["module"]["instance"])
    samples = check_metrics(a.run("/tmp/later metrics").stdout)
    assert any(series.startswith("rdg_socket_") for series in samples)
    assert not any("later_" in series for series in samples), samples


@test()
def counters_and_settings_come_and_go() -> None:
    before, after = saved("a-before"), saved("a-after")
    del before["counters"]["tx_datagrams"], after["counters"]["rx_datagrams"]
    del before["settings"]["ring_depth"], after["settings"]["frame_size"]
    del before["ports"][0]["counters"]["retry_exceeded_err"]
    after["counters"]["novel"] = 0

    def unknown() -> set[str]:
        return {" ".join(line.split())
                for line in rdg("diff", before, after).stdout.splitlines()
                if "not known" in line}

    sent, received = (after["counters"]["tx_datagrams"],
                      before["counters"]["rx_datagrams"])
    settings = {"ring_depth not known -> 32", "frame_size 32768 -> not known"}
    port = {"retry_exceeded_err not known -> 1"}
    assert unknown() == settings | port | {
        f"tx_datagrams not known -> {sent}", "novel not known -> 0",
        f"rx_datagrams {received} -> not known"}

    samples = check_metrics(rdg("metrics", after).stdout)
    assert samples["rdg_novel_total"] == 0
    assert "rdg_rx_datagrams_total" not in samples

    # A rise can be told only if the earlier snapshot has the counter.
    rise = "retry_exceeded_err 1 (+1)"
    assert rise in why("lost_packets", saved("a-before"), after)["words"]
    words = why("lost_packets", before, after)["words"]
    assert "retry_exceeded_err 1" in words and rise not in words

    # After an upgrade, even a new counter is known to have started at zero.
    after["module"]["instance"] = "1"
    assert unknown() == settings | port
    assert re.search(rf"tx_datagrams +0 -> {sent} ",
                     rdg("diff", before, after).stdout)
    before["settings"] = {}
    assert unknown() == port


@test()
def damaged() -> None:
    snapshot = saved("a-after")
    whole = json.dumps(snapshot, indent=2).encode()

    def with_connection(**members: Any) -> Any:
        return snapshot | {
            "connections": [snapshot["connections"][0] | members]}

    cases: list[tuple[Any, str]] = [
        (whole[:end], "truncated") for end in range(1, len(whole), 211)]
    cases += [
        (b"", "empty"),
        (whole[:-1].decode().encode("utf-16")[:-1], "truncated"),
        (b"\x7fELF\2\1\1\0", 'not from "rdg snapshot"'),
        (b"[]", 'not from "rdg snapshot"'),
        ({"name": "other"}, 'not from "rdg snapshot"'),
        (snapshot | {"version": 2}, "version 2"),
        (whole + b"\n" + whole, "text after the snapshot"),
        (whole.replace(b'"host":', b'"host"'), "line 4: damaged JSON"),
        (whole + b" " * (64 << 20), "too large"),
        (b'{"a":[' + b"{}," * 1000000, "too large"),
        (b'{"a":' + b"[" * 100000, "too deeply nested"),
        (snapshot | {"connections": [{}]}, "connections[0].local is missing"),
        (snapshot | {"sockets": 1}, "sockets should be a JSON array"),
        (with_connection(peer="b"), "peer should be an IP address"),
        (with_connection(lane=256), "lane should be a whole number"),
        (with_connection(drops=-1), "drops should be a whole number"),
        (with_connection(drops="1"), "drops should be a whole number"),
        (with_connection(drops=None), "drops should be a whole number"),
    ]
    for contents, words in cases:
        done = rdg("why", saved("b-after"), contents, status=2)
        assert done.stderr.startswith("rdg: 2.json: "), done
        assert words in done.stderr and not done.stdout, (words, done)
    assert "absent: No such file" in rdg("why absent", status=2).stderr
    assert "/dev/zero: too large" in rdg("why /dev/zero", status=2).stderr


@test()
def hostile_text() -> None:
    files = [saved(name) for name in NAMES]
    hostile = '\x1b]0;\x07\x9b"\\\n\t%n'
    for each in objects(files):
        for key in "name", "kernel", "device", "command", "interface", "text":
            if key in each:
                each[key] = hostile + each[key]
        if "counters" in each:
            each["counters"][hostile] = 1
    files[2]["module"]["version"] = hostile
    outputs = [why("lost_packets", *files)["text"],
               rdg("why --json", *files, status=1).stdout,
               rdg("info --file", files[2]).stdout,
               rdg("info --json --file", files[2]).stdout,
               rdg("diff", files[0], files[2]).stdout,
               rdg("metrics", files[2]).stdout]
    for output in outputs:
        assert is_plain(output) and "%n" in output, output
    check_metrics(outputs[-1])


@test()
def order_and_clocks_do_not_matter() -> None:
    files = [saved(name) for name in NAMES]
    expected = why("lost_packets", *files)["findings"]
    files[1]["host"]["time"] = "2031-01-01T00:00:00Z"
    files[3]["host"]["time"] = "1999-01-01T00:00:00Z"
    for order in itertools.permutations(files):
        assert why("lost_packets", *order)["findings"] == expected

    for each in files:
        each["host"]["name"] = "localhost"
    assert len(why("lost_packets", *files)["hosts"]) == 2
    assert "different hosts" in rdg("diff", *files[:2], status=2).stderr
    assert "earlier one" in rdg("diff", files[2], files[0], status=2).stderr


@test()
def old_news() -> None:
    after = saved("a-after")
    later = copy.deepcopy(after)
    for each in objects([later["module"], later["connections"]]):
        for key in "uptime_ms", "age_ms", "state_ms", "last_error_ms":
            if each.get(key) is not None:
                each[key] += 3600000
    finding, = why("lost_packets", saved("a-before"), later)["findings"]
    assert not finding["old"]
    finding, = why("lost_packets", after, later)["findings"]
    assert finding["old"]
    why("", later, options="--since 600")
    why("lost_packets", later, options="--since 7200")


@test()
def many_hosts() -> None:
    """b loses packets to a and c, while c and d are well."""
    a, b = saved("a-after"), saved("b-after")
    b["connections"] += renamed(b, a="c")["connections"]
    c = renamed(a, a="c")
    c["connections"] += renamed(saved("a-before"), a="c", b="d")["connections"]
    diagnosis = why("lost_packets", c, b, a)
    finding, = diagnosis["findings"]
    assert finding["title"].endswith("b (198.18.0.2) and 2 peers")
    assert finding["hosts"] == ["a", "b", "c"]
    assert diagnosis["missing"] == ["198.18.0.4"]


@test()
def empty_ring() -> None:
    """Credits keep rdg from status 13, so only an edited file can show it."""
    a, b = saved("a-after"), saved("b-after")
    a["connections"][0]["history"][0]["cause"]["detail"] = 13
    finding, = why("starved_ring", a, b)["findings"]
    assert finding["buffers_posted"] == "no"
    assert finding["title"].endswith("b (198.18.0.2)")
