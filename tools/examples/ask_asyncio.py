#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Ask several ports of a peer over rdg with asyncio, and hear from each.

usage: ask_asyncio.py ITS_ADDRESS PEER PORT...

A port either answers, as echo.c does on 7007, or rdg reports why it cannot.
"""

import asyncio
import os
import socket
import struct
import sys

# From rdg(7).
SOL_RDG, RDG_RECVERR, RDG_DEADLINE = 0x7264, 2, 3
RDG_REPORT_FAILED = 1
REPORT = struct.Struct("=HHIQQQ")

News = asyncio.Queue[str]


def rdg_socket(address: str) -> socket.socket:
    with open("/sys/module/rdg/parameters/family") as parameter:
        family = int(parameter.read())
    descriptor = socket.socket(family, socket.SOCK_DGRAM).detach()
    # Python converts addresses by family, and rdg's are those of IP.
    like = socket.AF_INET6 if ":" in address else socket.AF_INET
    sock = socket.socket(like, socket.SOCK_DGRAM, 0, descriptor)
    sock.bind((address, 0))
    return sock


class Asker(asyncio.DatagramProtocol):
    def __init__(self, news: News) -> None:
        self.news = news

    def datagram_received(self, data: bytes, sender: tuple[str, int]) -> None:
        self.news.put_nowait(f"{sender[1]}: {data.decode(errors='replace')}")


def read_report(sock: socket.socket, news: News) -> None:
    """The loop would spin on a report that nobody reads."""
    try:
        _, control, _, about = sock.recvmsg(
            0, socket.CMSG_SPACE(REPORT.size), socket.MSG_ERRQUEUE)
    except BlockingIOError:
        return  # It was a datagram that woke the loop.
    kind, _flags, error, _first, _last, _count = REPORT.unpack(control[0][2])
    if kind == RDG_REPORT_FAILED:
        news.put_nowait(f"{about[1]}: {os.strerror(error).lower()}")


async def ask(address: str, peer: str, ports: list[int]) -> None:
    loop = asyncio.get_running_loop()
    news = News()
    sock = rdg_socket(address)
    sock.setsockopt(SOL_RDG, RDG_RECVERR, 1)
    sock.setsockopt(SOL_RDG, RDG_DEADLINE, 30000)
    transport, _ = await loop.create_datagram_endpoint(
        lambda: Asker(news), sock=sock)
    # The transport owns its descriptor, so reports are read through another.
    with sock.dup() as reports:
        loop.add_reader(reports, read_report, reports, news)
        for port in ports:
            transport.sendto(b"hello", (peer, port))
        for _ in ports:
            print(await news.get())
        loop.remove_reader(reports)
    transport.close()


if len(sys.argv) < 4:
    sys.exit(__doc__)
asyncio.run(ask(sys.argv[1], sys.argv[2], list(map(int, sys.argv[3:]))))
