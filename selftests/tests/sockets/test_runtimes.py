# SPDX-License-Identifier: GPL-2.0
"""The examples for runtimes that have event loops of their own."""

from lib import TOP, Guest, test, wait_for


def ask(program: str, a: Guest, b: Guest) -> None:
    def heard(arguments: str) -> list[str]:
        return sorted(a.run(f"{program} {arguments}").stdout.splitlines())

    b.spawn(f"rdg-example {b.addr}")
    wait_for(lambda: ":7007" in b.run("rdg info sockets").stdout, "the server")
    assert heard(f"{a.addr} {b.addr} 7006 7007 7008") == [
        "7006: connection refused", "7007: hello", "7008: connection refused"]
    # The server has only IPv4, but the kernel answers port 0.
    assert heard(f"{a.addr6} {b.addr6} 0 7007") == [
        "0: ", "7007: connection refused"]


@test()
def asyncio(a: Guest, b: Guest) -> None:
    ask(f"python3 -S {TOP}/tools/examples/ask_asyncio.py", a, b)


@test()
def go(a: Guest, b: Guest) -> None:
    ask("ask-go", a, b)
