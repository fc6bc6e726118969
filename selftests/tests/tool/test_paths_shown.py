# SPDX-License-Identifier: GPL-2.0
"""What the rdg program makes of paths and moves, from edited snapshots."""

import copy
import errno
import json
import re
from typing import Any

from lib import TOP, test
from lib.program import check_metrics, rdg, why

SAVED = TOP / "selftests/data/snapshots/v1"

# As a names them. The connection's own addresses are those of OWN.
OWN = {"transport": "rdma", "local": "198.18.0.1", "peer": "198.18.0.2"}
RAIL = {"transport": "rdma", "local": "198.20.0.1", "peer": "198.20.0.2"}
TCP = OWN | {"transport": "tcp"}
TCP_RAIL = RAIL | {"transport": "tcp"}

REJECT_VERSION = 1
REJECT_RAIL = 9
ABOUT_RDMA = re.compile(r"QP|MTU|RoCE|PFC|rxe0|rdma link|ack_timeout|posted")


def saved(name: str) -> Any:
    return json.loads((SAVED / f"{name}.json").read_text())


def fault(cause: str, detail: int = 0) -> Any:
    return {"cause": cause, "detail": detail, "extra": 0}


TIMED_OUT = fault("connect_timeout")
NO_DEVICE = fault("no_device", errno.ENODEV)
REFUSED = fault("no_listener")


def path(name: Any, down: Any = None, **members: Any) -> Any:
    health = "silent" if down == TIMED_OUT else "failed" if down else "good"
    return name | {
        "current": False, "stand_in": name["local"] != OWN["local"],
        "health": health, "round_trip_ms": 2, "hold_ms": 4000,
        "health_ms": 3000, "tried_ms": 100, "fault": down} | members


def used(name: Any) -> Any:
    return path(name, current=True)


def move(old: Any, new: Any, cause: Any, peer_cause: Any = None) -> Any:
    return {"age_ms": 2000, "gap_ms": 30, "from": old, "to": new,
            "cause": cause, "peer_cause": peer_cause}


def mirrored(value: Any) -> Any:
    """Paths and moves as the other end names them."""
    if isinstance(value, list):
        return [mirrored(item) for item in value]
    if not isinstance(value, dict):
        return value
    other = {"local": "peer", "peer": "local"}
    return {other.get(key, key): mirrored(item) for key, item in value.items()}


def host(name: str, *paths: Any, moves: Any = (), **members: Any) -> Any:
    """A snapshot of a or b with a healthy link, on the path that is used."""
    snapshot = saved(f"{name}-before")
    tcp = any(each["transport"] == "tcp" for each in paths)
    snapshot["module"].update(flags=["tcp"] * tcp, tcp_port=18641)
    snapshot["host"]["rails"] = "eth0 eth1" * any(
        each["stand_in"] for each in paths)
    entry, = snapshot["connections"]
    for current in (each for each in paths if each["current"]):
        if current["transport"] == "tcp":
            entry.update(device="tcp", device_port=0, qp_num=0, mtu=0)
            entry["flags"].append("tcp")
        elif current["stand_in"]:
            entry["device"] = "rxe1"
            snapshot["ports"].append(snapshot["ports"][0] | {
                "device": "rxe1", "interface": "eth1"})
        if current is not paths[0]:
            entry["flags"].append("fallback")
    lists = {"paths": list(paths), "move_history": list(moves)}
    entry.update(mirrored(lists) if name == "b" else copy.deepcopy(lists))
    entry.update({"moves": len(moves)} | members)
    return snapshot


def cut_off(*paths: Any) -> Any:
    """a has no link, and has tried every path."""
    return host("a", *paths, state="backoff", failed_attempts=5, device="",
                last_error=paths[-1]["fault"], last_error_ms=100)


def dropped(snapshot: Any, cause: Any, device: str,
            peer_cause: Any = None) -> Any:
    drop, = saved("a-after")["connections"][0]["history"]
    snapshot["connections"][0]["history"].append(drop | {
        "link_id": 7, "cause": cause, "peer_cause": peer_cause,
        "device": device})
    return snapshot


def on_the_second_rail(name: str = "a") -> Any:
    causes = [fault("silent", 250), fault("replaced")]
    ours, theirs = causes if name == "a" else reversed(causes)
    return dropped(host(name, path(OWN, TIMED_OUT), used(RAIL), path(TCP),
                        path(TCP_RAIL, health="untried", tried_ms=None),
                        moves=[move(OWN, RAIL, ours, theirs)]),
                   ours, "rxe0", theirs)


