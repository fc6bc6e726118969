# SPDX-License-Identifier: GPL-2.0
"""The socket interface, in each family, on each link and for each caller."""

from lib import TOP, Guest, test
from lib.cases import AF_RDS, run_cases


@test(drivers=("rxe", "siw", "tcp"))
def native(a: Guest, b: Guest) -> None:
    run_cases("socket_test", a, b)


@test(drivers=("rxe", "tcp"), params={"rds_compat": 1})
def as_rds(a: Guest, b: Guest) -> None:
    run_cases("socket_test", a, b, AF_RDS)


@test()
def local(a: Guest) -> None:
    run_cases("socket_test", a, a)


@test(drivers=("rxe", "tcp"))
def compat(a: Guest, b: Guest) -> None:
    run_cases("socket_test32", a, b)


@test()
def snapshots(a: Guest, b: Guest) -> None:
    run_cases("info_test", a, b)


@test()
def snapshots_compat(a: Guest, b: Guest) -> None:
    run_cases("info_test32", a, b)


@test(drivers=("rxe", "tcp"))
def python_example(a: Guest, b: Guest) -> None:
    # Without the site module, Python starts much faster in a guest.
    hello = f"python3 -S -u {TOP}/tools/examples/hello.py"
    server = b.spawn(f"{hello} {b.addr}")
    server.expect("listening")
    client = a.run(f"{hello} {a.addr} {b.addr}")
    assert client.stdout == f"{b.addr} says: hello, {a.addr}\n"
    assert f"{a.addr} says: hello\n" in server.wait().stdout
