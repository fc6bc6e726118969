# SPDX-License-Identifier: GPL-2.0
"""rdg's ordinary work, under the limits and habits of each adapter."""

from lib import Guest, wait_for
from lib.cases import run_cases
from lib.links import (PATIENT, Cables, connection, is_cut,
                       notice_cuts_quickly, tune)
from lib.strict import get, in_each_profile, profile_of
from lib.traffic import Traffic

KIB = 1024
# The frame and the receive window that Documentation/adapters.rst gives.
SIZES = {
    "mlx5": (32 * KIB, 1024 * KIB),
    "irdma": (12 * KIB, 1032 * KIB),
    "bnxt_re": (24 * KIB, 1032 * KIB),
    "qedr": (16 * KIB, 1024 * KIB),
    "erdma": (4 * KIB, 1024 * KIB),
    "confidential": (32 * KIB, 1024 * KIB),
}


@in_each_profile
def sockets(a: Guest, b: Guest) -> None:
    # See habits.ipv6_on_another_device.
    run_cases("socket_test" + " -T ipv6" * (profile_of(a) == "erdma"), a, b)


@in_each_profile
def cut(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    cables = Cables(a, b)
    traffic = Traffic(a, b)
    traffic.both_ways(a, b, sizes=(0, 70000), window=4)

    def noticed() -> bool:
        return any(is_cut(near, drop["cause"])
                   for near, far in ((a, b), (b, a))
                   for drop in connection(near, far)["history"])

    traffic.advance()
    cables.cut(a, b)
    wait_for(lambda: not traffic.links_up(a), "the link to drop")
    wait_for(lambda: traffic.counters(a)["attempts_failed"], "a dial to fail")
    assert noticed()
    cables.heal(a, b)
    traffic.advance(by=5)
    traffic.finish()
    assert traffic.counters(a)["tx_retransmits"]


@in_each_profile
def failed_dial(a: Guest, b: Guest) -> None:
    """A queue pair is refused, and the next one still gets its full size."""
    profile = profile_of(a)
    tune(a, **PATIENT)
    b.unload_rdg()
    traffic = Traffic(a)
    stream = traffic.send(traffic.bind(a), (b.addr, 4000), (16, 16), 1)
    wait_for(lambda: traffic.counters(a)["attempts_failed"] >= 3, "refusals")
    reset = a.driver == "siw" and profile in ("irdma", "qedr")
    error = connection(a, b)["last_error"]
    assert error["cause"] == ("connect_reset" if reset else "no_listener")

    b.load_rdg(strict=profile)
    traffic.settle(stream)
    link = connection(a, b)
    assert (link["frame_size"],
            link["frame_size"] * link["ring_depth"]) == SIZES[profile], link
    # Each of these would be a line in the log, and only the first link tries.
    assert get(a, "inline_refusals") == (profile == "irdma")
    assert bool(traffic.counters(a)["tx_inline_frames"]) == (
        profile != "bnxt_re")


@in_each_profile
def unload(a: Guest, b: Guest) -> None:
    """With frames in flight, and pages lent to unread datagrams."""
    tune(a, b, **PATIENT)
    cables = Cables(a, b)
    traffic = Traffic(a, b)
    near, far = traffic.bind(a), traffic.bind(b)
    near.pause()
    traffic.settle(traffic.send(far, near, (30000, 60000), count=4))
    cables.cut(a, b)
    traffic.send(near, far, (30000, 60000), count=8)
    wait_for(lambda: connection(a, b)["unacked_datagrams"], "frames to leave")
    assert get(a, "mapped_bytes")
    # strict_test() does the unloading, and then looks for leaked mappings.