def without_prose(text: str) -> Any:
    return json.loads(text, object_hook=lambda members: {
        key: value for key, value in members.items() if key != "text"})


def finding(diagnosis: Any, name: str) -> str:
    """All the words of one finding."""
    found, = (each for each in diagnosis["findings"] if each["id"] == name)
    return " ".join([found["title"], found["meaning"], *found["evidence"],
                     found["buffers"] or "", found["next"]])


@test()
def paths_read_whole() -> None:
    snapshot = on_the_second_rail()
    again = without_prose(rdg("info --json --file", snapshot).stdout)
    assert again == {key: snapshot[key] for key in again}

    # Nothing is made up for a file from before there were paths.
    old = saved("a-after")
    again = json.loads(rdg("info --json --file", old).stdout)
    assert again["connections"][0].keys() == old["connections"][0].keys()
    assert not any(re.search("path|move|fallback|tcp", series)
                   for series in check_metrics(rdg("metrics", old).stdout))

    entry, = snapshot["connections"]
    for record, name, value, words in (
            (entry["paths"][0], "current", 1, "should be a JSON boolean"),
            (entry["move_history"][0], "to", None, "should be a JSON object"),
            (entry["move_history"][0], "from", {}, "transport is missing"),
            (entry, "paths", entry["paths"] * 17, "more than 64 entries")):
        record[name], value = value, record[name]
        assert words in rdg("why", snapshot, status=2).stderr
        record[name] = value

    entry["paths"][0].update(transport="novel", health="novel")
    assert "unknown for 3.0 s" in rdg("info --file", snapshot).stdout
    check_metrics(rdg("metrics", snapshot).stdout)


@test()
def one_path_adds_no_words() -> None:
    old, new = saved("a-before"), host("a", used(OWN))
    for command in "info --file", "why":
        assert rdg(command, new).stdout == rdg(command, old).stdout
    assert "path" not in rdg("diff", old, new).stdout
    assert "rdg_path_" not in rdg("metrics", new).stdout


@test()
def paths_in_tables() -> None:
    tables = rdg("info --file", on_the_second_rail()).stdout
    own, rail = "198.18.0.1 -> 198.18.0.2", "198.20.0.1 -> 198.20.0.2"
    for words in (
            f"path RDMA {own}: silent for 3.0 s\n",
            f"path RDMA {rail}: in use", f"path TCP {own}: good for 3.0 s\n",
            f"path TCP {rail}: untried", "flags: fallback",
            "last move, 2.0 s ago: the path was silent for 250 ms; 1 move",
            f"from RDMA {own} to RDMA {rail}"):
        assert words in tables, tables
    assert "30 ms  at the peer, the path was silent" in rdg(
        "info moves --file", on_the_second_rail("b")).stdout

    healing = dropped(host("a", path(OWN), used(TCP)), fault("reset"), "tcp")
    tables = rdg("info connections --file", healing).stdout
    assert "good for 3.0 s, of the 4.0 s" in tables, tables
    tables += rdg("info history --file", healing).stdout
    assert tables.count("over TCP") == 2, tables
    assert not ABOUT_RDMA.search(tables), tables


@test()
def paths_in_differences() -> None:
    before = host("a", used(OWN), path(RAIL), path(TCP))
    during = on_the_second_rail()
    after = host("a", path(OWN, current=True, hold_ms=8000), path(TCP), moves=[
        *during["connections"][0]["move_history"],
        move(RAIL, OWN, fault("better_path"))])
    dropped(after, fault("better_path"), "rxe1")

    changes = rdg("diff", before, during).stdout
    for words in ("ms: the path was silent", "was good, now silent",
                  "new path TCP 198.20.0.1"):
        assert words in changes, changes
    changes = rdg("diff", during, after).stdout
    assert re.findall("moved .*: (.*)", changes) == ["a better path works"]
    for words in ("hold 4.0 s -> 8.0 s", '"eth0 eth1" -> ""',
                  "path RDMA 198.20.0.1 -> 198.20.0.2 is gone"):
        assert words in changes, changes
    assert "a link dropped" not in rdg("diff", before, after).stdout
    assert "Nothing changed" in rdg("diff", during, during).stdout


