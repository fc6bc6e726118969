# SPDX-License-Identifier: GPL-2.0
"""What a thousand connections cost. KASAN would inflate the figures."""

import itertools
import time

from lib import Guest, drop, heal, note, parallel, test, wait_for
from lib.links import PATIENT, aliases, resources, tune
from lib.memory import KIB, available
from lib.traffic import Socket, Traffic

STEPS = 250, 1000
# A port can use only 256 GIDs, its own included, so both guests have aliases.
SOURCES, TARGETS = 25, 40

on_stock = test(kernels="stock-6.12")


class Crowd:
    """Each alias of a's talks to each of b's."""

    def __init__(self, a: Guest, b: Guest) -> None:
        self.guests = a, b
        self.traffic = Traffic(a, b)
        self.ends: list[list[Socket]] = []
        for network, guest, count in (1, a, SOURCES), (2, b, TARGETS):
            addresses = aliases(network, count)
            guest.add_addresses(addresses)
            self.ends.append([self.traffic.bind(guest, address)
                              for address in addresses])
        self.pairs = [(source, to) for to, source
                      in itertools.product(*self.ends[::-1])]

    def greet(self, pairs: slice) -> None:
        """All at once. The pairs of a target follow each other."""
        self.traffic.settle(*self.traffic.send_many(
            self.pairs[pairs], (16, 200), count=3))

    def await_links(self, count: int) -> None:
        for guest in self.guests:
            wait_for(lambda: self.traffic.links_up(guest) == count,
                     f"{count} links on {guest.name}")


@on_stock
def quiet_peers(a: Guest, b: Guest) -> None:
    tune(a, b, **PATIENT)
    crowd = Crowd(a, b)
    free = parallel(available, (a, b))
    crowd.greet(slice(STEPS[-1]))
    crowd.await_links(STEPS[-1])
    costs = [(was - now) // STEPS[-1]
             for was, now in zip(free, parallel(available, (a, b)))]
    note(f"each took {costs[0] // KIB} KiB on a, {costs[1] // KIB} KiB on b")
    assert max(costs) <= 128 * KIB

    # Any of them gets full rings when it needs them.
    stream = crowd.traffic.send(*crowd.pairs[500], (65536, 65536), count=100)
    crowd.traffic.settle(stream)
    assert any(crowd.traffic.counters(guest)["links_grown"]
               for guest in (a, b))

    crowd.traffic.finish()
    crowd.traffic.close()
    # b goes first, with every link up.
    for guest in b, a:
        start = time.monotonic()
        guest.unload_rdg()
        note(f"rmmod on {guest.name} took {time.monotonic() - start:.1f} s")
        for kind in "cm_id", "qp", "cq", "pd", "mr":
            assert resources(guest, kind) == []


@on_stock
def return_after_a_reset(a: Guest, b: Guest) -> None:
    """With default timers. The sockets watch their peers, and so redial."""
    crowd = Crowd(a, b)
    traffic = crowd.traffic
    for source in crowd.ends[0]:
        source.watch()
    traffic.both_ways(a, b, sizes=(16, 64), window=1)
    for done, total in zip((0, *STEPS), STEPS):
        crowd.greet(slice(done, total))
        crowd.await_links(total + 1)
        before = traffic.counters(a)
        traffic.longest_stall(a)
        start = time.monotonic()
        assert traffic.reset_many(a, [to.address[0] for to in crowd.ends[1][
            :total // SOURCES]]) == total
        wait_for(lambda: traffic.counters(a)["links_up"]
                 >= before["links_up"] + total, "the links to return")
        seconds, after = time.monotonic() - start, traffic.counters(a)
        failed = after["attempts_failed"] - before["attempts_failed"]
        note(f"{total} links returned in {seconds:.1f} s, after {failed} "
             "failed attempts; a bystander waited at most "
             f"{traffic.longest_stall(a):.2f} s")
        assert after["dials_paced"] > before["dials_paced"]
        assert failed < total / 4
    traffic.finish()


@test()
def silent_peers_keep_no_turn(a: Guest, b: Guest) -> None:
    """Their dials last a minute, and there are more of them than turns."""
    tune(a, b, **PATIENT)
    traffic = Traffic(a, b)
    silent = aliases(1, 40)
    b.add_addresses(silent)
    drop(b, match="ip daddr 198.18.1.0/24")
    source = traffic.bind(a)
    traffic.send_many([(source, traffic.bind(b, address))
                       for address in silent], (16, 16), count=1)
    traffic.settle(traffic.send(source, traffic.bind(b), count=1))
    wait_for(lambda: all(link["state"] != "resolving"
                         for link in a.info()["connections"]), "every turn")
    counters = traffic.counters(a)
    assert counters["dials_paced"] and counters["links_up"] == 1
    assert not counters["attempts_failed"]
    heal(b)
    traffic.finish()
