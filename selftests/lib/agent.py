# SPDX-License-Identifier: GPL-2.0
"""Processes in a guest. boot/agent.c is the other end."""

import contextlib
import enum
import itertools
import re
import signal
import socket
import struct
import threading
from typing import Iterator

from . import watch
from .watch import TIMEOUT, Failure

HEADER = struct.Struct("<III")
Message = enum.IntEnum(
    "Message", "RUN READ WRITE ENTER REAP STDIN SIGNAL STDOUT STDERR EXIT",
    start=0)


class Process:
    """A job in a guest. status is None until it ends."""

    def __init__(self, agent: "Agent", job: int, label: str) -> None:
        self.label = label
        self.status: int | None = None
        self.raw_stdout = bytearray()
        self.raw_stderr = bytearray()
        self._agent = agent
        self._job = job
        self._both = bytearray()
        self._matched = 0

    @property
    def stdout(self) -> str:
        return self.raw_stdout.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.raw_stderr.decode(errors="replace")

    @property
    def output(self) -> str:
        """Both streams, in the order they arrived."""
        return self._both.decode(errors="replace")

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == Message.EXIT:
            self.status, = struct.unpack("<i", payload)
            return
        stream = self.raw_stdout if kind == Message.STDOUT else self.raw_stderr
        stream += payload
        self._both += payload

    def describe(self) -> str:
        state = "running" if self.status is None else f"status {self.status}"
        tail = self.output[-8000:].splitlines()[-40:]
        return "\n    ".join([f"{self.label} ({state})", *tail])

    def wait(self, check: bool = True, timeout: float = TIMEOUT) -> "Process":
        """Wait for the end, and with check insist on status 0."""
        watch.wait_event(lambda: self.status is not None, self.label, timeout)
        if check and self.status:
            raise Failure(self.describe())
        return self

    def expect(self, pattern: str, timeout: float = TIMEOUT) -> re.Match[str]:
        """Wait for a match in the whole lines after the previous match."""
        regex = re.compile(pattern, re.MULTILINE)

        def search() -> re.Match[str] | None:
            text = self.output
            if self.status is None:
                text = text[:text.rfind("\n") + 1]
            match = regex.search(text, self._matched)
            if not match and self.status is not None:
                raise Failure(f"no {pattern!r} from {self.describe()}")
            return match

        match = watch.wait_event(search, f"{pattern!r} from {self.label}",
                                 timeout)
        self._matched = match.end()
        return match

    def lines(self, timeout: float = TIMEOUT) -> Iterator[str]:
        """Each line of standard output as it comes, until the end."""
        start = 0
        while True:
            watch.wait_event(
                lambda: self.status is not None
                or self.raw_stdout.find(b"\n", start) >= 0,
                f"a line from {self.label}", timeout)
            if start >= len(self.raw_stdout):
                return
            end = self.raw_stdout.find(b"\n", start)
            end = len(self.raw_stdout) if end < 0 else end
            yield self.raw_stdout[start:end].decode(errors="replace")
            start = end + 1

    def send(self, data: str | bytes) -> None:
        """Queue data for standard input."""
        if data:
            payload = data.encode() if isinstance(data, str) else data
            self._agent.send(Message.STDIN, self._job, payload)

    def close_stdin(self) -> None:
        self._agent.send(Message.STDIN, self._job, b"")

    def kill(self, number: int = signal.SIGKILL) -> None:
        """Signal the process and its children."""
        self._agent.send(Message.SIGNAL, self._job, bytes([number]))


class Agent:
    def __init__(self, name: str, channel: socket.socket) -> None:
        self.started = Process(self, 0, f"{name} to boot")
        self.running = {0: self.started}
        self._name = name
        self._channel = channel
        self._jobs = itertools.count(1)
        self._sending = threading.Lock()
        watch.background(self._read)

    def _read(self) -> None:
        with self._channel, self._channel.makefile("rb") as stream, \
                contextlib.suppress(ConnectionResetError):
            while len(header := stream.read(HEADER.size)) == HEADER.size:
                kind, job, length = HEADER.unpack(header)
                payload = stream.read(length)
                if len(payload) < length:
                    break
                with watch.changed:
                    self.running[job].receive(kind, payload)
                    if kind == Message.EXIT:
                        del self.running[job]
                    watch.changed.notify_all()

    def send(self, kind: int, job: int, payload: bytes) -> None:
        try:
            with self._sending:
                self._channel.sendall(
                    HEADER.pack(kind, job, len(payload)) + payload)
        except OSError as error:
            watch.check_alarms()
            raise Failure(f"{self._name} is not running") from error

    def start(self, kind: int, payload: bytes, label: str) -> Process:
        with watch.changed:
            job = next(self._jobs)
            process = Process(self, job, f"{self._name}: {label}")
            self.running[job] = process
        self.send(kind, job, payload)
        return process

    def abandon(self) -> None:
        """End the jobs of a guest that has stopped."""
        with watch.changed:
            for process in self.running.values():
                process.status = -signal.SIGKILL
            watch.changed.notify_all()
