# SPDX-License-Identifier: GPL-2.0
"""One QEMU process.

Booting takes long under emulation, so each kind of machine boots only once, up
to the point where its agent starts. Guests resume from a snapshot of that.
"""

import functools
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import watch
from .agent import Agent
from .console import Console
from .kernel import Kernel, digest, make_once
from .watch import Failure

QEMU = "qemu-system-x86_64"
MTU = 9000
# Where the clock counts instructions, each takes 2 ** this many nanoseconds.
# Emulating one of the kernel's takes from 2 to 8.
ICOUNT_SHIFT = 3
# With norandmaps QEMU reuses its translations, and programs start much faster.
COMMAND_LINE = """console=ttyS0 loglevel=7 printk.devkmsg=on oops=panic
    panic=-1 nokaslr norandmaps no_timer_check tsc=reliable cryptomgr.notests
    sysrq_always_enabled watchdog_thresh=60
    rcupdate.rcu_cpu_stall_timeout=120 lockdep.lock_stat=0""".split()
# For strict mode. The guests' own devices do not use the DMA API.
BOUNCING = ["swiotlb=force", "dma_debug_entries=16384"]

# A guest is killed when the thread that started it ends, so that none outlives
# the harness. This thread lasts as long as the harness does.
_launcher = ThreadPoolExecutor(max_workers=1)


@functools.cache
def has_kvm() -> bool:
    # /dev/kvm can exist, and hang guests, on a CPU without these flags.
    flags = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    return bool(flags) and os.access("/dev/kvm", os.R_OK | os.W_OK)


@dataclass(frozen=True)
class Machine:
    kernel: Kernel
    cpus: int
    memory: int
    nics: int
    icount: bool = False

    def _uses_kvm(self) -> bool:
        return has_kvm() and not self.icount

    def _processor(self) -> str:
        if self._uses_kvm():
            return "-accel kvm -cpu host"
        # QEMU 7.2's cmpxchg16b can corrupt the flags.
        cpu = "max,-cx16"
        if self.kernel.debug or self.icount:
            # String instructions that work bytewise are slow to emulate, and
            # count once for each byte.
            cpu += ",-erms,-fsrm,-la57"
        clock = f" -icount shift={ICOUNT_SHIFT}" if self.icount else ""
        # With a thread for each CPU, QEMU 7.2 can go on running the int3 that
        # the kernel puts in while it patches its code, and the guest oopses.
        threads = ",thread=single" * (self.cpus > 1)
        return f"-accel tcg{threads} -cpu {cpu}{clock}"

    def _nic(self) -> str:
        nic = "virtio-net-pci,romfile="
        if self.kernel.name.endswith("7.3"):
            # Its rxe frees a stopped queue pair's packets with interrupts off,
            # and a page pool warns of that. This mode of virtio has no pool.
            nic += f",mrg_rxbuf=off,host_mtu={MTU}"
        return nic

    def arguments(self) -> list[str]:
        """All that a snapshot depends on."""
        nics = "".join(f" -device {self._nic()},netdev=net{n}"
                       for n in range(self.nics))
        export = "readonly=on,security_model=none,multidevs=remap"
        return f"""{QEMU} -M q35,sata=off,smbus=off {self._processor()}
            -smp {self.cpus} -m {self.memory} -nodefaults -no-user-config
            -display none -no-reboot -global migration.store-global-state=off
            -serial chardev:console -mon chardev=monitor,mode=control
            -device virtio-serial-pci,max_ports=2
            -device virtserialport,chardev=agent
            -fsdev local,id=host,path=/,{export}
            -device virtio-9p-pci,fsdev=host,mount_tag=host {nics}
            """.split() + [
            "-kernel", str(self.kernel.directory / "image"),
            "-initrd", str(self.kernel.initramfs()),
            "-append", " ".join(COMMAND_LINE + BOUNCING * self.kernel.debug)]

    def snapshot(self) -> Path | None:
        if self._uses_kvm():
            return None
        key = digest(subprocess.check_output([QEMU, "--version"]),
                     shlex.join(self.arguments()).encode())
        return make_once(self.kernel.directory / f"boot/snapshot-{key}",
                         self._write_snapshot)

    def _write_snapshot(self, path: Path) -> None:
        print(f"{self.kernel.name}: booting once for a snapshot with "
              f"{self.cpus} CPU, {self.memory} MiB and {self.nics} NIC",
              file=sys.stderr)
        cables = [socket.socketpair(type=socket.SOCK_DGRAM)
                  for _ in range(self.nics)]
        log = path.with_suffix(".log")
        qemu = Qemu(self.kernel.name, self, [end for end, _ in cables], log)
        try:
            qemu.wait_ready()
            qemu.save(path)
        except Failure as failure:
            raise Failure(f"{failure}; see {log}") from None
        finally:
            qemu.stop()


