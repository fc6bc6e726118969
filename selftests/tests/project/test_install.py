# SPDX-License-Identifier: GPL-2.0
"""Building, installing and packaging, on the host."""

import os
import re
import shutil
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
                if not name.startswith(PREFIX)} == {
            module, "lib/modprobe.d/rdg-sysctl.conf"}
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


def stand_in(kernel: Path, tree: Path) -> None:
    """A vendor's stack: the kernel's, with a mark and other versions."""
    headers, = kernel.glob("usr/src/*-common/include/rdma")
    shutil.copytree(headers, tree / "include/rdma")
    (tree / "include/linux").mkdir()
    (tree / "include/linux/compat-2.6.h").write_text(
        '#define VENDOR "stand-in"\n')
    verbs = tree / "include/rdma/ib_verbs.h"
    verbs.write_text(verbs.read_text().replace(
        "#define IB_VERBS_H\n", "#define IB_VERBS_H\n"
        "#include <linux/module.h>\nMODULE_INFO(vendor, VENDOR);\n"))
    versions = (kernel / "build/Module.symvers").read_text()
    # Like any build outside these kernels, it names its modules by full path.
    (tree / "Module.symvers").write_text("".join(
        re.sub(r"^\S+(\t\S+\t)", rf"0x0fed0fed\1{tree}/", line)
        for line in versions.splitlines(True)
        if "drivers/infiniband/core" in line))


def assert_is_vendors(module: Path) -> None:
    assert "stand-in" in run("/sbin/modinfo", "-F", "vendor", module)
    versions = dict(line.split()[::-1] for line in run(
        "/sbin/modprobe", "--dump-modversions", module).splitlines())
    assert versions["rdma_accept"] == versions["ib_drain_qp"] == "0x0fed0fed"
    assert versions["sock_register"] != "0x0fed0fed"


@test()
def rpm_with_a_vendors_stack() -> None:
    """The package's source is built with the command that DKMS runs."""
    kernel = get_kernel("stock-5.10").directory
    release, = (path.name for path in kernel.glob("lib/modules/*"))
    run("make", "-s", "-C", TOP, f"O={BUILD}", "rpm")

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for package in BUILD.glob("rpm/*.rpm"):
            run("sh", "-c", 'rpm2archive - <"$0" | tar -xzC "$1"',
                package, root)
        source, = root.glob("usr/src/rdg-*")
        version = run(root / "usr/bin/rdg", "--version").split()[-1]
        assert f'VERSION="{version}"' in (source / "dkms.conf").read_text()
        assert (root / "usr/lib/modprobe.d/rdg-sysctl.conf").exists()

        ofa = root / "ofa_kernel"
        stand_in(kernel, ofa / os.uname().machine / release)
        # Another kernel's tree, which would give no mark.
        (ofa / "other").mkdir()
        (ofa / "other/Module.symvers").touch()
        (ofa / "default").symlink_to("other")
        run("make", "-s", f"-j{os.cpu_count()}", f"KERNELRELEASE={release}",
            "-C", kernel / "build", f"M={source}", f"OFA_DIR={ofa}")
        assert_is_vendors(source / "rdg.ko")


@test()
def make_with_a_vendors_stack() -> None:
    kernel = get_kernel("stock-6.12").directory
    with tempfile.TemporaryDirectory() as scratch:
        ofa = Path(scratch, "ofa_kernel")
        stand_in(kernel, ofa / "default")
        run("make", "-s", "-C", TOP, f"O={scratch}", f"KDIR={kernel}/build",
            f"OFA_DIR={ofa}", "module")
        assert_is_vendors(Path(scratch, "module/rdg.ko"))
