# SPDX-License-Identifier: GPL-2.0
"""`make install` and `make uninstall`, on the host and into a DESTDIR."""

import os
import subprocess
import tempfile
from pathlib import Path

from lib import TOP, Failure, test
from lib.kernel import get_kernel

BUILD = Path(os.environ.get("O") or TOP / "build").resolve() / "install"
PREFIX = "opt/cluster"


def run(*command: str | Path) -> str:
    # The variables of the make that runs the tests are not for this one.
    done = subprocess.run(command, stdout=subprocess.PIPE, errors="replace",
                          stderr=subprocess.STDOUT, timeout=1800,
                          env={**os.environ, "MAKEFLAGS": ""})
    if done.returncode:
        raise Failure("\n".join([" ".join(map(str, command)),
                                 *done.stdout.splitlines()[-60:]]))
    return done.stdout


def files(root: Path) -> set[str]:
    return {str(path.relative_to(root)) for path in root.rglob("*")
            if not path.is_dir()}


def build_example(prefix: Path, program: Path) -> None:
    headers = run("cc", "-Wall", "-Werror", "-H", "-I", prefix / "include",
                  "-o", program, prefix / "share/doc/rdg/examples/echo.c")
    assert f". {prefix}/include/linux/rdg.h" in headers.splitlines()


@test()
def destdir() -> None:
    kernel = get_kernel("stock-6.12").directory
    release, = (path.name for path in kernel.glob("lib/modules/*"))
    module = f"lib/modules/{release}/updates/rdg.ko"

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "the root")
        prefix = root / PREFIX
        make = ("make", "-s", "-C", str(TOP), f"O={BUILD}", f"DESTDIR={root}",
                f"PREFIX=/{PREFIX}", f"KDIR={kernel}/build")
        bystander = prefix / "include/linux/other.h"
        bystander.parent.mkdir(parents=True)
        bystander.touch()
        before = files(root)

        run(*make, "install")
        assert {name for name in files(root)
                if not name.startswith(PREFIX)} == {module}
        assert files(prefix) >= {
            "share/man/man7/rdg.7", "share/man/man8/rdg.8",
            "share/bash-completion/completions/rdg",
            "lib/wireshark/plugins/rdg.lua",
            "share/doc/rdg/examples/rdg.rules.yml",
            "share/doc/rdg/examples/blocks.c",
            "share/doc/rdg/install.rst", "share/doc/rdg/examples/rdg.conf"}

        def modinfo(field: str) -> str:
            return run("/sbin/modinfo", "-F", field, root / module).split()[0]

        assert modinfo("vermagic") == release
        assert modinfo("version") in run(prefix / "bin/rdg", "--version")
        build_example(prefix, Path(scratch, "echo"))

        # The second time there is nothing to remove, which is no error.
        for _ in range(2):
            run(*make, "uninstall")
            assert files(root) == before
            assert not list(root.rglob("*rdg*"))
