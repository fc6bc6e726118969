# SPDX-License-Identifier: GPL-2.0
"""Checked transfers among guests. guest/tools/traffic/ is the other end.

Each guest lends every other a region, which that one writes and reads while
both check the bytes. Each also lends two counters, to which all guests add.
"""

import collections
import errno
import itertools
from typing import Callable, Sequence

from .guest import Guest
from .ledger import Borrower, audit_counter
from .traffic import Socket, Traffic
from .watch import Failure, Timeout, parallel, wait_for

# The longest transfers then have three chunks.
REGION_BYTES = 600000
# Adds to the second counter can time out, and leave its value in doubt.
COUNTER_DEADLINES_MS = 0, 2000
# The longest pauses before a step of a round, and before a burst of adds.
STEP_GAP_MS = 700
ADD_GAP_MS = 2000
# How a transfer can fail once its lender has gone.
EXCUSED = errno.ENOENT, errno.ECONNRESET, errno.ECONNREFUSED


class Loan:
    """A region. One that has no bytes after its word is a counter."""

    def __init__(self, socket: Socket, id: int, size: int,
                 deadline_ms: int = 0) -> None:
        self.socket = socket
        self.id = id
        self.size = size
        self.deadline_ms = deadline_ms
        self.cookie = socket.program.ask("lend", socket.index, id, size)
        self.borrowers: list[Borrower] = []
        # Its word when it was revoked.
        self.last_value: int | None = None

    def revoke(self) -> None:
        self.last_value = self.socket.program.ask(
            "revoke", self.socket.index, self.id)


class Sharing:
    """One guest at a time may leave and join again."""

    def __init__(self, traffic: Traffic, seed: int) -> None:
        self._traffic = traffic
        self._ids = itertools.count(seed)
        self._lenders: dict[Guest, Socket] = {}
        self._loans: list[Loan] = []
        # Those whose program has yet to give its last account.
        self._running: dict[Borrower, Socket] = {}

    def _lent_by(self, guest: Guest) -> list[Loan]:
        return [loan for loan in self._loans
                if loan.socket is self._lenders[guest]]

    def _lend(self, guest: Guest, size: int, deadline_ms: int = 0) -> Loan:
        loan = Loan(self._lenders[guest], next(self._ids), size, deadline_ms)
        self._loans.append(loan)
        return loan

    def _borrow(self, guest: Guest, loan: Loan) -> None:
        socket = self._traffic.bind(guest, deadline_ms=loan.deadline_ms)
        socket.program.ask(
            "borrow", socket.index, *loan.socket.address, loan.id, loan.size,
            loan.cookie, 1000 * (STEP_GAP_MS if loan.size else ADD_GAP_MS))
        borrower = Borrower(loan.id, socket.address, loan.socket.address)
        loan.borrowers.append(borrower)
        self._running[borrower] = socket

    def join(self, guest: Guest) -> None:
        """Start the transfers to and from a guest, and within it."""
        peers = list(self._lenders)
        self._lenders[guest] = self._traffic.bind(guest)
        for deadline_ms in COUNTER_DEADLINES_MS:
            self._borrow(guest, self._lend(guest, 0, deadline_ms))
        for peer in peers:
            for lender, user in (guest, peer), (peer, guest):
                counters = [loan for loan in self._lent_by(lender)
                            if not loan.size]
                for loan in *counters, self._lend(lender, REGION_BYTES):
                    self._borrow(user, loan)

    def _refresh(self, borrowers: Sequence[Borrower],
                 in_full: bool = False) -> None:
        def ask(guest: Guest) -> None:
            program = self._lenders[guest].program
            own = [each for each in borrowers
                   if self._running[each].program is program]
            program.check()
            for borrower, account in zip(own, program.ask_all(
                    [("borrowed", self._running[each].index, int(in_full))
                     for each in own])):
                borrower.update(account)

        parallel(ask, list(self._lenders))
        for borrower in borrowers:
            if borrower.error and not (borrower.lender_left
                                       and borrower.error in EXCUSED):
                raise Failure(f"nothing explains the failure of {borrower}")

    def _wait(self, borrowers: Sequence[Borrower],
              done: Callable[[Borrower], bool], what: str) -> None:
        waiting = list(borrowers)

        def probe() -> bool:
            self._refresh(waiting)
            waiting[:] = [each for each in waiting if not done(each)]
            return not waiting

        try:
            wait_for(probe, what)
        except Timeout as timeout:
            raise Timeout("\n".join(map(str, [
                timeout, *waiting, *self._traffic.states()]))) from None

    def advance(self) -> None:
        """Wait for another round or add of each that still has its lender."""
        chosen = [each for each in self._running if not each.lender_left]
        self._refresh(chosen)
        before = {each: each.rounds for each in chosen}
        self._wait(chosen, lambda each: each.rounds > before[each],
                   "transfers to flow")

    def stop(self, *guests: Guest) -> None:
        """End these guests' own transfers, and take their last accounts."""
        programs = [self._lenders[guest].program for guest in guests]
        own = [borrower for borrower, socket in self._running.items()
               if socket.program in programs]
        for program in programs:
            program.stop()
        self._wait(own, lambda each: not each.pending, "every completion")
        self._refresh(own, in_full=True)
        for borrower in own:
            del self._running[borrower]

    def leave(self, guest: Guest) -> None:
        """Revoke a stopped guest's regions, whoever is still using them."""
        # A failure from before now has no excuse.
        self._refresh(list(self._running))
        for loan in self._lent_by(guest):
            for borrower in loan.borrowers:
                borrower.lender_left = True
            loan.revoke()
        del self._lenders[guest]

    def finish(self) -> collections.Counter[str]:
        """End all transfers, check every counter, and return the totals."""
        self.stop(*self._lenders)
        for guest in list(self._lenders):
            self.leave(guest)

        totals: collections.Counter[str] = collections.Counter()
        for loan in self._loans:
            assert loan.last_value is not None
            if not loan.size:
                totals += audit_counter(loan.last_value, loan.borrowers)
                continue
            for borrower in loan.borrowers:
                totals["rounds of write, swap and read"] += borrower.rounds
                totals["bytes checked"] += borrower.moved
        return totals
