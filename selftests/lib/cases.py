# SPDX-License-Identifier: GPL-2.0
"""Running the programs of guest/cases/, with a puppet for their far ends."""

import re

from .faults import TCP_PORT, drop, heal
from .guest import Guest, Params
from .report import note
from .suites import kselftest
from .watch import parallel

AF_RDG = 18
AF_RDS = 21
PUPPET_PORT = 7000

# The far ends' addresses when one guest holds both ends.
ALIAS = "198.18.1.1"
ALIAS6 = "2001:db8::1:1"


class Host:
    """What a case can ask for with ask_host()."""

    def __init__(self, near: Guest, far: Guest, params: Params) -> None:
        self._near = near
        self._far = far
        self._params = params
        self._faulty: list[Guest] = []

    def answer(self, request: str) -> int:
        action, *arguments = request.split()
        return getattr(self, action)(*map(int, arguments)) or 0

    def _deafen(self, guest: Guest, match: str = "") -> None:
        self._faulty.append(guest)
        if guest.driver == "siw":
            # Debian's nft wrongly merges plain inequalities of both ports.
            spared = f"{{ {PUPPET_PORT}, {TCP_PORT} }}"
            match += f" tcp sport != {spared} tcp dport != {spared}"
        drop(guest, match=match)

    def mute_far(self) -> None:
        self._deafen(self._near)

    def mute_near(self) -> None:
        self._deafen(self._far)

    def mute_both(self) -> None:
        parallel(self._deafen, (self._near, self._far))

    def lose_long_packets_to_far(self) -> None:
        self._deafen(self._far, "meta length > 1500")

    def lose_long_packets_to_near(self) -> None:
        self._deafen(self._near, "meta length > 1500")

    def replace_near_device(self) -> None:
        # No handshake may arrive meanwhile; see Cables.without_device().
        self.mute_far()
        self._near.delete_device()
        self._near.add_device()

    def end_muted_link(self) -> None:
        """RoCE gives up by itself, but TCP would resend for many minutes."""
        if self._near.driver != "rxe":
            self._near.run(f"rdg reset {self._far.addr}")

    def block_class(self, traffic_class: int) -> None:
        self._faulty.append(self._far)
        drop(self._far, match=f"ip dscp {traffic_class >> 2}")

    def count_blocked(self) -> int:
        rules = self._far.run("nft list chain inet harness faults").stdout
        return sum(map(int, re.findall(r"packets (\d+)", rules)))

    def heal(self) -> None:
        heal(*self._faulty)
        self._faulty.clear()

    def load_near(self) -> None:
        self._near.load_rdg(**self._params)
        without_keepalives(self._near)

    def reload_far(self) -> None:
        self._far.unload_rdg()
        self._far.load_rdg(**self._params)
        without_keepalives(self._far)


def without_keepalives(*guests: Guest) -> None:
    """Let a muted link last until something is sent on it."""
    for guest in guests:
        guest.sysctl("net.rdg.keepalive_ms", 0)


def run_cases(program: str, near: Guest, far: Guest, family: int = AF_RDG,
              params: Params = {}, directory: str = "") -> None:
    """Run a program in near. If far is the same guest, delivery is local.

    params are for loading the module again. The program and its puppet come
    from directory, or else from the PATH.
    """
    settings = {"FAMILY": family, "NEAR": near.addr, "NEAR6": near.addr6,
                "FAR": far.addr, "FAR6": far.addr6, "DEVICE": near.device,
                "MODULE": f"{near.modules}/rdg.ko",
                "KEYS": int(far is not near and near.driver != "tcp")}
    if far is near:
        near.add_addresses([ALIAS, ALIAS6])
        settings |= {"FAR": ALIAS, "FAR6": ALIAS6, "DEVICE": ""}
    environment = " ".join(f"{name}={settings[name]}" for name in settings)
    prefix = f"{environment} {directory}/" if directory else f"{environment} "

    puppet = far.spawn(f"{prefix}puppet")
    puppet.expect("listening")
    try:
        kselftest(near, f"{prefix}{program}",
                  answer=Host(near, far, params).answer)
    finally:
        if puppet.stderr:
            note(f"the puppet said:\n{puppet.stderr}")


def can_make_socket(guest: Guest, family: int) -> bool:
    """Whether an ordinary user gets a socket of that family."""
    case = guest.run(f"FAMILY={family} socket_test -t socket_unprivileged",
                     check=False)
    assert ("Address family not supported" in case.output
            if case.status else "pass:1" in case.output), case.describe()
    return not case.status
