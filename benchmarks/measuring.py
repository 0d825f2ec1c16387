"""Runs a command, and measures it with all the processes that it starts."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Entry

MIB = 1 << 20
_SAMPLE_SECONDS = 0.5
_SAMPLES_TO_A_LOOK = 20  # at the corpus


@dataclass(frozen=True)
class Setting:
    target: str
    triton: str | None
    engine: str
    jobs: int
    seed: int = 1  # the first of those that a benchmark uses
    checkout: Path | None = None  # of another layoutfuzz, to run in place of this one

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + 3)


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


def fuzz(
    setting: Setting, *options: object, command: str = "run", until: Callable[[list[Entry]], bool] | None = None
) -> Measured:
    """The run is stopped as soon as its entries satisfy `until`."""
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
            [sys.executable, "-m", "layoutfuzz", command, *map(str, given)],
            stdout=subprocess.DEVNULL,
            cwd=setting.checkout,
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            memory.append(_resident(process.pid))
            time.sleep(_SAMPLE_SECONDS)
            if until and len(memory) % _SAMPLES_TO_A_LOOK == 0 and until(_entries(Path(folder, "corpus"))):
                process.send_signal(signal.SIGINT)
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        if process.returncode not in (ExitStatus.OK, ExitStatus.NEW_FAILURE, *[ExitStatus.INTERRUPTED] * bool(until)):
            raise SystemExit(f"layoutfuzz {command} ended with status {process.returncode}")
        entries = {entry.id: entry for entry in _entries(Path(folder, "corpus"))}
        return Measured(json.loads(report.read_text()), entries, started, ended[2].ru_utime + ended[2].ru_stime, memory)


def _entries(folder: Path) -> list[Entry]:
    return [saved.entry for saved in corpus.load([folder]).entries]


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
