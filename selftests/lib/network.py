# SPDX-License-Identifier: GPL-2.0
"""The guests' only network: datagram socket pairs, one Ethernet frame each.

Two interfaces share one pair. More are joined by a learning switch.
"""

import collections
import select
import socket
import threading

from . import watch

MAX_FRAME = 65536
QUEUE_FRAMES = 8192


def cable() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_DGRAM)


class Sink:
    """Discards frames for a stopped guest, so that its peers never block."""

    def __init__(self, ends: list[socket.socket]) -> None:
        self._ends = ends
        self._closed = threading.Event()
        self._thread = watch.background(self._run)

    def _run(self) -> None:
        while not self._closed.is_set():
            for end in select.select(self._ends, [], [], 0.05)[0]:
                end.recv(1)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()


class Switch:
    """Queues for each port, so that a slow guest delays no other's frames."""

    def __init__(self, ports: list[socket.socket]) -> None:
        self._queues: dict[socket.socket, collections.deque[bytes]] = {
            port: collections.deque(maxlen=QUEUE_FRAMES) for port in ports}
        self._learned: dict[bytes, socket.socket] = {}
        self._stop, self._stopped = socket.socketpair()
        for port in ports:
            port.setblocking(False)
        self._thread = watch.background(self._run)

    def _run(self) -> None:
        while True:
            waiting = [port for port, queue in self._queues.items() if queue]
            readable, _, _ = select.select([self._stopped, *self._queues],
                                           waiting, [])
            if self._stopped in readable:
                return
            for port in readable:
                self._forward(port, port.recv(MAX_FRAME))
            for port, queue in self._queues.items():
                try:
                    while queue:
                        port.send(queue[0])
                        queue.popleft()
                except BlockingIOError:
                    pass

    def _forward(self, source: socket.socket, frame: bytes) -> None:
        self._learned[frame[6:12]] = source
        known = self._learned.get(frame[:6])
        for port in [known] if known else self._queues:
            if port is not source:
                self._queues[port].append(frame)

    def close(self) -> None:
        self._stop.close()
        self._thread.join()
        for end in self._stopped, *self._queues:
            end.close()


class Network:
    def __init__(self, interfaces: int) -> None:
        self._switch = None
        if interfaces == 2:
            self.ends = list(cable())
        else:
            cables = [cable() for _ in range(interfaces)]
            self.ends = [end for end, _ in cables]
            self._switch = Switch([port for _, port in cables])

    def close(self) -> None:
        if self._switch:
            self._switch.close()
        for end in self.ends:
            end.close()
