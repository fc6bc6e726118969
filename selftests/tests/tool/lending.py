# SPDX-License-Identifier: GPL-2.0
"""A region, and transfers one at a time, for the tools to show."""

import random
from pathlib import Path
from typing import NamedTuple

from lib import Guest

PROGRAM = f"python3 -S {Path(__file__).with_name('lending_guest.py')}"
REGION = random.Random(1 << 20).randbytes(1 << 20)


class Completion(NamedTuple):
    error: int
    value: int
    data: bytes


class Lender:
    """Lends REGION for reading and writing, from port 4000."""

    def __init__(self, guest: Guest) -> None:
        self.process = guest.spawn(f"{PROGRAM} {guest.addr}")
        self.cookie = int(self.process.expect(r"cookie (\d+)")[1])


class Borrower:
    """Uses a region from port 5000. lending_guest.py lists the commands."""

    def __init__(self, guest: Guest, peer: Guest, cookie: int) -> None:
        self.process = guest.spawn(
            f"{PROGRAM} {guest.addr} {peer.addr} {cookie}")

    def start(self, command: str) -> None:
        self.process.send(f"{command}\n")

    def do(self, command: str) -> Completion:
        self.start(f"{command}\nreap")
        done = self.process.expect(r"done (\d+) (\d+) (\w*)\.")
        return Completion(int(done[1]), int(done[2]), bytes.fromhex(done[3]))

    def flush(self) -> None:
        """Wait until a ping has followed the datagrams so far, and is back."""
        self.start("flush")
        self.process.expect("flushed")
