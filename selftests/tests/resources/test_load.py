# SPDX-License-Identifier: GPL-2.0
"""Nobody waits for somebody else, however heavy the load.

The clock of a guest with icount counts instructions, so its milliseconds are
amounts of work.
"""

from dataclasses import replace

from lib import Guest, note, test
from lib.load import HOLDS, KERNEL, LINE_CLEARS, PARAMS, SPRAY, Scenario

# 12.5 million instructions.
LONGEST_WAIT_MS = 100
# These walks take so little for each entry that a whole one could pass that.
QUICK_WALKS = {"send_table", "info", "peer_event", "new_session"}
QUICK_WAIT_MS = 30
HOPELESS_MS = 5000

counted = test(kernels=KERNEL, icount=(True, False), params=PARAMS)
ordinary = test(kernels=KERNEL)


def check_holds(case: str, a: Guest, b: Guest,
                like: tuple[str, str] | None = None) -> None:
    """With like, the first of those phases may cost twice the second."""
    figures = HOLDS[case].run(a, b, HOPELESS_MS=HOPELESS_MS)
    assert figures
    faults = []
    for phase, values in figures.items():
        note(f"{phase}: longest wait {values['wait_ms']} ms, "
             f"busy for {values['busy_ms']} ms")
        bound = QUICK_WAIT_MS if phase in QUICK_WALKS else LONGEST_WAIT_MS
        if values["wait_ms"] >= bound:
            faults.append(f"{phase} kept the CPU")
    if like and figures[like[0]]["busy_ms"] > 2 * figures[like[1]]["busy_ms"]:
        faults.append(f"{like[0]} cost over twice as much as {like[1]}")
    assert not faults, "; ".join(faults)


@counted
def expiry_of_many_ports(a: Guest, b: Guest) -> None:
    check_holds("expiry", a, b, like=("expiry_20000", "expiry_10x2000"))


@counted
def healed_cut_with_many_ports(a: Guest, b: Guest) -> None:
    check_holds("healed_cut", a, b)


@counted
def many_stalled_ports(a: Guest, b: Guest) -> None:
    check_holds("stalled_ports", a, b,
                like=("closes_of_60000", "closes_of_2000"))


@counted
def many_watchers(a: Guest, b: Guest) -> None:
    check_holds("watchers", a, b, like=("watched_sends", "plain_sends"))


@counted
def backlog_refused(a: Guest, b: Guest) -> None:
    check_holds("reader_closes", a, b)


@counted
def backlog_cancelled(a: Guest, b: Guest) -> None:
    check_holds("cancelled", a, b)


@counted
def backlog_listed_orphaned_and_unloaded(a: Guest, b: Guest) -> None:
    check_holds("abandoned", a, b)


@counted
def backlog_in_deleted_namespace(a: Guest, b: Guest) -> None:
    check_holds("namespace_deleted", a, b)


@counted
def backlog_delivered_locally(a: Guest, b: Guest) -> None:
    check_holds("local_flood", a, b)


@counted
def backlog_arrives(a: Guest, b: Guest) -> None:
    check_holds("remote_flood", a, b)


@counted
def backlog_meets_new_session(a: Guest, b: Guest) -> None:
    check_holds("new_session", a, b)


@ordinary
def many_long_datagrams(a: Guest, b: Guest) -> None:
    # As at full size, a frame from each socket takes over two timeouts.
    replace(SPRAY, settings={"peer_timeout_ms": 2000}).run(a, b, SOCKETS=400)


@ordinary
def line_clears_after_burst(a: Guest, b: Guest) -> None:
    LINE_CLEARS.run(a, b)


def check_sharing(case: str, a: Guest, b: Guest, **settings: int) -> None:
    Scenario("load_sharing", case, settings, puppet=True).run(a, b)


@ordinary
def dead_host_leaves_room(a: Guest, b: Guest) -> None:
    check_sharing("dead_host_leaves_room", a, b)


@ordinary
def full_host_wakes_writer(a: Guest, b: Guest) -> None:
    check_sharing("full_host_wakes_writer", a, b)


@counted
def dead_links_throttle_nobody(a: Guest, b: Guest) -> None:
    # On this clock, a gets its sends done before the first is acknowledged.
    check_sharing("dead_links", a, b, ack_timeout=24, send_depth=6,
                  full_links=100, max_ring_kbytes=262144)


@ordinary
def charge_follows_use(a: Guest, b: Guest) -> None:
    check_sharing("charge_follows_use", a, b, max_user_connections=1)


@ordinary
def eviction_follows_use(a: Guest, b: Guest) -> None:
    check_sharing("eviction_follows_use", a, b)
