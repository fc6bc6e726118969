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

__all__ = ["TOP", "Workspace"]


class Workspace:
    def __init__(self, purpose: str) -> None:
        self.build = Path(os.environ.get("O") or TOP / "build").resolve()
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

    def build_module(self, kernel: Kernel) -> None:
        """Provide /run/rdg/KERNEL/*.ko."""
        modules = self.files / kernel.name
        with self._building:
            if not modules.exists():
                subprocess.run([TOP / "scripts/module.sh", kernel.name,
                                self.build / kernel.name, modules], check=True)

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.files)
