# SPDX-License-Identifier: GPL-2.0
"""One-sided transfers and zero-copy sends, on each link and through faults."""

from lib import Guest, by_form, netem, parallel, test, wait_for
from lib.cases import AF_RDG, AF_RDS, run_cases
from lib.links import PATIENT, notice_cuts_quickly, tune
from lib.paths import FAILOVER, allow_tcp
from lib.strict import in_each_profile, profile_of, strict_test

DRIVERS = ("rxe", "siw", "tcp")
# A muted link lasts until a case ends it, and then is soon replaced.
MUTABLE = {**PATIENT, "keepalive_ms": 0, "connect_timeout_ms": 2000,
           "reconnect_max_ms": 200}
# What is left of transfer_test without its slowest cases.
QUICK = "transfer_test -T longest_transfer -T around_a_frame"


def pinned_pages(guest: Guest) -> int:
    guest.write("/proc/sys/vm/stat_refresh", 1)
    counts = dict(map(str.split, guest.read("/proc/vmstat").splitlines()))
    return (int(counts["nr_foll_pin_acquired"])
            - int(counts["nr_foll_pin_released"]))


def run_and_unpin(program: str, near: Guest, far: Guest,
                  family: int = AF_RDG) -> None:
    """Run cases, which must leave no page pinned."""
    before = {guest: pinned_pages(guest) for guest in (near, far)}
    run_cases(program, near, far, family)
    for guest, pages in before.items():
        wait_for(lambda: pinned_pages(guest) == pages,
                 f"{guest.name} to unpin its pages")


@test(drivers=DRIVERS)
def native(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    run_and_unpin(QUICK, a, b)


@test(drivers=DRIVERS)
def lengths(a: Guest, b: Guest) -> None:
    run_and_unpin("transfer_test -t longest_transfer -t around_a_frame", a, b)


@test()
def local(a: Guest) -> None:
    run_and_unpin("transfer_test", a, a)


@test()
def compat(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    run_and_unpin(QUICK.replace("_test", "_test32"), a, b)


@test(drivers=("siw", "tcp"), params={"rds_compat": 1})
def as_rds(a: Guest, b: Guest) -> None:
    """rds.interface has these cases on rxe."""
    run_and_unpin("rds_test -f one_sided", a, b, AF_RDS)


@test(drivers=DRIVERS)
def streams(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    if a.driver == "rxe":
        # A keepalive can be acknowledged just before a cut, while its answer
        # waits behind chunks. The adapter then has nothing to give up on.
        tune(a, b, peer_timeout_ms=10000)
    run_and_unpin("transfer_fault_test " + by_form(
        long="-f streams", short="-t resets"), a, b)


@test()
def damaged_packets(a: Guest, b: Guest) -> None:
    """rxe must resend READs and WRITEs, with registrations among them."""
    def signs() -> list[int]:
        return [guest.hw_counter(name) for guest in (a, b) for name in (
            "out_of_seq_request", "duplicate_request", "completer_retry_err")]

    tune(a, b, **{**PATIENT, "ack_timeout": 16})
    # What netem "reorders" is sent at once, ahead of the 2% that it delays.
    parallel(lambda guest: netem(
        guest, "loss 1% duplicate 1% delay 10ms reorder 98%"), (a, b))
    before = signs()
    run_and_unpin("transfer_fault_test -t damaged_packets_cost_no_link", a, b)
    assert all(new > old for old, new in zip(before, signs())), signs()


@test()
def black_holes(a: Guest, b: Guest) -> None:
    notice_cuts_quickly(a, b)
    run_and_unpin("transfer_fault_test -t black_hole_under_a_write "
                  "-t black_hole_under_a_read", a, b)


@test(drivers=("rxe", "siw"))
def moves(a: Guest, b: Guest) -> None:
    allow_tcp(a, b)
    tune(a, b, **FAILOVER)
    run_and_unpin("transfer_fault_test -f moves", a, b)


@test(drivers=DRIVERS)
def stuck(a: Guest, b: Guest) -> None:
    tune(a, b, **MUTABLE)
    cases = "-T device_removed_in_both_roles " * (a.driver == "tcp")
    cases += by_form(long="-f stuck", short="-t revoke_under_a_write")
    run_and_unpin(f"transfer_fault_test {cases}", a, b)


@test(drivers=DRIVERS)
def unload(a: Guest, b: Guest) -> None:
    tune(a, b, **MUTABLE)
    run_and_unpin("transfer_fault_test -t unload_with_orphans_in_flight", a, b)


@test(drivers=DRIVERS)
def restarts(a: Guest, b: Guest) -> None:
    tune(a, b, **MUTABLE)
    run_and_unpin("transfer_fault_test -t owner_restarts "
                  "-t initiator_restarts", a, b)


@in_each_profile
def strictly(a: Guest, b: Guest) -> None:
    profile = profile_of(a)
    tune(a, b, **PATIENT)
    # With few entries for a send, much of each frame is copied.
    cases = " -T zerocopy_says_when_it_copied" * (profile != "mlx5")
    if profile == "erdma":
        cases += " -T over_ipv6 -T zerocopy_gathers_over_ipv6"
    # A device that bounces gets no keys.
    run_and_unpin("KEYS=0 " * (profile == "confidential") + QUICK + cases,
                  a, b)


@strict_test("qedr")
def stuck_strictly(a: Guest, b: Guest) -> None:
    tune(a, b, **MUTABLE)
    run_and_unpin("transfer_fault_test -f stuck", a, b)
