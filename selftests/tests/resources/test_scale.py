# SPDX-License-Identifier: GPL-2.0
"""What many connections cost. KASAN would inflate the figures."""

import itertools
import time

from lib import Guest, note, parallel, test
from lib.links import PATIENT, aliases, resources, tune
from lib.memory import KIB, MIB, available
from lib.traffic import Traffic

STEPS = 25, 128, 256


@test(kernels=("stock-6.1", "stock-6.12"))
def many_connections(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    # A port can use only 256 GIDs, its own included, so both have aliases.
    ends = []
    for network, guest in enumerate((a, b), 1):
        addresses = aliases(network, 16)
        guest.add_addresses(addresses)
        ends.append([traffic.bind(guest, address) for address in addresses])
    pairs = list(itertools.product(*ends))

    free = parallel(available, (a, b))
    costs = []
    for done, total in zip((0, *STEPS), STEPS):
        start = time.monotonic()
        traffic.settle(*(traffic.send(source, to, (0, 5000), count=2)
                         for source, to in pairs[done:total]))
        each_ms = (time.monotonic() - start) * 1000 / (total - done)
        assert parallel(traffic.links_up, (a, b)) == [total, total]
        before, free = free, parallel(available, (a, b))
        costs.append([(was - now) // (total - done)
                      for was, now in zip(before, free)])
        note(f"up to {total}: each took {each_ms:.0f} ms, "
             f"{costs[-1][0] // KIB} KiB on a, {costs[-1][1] // KIB} KiB on b")
    for side in zip(*costs):
        assert max(side) <= 1.5 * MIB
        assert max(side) <= 1.15 * min(side)

    traffic.finish()
    traffic.close()
    assert len(resources(b, "qp")) == STEPS[-1]
    # b goes first, with every link up.
    for guest in b, a:
        start = time.monotonic()
        guest.unload_rdg()
        note(f"rmmod on {guest.name} took {time.monotonic() - start:.1f} s")
        for kind in "cm_id", "qp", "cq", "pd", "mr":
            assert resources(guest, kind) == []