@test()
def paths_in_metrics() -> None:
    samples = check_metrics(rdg("metrics", on_the_second_rail()).stdout)
    own = 'local="198.18.0.1",peer="198.18.0.2",lane="0"'

    def of_paths(metric: str) -> list[float | None]:
        return [samples.get(
            f'rdg_path_{metric}{{{own},transport="{name["transport"]}",'
            f'path_local="{name["local"]}",path_peer="{name["peer"]}"}}')
            for name in (OWN, RAIL, TCP, TCP_RAIL)]

    assert of_paths("current") == [0, 1, 0, 0]
    assert of_paths("good") == [0, 1, 1, None]
    assert of_paths("hold_seconds") == [4] * 4
    assert [samples[f"rdg_connection_{name}{{{own}}}"]
            for name in ("fallback", "tcp", "moves_total")] == [1, 0, 1]
    assert samples[
        f'rdg_connection_last_move_seconds{{{own},cause="silent"}}'] == 2


@test()
def finds_a_fallback() -> None:
    a, b = on_the_second_rail("a"), on_the_second_rail("b")
    for files in (a, b), (a,), (b,):
        diagnosis = why("lost_packets fallback", *files)
        assert [f["ongoing"] for f in diagnosis["findings"]] == [False, True]
        words = finding(diagnosis, "fallback")
        assert re.search(r"using RDMA 198\.20\S+ -> \S+ for 2.0 s", words)
        assert words.count("silent for 3.0 s") == 1
        assert "the path was silent for 250 ms" in words
        # The counters that matter are those of the port that was left.
        words = finding(diagnosis, "lost_packets")
        assert "port rxe0/1" in words and "rxe1" not in words, words
        assert "answered a probe" in words

    # The first dial's error says nothing of the host, which is plainly there.
    why("fallback", host("a", path(OWN, REFUSED), used(TCP),
                         last_error=REFUSED, last_error_ms=2000))


@test()
def a_return_is_no_fault() -> None:
    back = move(RAIL, OWN, fault("better_path"), fault("replaced"))
    a = dropped(host("a", used(OWN), path(RAIL), moves=[back]),
                fault("better_path"), "rxe1", fault("replaced"))
    b = dropped(host("b", used(OWN), path(RAIL)), fault("replaced"), "rxe1",
                fault("better_path"))
    note, = why("", a, b)["notes"]
    assert note.endswith("after 30 ms: a better path works."), note
    why("", b)


@test()
def finds_a_host_without_a_device() -> None:
    first = move(OWN, TCP, NO_DEVICE)
    a = host("a", path(OWN, NO_DEVICE), used(TCP), moves=[first],
             last_error=NO_DEVICE, last_error_ms=2000)
    b = host("b", path(OWN, TIMED_OUT), used(TCP))
    # A container sees its host's devices, though it cannot use them.
    for ports in a["ports"], []:
        for files in [a | {"ports": ports}], [a | {"ports": ports}, b]:
            words = finding(why("tcp_only", *files), "tcp_only")
            assert "for a (198.18.0.1)" in words and "is normal" in words
    why("fallback", b)
    why("device_removed fallback", dropped(a, fault("device_removed"), "rxe0"))


@test()
def finds_a_standby_that_is_down() -> None:
    why("", host("a", used(OWN), path(RAIL), path(TCP, health="untried")))
    why("", host("a", used(OWN), path(RAIL, TIMED_OUT, health_ms=400)))
    words = finding(why("standby_down", host(
        "a", used(OWN), path(RAIL, TIMED_OUT), path(TCP))), "standby_down")
    assert "198.20.0.2: silent" in words and "rdma link" in words, words
    words = finding(why("standby_down", host(
        "a", used(OWN), path(TCP, TIMED_OUT))), "standby_down")
    assert "18641" in words and not ABOUT_RDMA.search(words), words

    # These may well be meant: a peer without TCP, and a rail only for TCP.
    assert "refuses TCP" in why(
        "", host("a", used(OWN), path(TCP, REFUSED)))["words"]
    paths = used(OWN), path(RAIL, NO_DEVICE), path(TCP), path(TCP_RAIL)
    assert "no RDMA device" in why("", host("a", *paths))["words"]
    why("standby_down", host("a", *paths[:2]))
    why("standby_down", host("a", *paths, moves=[
        move(OWN, RAIL, fault("silent")),
        move(RAIL, OWN, fault("device_removed"))]))


