# SPDX-License-Identifier: GPL-2.0
"""Kernels in the cache, and the initramfs that starts each."""

import fcntl
import functools
import hashlib
import lzma
import shutil
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

TOP = Path(__file__).resolve().parents[2]
BOOT = TOP / "selftests/lib/boot"
DEFAULT_KERNEL = "debug-6.12"

# Loaded before the snapshot, where the kernel has them as modules.
MODULES = """virtio_pci virtio_console virtio_net 9pnet_virtio 9p crc32_generic
             rdma_ucm rdma_rxe siw nf_tables sch_netem""".split()


def kernel_name(text: str) -> str:
    """A bare version means its debug kernel."""
    return text if "-" in text else f"debug-{text}"


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def make_once(path: Path, make: Callable[[Path], object]) -> Path:
    """Create a file in the cache, which other runs may also be wanting."""
    path.parent.mkdir(exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = Path(f"{path}.new")
            make(draft)
            draft.rename(path)
    return path


def cpio_entry(name: str, mode: int, data: bytes = b"") -> bytes:
    fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
    head = f"070701{''.join(f'{n:08x}' for n in fields)}{name}\0".encode()
    return b"".join(part + bytes(-len(part) % 4) for part in (head, data))


@dataclass(frozen=True)
class Kernel:
    name: str
    directory: Path

    @property
    def debug(self) -> bool:
        return self.name.startswith("debug")

    def initramfs(self) -> Path:
        key = digest(" ".join(MODULES).encode(), *(
            (BOOT / name).read_bytes()
            for name in ("agent.c", "init", "mount-host")))
        return make_once(self.directory / f"boot/initramfs-{key}",
                         self._write_initramfs)

    def _modules(self) -> list[Path]:
        """MODULES and what they need, in an order that loads."""
        release, = (self.directory / "lib/modules").iterdir()
        plan = subprocess.run(
            ["/sbin/modprobe", "--dirname", self.directory, "--set-version",
             release.name, "--config", "/dev/null", "--show-depends",
             "--quiet", "--all", *MODULES], stdout=subprocess.PIPE, text=True)
        return list(dict.fromkeys(
            Path(line.removeprefix("insmod ").strip())
            for line in plan.stdout.splitlines() if line.startswith("insmod")))

    def _write_initramfs(self, path: Path) -> None:
        subprocess.run(["gcc", "-O2", "-Wall", "-static", "-s", "-o", path,
                        BOOT / "agent.c"], check=True)
        files = {
            "agent": path.read_bytes(),
            "bin/sh": Path(shutil.which("busybox") or "busybox").read_bytes(),
            "init": (BOOT / "init").read_bytes(),
            "mount-host": (BOOT / "mount-host").read_bytes(),
        }
        for order, module in enumerate(self._modules()):
            data = module.read_bytes()
            if module.suffix == ".xz":
                data = lzma.decompress(data)
            files[f"modules/{order:02}-{module.stem}"] = data
        with path.open("wb") as out:
            for name in "9p bin dev host modules proc sys".split():
                out.write(cpio_entry(name, stat.S_IFDIR | 0o755))
            for name, data in files.items():
                out.write(cpio_entry(name, stat.S_IFREG | 0o755, data))
            out.write(cpio_entry("bin/mount", stat.S_IFLNK | 0o777, b"sh"))
            out.write(cpio_entry("TRAILER!!!", 0))


@functools.cache
def get_kernel(name: str) -> Kernel:
    """Fetch or build a kernel, unless it is in the cache."""
    directory = subprocess.check_output([TOP / "scripts/kernel.sh", name],
                                        text=True)
    return Kernel(name, Path(directory.rstrip("\n")).resolve())
