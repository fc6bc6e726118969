# SPDX-License-Identifier: GPL-2.0
"""Captures of a guest's Ethernet frames, and what the dissector finds."""

import contextlib
import os
import pwd
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from .guest import Guest
from .watch import TIMEOUT, Failure
from .workspace import TOP

DISSECTOR = TOP / "tools/wireshark/rdg.lua"
PCAP_HEADER = struct.pack("=IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, 1 << 18, 1)
# Seconds, microseconds, the captured length and the length on the wire.
PACKET_HEADER = struct.Struct("=IIII")

# The values that a packet has for each field.
Row = dict[str, list[str]]


@contextlib.contextmanager
def capture(guest: Guest, nic: int = 0) -> Iterator[list[bytes]]:
    """A list that, after the block, has the frames that passed both ways."""
    packets: list[bytes] = []
    with tempfile.NamedTemporaryFile() as file:
        guest.qemu.set_capture(nic, Path(file.name))
        yield packets
        # Not after a failure, which ends these guests anyway.
        guest.qemu.set_capture(nic, None)
        file.seek(len(PCAP_HEADER))
        while header := file.read(PACKET_HEADER.size):
            packets.append(file.read(PACKET_HEADER.unpack(header)[2]))


def pcap(packets: Sequence[bytes], snap: int | None = None) -> bytes:
    """A file with the first snap bytes of each packet, 10 ms apart."""
    return PCAP_HEADER + b"".join(
        PACKET_HEADER.pack(n // 100, n % 100 * 10000, len(packet[:snap]),
                           len(packet)) + packet[:snap]
        for n, packet in enumerate(packets))


def tshark(file: bytes, fields: Sequence[str], *options: str) -> list[Row]:
    """Decode a pcap file with the tree's dissector. A Lua error fails."""
    # For root, tshark may refuse scripts, and ignores the variables below.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    names = ["_ws.lua.error", *fields]
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        os.chmod(shutil.copy(DISSECTOR, home), 0o644)
        Path(home, "pcap").write_bytes(file)
        Path(home, "pcap").chmod(0o644)
        done = subprocess.run(
            ["tshark", "-n", "-r", "pcap", "-T", "fields", "-E",
             "aggregator=;", *(f"-e{name}" for name in names), *options],
            env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8",
                 "HOME": home, "WIRESHARK_PLUGIN_DIR": home},
            user=user.pw_uid if user else None,
            group=user.pw_gid if user else None, cwd=home,
            capture_output=True, encoding="utf-8", timeout=TIMEOUT)
    # Wireshark's own dissectors may complain of damaged packets.
    if done.returncode or "Lua" in done.stderr:
        raise Failure(f"tshark exited with {done.returncode}: {done.stderr}")
    rows = [{name: values.split(";") if values else []
             for name, values in zip(names, line.split("\t"))}
            for line in done.stdout.splitlines()]
    for number, row in enumerate(rows, 1):
        if row.pop("_ws.lua.error"):
            raise Failure(f"a Lua error in packet {number}: {row}")
    return rows
