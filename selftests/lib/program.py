# SPDX-License-Identifier: GPL-2.0
"""The rdg program on the host, where it reads files and needs no module."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .guest import Guest
from .watch import TIMEOUT, Failure, parallel
from .workspace import TOP

PROGRAM = Path(os.environ.get("O") or TOP / "build").resolve() / "rdg"


def rdg(command: str, *snapshots: Any, status: int | None = 0,
        program: Path = PROGRAM) -> subprocess.CompletedProcess[str]:
    """Run a command on snapshots, parsed or as bytes, saved as N.json."""
    names = [f"{n + 1}.json" for n in range(len(snapshots))]
    with tempfile.TemporaryDirectory() as directory:
        for name, snapshot in zip(names, snapshots):
            Path(directory, name).write_bytes(
                snapshot if isinstance(snapshot, bytes)
                else json.dumps(snapshot, indent=2).encode())
        done = subprocess.run([program, *command.split(), *names],
                              cwd=directory, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=TIMEOUT)
    if status is not None and done.returncode != status:
        raise Failure(f"rdg {command} exited with {done.returncode}:\n"
                      f"{done.stdout}{done.stderr}")
    return done


def snapshots(*guests: Guest) -> list[Any]:
    return parallel(lambda guest: json.loads(guest.run("rdg snapshot").stdout),
                    guests)


def why(expected: str, *files: Any, options: str = "",
        program: Path = PROGRAM) -> Any:
    """The diagnosis, which must have exactly the expected ids of findings."""
    command = f"why {options}"
    diagnosis = json.loads(rdg(f"{command} --json", *files, status=None,
                               program=program).stdout or "{}")
    found = [finding["id"] for finding in diagnosis.get("findings", ())]
    diagnosis["text"] = rdg(command, *files, status=int(bool(found)),
                            program=program).stdout
    if found != expected.split():
        raise Failure(f"expected [{expected}], but:\n{diagnosis['text']}")
    # Without the line breaks, for searching.
    diagnosis["words"] = " ".join(diagnosis["text"].split())
    return diagnosis


def promtool(*arguments: str, stdin: str = "") -> None:
    """Run promtool, which must have no complaint."""
    program = subprocess.run([TOP / "scripts/promtool.sh"], check=True,
                             stdout=subprocess.PIPE, text=True).stdout.strip()
    done = subprocess.run([program, *arguments], input=stdin,
                          capture_output=True, text=True)
    if done.returncode or done.stderr:
        raise Failure(f"promtool: {done.stdout}{done.stderr}")


def check_metrics(metrics: str) -> dict[str, float]:
    """The samples, once promtool has accepted them."""
    promtool("check", "metrics", stdin=metrics)
    return {series: float(value) for line in metrics.splitlines()
            if not line.startswith("#")
            for series, value in [line.rsplit(" ", 1)]}


def is_plain(text: str) -> bool:
    """Whether a terminal would show all of it, and obey none of it."""
    return text.isascii() and text.replace("\n", "").isprintable()
