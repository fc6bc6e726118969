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
    # A short run seldom finds this by itself: two datagrams for a port that
    # has room for one, a read, and then the grant.
    start = PROGRAMS / "grant.input"
    start.write_bytes(bytes.fromhex("0002 0000010100 0000020100 0b00 05"))
    # Compared values include addresses, which would make each run different.
    missed = fuzz("engine", 150_000, "-max_len=512", "-use_cmp=0",
                  f"-seed_inputs={start}")
    assert not {name for name in missed
                if re.match("rdg_(engine|tx|rx|marks|rcvbuf)", name)}


@test()
def simulation() -> None:
    build()
    note(run(PROGRAMS / "simulate", "1", "2000"))
