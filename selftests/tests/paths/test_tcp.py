# SPDX-License-Identifier: GPL-2.0
"""The TCP port, whoever connects to it, and what is special to TCP links."""

import ipaddress
import itertools
import json
import re
import struct
from typing import Any, Sequence

from lib import (TOP, Guest, drop, dropped, heal, parallel, test, unplugged,
                 wait_for)
from lib.inject import KERNEL, page_injector
from lib.links import PATIENT, aliases, await_state, connection, tune
from lib.paths import TCP_PORT, allow_rails, allow_tcp, tcp_sockets
from lib.topology import ip
from lib.traffic import Traffic

TCP = ("tcp",)
SWITCH = "/proc/sys/net/rdg/tcp"
PER_SOURCE, IN_ALL = 512, 2048

STAND_IN, PROBE = 1, 2
ACCEPTED, VERSION, MALFORMED, PROBE_ANSWER, RAIL = 0, 1, 2, 8, 9
BAD_LENGTH = 1
HELLO = struct.Struct(">4sBBBBIIHHIQQIHHII")
FRAME_SIZE, DEPTH = 4096, 8


def prefixed(message: bytes) -> bytes:
    return len(message).to_bytes(4, "big") + message


def hello(features: int = 0, version: int = 1, instance: int = 77,
          session: int = 0, claim: Sequence[str] = ("0.0.0.0",) * 2) -> bytes:
    """claim is the IPv4 addresses of the connection that it names."""
    size = FRAME_SIZE // 256 if features & STAND_IN else FRAME_SIZE
    return prefixed(HELLO.pack(
        b"RDG!", version, version, 0, 0, features, size, DEPTH, 0, 1, instance,
        session, 0, 0, 0, *(int(ipaddress.ip_address(one)) for one in claim)))


# It gives the acceptor its credits, and has no records.
FIRST_FRAME = prefixed(struct.pack(">BBHIQ", 0, 0, DEPTH, 0, 1))


class Caller:
    """guest/tools/tcp_caller.py, which has the commands."""

    def __init__(self, guest: Guest, peer: Guest) -> None:
        self._guest = guest
        self._peer = peer
        self._process = guest.spawn(
            f"python3 {TOP}/selftests/guest/tools/tcp_caller.py")
        self._answers = self._process.lines()
        self.count = 0

    def ask(self, *words: object) -> Any:
        self._process.send(json.dumps(words) + "\n")
        answer = next(self._answers, "")
        if not answer:
            self._process.wait()
        return json.loads(answer)

    def try_connect(self, source: str, count: int = 1,
                    port: int = TCP_PORT) -> Any:
        target = self._peer.addr6 if ":" in source else self._peer.addr
        error = self.ask("connect", source, target, port, count)
        self.count += 0 if error else count
        return error

    def connect(self, source: str, count: int = 1) -> int:
        """Returns the number of the first connection."""
        assert not self.try_connect(source, count)
        return self.count - count

    def send(self, number: int, data: bytes) -> bool:
        return bool(self.ask("send", number, data.hex()))

    def verdict(self, number: int) -> int:
        """The code of rejection in the hello that arrives."""
        return int(HELLO.unpack(
            bytes.fromhex(self.ask("receive", number)))[4])

    def request(self, source: str, message: bytes) -> tuple[int, int]:
        number = self.connect(source)
        self.send(number, message)
        return number, self.verdict(number)

    def await_closed(self, count: int) -> list[int]:
        def probe() -> Any:
            closed = self.ask("closed")
            return closed if len(closed) >= count else None

        return list(wait_for(probe, f"{count} connections to be closed"))

    def close_all(self) -> None:
        self.ask("close_all")
        self.count = 0


def counter(guest: Guest, name: str) -> int:
    return int(guest.info()["counters"][name])


def ping(guest: Guest, address: str, lane: int = 0) -> None:
    guest.run(f"rdg ping -c 1 -W 0 --lane {lane} {address}")


def tcp_faults(guest: Guest) -> set[tuple[str, str, int]]:
    """The peer, cause and detail of each TCP path's latest fault."""
    return {(path["peer"], path["fault"]["cause"], path["fault"]["detail"])
            for entry in guest.info()["connections"] for path in entry["paths"]
            if path["transport"] == "tcp" and path["fault"]}


def await_drop(guest: Guest, peer: Guest | str, number: int = 1) -> Any:
    """The cause with which a link of a connection has dropped."""
    wait_for(lambda: connection(guest, peer)["drops"] >= number, "a drop")
    return connection(guest, peer)["last_cause"]


