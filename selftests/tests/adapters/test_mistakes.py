# SPDX-License-Identifier: GPL-2.0
"""That strict mode catches what rxe forgives, and is only for tests."""

from lib import Guest, test, wait_for
from lib.links import PATIENT, connection, tune
from lib.strict import get, switch, violations
from lib.traffic import Traffic

strictly = test(debug=True, params={"strict": "mlx5"})


def caught(guest: Guest, words: str) -> None:
    wait_for(lambda: any(words in line for line in violations(guest)),
             f'strict mode to say "{words}"')


def send_without(a: Guest, b: Guest, guest: Guest, call: str) -> Traffic:
    """Stream from a to b, and take a call out of one's rdg in the middle."""
    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    source, to = traffic.bind(a), traffic.bind(b)
    traffic.settle(traffic.send(source, to, (20000, 20000), count=3))
    assert not violations(guest)
    switch(guest, f"omit_{call}")
    # Damage must not end the receiving program.
    to.pause()
    traffic.send(source, to, (20000, 20000), count=20)
    return traffic


@strictly
def no_sync_for_the_device(a: Guest, b: Guest) -> None:
    traffic = send_without(a, b, a, "sync_for_device")
    caught(a, "without a sync for the device")
    wait_for(lambda: traffic.counters(b)["protocol_errors"], "a stale frame")


@strictly
def no_sync_for_the_cpu(a: Guest, b: Guest) -> None:
    traffic = send_without(a, b, b, "sync_for_cpu")
    wait_for(lambda: traffic.counters(b)["protocol_errors"], "a stale frame")
    caught(b, "without a sync for the CPU")


@strictly
def no_unmap(a: Guest, b: Guest) -> None:
    traffic = send_without(a, b, a, "unmap")
    wait_for(lambda: connection(a, b)["sent_datagrams"] == 23, "the stream")
    assert get(a, "mapped_bytes") and not violations(a)
    traffic.close()
    a.unload_rdg()
    caught(a, "never unmapped")


@test(debug=True, params={"strict": "confidential"})
def no_signalling(a: Guest, b: Guest) -> None:
    """Frames can fill only a queue with no room for keys or a wider window."""
    tune(a, send_depth=4)
    send_without(a, b, a, "signal")
    caught(a, "requests that ask for no completion")


@test(kernels="stock-6.12", load=False)
def absent_from_a_normal_build(a: Guest, b: Guest) -> None:
    a.load_rdg()
    assert "rdg_conn_work" in (symbols := a.read("/proc/kallsyms"))
    assert "rdg_strict" not in symbols
