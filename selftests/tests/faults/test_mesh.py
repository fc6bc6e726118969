# SPDX-License-Identifier: GPL-2.0
"""Four guests that all send to all."""

import itertools

from lib import Guest, note, test, wait_for
from lib.links import Cables, tune
from lib.traffic import Traffic


# The second interface is unused. It lets this test share the soak's guests.
@test(guests=4, cpus=2, nics=2, drivers=("rxe", "tcp"))
def one_is_cut_off(*guests: Guest) -> None:
    *others, victim = guests
    tune(*guests, connect_timeout_ms=3000, peer_timeout_ms=600000)
    tune(*others, ack_timeout=17)
    roce = victim.driver == "rxe"
    if not roce:
        tune(*guests, keepalive_ms=500, peer_timeout_ms=8000)
    cables = Cables(*guests)
    traffic = Traffic(*guests)
    ends = {guest: [traffic.bind(guest, address) for address in
                    (guest.addr, guest.addr, guest.addr6)] for guest in guests}
    across, among = [], []
    for one, other in itertools.permutations(guests, 2):
        for source, to in (0, 0), (0, 1), (1, 0), (2, 2):
            (across if victim in (one, other) else among).append(traffic.send(
                ends[one][source], ends[other][to], burst=(1, 6), gap_ms=300))
    traffic.advance(by=5)

    before = roce and victim.hw_counter("retry_exceeded_err")
    cables.cut(victim, *others)
    wait_for(lambda: not traffic.links_up(victim), "the links to drop")
    assert not roce or victim.hw_counter("retry_exceeded_err") > before
    for guest in others:
        wait_for(lambda: traffic.counters(guest)["attempts_failed"],
                 f"{guest.name} to dial in vain")
    traffic.refresh(across)
    stopped_at = [stream.oldest for stream in across]
    traffic.advance(among, by=10)
    assert [stream.oldest for stream in across] == stopped_at

    cables.heal(victim, *others)
    traffic.advance(by=5)
    note(f"{traffic.finish()['delivered']} datagrams")
