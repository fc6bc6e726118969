# SPDX-License-Identifier: GPL-2.0
"""The Wireshark dissector, on captures from guests and on made-up ones."""

import random
import re
import struct
from typing import Iterable, Sequence

from lib import TOP, Guest, set_mtu, test
from lib.capture import DISSECTOR, Row, capture, pcap, tshark

EXCHANGE = f"python3 {TOP}/selftests/guest/tools/exchange.py"
# Every padding, a packet's worth, a frame's worth, and several frames.
BATCHES = [[0, 1, 2, 3, 100], [5000], [32768], [100001]]
SIZES = [size for batch in BATCHES for size in batch]

PROBLEMS = ["rdg.malformed", "rdg.truncated", "rdg.gap"]
FIELDS = [*PROBLEMS, "ip.src", "ipv6.src", "_ws.col.Info", *(
    f"rdg.{name}" for name in """resent hello hello.reject hello.lane
    hello.session hello.mtu frame.len frame.first record.type record.refusal
    record.rail record.rail6 datagram.sport datagram.port datagram.len
    datagram.data""".split())]
REQUEST, ACCEPTANCE, REJECTION, PROBE = "1", "2", "3", "4"

# The source's address and port, the destination's port, and the contents.
Datagram = tuple[str, int, int, bytes]


def contents(size: int) -> bytes:
    return random.Random(size).randbytes(size)


def decode(packets: Sequence[bytes], *options: str,
           snap: int | None = None) -> list[Row]:
    """A row for each packet, on which one pass and two must agree."""
    def ours(row: Row) -> Row:
        return {name: row[name] for name in row if name.startswith("rdg")}

    file = pcap(packets, snap)
    rows = tshark(file, FIELDS, *options)
    assert len(rows) == len(packets)
    for number, (one, two) in enumerate(
            zip(rows, tshark(file, FIELDS, "-2", *options)), 1):
        assert ours(one) == ours(two), f"the passes differ at packet {number}"
    return rows


def values(rows: Iterable[Row], *names: str) -> list[str]:
    return [value for row in rows for name in names for value in row[name]]


def datagrams(rows: Iterable[Row]) -> list[Datagram]:
    found = []
    for row in rows:
        data = iter(row["rdg.datagram.data"])
        for sport, port, size in zip(*(map(int, row[f"rdg.datagram.{name}"])
                                       for name in ("sport", "port", "len"))):
            payload = bytes.fromhex(next(data)) if size else b""
            assert len(payload) == size
            found.append((values([row], "ip.src", "ipv6.src")[0], sport, port,
                          payload))
    return found


def brief(found: Iterable[Datagram]) -> str:
    return str([(*ends, len(data)) for *ends, data in found])


