#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Exchange greetings over rdg, with only the standard socket module.

On one host:    hello.py ITS_ADDRESS
On the other:   hello.py ITS_ADDRESS FIRST_HOSTS_ADDRESS
"""

import socket
import sys

PORT = 4000


def rdg_socket(address, port):
    with open("/sys/module/rdg/parameters/family") as parameter:
        family = int(parameter.read())
    descriptor = socket.socket(family, socket.SOCK_SEQPACKET).detach()
    # Python converts addresses by family, and rdg's are those of IP.
    like = socket.AF_INET6 if ":" in address else socket.AF_INET
    sock = socket.socket(like, socket.SOCK_SEQPACKET, 0, descriptor)
    sock.bind((address, port))
    return sock


def hear(sock):
    data, sender = sock.recvfrom(1024)
    print(f"{sender[0]} says: {data.decode(errors='replace')}")
    return sender


def answer(address):
    with rdg_socket(address, PORT) as sock:
        print(f"listening on port {PORT}")
        sender = hear(sock)
        # The answer is delivered even though the socket closes at once.
        sock.sendto(f"hello, {sender[0]}".encode(), sender)


def greet(address, peer):
    with rdg_socket(address, 0) as sock:
        # A connected socket raises an error if nobody has the port.
        sock.connect((peer, PORT))
        sock.send(b"hello")
        hear(sock)


if len(sys.argv) == 2:
    answer(sys.argv[1])
elif len(sys.argv) == 3:
    greet(sys.argv[1], sys.argv[2])
else:
    sys.exit(__doc__)