class Qemu:
    def __init__(self, name: str, machine: Machine, nics: list[socket.socket],
                 log: Path, snapshot: Path | None = None) -> None:
        self._name = name
        self._resumed = snapshot is not None
        self._stopping = False
        self._asking = threading.Lock()
        self._errors = tempfile.TemporaryFile()

        ours, theirs = {}, {}
        command = ["setpriv", "--pdeathsig", "KILL", *machine.arguments()]
        for use in "console", "agent", "monitor":
            ours[use], theirs[use] = socket.socketpair()
            command += ["-chardev",
                        f"socket,id={use},fd={theirs[use].fileno()}"]
        for n, nic in enumerate(nics):
            command += ["-netdev", f"dgram,id=net{n},local.type=fd,"
                                   f"local.str={nic.fileno()}"]
        if snapshot:
            command += ["-incoming", f"exec:cat {shlex.quote(str(snapshot))}"]
        self._process = _launcher.submit(lambda: subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=self._errors,
            stderr=self._errors, start_new_session=True,
            pass_fds=[s.fileno() for s in (*theirs.values(), *nics)])).result()
        for end in theirs.values():
            end.close()

        self.console = Console(name, ours["console"], log)
        self.agent = Agent(name, ours["agent"])
        with ours["monitor"] as monitor:
            monitor.settimeout(watch.TIMEOUT)
            self._monitor = monitor.makefile("rw")
        self._waiter = watch.background(self._wait_exit)

    def _wait_exit(self) -> None:
        status = self._process.wait()
        self.console.join()
        if not self._stopping:
            self._errors.seek(0)
            watch.alarm("\n    ".join([
                f"{self._name} died, and QEMU's status is {status}",
                *self._errors.read().decode(errors="replace").splitlines(),
                *self.console.lines[-10:]]))
        self.agent.abandon()

    def _ask(self, command: str, arguments: object = None) -> Any:
        request = {"execute": command, "arguments": arguments or {}}
        try:
            with self._asking:
                print(json.dumps(request), file=self._monitor, flush=True)
                for reply in map(json.loads, self._monitor):
                    if "error" in reply:
                        raise Failure(f"QEMU: {reply['error']['desc']}")
                    if "return" in reply:
                        return reply["return"]
        except ConnectionError:
            pass
        self._waiter.join()
        watch.check_alarms()
        raise Failure(f"{self._name} is not running")

    def wait_ready(self) -> None:
        """Wait until the agent takes requests."""
        self._ask("qmp_capabilities")
        if self._resumed:
            watch.wait_for(lambda: bool(self._ask("query-status")["running"]),
                           f"{self._name} to resume")
            self.agent.running.clear()
        else:
            self.agent.started.wait(timeout=5 * watch.TIMEOUT)

    def instructions(self) -> int:
        """How many a machine with icount has run."""
        return int(self._ask("query-replay")["icount"])

    def set_carrier(self, nic: int, present: bool) -> None:
        self._ask("set_link", {"name": f"net{nic}", "up": present})

    def set_severed(self, nic: int, severed: bool) -> None:
        """Divert an interface's frames, both ways, to a null device."""
        sink, diversion = f"sink{nic}", f"diversion{nic}"
        if severed:
            self._ask("chardev-add",
                      {"id": sink, "backend": {"type": "null", "data": {}}})
            self._ask("object-add",
                      {"qom-type": "filter-redirector", "id": diversion,
                       "netdev": f"net{nic}", "outdev": sink})
        else:
            self._ask("object-del", {"id": diversion})
            self._ask("chardev-remove", {"id": sink})

    def set_capture(self, nic: int, path: Path | None) -> None:
        """Write an interface's frames to a pcap file, or with None stop."""
        if path:
            self._ask("object-add",
                      {"qom-type": "filter-dump", "id": f"capture{nic}",
                       "netdev": f"net{nic}", "file": str(path)})
        else:
            self._ask("object-del", {"id": f"capture{nic}"})

    def save(self, path: Path) -> None:
        def saved() -> bool:
            status: str = self._ask("query-migrate")["status"]
            if status == "failed":
                raise Failure(f"QEMU could not write {path}")
            return status == "completed"

        self._ask("stop")
        self._ask("migrate-set-parameters", {"max-bandwidth": 1 << 40})
        self._ask("migrate", {"uri": f"exec:cat >{shlex.quote(str(path))}"})
        watch.wait_for(saved, "the snapshot")

    def stop(self) -> None:
        self._stopping = True
        self._process.kill()
        self._waiter.join()
        self._errors.close()
