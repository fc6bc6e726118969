# SPDX-License-Identifier: GPL-2.0
"""The Wireshark dissector, on captures from guests and on made-up ones."""

import errno
import random
import re
import struct
from typing import Iterable, Sequence

from lib import TOP, Guest, set_mtu, test
from lib.capture import DISSECTOR, Row, capture, pcap, tshark
from lib.links import PATIENT, tune

from .lending import REGION, Borrower, Lender

EXCHANGE = f"python3 {TOP}/selftests/guest/tools/exchange.py"
# Every padding, a packet's worth, a frame's worth, and several frames.
BATCHES = [[0, 1, 2, 3, 100], [5000], [32768], [100001]]
SIZES = [size for batch in BATCHES for size in batch]

PROBLEMS = ["rdg.malformed", "rdg.truncated", "rdg.gap"]
FIELDS = [*PROBLEMS, "ip.src", "ipv6.src", "_ws.col.Info", *(
    f"rdg.{name}" for name in """resent hello hello.reject hello.lane
    hello.session hello.mtu frame.len frame.first record.type record.refusal
    record.rail record.rail6 datagram.sport datagram.port datagram.len
    datagram.data hello.transfers hello.keys cookie record.use chunk.op
    chunk.len chunk.offset chunk.rest chunk.key chunk.address chunk.slot
    chunk.id chunk.value chunk.mask chunk.compare chunk.compare_mask chunk.data
    result.status result.value result.data rdma rdma.key rdma.address rdma.len
    rdma.data""".split())]
REQUEST, ACCEPTANCE, REJECTION, PROBE = "1", "2", "3", "4"
READ, WRITE, ADD, SWAP = 1, 2, 3, 4
DONE, NO_REGION, RANGE = 0, 1, 2
RDMA_WRITE, RDMA_READ, RDMA_RESPONSE = 1, 2, 3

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


def numbers(rows: Iterable[Row], name: str) -> list[int]:
    return [int(value, 0) for value in values(rows, f"rdg.{name}")]


def joined(rows: Iterable[Row], name: str) -> bytes:
    """Random data, without the pieces that were sent a second time."""
    return bytes.fromhex("".join(dict.fromkeys(values(rows, f"rdg.{name}"))))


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


