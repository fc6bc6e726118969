# SPDX-License-Identifier: GPL-2.0
"""The guest's side of lending.py.

usage: lending_guest.py ADDRESS              lend a region, from port 4000
       lending_guest.py ADDRESS PEER COOKIE  obey the lines of standard input

read OFFSET SIZE          Start a transfer. Data to write is the random bytes
write OFFSET SIZE         seeded by its size, and so is the region's.
add OFFSET VALUE
swap OFFSET VALUE COMPARE
zerocopy SIZE             Send a datagram with MSG_ZEROCOPY.
reap                      Await a transfer's completion, and print it.
flush                     Ping the peer's module, and await the answer.
"""

import ctypes
import fcntl
import random
import select
import socket
import struct
import sys

SOL_RDG, RECVERR, ZEROCOPY, CMSG_TRANSFER = 0x7264, 2, 8, 2
IOC_LEND, READ_AND_WRITE, MSG_ZEROCOPY = 0x89EC, 3, 0x4000000
OPS = {"read": 1, "write": 2, "add": 3, "swap": 4}
REGION_SIZE = 1 << 20


def bound(address: str, port: int) -> socket.socket:
    with open("/sys/module/rdg/parameters/family") as parameter:
        family = int(parameter.read())
    descriptor = socket.socket(family, socket.SOCK_SEQPACKET).detach()
    sock = socket.socket(socket.AF_INET, socket.SOCK_SEQPACKET, 0, descriptor)
    sock.bind((address, port))
    return sock


def memory(size: int) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(random.Random(size).randbytes(size),
                                       size)


def lend(sock: socket.socket) -> None:
    region, request = memory(REGION_SIZE), struct.Struct("IIQQQ")
    *_, cookie = request.unpack(fcntl.ioctl(sock, IOC_LEND, request.pack(
        request.size, READ_AND_WRITE, ctypes.addressof(region), REGION_SIZE,
        0)))
    print("cookie", cookie, flush=True)
    while True:
        sock.recv(1)


def borrow(sock: socket.socket, peer: str, cookie: int) -> None:
    # A transfer's token is the index of its buffer. None is ever freed.
    buffers = []

    def start(op: int, offset: int, size: int, value: int = 0,
              compare: int = 0) -> None:
        buffers.append(memory(size))
        request = struct.pack(
            "HHI6Q", op, 0, size, ctypes.addressof(buffers[-1]) if size else 0,
            cookie, offset, value, compare, len(buffers) - 1)
        sock.sendmsg([], [(SOL_RDG, CMSG_TRANSFER, request)], 0, (peer, 4000))

    sock.setsockopt(SOL_RDG, RECVERR, 0)
    sock.setsockopt(SOL_RDG, ZEROCOPY, 1)
    errors = select.poll()
    errors.register(sock, 0)
    for line in sys.stdin:
        verb, *words = line.split()
        numbers = list(map(int, words))
        if verb in ("read", "write"):
            start(OPS[verb], *numbers)
        elif verb in OPS:
            start(OPS[verb], numbers[0], 0, *numbers[1:])
        elif verb == "zerocopy":
            buffers.append(memory(*numbers))
            sock.sendto(buffers[-1], MSG_ZEROCOPY, (peer, 4000))
        elif verb == "reap":
            errors.poll()
            _, ((_, _, done),), _, _ = sock.recvmsg(0, 64, socket.MSG_ERRQUEUE)
            token, value, error, _ = struct.unpack("QQII", done)
            print(f"done {error} {value} {buffers[token].raw.hex()}.",
                  flush=True)
        else:
            sock.sendto(b"", (peer, 0))
            sock.recv(1)
            print("flushed", flush=True)


if len(sys.argv) == 2:
    lend(bound(sys.argv[1], 4000))
elif len(sys.argv) == 4:
    borrow(bound(sys.argv[1], 5000), sys.argv[2], int(sys.argv[3]))
else:
    sys.exit(__doc__)
