# SPDX-License-Identifier: GPL-2.0
"""Misbehave towards the "rdg perf server" at this guest's IPv4 ADDRESS.

relay ADDRESS PORT WAY:DEED:NUMBER...
    Pass one client's check on to the server, but do DEED (flip, shorten, drop,
    repeat or delay) to a datagram on its WAY (up or down). A datagram that is
    dropped may have the NUMBER "last". The DEED reset, on the way down, drops
    the link to the client and passes the datagram on.
pester ADDRESS
    Send requests that no client would, and assert what the server answers.
"""

import socket
import struct
import subprocess
import sys
import threading

AF_RDG = 18
LARGEST = 1 << 20
ECHO, CHECK, ANSWER, END, RESULT = 1, 6, 7, 8, 9
ACCEPTED, MALFORMED, BUSY = range(3)
SEED = 77
SWEEP = 4271

address = sys.argv[2]
server = address, 4100


def bound(port=0):
    descriptor = socket.socket(AF_RDG, socket.SOCK_SEQPACKET).detach()
    sock = socket.socket(socket.AF_INET, socket.SOCK_SEQPACKET, 0, descriptor)
    sock.bind((address, port))
    return sock


def forward(source, sink, destination, deeds):
    buffer = memoryview(bytearray(LARGEST))
    number, held = 0, []
    while True:
        data = bytes(buffer[:source.recv_into(buffer)])
        if len(data) >= 8 and data[0] == 1:
            # This has a header, so whatever is still held was the last.
            sink.sendto(data, destination)
            continue
        deed, out, held = deeds.get(str(number)), [data, *held], []
        if deed == "flip":
            out[0] = data[:-1] + bytes([data[-1] ^ 1])
        elif deed == "shorten":
            out[0] = data[:-1]
        elif deed == "repeat":
            out.append(data)
        elif deed == "drop":
            del out[0]
        elif deed == "reset":
            subprocess.run(["rdg", "reset", destination[0]], check=True)
        # Until the next datagram comes, any after the sweep may be the last.
        elif deed == "delay" or "last" in deeds and number >= SWEEP:
            held = [out.pop(0)]
        for each in out:
            sink.sendto(each, destination)
        number += 1


def relay(port, *orders):
    deeds = {"up": {}, "down": {}}
    for way, deed, number in (order.split(":") for order in orders):
        deeds[way][number] = deed
    front, back = bound(int(port)), bound()
    print("ready", flush=True)
    _, client = front.recvfrom(1, socket.MSG_PEEK)
    threading.Thread(target=forward,
                     args=(back, front, client, deeds["down"])).start()
    forward(front, back, server, deeds["up"])


def message(kind, body=b"", seed=SEED):
    return struct.pack("!BBHI", 1, kind, 0, seed) + body


def answers(sock, *datagrams):
    """All that the server says to these, which an echo marks the end of."""
    for data in *datagrams, message(ECHO):
        sock.sendto(data, server)
    return list(iter(lambda: sock.recv(LARGEST), message(ECHO)))


def expect_verdict(sock, body, refusal):
    heard = answers(sock, message(CHECK, body))
    assert heard == [message(ANSWER, struct.pack("!II", refusal, 0))], heard


def pester():
    sock, good = bound(), struct.pack("!II", 32768, 0)
    for body in (b"", good[:-1], good + b"x", bytes(LARGEST - 8),
                 *(struct.pack("!II", size, 0)
                   for size in (0, 255, LARGEST // 4 + 1, 2**32 - 1))):
        expect_verdict(sock, body, MALFORMED)
    assert not answers(sock, b"", bytes(100), message(END, bytes(8)),
                       message(RESULT), message(255))

    # No number or count makes the server do more than a datagram's work.
    expect_verdict(sock, good, ACCEPTED)
    junk = (struct.pack("!Q", 2**55), bytes(LARGEST), message(END),
            message(END, bytes(8), SEED + 1))
    *data, result = answers(sock, *junk, message(END, b"\xff" * 8))
    assert [len(each) for each in data] == [0, 1, 2, 3], data
    sent, received, _, *faults = struct.unpack_from("!7Q", result, 8)
    assert (sent, received, faults) == (4, 4, [2**64 - 5, 0, 0, 4]), result

    crowd = [bound() for _ in range(8)]
    for each in crowd:
        expect_verdict(each, good, ACCEPTED)
    expect_verdict(sock, good, BUSY)
    assert answers(crowd[0], message(END, bytes(8)))[0][1] == RESULT
    expect_verdict(sock, good, ACCEPTED)
    print("done")


{"relay": relay, "pester": pester}[sys.argv[1]](*sys.argv[3:])