@test(drivers=("rxe", "siw", "tcp"))
def transfers(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    cookie, keyed = Lender(b).cookie, a.driver != "tcp"
    borrower = Borrower(a, b, cookie)
    word = int.from_bytes(REGION[:8], "little")
    with capture(a) as packets:
        assert borrower.do("read 11 300001").data == REGION[11:300012]
        assert not borrower.do("write 400003 20001").error
        assert borrower.do("add 0 5").value == word
        assert borrower.do(f"swap 0 7 {word + 5}").value == word + 5
        assert borrower.do(f"read {len(REGION)} 1").error == errno.ERANGE
        borrower.flush()

    rows = decode(packets)
    assert not values(rows, *PROBLEMS)
    asked, answered = ([row for row in rows if row["ip.src"] == [guest.addr]]
                       for guest in (a, b))
    accepted, = (row for row in answered if row["rdg.hello"] == [ACCEPTANCE])
    assert numbers([accepted], "hello.transfers") == [1]
    assert numbers([accepted], "hello.keys") == [keyed]

    # Each transfer's chunks cover it exactly, and each chunk has its result.
    chunks = list(zip(*(numbers(asked, f"chunk.{name}")
                        for name in ("op", "offset", "len", "rest"))))
    left = iter(chunks)
    for op, start, size in ((READ, 11, 300001), (WRITE, 400003, 20001),
                            (ADD, 0, 8), (SWAP, 0, 8), (READ, len(REGION), 1)):
        while size:
            chunk = next(left)
            assert chunk == (op, start, chunk[2], size - chunk[2]), chunks
            start, size = start + chunk[2], chunk[3]
    assert not list(left) and len(chunks) > 5, chunks
    assert numbers(answered, "result.status") == [
        *[DONE] * (len(chunks) - 1), RANGE]
    assert numbers(answered, "result.value")[-3:-1] == [word, word + 5]
    assert numbers(asked, "chunk.value") == [5, 7]
    assert numbers(asked, "chunk.compare")[1] == word + 5

    # Only the datagrams of the four that succeeded are sent.
    assert numbers(asked, "cookie") == [cookie] * (len(chunks) + 4)
    assert numbers(asked, "record.use") == [2] * 4
    assert [port for _, _, port, _ in datagrams(asked)] == [4000] * 4 + [0]

    # The owner moves the data: it WRITEs for a read, and READs for a write.
    assert joined(answered, "rdma.data" if keyed else "result.data") == (
        REGION[11:300012])
    assert joined(asked, "rdma.data" if keyed else "chunk.data") == (
        contents(20001))
    assert set(numbers(answered, "rdma")) == (
        {RDMA_WRITE, RDMA_READ} if keyed else set())
    assert set(numbers(asked, "rdma")) == ({RDMA_RESPONSE} if keyed else set())
    if keyed:
        offers = list(zip(numbers(asked, "chunk.key"),
                          numbers(asked, "chunk.address")))[:-3]
        used = set(zip(numbers(answered, "rdma.key"),
                       numbers(answered, "rdma.address")))
        assert set(offers) <= used, (offers, used)
        assert set(numbers(answered, "rdma.len")) >= {20001}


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


def chunk(op: int, size: int, tail: bytes = b"", **members: int) -> bytes:
    return record(33, struct.pack(">QQIIQ", 2**63 + 1, 2**40, 3, 4, 5) + tail,
                  op, size=size, **members)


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


def tagged(opcode: int, payload: bytes) -> bytes:
    """An RDMA WRITE or a READ's response, for key 4 and address 5."""
    return struct.pack(">HBBIQ", 14 + len(payload), 0xc1, 0x40 + opcode, 4,
                       5) + payload + bytes(-len(payload) % 4 + 4)


def iwarp_read(size: int) -> bytes:
    return struct.pack(">HBB4xIII12xIIQ4x", 46, 0x41, 0x41, 1, 1, 0, size, 4,
                       5)


def reth(size: int) -> bytes:
    return struct.pack(">QII", 5, 4, size)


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
        chunk(READ, 70000): "CHUNK READ len=70000",
        record(34, code=NO_REGION): "RESULT NO_REGION",
        record(129, rails, code=1): "RAILS",
        record(130, code=1, id=6): "COOKIE GIVEN",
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
def fields_of_transfers() -> None:
    swap = chunk(SWAP, 8, struct.pack(">4Q", 6, 7, 8, 9), sport=2, id=10)
    rows = decode(tcp(18641, prefixed(hello(features=4), frame(
        swap, chunk(WRITE, 2, b"ab"), record(34, b"cd"), record(34, id=11),
        record(130, code=2, id=12)))))
    for name, expected in {
            "hello.transfers": [1], "hello.keys": [0],
            "cookie": [2**63 + 1, 2**63 + 1, 12], "record.use": [2],
            "chunk.op": [SWAP, WRITE], "chunk.len": [8, 2],
            "chunk.offset": [2**40] * 2, "chunk.rest": [3] * 2,
            "chunk.key": [4] * 2, "chunk.address": [5] * 2, "chunk.slot": [2],
            "chunk.id": [10], "chunk.value": [6], "chunk.mask": [7],
            "chunk.compare": [8], "chunk.compare_mask": [9],
            "result.status": [DONE] * 2, "result.value": [0, 11]}.items():
        assert numbers(rows, name) == expected, name
    assert joined(rows, "chunk.data") + joined(rows, "result.data") == b"abcd"
    assert not values(rows, *PROBLEMS)


# It is a transfer's data, so it must not be taken for a frame.
DECOY = frame(data(b"decoy"))


@test()
def a_datagram_spans_rdma_on_roce() -> None:
    for mtu in 1024, 4096:
        first = frame(data(contents(mtu), mtu + 3))
        # The opcode, the payload, and how many of this direction's PSNs it
        # takes. The response has one that a frame has too.
        packets, psn = [cm_reply(hello())], -6
        for opcode, payload, psns in (
                (0, first[:mtu], 1), (2, first[mtu:], 1),
                (6, reth(2 * mtu + 1) + DECOY.ljust(mtu), 1),
                (7, DECOY.ljust(mtu), 1), (8, b"!", 1),
                (12, reth(5 * mtu + 1), 6), (4, frame(more(b"e")), 1),
                (10, reth(len(DECOY)) + DECOY, 1), (12, reth(mtu), 1),
                (16, bytes(4) + DECOY, 0), (4, frame(more(b"nd")), 1)):
            packets.append(roce(opcode, psn, payload))
            psn += psns
        rows = decode(packets)
        assert payloads(rows) == [contents(mtu) + b"end"]
        assert not values(rows, *PROBLEMS, "rdg.resent")
        assert numbers(rows, "rdma") == [
            *[RDMA_WRITE] * 3, RDMA_READ, RDMA_WRITE, RDMA_READ, RDMA_RESPONSE]
        assert numbers(rows, "rdma.len") == [
            2 * mtu + 1, 5 * mtu + 1, len(DECOY), mtu]
        assert values(rows, "rdg.rdma.data")[-3:] == [
            b"!".hex(), DECOY.hex(), DECOY.hex()]

        # Going back repeats nothing, and a frame that is missing is missed.
        assert payloads(decode(packets + packets[3:])) == payloads(rows)
        rows = decode(packets[:7] + packets[8:])
        assert not payloads(rows) and values(rows, "rdg.gap")


@test()
def a_datagram_spans_rdma_on_iwarp() -> None:
    last = frame(more(b"two"))
    stream = (tagged(0, b"") + iwarp_read(0) + fpdu(1, frame(data(b"one ", 7)))
              + tagged(0, DECOY) + iwarp_read(9)
              + fpdu(2, last[:9], last=False) + tagged(2, DECOY)
              + fpdu(2, last[9:], 9))
    for step in 1, 37, 1000:
        rows = decode([*tcp(18640, mpa(hello())),
                       *tcp(18640, stream, step, start=len(mpa(hello())))])
        assert payloads(rows) == [b"one two"] and not values(rows, *PROBLEMS)
        assert numbers(rows, "rdma") == [RDMA_WRITE, RDMA_READ, RDMA_RESPONSE]
        assert [numbers(rows, f"rdma.{name}")
                for name in ("key", "address", "len")] == [[4, 4], [5, 5], [9]]
        assert values(rows, "rdg.rdma.data") == [DECOY.hex()] * 2


@test()
def transfers_without_a_handshake() -> None:
    """A link that has only silent transfers never carries a DATA record."""
    rows = decode([roce(10, 0, reth(len(DECOY)) + DECOY),
                   roce(4, 1, frame(record(34))),
                   roce(4, 0, frame(chunk(READ, 9)), back=True),
                   *tcp(18640, fpdu(1, frame(chunk(READ, 9))))])
    assert [row["rdg.record.type"] for row in rows] == [
        [], ["34"], ["33"], ["33"]]
    assert not values(rows, "rdg.rdma")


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
           frame(data(b"a", 2), more(b"bc")),
           *map(frame, (chunk(5, 1), chunk(READ, 0), chunk(READ, 2**18 + 1),
                        chunk(READ, 1, b"a"), chunk(WRITE, 2, b"a"),
                        chunk(ADD, 8), record(33, bytes(31), READ, size=1),
                        record(34, code=5), record(34, b"a", RANGE)))]
    rows = decode([cm_reply(hello()),
                   *(roce(4, n, each) for n, each in enumerate(bad))])
    assert [bool(row["rdg.malformed"]) for row in rows] == [
        False, *[True] * len(bad)]
    assert not datagrams(rows)


@test()
def every_truncation() -> None:
    whole = frame(record(129, bytes(16)), data(b"abc"),
                  chunk(ADD, 8, bytes(32)), chunk(WRITE, 2, b"ab"))
    packets = [cm_reply(hello()), roce(4, 0, whole, qp=18),
               roce(10, 9000, reth(2) + b"ab"), roce(12, 9001, reth(2)),
               *tcp(18641, prefixed(hello(), whole)),
               *tcp(18640, mpa(hello()) + tagged(0, b"ab") + iwarp_read(2)
                    + fpdu(1, whole))]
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
        cm_reply(b"not rdg"), roce(4, 0, ours), roce(12, 1, reth(1)),
        *tcp(18640, mpa(b"not rdg") + fpdu(1, ours), step=27),
        *(roce(4, n, each, qp=18) for n, each in enumerate(others))])
    assert not values(rows, *(name for name in FIELDS if "rdg" in name))

    # Without a handshake to say otherwise, the same frame is recognised.
    unannounced = [roce(4, 0, ours), *tcp(18640, fpdu(1, ours))]
    assert payloads(decode(unannounced)) == [b"abc"] * 2
    assert not payloads(decode(unannounced, "-ordg.guess:FALSE"))
