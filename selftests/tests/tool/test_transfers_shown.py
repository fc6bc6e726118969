# SPDX-License-Identifier: GPL-2.0
"""What the rdg program shows of regions and transfers, and their example."""

import errno
import json
import random
import re
from typing import Any

from lib import TOP, Guest, drop, heal, test, wait_for
from lib.faults import DATA, dropped
from lib.links import PATIENT, connection, tune
from lib.program import check_metrics, rdg, snapshots, why

from .lending import REGION, Borrower, Lender

SAVED = TOP / "selftests/data/snapshots"
BLOCK = 8192
OF_CONNECTIONS = {"transfers": 1, "pending_transfers": 2, "served_bytes": 3,
                  "chunks": 4, "keys": 5}
OF_SOCKETS = {"regions": 6, "region_bytes": 7, "pinned_sends": 8,
              "completions": 9}

# What is under test here is the program, so the faster kernel will do.
STOCK = "stock-6.12"


def saved(name: str) -> Any:
    return json.loads((SAVED / f"v1/{name}.json").read_text())


def socket_at(snapshot: Any, port: int) -> Any:
    found, = (entry for entry in snapshot["sockets"] if entry["port"] == port)
    return found


def members(record: Any, *names: str) -> list[Any]:
    return [record[name] for name in names]


def samples(snapshot: Any) -> dict[str, float]:
    """Without labels, for a snapshot of one connection and bound socket."""
    return {series.partition("{")[0]: value for series, value in
            check_metrics(rdg("metrics", snapshot).stdout).items()}


@test()
def members_are_optional() -> None:
    old, new = saved("a-before"), saved("a-before")
    for each in old, new:
        each["sockets"][0]["flags"] = ["bound"]
    new["connections"][0].update(OF_CONNECTIONS)
    new["connections"][0]["link_flags"] = ["keys"]
    new["sockets"][0].update(OF_SOCKETS)
    for each in old, new:
        again = json.loads(rdg("info --json --file", each).stdout)
        assert again == {key: each[key] for key in again}

    assert samples(new) == samples(old) | {
        "rdg_connection_transfers_total": 1,
        "rdg_connection_pending_transfers": 2,
        "rdg_connection_served_bytes_total": 3, "rdg_connection_chunks": 4,
        "rdg_connection_keys": 5, "rdg_connection_has_keys": 1,
        **{f"rdg_socket_{name}": n for name, n in OF_SOCKETS.items()}}
    assert len(samples(new)) == len(samples(old)) + 10
    assert dict(re.findall(r"(\w+) +not known -> (\d+)",
                           rdg("diff", old, new).stdout)) == {
        name: str(n) for name, n in (OF_CONNECTIONS | OF_SOCKETS).items()}

    before, after = (rdg("info --file", each).stdout.splitlines()
                     for each in (old, new))
    assert [line.strip() for line in after if line not in before] == [
        "1 transfer completed and 3 B served to the peer, "
        "now by RDMA READ and WRITE",
        "2 transfers pending, 4 chunks without a result, 5 keys in use",
        "lends 7 B in 6 regions",
        "8 sends with pinned memory, 9 completions unread"], after


@test()
def revocation_among_other_causes() -> None:
    def ended_by(ours: str, theirs: str, detail: int = 0) -> list[Any]:
        files = [saved("a-after"), saved("b-after")]
        faults = [{"cause": ours, "detail": 0, "extra": 0},
                  {"cause": theirs, "detail": detail, "extra": 0}]
        for each, (cause, peer_cause) in zip(files, (faults, faults[::-1])):
            entry, = each["connections"]
            entry["history"][0].update(cause=cause, peer_cause=peer_cause)
            entry.update(last_cause=cause, last_error=None, last_error_ms=None)
        return files

    # Whatever the peer's device makes of the drop is only its echo.
    for theirs in ("disconnected",), ("completion", 10), ("completion", 12):
        finding, = why("memory_revoked",
                       *ended_by("revoked", *theirs))["findings"]
        assert finding["hosts"] == ["a"], finding
    why("device_removed", *ended_by("revoked", "device_removed"))


