# SPDX-License-Identifier: GPL-2.0
"""What a peer can reach with the keys of b's transfers, and what it cannot.

bad_peer runs in a. It has another address for each try, so that each has its
own connection. Once it has gone, a's own rdg answers at that address, and b
takes that for a restart.
"""

import errno
import json

from lib import Guest, Process, test
from lib.links import PATIENT, aliases, connection, tune
from lib.traffic import Traffic

# one_transfer's memory: as it begins, and after bad_peer's proper WRITE.
UNTOUCHED = "1001g 5000o 2191g"
STORED = "1001g 5000p 2191g"
DONE = {"transfer": 0, "may_have_begun": 0,
        "datagram": 0, "may_have_arrived": 0}
CUT_SHORT = {"transfer": errno.ECONNRESET, "may_have_begun": 1,
             "datagram": errno.ECONNRESET, "may_have_arrived": 0}
# bad_peer's modes, with their enum rdg_violation.
VIOLATIONS = {"chunk-unagreed": 2, "chunk-op": 2, "chunk-short": 1,
              "chunk-empty": 1, "chunk-huge": 1, "chunk-no-data": 1,
              "chunk-slot": 5, "chunk-many": 6, "result-unasked": 6}
BAD_RESULTS = {"result-status": 2, "result-data": 1}


class Scene:
    """Proper traffic between a and b goes on beside the tries."""

    def __init__(self, a: Guest, b: Guest, tries: int) -> None:
        self.a, self.b = a, b
        self._unused = aliases(1, tries)
        self.address = ""
        a.add_addresses(self._unused)
        # A light link would have no keys.
        tune(a, b, **PATIENT, full_links=100)
        b.spawn(f"rdg recv {b.addr}:4000").expect("listening")
        self.traffic = Traffic(a, b)
        self.traffic.both_ways(a, b, sizes=(0, 2000), burst=(1, 4), gap_ms=300)
        self.traffic.advance()

    def bad_peer(self, mode: str) -> Process:
        self.address = self._unused.pop()
        return self.a.spawn(f"bad_peer {mode} {self.address} {self.b.addr}")

    def transfer(self, peer: Process, op: str) -> Process:
        peer.expect("waiting")
        return self.b.spawn(
            f"one_transfer {op} {self.b.addr} {self.address} 4000")

    def await_refusal(self, peer: Process) -> None:
        status = peer.expect("^refused: (.*)")[1]
        peer.expect("dropped")
        # siw just closes its TCP connection, and 5.10's rxe does not answer.
        silent = self.b.machine.kernel.name.endswith("5.10")
        assert self.a.driver == "siw" or status == (
            "transport retry counter exceeded" if silent
            else "remote access error")

    def first_cause(self) -> tuple[str, int]:
        drops = connection(self.b, self.address)["history"]
        cause = max(drops, key=lambda drop: drop["age_ms"])["cause"]
        return cause["cause"], cause["detail"]

    def finish(self) -> None:
        self.traffic.advance()
        self.traffic.finish()
        info = self.b.info()
        assert [entry["drops"] for entry in info["connections"]
                if entry["peer"] == self.a.addr] == [0], info


def outcome(transfer: Process) -> object:
    return json.loads(transfer.expect("^{.*}")[0])


def memory(transfer: Process) -> str:
    transfer.close_stdin()
    return transfer.wait().stdout.splitlines()[-1]


def end(peer: Process) -> None:
    peer.close_stdin()
    peer.wait()


def try_key(scene: Scene, mode: str, op: str) -> None:
    peer = scene.bad_peer(f"key-{mode}")
    transfer = scene.transfer(peer, op)
    peer.expect("^fetched 5000" if op == "write" else "^fetched 0")
    if mode in ("stale", "replaced"):
        assert outcome(transfer) == DONE
    if mode == "stale":
        peer.send("\n")
    second = scene.transfer(peer, op) if mode == "replaced" else None
    if mode != "proper":
        scene.await_refusal(peer)

    if second:
        assert (outcome(second), memory(second)) == (CUT_SHORT, UNTOUCHED)
    elif mode != "stale":
        survives = mode in ("proper", "foreign")
        assert outcome(transfer) == (DONE if survives else CUT_SHORT), mode
    assert memory(transfer) == (STORED if op == "read" else UNTOUCHED), mode
    end(peer)


@test(drivers=("rxe", "siw"))
def keys_reach_only_their_chunk(a: Guest, b: Guest) -> None:
    modes = ("proper", "stale", "replaced", "foreign", "before", "after",
             "reversed")
    scene = Scene(a, b, 2 * len(modes))
    for mode in modes:
        for op in "read", "write":
            try_key(scene, mode, op)
    scene.finish()


@test(drivers=("rxe", "siw"))
def bad_records_end_only_their_link(a: Guest, b: Guest) -> None:
    scene = Scene(a, b, len(VIOLATIONS) + len(BAD_RESULTS) + 1)
    for mode, violation in (VIOLATIONS | BAD_RESULTS).items():
        peer = scene.bad_peer(mode)
        if mode in BAD_RESULTS:
            transfer = scene.transfer(peer, "read")
            assert outcome(transfer) == CUT_SHORT, mode
            assert memory(transfer) == UNTOUCHED, mode
        assert peer.wait().stdout.endswith("dropped\n"), mode
        assert scene.first_cause() == ("protocol", violation), mode
    counters = scene.traffic.counters(b)
    assert counters["protocol_errors"] == len(VIOLATIONS) + len(BAD_RESULTS)
    assert not counters["rx_chunks"]

    # Only the adapter can find out that a key is wrong.
    lender = scene.traffic.bind(b)
    peer = scene.bad_peer("chunk-key")
    peer.send(f"{lender.program.ask('lend', lender.index, 0, 0)}\n")
    assert peer.wait().stdout.endswith("dropped\n")
    assert scene.traffic.counters(b)["rx_chunks"] == 1
    assert lender.program.ask("revoke", lender.index, 0) == 0
    assert scene.first_cause()[0] != "revoked"
    scene.finish()