@test()
def finds_a_flapping_path() -> None:
    away = move(OWN, RAIL, fault("silent"))
    back = move(RAIL, OWN, fault("better_path"))
    moves = [each | {"age_ms": 50000 - 10000 * n}
             for n, each in enumerate((away, back, away, back, away))]
    why("fallback", host("a", path(OWN, hold_ms=8000), used(RAIL),
                         moves=moves[:3]))
    words = finding(why("flapping_path fallback", host(
        "a", path(OWN, hold_ms=16000), used(RAIL), moves=moves)),
        "flapping_path")
    assert "good for 16.0 s" in words and words.count("moved from") == 5
    settled = host("a", path(OWN, current=True, hold_ms=16000), path(RAIL),
                   moves=moves[:4])
    assert not why("flapping_path", settled)["findings"][0]["ongoing"]
    why("", settled, options="--since 1")


@test()
def finds_an_unknown_rail() -> None:
    rejected = path(RAIL, fault("rejected_by_peer", REJECT_RAIL))
    b = host("b", used(OWN))
    words = finding(why("unknown_rail", host("a", used(OWN), rejected), b),
                    "unknown_rail")
    for expected in ("known to b (198.18.0.2)", "net.rdg.peer_rails",
                     'On b, net.rdg.rails is ""'):
        assert expected in words, words
    a = cut_off(path(OWN, TIMED_OUT), rejected)
    why("lost_packets unknown_rail", a)
    # Probes can fail long before the first dial does.
    a["connections"][0].update(state="connecting", failed_attempts=0,
                               last_error=None, last_error_ms=None)
    assert "connect with 198.18.0.2 100 ms ago" in why(
        "unknown_rail", a)["words"]


@test()
def finds_why_no_path_works() -> None:
    a = cut_off(path(OWN, NO_DEVICE), path(TCP, REFUSED))
    why("tcp_refused", a)
    b = host("b", used(OWN)) | {"connections": []}
    for members, words in (
            ({}, "On b, net.rdg.tcp is 0"),
            ({"flags": ["tcp"], "tcp_port": 9}, "but b listens on 9"),
            ({"flags": ["tcp"]}, "something else refused")):
        peer = b | {"module": b["module"] | members}
        assert words in why("tcp_refused", a, peer)["words"]
    old = saved("b-before") | {"connections": []}
    assert "too old for TCP" in why("tcp_refused", a, old)["words"]
    why("peer_without_rdg", a, b | {"module": None})

    why("peer_without_rdg", cut_off(path(OWN, REFUSED), path(TCP, REFUSED)))
    why("lost_packets tcp_refused",
        cut_off(path(OWN, TIMED_OUT), path(TCP, REFUSED)))
    mismatch = fault("rejected_by_peer", REJECT_VERSION)
    why("version_mismatch", cut_off(path(OWN, NO_DEVICE), path(TCP, mismatch)))

    words = finding(why("lost_packets", cut_off(
        path(OWN, TIMED_OUT), path(TCP, TIMED_OUT))), "lost_packets")
    assert "4791" in words and "18641" in words, words
    words = finding(why("lost_packets", cut_off(
        path(OWN, NO_DEVICE), path(TCP, TIMED_OUT)), b | {"ports": []}),
        "lost_packets")
    assert "18641" in words and not ABOUT_RDMA.search(words), words


@test()
def explains_drops_of_tcp_links() -> None:
    reset = fault("disconnected")
    for ours, theirs, expected in (
            (fault("silent", 250), fault("replaced"), "lost_packets"),
            (fault("keepalive"), reset, "lost_packets"),
            (fault("no_route", errno.EHOSTUNREACH), reset, "lost_packets"),
            (fault("tcp_error", errno.ETIMEDOUT), reset, "lost_packets"),
            (fault("tcp_error", errno.ECONNABORTED), reset, "tcp_error"),
            (fault("local_error", errno.ENOMEM), reset, "tcp_error"),
            (reset, reset, "tcp_error"),
            (reset, fault("reset"), "operator_reset"),
            (reset, fault("not_allowed"), "path_not_allowed"),
            (fault("port_down"), reset, "port_down"),
            (reset, fault("better_path"), "")):
        diagnosis = why(expected, dropped(host("a", used(OWN), path(TCP)),
                                          ours, "tcp", theirs))
        assert not ABOUT_RDMA.search(diagnosis["words"]), diagnosis["text"]
