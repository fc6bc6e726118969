# SPDX-License-Identifier: GPL-2.0
"""The TOS byte of each lane's packets, as seen on the wire."""

from lib import Guest, parallel, test
from lib.links import PATIENT, aliases, tune
from lib.topology import TosWatch

LANE_TOS = "/proc/sys/net/rdg/lane_tos"


class Wire:
    """Gives each ping an address of its own, and so a link of its own."""

    def __init__(self, a: Guest, b: Guest) -> None:
        tune(a, b, **PATIENT, ring_depth=4, frame_size=4096)
        self._dialler = a
        self._addresses = aliases(1, 12)
        b.add_addresses(self._addresses)
        self._watches = parallel(TosWatch, (a, b))

    def check(self, expected: dict[int, int]) -> None:
        """Each lane's packets, both ways, must all have the TOS given."""
        found = {}
        for lane in expected:
            address = self._addresses.pop()
            self._dialler.run(f"rdg ping -c 1 -W 0 --lane {lane} {address}")
            found[lane] = parallel(lambda watch: watch.seen(address),
                                   self._watches)
        assert found == {lane: [{tos}, {tos}]
                         for lane, tos in expected.items()}, found


def set_default_tos(guest: Guest, tos: int) -> None:
    """The setting outlasts its directory, and goes with the device."""
    top = "/sys/kernel/config"
    device = f"{top}/rdma_cm/{guest.device}"
    guest.run(f"mount -t configfs none {top} && mkdir {device} && "
              f"echo {tos} >{device}/ports/1/default_roce_tos && "
              f"rmdir {device} && umount {top}")


@test()
def no_ecn_bits(a: Guest, b: Guest) -> None:
    """A lane's upper six bits are its DSCP, and the lower two go nowhere."""
    Wire(a, b).check({0: 0, 1: 0, 2: 0, 3: 0, 4: 4, 0x23: 0x20, 0xff: 0xfc})


# The debug kernel has no configfs.
@test(kernels="stock-6.12")
def default_tos_is_kept(a: Guest, b: Guest) -> None:
    wire = Wire(a, b)
    # DSCP 26, and capable of ECN, which is the administrator's to say.
    parallel(lambda guest: set_default_tos(guest, 106), (a, b))
    wire.check({0: 106, 1: 106, 3: 106, 0x23: 0x20})


@test()
def tos_by_lane(a: Guest, b: Guest) -> None:
    def configure(text: str) -> None:
        parallel(lambda guest: guest.write(LANE_TOS, f"{text}\n"), (a, b))

    wire = Wire(a, b)
    assert not a.read(LANE_TOS)
    configure("1:104 2:0x68 35:8")
    wire.check({1: 104, 2: 104, 35: 8, 3: 0, 0x43: 0x40})

    setting = a.read(LANE_TOS)
    assert len(setting.split()) == 3, setting
    for text in ("1:105", "1:2", "1:32 2:3", "1:32 2", "1:", ":32", "1:x",
                 "1:32x", "1:32:8", "256:32", "1:256", "-1:32"):
        echo = a.run(f"/bin/echo '{text}' >{LANE_TOS}", check=False)
        assert "Invalid argument" in echo.stderr, (text, echo.stderr)
        assert a.read(LANE_TOS) == setting, text
    wire.check({1: 104})

    # What it shows can be written back, and a list replaces the last.
    configure(setting)
    assert a.read(LANE_TOS) == setting
    configure("2:32")
    wire.check({1: 0, 2: 32})

    configure("")
    assert not a.read(LANE_TOS)
    wire.check({2: 0, 35: 0x20})
