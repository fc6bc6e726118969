# SPDX-License-Identifier: GPL-2.0
"""One guest, as a test sees it."""

import ipaddress
import itertools
import json
import os
import re
import shlex
import socket
import time
from typing import Any, Iterable, Mapping

from . import watch
from .agent import Message, Process
from .network import Sink
from .qemu import MTU, Machine, Qemu
from .watch import TIMEOUT, Failure
from .workspace import TOP, Workspace

NEEDS_SHELL = re.compile(
    r"[^\w ./:=,@%+-]|^ *(\w+=|(cd|command|exec|exit|type|ulimit|umask)\b)")
NETWORK_TOOL = re.compile(r"\b(ip|nft|rdma|tc) ")

Params = Mapping[str, object]


class Guest:
    def __init__(self, index: int, machine: Machine, nics: list[socket.socket],
                 workspace: Workspace) -> None:
        self.name = chr(ord("a") + index)
        self.addr = f"198.18.0.{index + 1}"
        self.addr6 = f"2001:db8::{index + 1}"
        self.macs = [f"52:54:00:00:{index + 1:02x}:{nic:02x}"
                     for nic in range(machine.nics)]
        self.machine = machine
        # Which build load_rdg() loads. A test's choice lasts until its end.
        self.module = workspace.module
        self.driver = "rxe"
        self.running = False
        self.qemu: Qemu
        self._nics = nics
        self._workspace = workspace
        self._params: Params | None = None
        self._sink: Sink | None = None
        self._undo: dict[str, str] = {}
        self._marks = itertools.count()
        self._log_start = 0
        self._network_changed = False

    @property
    def device(self) -> str:
        """The device that rdg names for a link on eth0."""
        return "tcp" if self.driver == "tcp" else f"{self.driver}0"

    @property
    def modules(self) -> str:
        """The directory with rdg.ko."""
        return f"/run/rdg/{self.module}-{self.machine.kernel.name}"

    @property
    def release_programs(self) -> str:
        """The directory with the last release's rdg and socket tests."""
        return self._workspace.release_programs()

    def spawn(self, command: str) -> Process:
        """Start a shell command."""
        if NETWORK_TOOL.search(command):
            self._network_changed = True
        # Starting a shell takes as long as a short command does.
        words = (["/bin/sh", "-c", command] if NEEDS_SHELL.search(command)
                 else command.split())
        return self.qemu.agent.start(
            Message.RUN, "".join(f"{word}\0" for word in words).encode(),
            command)

    def run(self, command: str, check: bool = True, timeout: float = TIMEOUT,
            stdin: str | bytes = b"") -> Process:
        """Run a shell command to its end."""
        process = self.spawn(command)
        process.send(stdin)
        process.close_stdin()
        return process.wait(check, timeout)

    def _read(self, path: str) -> Process:
        return self.qemu.agent.start(Message.READ, path.encode(),
                                     f"read {path}")

    def read_bytes(self, path: str) -> bytes:
        return bytes(self._read(path).wait().raw_stdout)

    def read(self, path: str) -> str:
        return self._read(path).wait().stdout.rstrip("\n")

    def write(self, path: str, data: object) -> None:
        contents = data if isinstance(data, bytes) else str(data).encode()
        self.qemu.agent.start(Message.WRITE, path.encode() + b"\0" + contents,
                              f"write {path}").wait()

    def set(self, path: str, value: object) -> None:
        """Change a setting in /proc or /sys until the end of the test."""
        if path not in self._undo:
            self._undo[path] = self.read(path)
        self.write(path, value)

    def sysctl(self, name: str, value: object) -> None:
        self.set("/proc/sys/" + name.replace(".", "/"), value)

    def log(self) -> str:
        """The kernel's log since the start of the test."""
        end = self.mark("log read")
        return "\n".join(self.qemu.console.lines[self._log_start:end])

    def mark(self, text: str) -> int:
        """Write to the kernel's log, and wait until the console has it."""
        lines = self.qemu.console.lines
        start = len(lines)
        mark = f"harness {next(self._marks)}: {text}"
        self.write("/dev/kmsg", f"<2>{mark}\n")
        watch.wait_event(lambda: any(mark in line for line in lines[start:]),
                         f"{self.name}'s console", TIMEOUT)
        return start

    def load_rdg(self, **params: object) -> None:
        self._workspace.build_module(self.machine.kernel, self.module)
        self.run(" ".join([f"insmod {self.modules}/rdg.ko", *(
            shlex.quote(f"{key}={value}") for key, value in params.items())]))
        if self.driver == "tcp":
            self.write("/proc/sys/net/rdg/tcp", 1)

    def unload_rdg(self) -> None:
        self.run("rmmod rdg")

    def info(self) -> Any:
        return json.loads(self.run("rdg info --json").stdout)

    def hw_counter(self, name: str, device: str | None = None) -> int:
        """One of rxe's counters. retry_exceeded_err starts a test at 0."""
        return int(self.read(f"/sys/class/infiniband/{device or self.device}"
                             f"/ports/1/hw_counters/{name}"))

    def add_device(self, nic: int = 0) -> None:
        self.run(f"rdma link add {self.driver}{nic} type {self.driver} "
                 f"netdev eth{nic}")

    def delete_device(self, nic: int = 0) -> None:
        self.run(f"rdma link delete {self.driver}{nic}")

    def add_addresses(self, addresses: Iterable[str], nic: int = 0) -> None:
        """Add addresses, and wait until the RDMA device has them too."""
        parsed = [ipaddress.ip_address(address) for address in addresses]
        self.run("ip -batch -", stdin="".join(
            f"address add {ip}/{15 if ip.version == 4 else 64} dev eth{nic}\n"
            for ip in parsed))
        # One ordered queue fills the GID table, so the last one tells.
        self.await_gid(str(parsed[-1]), nic)

    def await_gid(self, address: str, nic: int = 0) -> None:
        """Wait until an RDMA device can use an address."""
        if self.driver != "rxe":
            return
        gid = ipaddress.IPv6Address(
            address if ":" in address else f"::ffff:{address}")
        search = (f"cd /sys/class/infiniband/rxe{nic}/ports/1/gids && "
                  f"grep -qsx {gid.packed.hex(':', 2)} ? ?? ???*")
        watch.wait_for(lambda: not self.run(search, check=False).status,
                       f"a GID for {address}")

    def boot(self) -> None:
        """Start the machine, with no network set up and without rdg."""
        if self._sink:
            self._sink.close()
        workspace = self._workspace
        self.qemu = Qemu(self.name, self.machine, self._nics,
                         workspace.directory / f"{self.name}.log",
                         self.machine.snapshot())
        self.running = True
        self._undo.clear()
        self._log_start = 0
        self.qemu.wait_ready()
        self.run(shlex.join(map(str, (
            "/mount-host", self.name, int(time.time()),
            self.machine.kernel.directory, workspace.files, TOP,
            workspace.build))))
        self.qemu.agent.start(Message.ENTER, os.urandom(32), "enter").wait()

    def kill(self) -> None:
        """Pull the plug."""
        if self.running:
            self.running = False
            self.qemu.stop()
            self._sink = Sink(self._nics)

    def reboot(self) -> None:
        """Come back as at the start of the test, after kill() if need be."""
        self.kill()
        self.prepare("rebooted", self.driver, self._params)

    def close(self) -> None:
        self.kill()
        if self._sink:
            self._sink.close()

    def prepare(self, title: str, driver: str, params: Params | None) -> None:
        """Restore the network, and load rdg unless params is None."""
        # A reset takes seconds on a debug kernel, and few tests call for one.
        reset = (not self.running or self._network_changed
                 or driver != self.driver or driver == "rxe"
                 and self.hw_counter("retry_exceeded_err"))
        self.driver = driver
        self.module = self._workspace.module
        self._params = params
        if not self.running:
            self.boot()
        self._log_start = self.mark(title)
        if reset:
            self.run(f"reset-network {driver} {MTU} {self.addr}/15 "
                     f"{self.addr6}/64 {' '.join(self.macs)}")
            self._network_changed = False
        if params is not None:
            self.load_rdg(**params)

    def clean(self) -> None:
        """End all processes, undo set(), unload rdg and empty /tmp."""
        if not self.running:
            return
        self.qemu.agent.start(Message.REAP, b"", "all processes to end").wait()
        while self._undo:
            path, value = self._undo.popitem()
            if not self._read(path).wait(check=False).status:
                self.write(path, value)
        self.run("clean-up")
        self.mark("clean")

    def diagnose(self) -> list[str]:
        """What the guest was doing at a failure."""
        if not self.running:
            return []
        with watch.changed:
            jobs = [job.describe() for job in self.qemu.agent.running.values()]
        watch.clear_alarms()
        try:
            # Blocked tasks go to the log, after the rest of any warning.
            self.run("echo w >/proc/sysrq-trigger", timeout=15)
            state = self.run("rdg info", check=False, timeout=15)
            jobs.append(f"{self.name}: {state.stdout[:3000]}")
        except Failure:
            jobs.append(f"{self.name} does not answer")
        return jobs + self.qemu.console.report()
