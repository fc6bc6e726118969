# SPDX-License-Identifier: GPL-2.0
"""A short, seeded share of `make fuzz`, on the host and without guests."""

import functools
import os
import re
import subprocess
from pathlib import Path

from lib import TOP, Failure, note, test

BUILD = Path(os.environ.get("O") or TOP / "build").resolve()
PROGRAMS = BUILD / "fuzz"


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, errors="replace",
                          stderr=subprocess.STDOUT, timeout=600)
    if done.returncode:
        raise Failure("\n".join([" ".join(map(str, command)),
                                 *done.stdout.splitlines()[-60:]]))
    return done.stdout


@functools.cache
def build() -> None:
    run(TOP / "scripts/deps.sh", "fuzz")
    run("make", "-s", "-C", TOP / "selftests/fuzz", f"O={BUILD}")


def fuzz(name: str, runs: int, *options: str) -> set[str]:
    """Return the functions of the protocol that no input reached."""
    build()
    output = run(PROGRAMS / f"fuzz_{name}", "-seed=1", f"-runs={runs}",
                 f"-artifact_prefix={PROGRAMS}/", "-print_coverage=1",
                 "-print_funcs=0", *options)
    assert f"Done {runs} runs" in output
    assert re.search(r"^COVERED_FUNC", output, re.MULTILINE)
    return set(re.findall(r"^UNCOVERED_FUNC: .* (rdg_\w+) ", output,
                          re.MULTILINE))


@test()
def handshake() -> None:
    missed = fuzz("handshake", 500_000, "-max_len=80")
    assert not {name for name in missed
                if re.match("rdg_(hello_(en|de)code|handshake_|session_)",
                            name)}


@test()
def stream() -> None:
    missed = fuzz("stream", 20_000, "-max_len=64")
    assert not {name for name in missed if name.startswith("rdg_stream_")}


@test()
def dial() -> None:
    missed = fuzz("dial", 200_000, "-max_len=200", "-use_cmp=0")
    assert not {name for name in missed
                if re.match("rdg_(dial|state)_", name)}


@test()
def engine() -> None:
    build()
    # A short run seldom finds these by itself.
    stories = {
        # Two datagrams for a port with room for one, a read, and the grant.
        "grant": "0002 0000010100 0000020100 0b00 05",
        # A datagram of ours is refused, and sent again under a grant.
        "metered": "0800 05 0002 06000000 0700c8 05",
        # On a link with keys, each side makes a write and an addition.
        "keys": "1d00 090200 0903 e6 0003 0d0000 0c00020000 0e0001 e6"
                "0002 0d0000 0c0003000000 e6 0c20",
    }
    starts = []
    for name, story in stories.items():
        start = PROGRAMS / f"{name}.input"
        start.write_bytes(bytes.fromhex(story))
        starts.append(str(start))
    # Compared values include addresses, which would make each run different.
    missed = fuzz("engine", 150_000, "-max_len=512", "-use_cmp=0",
                  "-seed_inputs=" + ",".join(starts))
    assert not {name for name in missed
                if re.match("rdg_(engine|tx|rx|marks|rcvbuf|transfer|initiator"
                            "|target|chunk|operands|pack)", name)}


@test()
def simulation() -> None:
    build()
    note(run(PROGRAMS / "simulate", "1", "2000"))
