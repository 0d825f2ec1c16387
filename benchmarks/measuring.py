"""Runs a command, and measures it with all the processes that it starts."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Entry

MIB = 1 << 20
_SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Setting:
    target: str
    triton: str | None
    engine: str
    jobs: int


@dataclass(frozen=True)
class Measured:
    report: dict[str, Any]
    entries: dict[str, Entry]  # by id
    started: float  # by the wall clock
    cpu_seconds: float
    memory: list[list[int]]  # at each sample, the resident bytes of each process

    @property
    def cases(self) -> int:
        return int(sum(self.report["counts"].values()))

    @property
    def core_seconds(self) -> float:
        """Of the cores that it was given, busy or not, with start-up left out."""
        return float(self.report["seconds"] * self.report["jobs"])


def fuzz(setting: Setting, *options: object, command: str = "run") -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        given = ["--target", setting.target, "--engine", setting.engine, "--jobs", setting.jobs, *options]
        given += [
            "--corpus",
            Path(folder, "corpus"),
            "--json",
            report,
            *["--triton", setting.triton] * bool(setting.triton),
        ]
        started, memory = time.time(), []
        process = subprocess.Popen(
            [sys.executable, "-m", "layoutfuzz", command, *map(str, given)], stdout=subprocess.DEVNULL
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            memory.append(_resident(process.pid))
            time.sleep(_SAMPLE_SECONDS)
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        if process.returncode not in (0, 1):
            raise SystemExit(f"layoutfuzz {command} ended with status {process.returncode}")
        entries = {saved.entry.id: saved.entry for saved in corpus.load([Path(folder, "corpus")]).entries}
        return Measured(json.loads(report.read_text()), entries, started, ended[2].ru_utime + ended[2].ru_stime, memory)


def _resident(root: int) -> list[int]:
    parents, sizes = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            fields, pid = path.read_text().rpartition(")")[2].split(), int(path.parent.name)
            parents[pid], sizes[pid] = int(fields[1]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    family = [root]
    for pid in family:
        family += [child for child, parent in parents.items() if parent == pid]
    return [sizes[pid] for pid in family if pid in sizes]