@test(kernels=STOCK, drivers=("rxe", "tcp"))
def block_cache(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    file = random.Random(1).randbytes(40 * BLOCK + 1)
    cache, wanted = file.ljust(41 * BLOCK, b"\0"), [7, 40, 7, *range(40)]
    b.write("/tmp/file", file)
    b.spawn(f"exec rdg-blocks {b.addr} </tmp/file")
    wait_for(lambda: any(entry["regions"] for entry in b.info()["sockets"]),
             "the server to lend")

    client = f"rdg-blocks {a.addr} {b.addr}"
    assert a.run(f"{client} {' '.join(map(str, wanted))}").raw_stdout == (
        b"".join(cache[n * BLOCK:][:BLOCK] for n in wanted))
    done = a.run(f"{client} 41", check=False)
    assert done.status == 1 and not done.stdout, done.output
    assert "block 41: Numerical result out of range" in done.stderr

    # The server got the two requests for its cookie, and nothing else.
    assert members(connection(b, a), "received_datagrams", "served_bytes") == [
        2, len(wanted) * BLOCK]


@test(kernels=STOCK, drivers=("rxe", "tcp"))
def live(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    keyed, lender = a.driver == "rxe", Lender(b)

    def refusals(*files: Any) -> list[str]:
        """They are no fault of a host or the network, so they give notes."""
        notes = why("" if keyed else "tcp_only tcp_only", *files)["notes"]
        return [words for words in notes if "refused" in words]

    borrower = Borrower(a, b, lender.cookie)
    assert borrower.do("read 1 1024").data == REGION[1:1025]
    before = snapshots(a, b)
    assert not refusals(*before)

    assert not borrower.do("write 0 3072").error
    assert borrower.do(f"read {len(REGION)} 1").error == errno.ERANGE
    borrower.start("zerocopy 5000")
    wait_for(lambda: socket_at(a.info(), 5000)["completions"], "a completion")
    wait_for(lambda: not connection(b, a)["keys"], "the owner's last move")
    ours, theirs = after = snapshots(a, b)

    for snapshot, totals in (ours, [2, 0]), (theirs, [0, 4096]):
        entry, = snapshot["connections"]
        assert members(entry, "transfers", "served_bytes") == totals, entry
        assert not any(members(entry, "pending_transfers", "chunks", "keys"))
        assert ("keys" in entry["link_flags"]) == keyed, entry
        assert snapshot["counters"]["transfer_copied_bytes"] == (
            0 if keyed else 4096)
    assert members(socket_at(ours, 5000), *OF_SOCKETS) == [0, 0, 0, 1]
    assert members(socket_at(theirs, 4000), *OF_SOCKETS) == [1, 1 << 20, 0, 0]
    assert members(ours["counters"], "tx_transfers", "tx_transfer_bytes",
                   "tx_failed_transfer", "tx_zerocopy") == [2, 4096, 1, 1]
    assert members(theirs["counters"], "rx_chunks", "rx_chunk_bytes",
                   "rx_chunks_refused") == [2, 4096, 1]
    assert str(lender.cookie) not in json.dumps(after)

    means = "RDMA READ and WRITE" if keyed else "copying"
    tables = a.run("rdg info").stdout + b.run("rdg info").stdout
    for words in ("2 transfers completed", "lends 1.0 MiB in 1 region",
                  f"4.0 KiB served to the peer, now by {means}",
                  "1 completion unread"):
        assert words in tables, tables
    assert re.search(r" transfers +1 -> 2 \(\+1\)",
                     rdg("diff", before[0], ours).stdout)
    assert members(samples(theirs), "rdg_socket_region_bytes",
                   "rdg_connection_has_keys") == [1 << 20, keyed]

    failed, refused = refusals(*before, *after)
    assert failed.startswith(
        "Transfers that a asked for were refused: 1 since rdg was loaded, "
        "1 of them since 1.json."), failed
    assert refused.startswith("b has refused chunks"), refused

    lender.process.kill()
    lender.process.wait(check=False)
    assert "lends" not in b.run("rdg info").stdout


@test(kernels=STOCK)
def memory_revoked(a: Guest, b: Guest) -> None:
    """Handshakes still pass, so that no failed dial adds a finding."""
    tune(a, b, **PATIENT)
    borrower = Borrower(a, b, Lender(b).cookie)
    assert not borrower.do("read 0 1").error
    borrower.flush()
    drop(b, match=DATA)
    borrower.start("read 0 4096")
    wait_for(lambda: connection(a, b)["keys"] and dropped(b), "a stuck chunk")
    tables = a.run("rdg info").stdout
    for words in ("1 transfer pending, 1 chunk without a result, 1 key in use",
                  "1 send with pinned memory"):
        assert words in tables, tables

    borrower.process.kill()
    borrower.process.wait(check=False)
    wait_for(lambda: any(each["peer_cause"]
                         for each in connection(b, a)["history"]),
             "the next handshake")
    files = snapshots(a, b)
    heal(b)

    assert files[0]["connections"][0]["last_cause"]["cause"] == "revoked"
    for some in files, files[:1], files[1:]:
        diagnosis = why("memory_revoked", *some)
        assert a.addr in diagnosis["findings"][0]["title"], diagnosis
        assert "took back memory that a transfer" in diagnosis["words"]
