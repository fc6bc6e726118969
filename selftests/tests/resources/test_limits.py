# SPDX-License-Identifier: GPL-2.0
"""What protects a host from its users and from a shortage of memory."""

import re

from lib import TOP, Failure, Guest, inject, test
from lib.cases import AF_RDG, can_make_socket, run_cases

INT_MAX = 2**31 - 1


@test()
def caps(a: Guest, b: Guest) -> None:
    run_cases("limit_test", a, b)


@test(kernels="stock-6.12")
def default_caps(a: Guest, b: Guest) -> None:
    run_cases("DEFAULT_CAPS=1 limit_test -t cap_user_sockets "
              "-t cap_user_connections -t cap_user_orphans", a, b)


@test(kernels=inject.KERNEL, debug=True)
def failed_allocations(a: Guest, b: Guest) -> None:
    for kind in "failslab", "fail_page_alloc", "fail_usercopy":
        directory = f"/sys/kernel/debug/{kind}"
        a.set(f"{directory}/verbose", 0)
        if kind != "fail_usercopy":
            a.set(f"{directory}/ignore-gfp-wait", "N")
        # The program changes these; setting them here has them restored.
        for name in "require-start", "require-end", "stacktrace-depth":
            a.set(f"{directory}/{name}", a.read(f"{directory}/{name}"))
    a.set("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N")
    a.set("/sys/kernel/debug/fail_page_alloc/min-order", 0)
    run_cases("allocation_test", a, b)


def declared_sysctls() -> dict[str, list[int]]:
    """Each setting's default, minimum and maximum."""
    headers = "".join((TOP / "net/rdg" / name).read_text()
                      for name in ("proto/wire.h", "sysctl.h"))
    names = dict(re.findall(r"#define (\w+)\s+(\d+)$", headers, re.MULTILINE),
                 INT_MAX=INT_MAX)
    rows = re.findall(r"^RDG_SYSCTL\((\w+), (.*)\)",
                      (TOP / "net/rdg/sysctl_list.h").read_text(),
                      re.MULTILINE)
    return {name: [int(names.get(word, word)) for word in values.split(", ")]
            for name, values in rows}


def accepts(guest: Guest, path: str, value: int) -> bool:
    try:
        guest.write(path, value)
    except Failure as error:
        assert "Invalid argument" in str(error), error
        return False
    return True


@test()
def sysctl_ranges(a: Guest) -> None:
    declared = declared_sysctls()
    assert set(a.run("ls /proc/sys/net/rdg").stdout.split()) == {
        *declared, "lane_tos", "tcp", "rails", "peer_rails"}
    total_kbytes = int(a.read("/proc/meminfo").split()[1])
    declared["max_user_kbytes"][0] = total_kbytes // 16
    declared["max_orphan_kbytes"][0] = total_kbytes // 8
    declared["max_ring_kbytes"][0] = total_kbytes // 16

    for name, (default, low, high) in declared.items():
        path = f"/proc/sys/net/rdg/{name}"
        assert abs(int(a.read(path)) - default) <= default // 1000, name
        for good, bad in (low, low - 1), (high, high + 1):
            assert accepts(a, path, good), (name, good)
            assert not accepts(a, path, bad), (name, bad)
            assert int(a.read(path)) == good, name


@test(load=False)
def autoload_is_opt_in(a: Guest) -> None:
    # Install the module where the kernel's requests would find it.
    a.load_rdg()
    a.unload_rdg()
    a.write("/tmp/modprobe", "#!/bin/sh\nexec /sbin/modprobe "
            '--dirname /tmp --config /tmp/rdg.conf "$@"\n')
    a.write("/tmp/rdg.conf", "")
    directory = f"/tmp/lib/modules/{a.read('/proc/sys/kernel/osrelease')}"
    a.run(f"chmod +x /tmp/modprobe && mkdir -p {directory} && "
          f"cp {a.modules}/rdg.ko {directory} && depmod --basedir /tmp")
    a.sysctl("kernel.modprobe", "/tmp/modprobe")

    assert not can_make_socket(a, AF_RDG)
    a.write("/tmp/rdg.conf", f"alias net-pf-{AF_RDG} rdg\n")
    assert can_make_socket(a, AF_RDG)
