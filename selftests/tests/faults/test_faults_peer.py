# SPDX-License-Identifier: GPL-2.0
"""A peer that breaks the protocol, beside one that keeps to it."""

from lib import Guest, Process, test, wait_for
from lib.links import (PATIENT, UNTIMED, aliases, connection, resources,
                       tune)
from lib.traffic import Traffic

# bad_peer's modes, with their enum rdg_reject and enum rdg_violation.
REJECTIONS = {"version": 1, "magic": 2, "terms": 2}
VIOLATIONS = {"runt": 1, "short": 1, "huge": 1, "type": 2, "credits": 3,
              "ack": 4, "floor": 5, "sequence": 6}
REJECT_LIMIT = 6
HOARDING = 7
BAD, = aliases(1, 1)


def start(a: Guest, b: Guest) -> tuple[Traffic, Process]:
    """Traffic from a's own address, and a reader for the bad peer's."""
    a.add_addresses([BAD])
    tune(a, b, **PATIENT)
    reader = b.spawn(f"rdg recv {b.addr}:4000")
    reader.expect("listening")
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(0, 2000), burst=(1, 4), gap_ms=300)
    traffic.advance()
    return traffic, reader


def finish(traffic: Traffic, a: Guest, b: Guest) -> None:
    traffic.advance()
    traffic.finish()
    assert not connection(b, a)["drops"]


def violation(a: Guest, b: Guest, mode: str) -> int:
    assert a.run(f"bad_peer {mode} {BAD} {b.addr}").stdout.split() == [
        "accepted", "dropped"]
    cause = connection(b, BAD)["last_cause"]
    assert cause["cause"] == "protocol", (mode, cause)
    return int(cause["detail"])


@test(drivers=("rxe", "siw"))
def bad_peer(a: Guest, b: Guest) -> None:
    traffic, reader = start(a, b)
    for mode, reason in REJECTIONS.items():
        answer = a.run(f"bad_peer {mode} {BAD} {b.addr}").stdout
        assert answer.startswith(f"rejected: reason {reason},"), (mode, answer)
    assert traffic.counters(b)["requests_rejected"] == len(REJECTIONS)

    assert {mode: violation(a, b, mode) for mode in VIOLATIONS} == VIOLATIONS
    assert traffic.counters(b)["protocol_errors"] == len(VIOLATIONS)
    # Each sent its name in a proper datagram, and nothing else may arrive.
    a.run(f"rdg send {b.addr}:4000")
    assert reader.wait().stdout.splitlines() == list(VIOLATIONS)
    finish(traffic, a, b)


@test()
def peer_goes_before_the_bye(a: Guest, b: Guest) -> None:
    """That is a fault, though b was about to close the link anyway."""
    a.add_addresses([BAD])
    tune(a, b, **UNTIMED)
    b.spawn(f"rdg recv {b.addr}:4000").expect("listening")
    miser = a.spawn(f"bad_peer miser {BAD} {b.addr}")
    miser.expect("holding")

    # Links read their settings every second. So when one that was used later
    # has closed, b has long wanted to close the miser's.
    tune(b, idle_timeout_ms=2000)
    traffic = Traffic(a, b)
    traffic.settle(traffic.send(traffic.bind(a), traffic.bind(b), count=1))
    wait_for(lambda: traffic.counters(b)["links_idled"], "that link to close")
    link = connection(b, BAD)
    assert (link["state"], link["send_credits"]) == ("up", 0), link

    miser.close_stdin()
    miser.wait()
    ended, = wait_for(lambda: connection(b, BAD)["history"], "the link's end")
    assert ended["cause"]["cause"] == "disconnected", ended


@test()
def greedy_peer(a: Guest, b: Guest) -> None:
    traffic, reader = start(a, b)
    # b stops keeping track of them, and asks for everything again later.
    a.run(f"bad_peer starts {BAD} {b.addr}")
    counters = traffic.counters(b)
    assert counters["rx_rewinds"] and counters["rx_refused_unbound"] < 5000
    wait_for(lambda: traffic.links_up(b) == 1, "the link to drop")

    tune(b, max_incoming=4)
    greedy = a.spawn(f"bad_peer lanes {BAD} {b.addr}")
    greedy.expect("holding")
    accepted = greedy.stdout.count("accepted")
    rejected = greedy.stdout.count(f"rejected: reason {REJECT_LIMIT},")
    assert 3 <= accepted <= 4 and accepted + rejected == 32, greedy.stdout
    assert len(resources(b, "qp")) == accepted + 1
    assert traffic.counters(b)["limit_hits"] == rejected
    traffic.advance()
    greedy.close_stdin()
    greedy.wait()
    wait_for(lambda: traffic.links_up(b) == 1, "the links to drop")

    # Room that an unfinished datagram has taken in a socket comes back.
    tune(b, max_incoming=100, keepalive_ms=300, peer_timeout_ms=3000)
    a.run(f"bad_peer unfinished {BAD} {b.addr}")
    tune(b, **PATIENT)
    causes = [entry["last_cause"] for entry in b.info()["connections"]
              if (entry["peer"], entry["lane"]) == (BAD, 0)]
    assert [(c["cause"], c["detail"]) for c in causes] == [
        ("protocol", HOARDING)], causes
    a.run(f"rdg send {b.addr}:4000")
    assert reader.wait().stdout.split() == [
        "starts", *["lanes"] * accepted, "unfinished"]
    traffic.advance()
    traffic.finish()
