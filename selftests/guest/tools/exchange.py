# SPDX-License-Identifier: GPL-2.0
"""Known datagrams, for captures. Each is the random bytes seeded by its size.

usage: exchange.py echo ADDRESS...
       exchange.py ask ADDRESS PEER [ADDRESS PEER]... <SIZES

The sizes on a line are sent together, from port 5000 to port 4000, and their
echoes awaited. At the end an empty datagram goes to the unbound port 4001.
"""

import random
import select
import socket
import sys

ROOM = 1 << 20


def bound(address: str, port: int) -> socket.socket:
    with open("/sys/module/rdg/parameters/family") as parameter:
        family = int(parameter.read())
    descriptor = socket.socket(family, socket.SOCK_SEQPACKET).detach()
    like = socket.AF_INET6 if ":" in address else socket.AF_INET
    sock = socket.socket(like, socket.SOCK_SEQPACKET, 0, descriptor)
    sock.bind((address, port))
    return sock


def echo(addresses: list[str]) -> None:
    sockets = [bound(address, 4000) for address in addresses]
    print("listening", flush=True)
    while True:
        for sock in select.select(sockets, [], [])[0]:
            sock.sendto(*sock.recvfrom(ROOM))


def ask(address: str, peer: str, lines: list[str]) -> None:
    with bound(address, 5000) as sock:
        for line in lines:
            batch = [random.Random(size).randbytes(size)
                     for size in map(int, line.split())]
            for data in batch:
                sock.sendto(data, (peer, 4000))
            assert [sock.recv(ROOM) for _ in batch] == batch
        sock.connect((peer, 4001))
        sock.send(b"")
        try:
            sock.recv(ROOM)
        except ConnectionRefusedError:
            return
    sys.exit("port 4001 answered")


if sys.argv[1:2] == ["echo"]:
    echo(sys.argv[2:])
elif sys.argv[1:2] == ["ask"]:
    sizes = sys.stdin.readlines()
    for ours, theirs in zip(sys.argv[2::2], sys.argv[3::2]):
        ask(ours, theirs, sizes)
else:
    sys.exit(__doc__)