def damaged(packets: Sequence[bytes], seed: int) -> list[bytes]:
    """One packet in four gets a wrong byte, where headers are likely."""
    draw = random.Random(seed)
    copies = [bytearray(packet) for packet in packets]
    for copy in draw.sample(copies, len(copies) // 4):
        copy[draw.randrange(40, min(len(copy), 140))] = draw.randrange(256)
    return list(map(bytes, copies))


def check_imperfect(packets: list[bytes], rows: list[Row]) -> None:
    """What is left of a capture decodes, and no datagram is made up."""
    sent = datagrams(rows)
    twice = decode([packet for packet in packets for _ in range(2)])
    assert datagrams(twice) == sent, brief(datagrams(twice))

    late = datagrams(decode([packet for packet, row in zip(packets, rows)
                             if not row["rdg.hello"]]))
    assert set(late) <= set(sent), brief(late)
    assert contents(SIZES[-1]) in [data for *_, data in late], brief(late)

    short = decode(packets, snap=400)
    assert values(short, "rdg.truncated")
    assert set() < set(datagrams(short)) < set(sent)

    # With wrong sequence numbers, Wireshark's TCP differs between passes.
    file = pcap([each for seed in range(4) for each in damaged(packets, seed)])
    assert values(tshark(file, FIELDS), *PROBLEMS)
    assert values(tshark(file, FIELDS, "-2"), *PROBLEMS)


@test(drivers=("rxe", "siw", "tcp"))
def exchange(a: Guest, b: Guest) -> None:
    if a.driver == "rxe":
        # The first request is then rejected for its MTU.
        set_mtu(b, 1500)
    pairs = (a.addr, b.addr), (a.addr6, b.addr6)
    b.spawn(f"{EXCHANGE} echo {b.addr} {b.addr6}").expect("listening")
    with capture(a) as packets:
        a.run(f"{EXCHANGE} ask {a.addr} {b.addr} {a.addr6} {b.addr6}",
              stdin="\n".join(" ".join(map(str, sizes)) for sizes in BATCHES))

    rows = decode(packets)
    assert not values(rows, "rdg.malformed", "rdg.truncated")
    assert values(rows, "rdg.frame.first") or a.driver != "rxe"

    def sent_by(address: str) -> list[Row]:
        return [row for row in rows
                if address in values([row], "ip.src", "ipv6.src")]

    for near, far in pairs:
        asked, answered = sent_by(near), sent_by(far)
        # A link that a slow guest loses makes rdg itself repeat datagrams.
        assert list(dict.fromkeys(datagrams(asked))) == [
            *((near, 5000, 4000, contents(size)) for size in SIZES),
            (near, 5000, 4001, b"")], brief(datagrams(asked))
        assert list(dict.fromkeys(datagrams(answered))) == [
            (far, 4000, 5000, contents(size)) for size in SIZES
        ], brief(datagrams(answered))
        assert REQUEST in values(asked, "rdg.hello")
        assert any(row["rdg.hello"] == [ACCEPTANCE]
                   and int(row["rdg.hello.session"][0], 16)
                   for row in answered)
        assert re.search(r"REFUSE 4001 id=\d+ unbound",
                         " ".join(values(answered, "_ws.col.Info")))
        if a.driver == "rxe":
            assert any(row["_ws.col.Info"] == ["Rejection MTU"]
                       and row["rdg.hello.mtu"] == ["1024"]
                       for row in answered)
    check_imperfect(packets, rows)


# What guests do not send on demand is made up. Checksums are left at 0.

def hello(reject: int = 0, features: int = 0) -> bytes:
    return struct.pack(">4s4BIIHHIQ", b"RDG!", 1, 1, 7, reject, features,
                       32768, 32, 1024, 1, 1).ljust(56, b"\0")


def record(kind: int, payload: bytes = b"", code: int = 0, port: int = 0,
           sport: int = 0, size: int = 0, id: int = 0) -> bytes:
    return struct.pack(">BBHHHIQ", kind, code, len(payload), port, sport, size,
                       id) + payload


def data(payload: bytes, size: int = 0, port: int = 4000) -> bytes:
    return record(1, payload, 0, port, 5000, size or len(payload), 9)


def more(payload: bytes, port: int = 4000) -> bytes:
    return record(2, payload, port=port)


def frame(*records: bytes) -> bytes:
    return struct.pack(">BxHIQ", 0, 2, 3, 1) + b"".join(records)


def ip(protocol: int, payload: bytes, back: bool = False) -> bytes:
    ends = bytes([192, 0, 2, 1 + back, 192, 0, 2, 2 - back])
    return struct.pack(">12xHBxH4xBB2x", 0x800, 0x45, 20 + len(payload), 64,
                       protocol) + ends + payload


def tcp(port: int, stream: bytes, step: int = 60000,
        start: int = 0) -> list[bytes]:
    return [ip(6, struct.pack(">HHIIBBH4x", 50000, port, 1 + start + at, 1,
                              0x50, 0x18, 65535) + stream[at:at + step])
            for at in range(0, len(stream), step)]


def prefixed(*messages: bytes) -> bytes:
    return b"".join(struct.pack(">I", len(each)) + each for each in messages)


def mpa(private: bytes, key: bytes = b"Req") -> bytes:
    return struct.pack(">16sBBH", b"MPA ID %s Frame" % key, 0, 1,
                       len(private)) + private


def fpdu(msn: int, payload: bytes, offset: int = 0,
         last: bool = True) -> bytes:
    return struct.pack(">HBB8xII", 18 + len(payload), 1 + 0x40 * last, 0x43,
                       msn, offset) + payload + bytes(-len(payload) % 4 + 4)


def roce(opcode: int, psn: int, payload: bytes, qp: int = 17,
         back: bool = False) -> bytes:
    pad = -len(payload) % 4
    rest = struct.pack(">BBHII", opcode, pad << 4, 0xffff, qp, psn % 2**24)
    rest += payload + bytes(pad + 4)
    return ip(17, struct.pack(">HHH2x", 50000, 4791, 8 + len(rest)) + rest,
              back)


def cm_reply(private: bytes) -> bytes:
    """The acceptance that names queue pair 17."""
    mad = struct.pack(">8x4B12xH6xI8xI20x", 1, 7, 2, 3, 0x13, 1, 17 << 8)
    return roce(0x64, 0, mad + private.ljust(196, b"\0"), qp=1, back=True)


def cm_request(private: bytes) -> bytes:
    """After the REQ's fields comes rdma_cm's header, here for IPv4."""
    mad = struct.pack(">8x4B12xH6xI137xB34x", 1, 7, 2, 3, 0x10, 1, 0x40)
    return roce(0x64, 0, mad + private, qp=1)


def payloads(rows: Iterable[Row]) -> list[bytes]:
    return [payload for *_, payload in datagrams(rows)]


@test()
def every_record() -> None:
    rails = bytes(10) + b"\xff\xff\xc0\0\2\7" + b"\x20\1\x0d\xb8" + bytes(12)
    expected = {
        data(b"ab", 4): "DATA 5000 → 4000 id=9 size=4",
        record(3, port=4000): "ABORT 4000",
        more(b"cd"): "MORE 4000",
        record(4, port=1): "RESUME 1",
        record(5, port=2, size=64): "YIELD 2 size=64",
        record(6): "REWIND",
        record(16, code=1, port=3, id=2**63): f"REFUSE 3 id={2**63} full",
        record(17, port=4, size=2**31): f"GRANT 4 size={2**31}",
        record(18): "HALT",
        record(32): "BYE",
        record(129, rails, code=1): "RAILS",
        record(200, b"optional"): "Type 200",
    }
    rows = decode(tcp(18641, prefixed(*map(frame, expected))))
    assert values(rows, "_ws.col.Info") == [" | ".join(
        f"{text}, ack=3 credits=2" for text in expected.values())]
    assert values(rows, "rdg.record.rail", "rdg.record.rail6") == [
        "192.0.2.7", "2001:db8::"]
    # The MORE has lost its datagram to the ABORT.
    assert not datagrams(rows) and len(values(rows, "rdg.gap")) == 1
    assert not values(rows, "rdg.malformed")


@test()
def names_follow_the_header() -> None:
    header = (TOP / "include/uapi/linux/rdg.h").read_text()
    for prefix, table in ("CAUSE", "CAUSES"), ("REJECT", "REJECTIONS"):
        names = DISSECTOR.read_text().split(f"local {table} =")[1]
        assert re.findall(rf"RDG_{prefix}_(\w+)\s*= (\d+)", header) == [
            (name, str(n)) for n, name in enumerate(
                re.findall(r'"(\w+)"', names.partition("}")[0]))]


@test()
def probes() -> None:
    probe, answer = hello(features=2), hello(reject=8)
    rows = decode([cm_request(probe), *tcp(18641, prefixed(probe)),
                   *tcp(18640, mpa(bytes(4) + probe) + mpa(answer, b"Rep"))])
    assert values(rows, "rdg.hello") == [PROBE, PROBE, PROBE, REJECTION]
    assert values(rows, "_ws.col.Info") == [
        "Probe lane=7", "Probe lane=7", "Probe lane=7 | Rejection PROBE"]


@test()
def streams_cut_anywhere() -> None:
    """Also on other ports, and with two datagrams that take turns."""
    frames = [frame(data(b"one ", 7), data(b"two ", 9, port=1)), frame(),
              frame(more(b"th", port=1), more(b"two")),
              frame(more(b"ree", port=1), data(b""))]
    sends = b"".join(fpdu(n, each[:5], last=False) + fpdu(n, each[5:], 5)
                     for n, each in enumerate(frames, 1))
    for step in 1, 37, 150:
        # The request comes whole, since it shows whose connection this is.
        rows = decode([*tcp(7001, prefixed(hello(), *frames), step),
                       *tcp(7000, mpa(hello())),
                       *tcp(7000, sends, step, start=len(mpa(hello())))],
                      "-ordg.port:7000", "-ordg.tcp_port:7001")
        assert payloads(rows) == [b"one two", b"two three", b""] * 2, step
        assert not values(rows, *PROBLEMS)


@test()
def roce_losses() -> None:
    first = frame(data(contents(100), 103))
    pieces = [(0, first[:48]), (1, first[48:96]), (2, first[96:]),
              (4, frame(more(b"end"), data(b"next")))]
    both = [contents(100) + b"end", b"next"]

    def arriving(*order: int) -> list[Row]:
        # The PSN wraps around within the first frame.
        return decode([cm_reply(hello()), *(
            roce(pieces[n][0], n - 2, pieces[n][1]) for n in order)])

    rows = arriving(0, 1, 0, 1, 2, 3, 1, 2, 3)
    assert payloads(rows) == both and len(values(rows, "rdg.resent")) == 5
    assert not values(rows, *PROBLEMS)
    assert sorted(payloads(arriving(0, 2, 3, 1, 2, 3))) == sorted(both)
    rows = arriving(0, 2, 3)
    assert payloads(rows) == [b"next"] and values(rows, "rdg.gap")


@test()
def tcp_losses() -> None:
    """With the preference that the documentation asks for."""
    stream = prefixed(frame(data(b"aa", 6)), frame(more(b"bb")),
                      frame(more(b"cc")))
    step = len(stream) // 3
    first, second, third = tcp(18641, stream, step)
    ack = ip(6, struct.pack(">HHIIBBH4x", 18641, 50000, 1, 1 + step, 0x50,
                            0x10, 65535), back=True)
    for early in second, third:
        rows = decode([first, early, *[ack] * 4, second, third],
                      "-otcp.reassemble_out_of_order:TRUE")
        assert payloads(rows) == [b"aabbcc"]


@test()
def bad_frames() -> None:
    bad = [b"", frame()[:9], frame(data(b"abc"))[:-1], frame(b"\1\0\0"),
           frame(record(7)), frame(record(16, code=9)),
           frame(data(b"abc", 2)), frame(data(b"a", 2**20 + 1)),
           frame(data(b"a", 2), more(b"bc"))]
    rows = decode([cm_reply(hello()),
                   *(roce(4, n, each) for n, each in enumerate(bad))])
    assert [bool(row["rdg.malformed"]) for row in rows] == [
        False, *[True] * len(bad)]
    assert not datagrams(rows)


@test()
def every_truncation() -> None:
    whole = frame(record(129, bytes(16)), data(b"abc"))
    packets = [cm_reply(hello()), roce(4, 0, whole, qp=18),
               *tcp(18641, prefixed(hello(), whole)),
               *tcp(18640, mpa(hello()) + fpdu(1, whole))]
    # Each length gets ports of its own, so that TCP sees nothing repeated.
    file = pcap([])
    for snap in range(42, max(map(len, packets))):
        copies = [*packets, roce(4, snap, whole)]
        file += pcap([each[:34] + struct.pack(">H", 50000 + snap) + each[36:]
                      for each in copies], snap)[len(pcap([])):]
    rows = tshark(file, FIELDS)
    assert values(rows, "rdg.truncated") and set(payloads(rows)) == {b"abc"}
    assert not values(rows, "rdg.malformed")


@test()
def other_programs() -> None:
    ours = frame(data(b"abc"))
    others = [bytes(64), b"\xff" * 64, *map(contents, range(30, 300))]
    rows = decode([
        cm_reply(b"not rdg"), roce(4, 0, ours),
        *tcp(18640, mpa(b"not rdg") + fpdu(1, ours), step=27),
        *(roce(4, n, each, qp=18) for n, each in enumerate(others))])
    assert not values(rows, *(name for name in FIELDS if "rdg" in name))

    # Without a handshake to say otherwise, the same frame is recognised.
    unannounced = [roce(4, 0, ours), *tcp(18640, fpdu(1, ours))]
    assert payloads(decode(unannounced)) == [b"abc"] * 2
    assert not payloads(decode(unannounced, "-ordg.guess:FALSE"))
