# SPDX-License-Identifier: GPL-2.0
"""The directory of one run: console logs, and what guests see as /run/rdg.

Guests cache the host's files, so they get copies that no rebuild can change.
"""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from .kernel import BOOT, TOP, Kernel
from .watch import Failure

__all__ = ["RELEASE", "TOP", "TREE", "Workspace", "release"]

# The builds of the module that a guest can load.
TREE = "tree"
RELEASE = "release"


def release(*part: str) -> Path:
    """A part of the last release, from the cache; see scripts/release.sh."""
    done = subprocess.run([TOP / "scripts/release.sh", *part],
                          capture_output=True, text=True)
    if done.returncode:
        raise Failure(done.stderr.rstrip())
    return Path(done.stdout.rstrip("\n"))


class Workspace:
    def __init__(self, purpose: str) -> None:
        self.build = Path(os.environ.get("O") or TOP / "build").resolve()
        self.module = os.environ.get("RDG_MODULE") or TREE
        if self.module not in (TREE, RELEASE):
            raise SystemExit(f"MODULE is {TREE} or {RELEASE}, "
                             f"not {self.module}")
        runs = self.build / "runs"
        runs.mkdir(parents=True, exist_ok=True)
        self.directory = Path(tempfile.mkdtemp(
            prefix=time.strftime(f"%m%d-%H%M%S-{purpose}-"), dir=runs))
        self.files = self.directory / "files"
        self._building = threading.Lock()

        programs = self.files / "bin"
        programs.mkdir(parents=True)
        for path in (*BOOT.glob("bin/*"), *self.build.glob("*"),
                     *self.build.glob("selftests/*")):
            if path.is_file() and os.access(path, os.X_OK):
                shutil.copy(path, programs)
        for path in self.files, programs, *programs.iterdir():
            path.chmod(0o755)

    def build_module(self, kernel: Kernel, module: str = "") -> None:
        """Provide /run/rdg/MODULE-KERNEL/*.ko, by default of the run's."""
        module = module or self.module
        modules = self.files / f"{module}-{kernel.name}"
        with self._building:
            if modules.exists():
                return
            if module == RELEASE:
                shutil.copytree(release("module", kernel.name), modules)
            else:
                subprocess.run([TOP / "scripts/module.sh", kernel.name,
                                self.build / kernel.name, modules, "--",
                                *["RDG_STRICT=1"] * kernel.debug], check=True)

    def release_programs(self) -> str:
        """Provide the release's programs, and say where guests find them."""
        programs = self.files / "release-bin"
        with self._building:
            if not programs.exists():
                shutil.copytree(release("programs"), programs)
        return f"/run/rdg/{programs.name}"

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.files)