@test()
def port_is_closed_by_default(a: Guest, b: Guest) -> None:
    tune(b, **PATIENT)
    caller = Caller(a, b)

    def errors() -> set[Any]:
        return {caller.try_connect(source) for source in (a.addr, a.addr6)}

    assert errors() == {"ECONNREFUSED"}
    for opened in 2, 4:
        allow_tcp(b)
        assert errors() == {None}
        allow_tcp(b, allowed=False)
        caller.await_closed(opened)
        assert errors() == {"ECONNREFUSED"}
    assert not tcp_sockets(b)


@test(drivers=TCP, params={"tcp_port": 4321})
def another_port(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    ping(a, b.addr)
    ping(b, a.addr6)
    assert len(a.run("ss -Htn sport = :4321 or dport = :4321")
               .stdout.splitlines()) == 2
    assert Caller(a, b).try_connect(a.addr) == "ECONNREFUSED"


@test()
def port_is_taken(a: Guest) -> None:
    squatter = Caller(a, a)
    for address in a.addr, a.addr6:
        squatter.ask("listen", address, TCP_PORT)
        echo = a.run(f"/bin/echo 1 >{SWITCH}", check=False)
        assert "Address already in use" in echo.stderr, echo.stderr
        assert a.read(SWITCH) == "0"
        squatter.close_all()
        assert not a.run(f"ss -Htln sport = :{TCP_PORT}").stdout
    allow_tcp(a)


@test(drivers=TCP)
def garbage_is_closed_at_once(a: Guest, b: Guest) -> None:
    # No stranger's time runs out with these.
    tune(b, **PATIENT)
    caller = Caller(a, b)
    garbage = [b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 4, bytes(4),
               prefixed(b"RDG!\1\1\0"), prefixed(b"RDG!" + bytes(252)),
               prefixed(bytes(56)), bytes(range(256)) * 400]
    for source, data in itertools.product((a.addr, a.addr6), garbage):
        caller.send(caller.connect(source), data)
    caller.await_closed(caller.count)
    assert counter(b, "tcp_strangers") == caller.count
    assert not b.info()["connections"] and not tcp_sockets(b)


@test(drivers=TCP)
def silence_and_trickles_are_closed(a: Guest, b: Guest) -> None:
    tune(b, connect_timeout_ms=100)
    caller = Caller(a, b)
    for source in a.addr, a.addr6:
        caller.connect(source)
        caller.send(caller.connect(source), hello()[:-1])

    # A byte now and then buys no time. wait_for() paces them.
    trickler = caller.connect(a.addr)
    caller.send(trickler, (255).to_bytes(4, "big"))
    left = iter(range(254))
    wait_for(lambda: next(left) >= 0 and not caller.send(trickler, b"R"),
             "a trickle to be cut off")
    caller.await_closed(caller.count)
    assert counter(b, "tcp_strangers") == caller.count
    assert not b.info()["connections"] and not tcp_sockets(b)


@test(drivers=TCP)
def hellos_of_any_length_in_pieces(a: Guest, b: Guest) -> None:
    tune(b, **PATIENT)
    caller = Caller(a, b)
    number = caller.connect(a.addr)
    for byte in hello(PROBE):
        caller.send(number, bytes([byte]))
    assert caller.verdict(number) == PROBE_ANSWER

    longest = prefixed(hello(PROBE)[4:].ljust(255, b"\xff"))
    assert caller.request(a.addr6, longest)[1] == PROBE_ANSWER
    shortest = prefixed(hello(version=200)[4:12])
    assert caller.request(a.addr, shortest)[1] == VERSION
    assert not counter(b, "tcp_strangers")


@test(drivers=TCP)
def a_rejection_survives_loss(a: Guest, b: Guest) -> None:
    tune(b, **PATIENT)
    caller = Caller(a, b)
    number = caller.connect(a.addr)
    drop(a, b, "meta length > 100")
    caller.send(number, hello(PROBE))
    wait_for(lambda: dropped(a), "the rejection to be lost")
    heal(a)
    assert caller.verdict(number) == PROBE_ANSWER
    caller.close_all()
    wait_for(lambda: not tcp_sockets(b), "the acceptor to close too")

    # One that does not close is not kept for ever.
    tune(b, connect_timeout_ms=500)
    caller.request(a.addr, hello(PROBE))
    caller.await_closed(1)


@test(drivers=TCP)
def one_source_is_capped(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    other, = aliases(1, 1)
    a.add_addresses([other])
    caller = Caller(a, b)
    caller.connect(other)
    first = caller.connect(a.addr, PER_SOURCE + 20)
    assert caller.await_closed(20) == list(range(first, first + 20))
    assert counter(b, "tcp_strangers") == 20

    buffers = re.findall(r"\brb(\d+)", tcp_sockets(b, "-m"))
    assert len(buffers) == PER_SOURCE + 1 and set(buffers) == {"8192"}
    # Even a peer at that very address gets in.
    ping(a, b.addr)
    assert not tcp_faults(a)


@test(drivers=TCP)
def a_flood_keeps_no_peer_out(a: Guest, b: Guest) -> None:
    """Ten times what one source may have, from addresses in one /64.

    Each has fewer strangers than the bystander, who still loses none.
    """
    tune(a, b, **PATIENT)
    sources = [f"2001:db8::1:{n:x}" for n in range(40)]
    ip(a, *(f"address add {source}/64 dev eth0 nodad" for source in sources))
    each, bystanders = 10 * PER_SOURCE // len(sources), 200
    caller = Caller(a, b)
    caller.connect(a.addr, bystanders)

    for lane, source in enumerate(sources):
        caller.connect(source, each)
        if lane % 10 == 9:
            ping(a, b.addr6, lane)
    # Each link took the place of a stranger for a moment.
    excess = caller.count - IN_ALL
    closed = caller.await_closed(excess)
    assert len(closed) <= excess + 4
    # All share a crowd if the hashes of the two happen to be equal.
    assert min(closed) == bystanders or closed == list(range(len(closed)))
    assert counter(b, "tcp_strangers") >= excess
    assert not tcp_faults(a)


@test(drivers=TCP)
def all_lanes_dial_at_once(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT, frame_size=4096)
    a.run("python3 -", stdin=f"""
import socket
AF_RDG, SOL_RDG, RDG_LANE = 18, 0x7264, 6
lanes = [socket.socket(socket.AF_INET, fileno=socket.socket(
    AF_RDG, socket.SOCK_SEQPACKET).detach()) for _ in range(256)]
for lane, each in enumerate(lanes):
    each.setsockopt(SOL_RDG, RDG_LANE, lane)
    each.bind(("{a.addr}", 0))
for each in lanes:
    each.sendto(b"", ("{b.addr}", 0))
for each in lanes:
    each.recv(1)
""")
    counters = b.info()["counters"]
    assert counters["tcp_links"] == 256 and not counters["tcp_strangers"]
    assert not tcp_faults(a)


@test(drivers=TCP)
def a_third_address_takes_nothing_over(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    third, = aliases(1, 1)
    a.add_addresses([third])
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, window=2)
    traffic.advance()
    before = connection(b, a)
    claim: Any = {"instance": int(before["peer_instance"], 16),
                  "claim": (a.addr, b.addr)}

    caller = Caller(a, b)
    assert caller.request(third, hello(STAND_IN, **claim))[1] == RAIL
    allow_rails(b, names="eth0")
    assert caller.request(third, hello(STAND_IN, **claim))[1] == RAIL
    # Without the feature, it gets a connection in its own name.
    number, verdict = caller.request(third, hello(**claim))
    assert verdict == ACCEPTED
    caller.send(number, FIRST_FRAME)
    await_state(b, third, "up")

    traffic.advance()
    traffic.finish()
    after = connection(b, a)
    for field in "link_id", "drops", "peer_restarts", "attempts":
        assert after[field] == before[field], field


@test(drivers=TCP)
def bad_frames_end_the_link(a: Guest, b: Guest) -> None:
    tune(b, **PATIENT)
    caller = Caller(a, b)

    def establish() -> int:
        number, verdict = caller.request(
            a.addr, hello(instance=100 + caller.count))
        assert verdict == ACCEPTED
        assert connection(b, a)["state"] == "accepting"
        caller.send(number, FIRST_FRAME)
        await_state(b, a, "up")
        return number

    for length in 0, 15, FRAME_SIZE + 1, 2**32 - 1:
        caller.send(establish(), length.to_bytes(4, "big"))
        cause = await_drop(b, a, caller.count)
        assert (cause["cause"], cause["detail"]) == ("protocol", BAD_LENGTH)

    # Part of a frame is no sign of life.
    number = establish()
    caller.send(number, FRAME_SIZE.to_bytes(4, "big"))
    tune(b, keepalive_ms=100, peer_timeout_ms=500)
    wait_for(lambda: not caller.send(number, b"\0"), "the link to be dropped")
    assert await_drop(b, a, caller.count)["cause"] in ("keepalive", "silent")


@test(drivers=TCP)
def failed_dials_name_their_cause(a: Guest, b: Guest) -> None:
    def await_error(peer: str, cause: str, detail: int = 0) -> None:
        wait_for(lambda: (peer, cause, detail) in tcp_faults(a),
                 f"a dial to fail with {cause}")

    tune(a, **PATIENT, reconnect_max_ms=10)
    allow_tcp(b, allowed=False)
    traffic = Traffic(a)
    source = traffic.bind(a)
    for peer in b.addr, "192.0.2.9":
        traffic.send(source, (peer, 5000), count=1)
    await_error(b.addr, "no_listener")
    await_error("192.0.2.9", "no_route", 101)

    impostor = Caller(b, a)
    impostor.ask("listen", b.addr, TCP_PORT)

    def answer_as_another_service() -> bool:
        impostor.send(impostor.ask("accept"), b"SSH-2.0-OpenSSH\r\n")
        return (b.addr, "rejected_here", MALFORMED) in tcp_faults(a)

    wait_for(answer_as_another_service, "a dial to reject the answer")


@test(drivers=TCP)
def links_end_with_their_cause(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    numbers = itertools.count(1)

    def expect(cause: str) -> None:
        assert await_drop(a, b, next(numbers))["cause"] == cause

    ping(a, b.addr)
    b.run(f"rdg reset {a.addr}")
    expect("disconnected")

    ping(a, b.addr)
    with unplugged(a):
        expect("port_down")

    ping(a, b.addr)
    ip(a, f"route add unreachable {b.addr}")
    expect("no_route")
    ip(a, f"route delete unreachable {b.addr}")

    ping(a, b.addr)
    ip(a, f"address delete {a.addr}/15 dev eth0")
    expect("address_moved")


@test(drivers=TCP)
def an_idle_link_leaves_nothing(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    ping(a, b.addr)
    tune(a, idle_timeout_ms=100)
    for guest in a, b:
        wait_for(lambda: counter(guest, "links_idled"), "the link to close")
        assert not counter(guest, "links_dropped") and not tcp_sockets(guest)


@test(drivers=TCP)
def lanes_have_their_class(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    parallel(lambda guest: guest.write("/proc/sys/net/rdg/lane_tos",
                                       "1:104\n"), (a, b))
    for lane, address in itertools.product((1, 3, 0x23), (b.addr, b.addr6)):
        ping(a, address, lane)
    for guest in a, b:
        classes = [(":" in line.split()[3].rpartition(":")[0], line)
                   for line in tcp_sockets(guest, "--tos").splitlines()]
        found = sorted((ipv6, int(re.findall(
            r"tclass:(\w+)" if ipv6 else r"tos:(\w+)", line)[0], 0))
            for ipv6, line in classes)
        assert found == list(itertools.product((False, True), (0, 32, 104)))


@test(drivers=TCP)
def a_full_socket_loses_nothing(a: Guest, b: Guest) -> None:
    """TCP takes frames in parts, and a paused link leaves them unread."""
    tune(a, b, **PATIENT, send_depth=2, frame_size=65536)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(0, 1 << 20), window=4)
    traffic.both_ways(a, b, sizes=(0, 16), window=4000)
    traffic.advance()
    drop(b, a)
    wait_for(lambda: dropped(b), "packets to be lost")
    heal(b)
    traffic.advance(by=4)
    traffic.finish()
    assert connection(a, b)["drops"] == 0

    window = 32 * 65536
    for guest in a, b:
        assert re.findall(r"\b[rt]b(\d+)", tcp_sockets(guest, "-m")) == [
            str(2 * window)] * 2


@test(drivers=TCP)
def unloading_leaves_no_socket(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    caller = Caller(a, b)
    for source in a.addr, a.addr6:
        caller.connect(source, 20)
        caller.send(caller.connect(source), hello()[:9])
        caller.request(source, hello(PROBE))
    ping(a, b.addr)
    ping(b, a.addr6)
    # A dial that is out, and a link whose frames TCP is resending.
    drop(a, b, "tcp flags & rst == 0")
    for lane, address in (1, a.addr), (0, a.addr6):
        b.run(f"rdg ping -c 1 -W 0.1 --lane {lane} {address}", check=False)
    assert dropped(a)

    b.unload_rdg()
    assert not tcp_sockets(b)
    caller.await_closed(caller.count)
    heal(a)
    b.load_rdg()
    ping(b, a.addr)


@test(kernels=KERNEL, drivers=TCP)
def a_link_outlasts_a_want_of_pages(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    source = traffic.bind(a)
    short = traffic.send(source, traffic.bind(b), sizes=(16, 500), window=1)
    traffic.advance()

    pages = page_injector(b)
    pages.fail_all()
    traffic.send(source, traffic.bind(b), sizes=(20000, 70000), window=4)
    wait_for(lambda: traffic.counters(b)["rx_refused_busy"], "a refusal")
    traffic.advance([short])
    pages.stop()
    traffic.advance()
    traffic.finish()

    assert connection(b, a)["starvations"] and not connection(b, a)["drops"]
    wait_for(lambda: "starved" not in connection(b, a)["flags"], "spare pages")
