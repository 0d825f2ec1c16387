"""How quickly the command starts, and how much memory a long run takes."""

import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.measuring import MIB, Measured, Setting, fuzz
from layoutfuzz.campaign.settings import DEFAULT_SECONDS

_REPEATS = 5
_END_SAMPLES = slice(-64, -4)  # half a minute, in which each compiler worker is replaced several times


def _help_seconds() -> float:
    start = time.monotonic()
    subprocess.run([sys.executable, "-m", "layoutfuzz", "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def start_up(setting: Setting) -> Iterator[tuple[str, str]]:
    runs = [fuzz(setting, "--seed", seed, "--cases", setting.jobs) for seed in range(_REPEATS)]
    yield "to the first checked case", f"{median(run.report['first_checked'] - run.started for run in runs):.1f} s"
    yield "--help", f"{median(_help_seconds() for _ in range(_REPEATS)):.2f} s"


def _at_end(run: Measured) -> float:
    return median(map(sum, run.memory[_END_SAMPLES])) / MIB


def memory(setting: Setting) -> Iterator[tuple[str, str]]:
    short, long = (fuzz(setting, "--seed", 1, "--time", times * DEFAULT_SECONDS) for times in (1, 10))
    growth = f"{100 * (_at_end(long) / _at_end(short) - 1):+.0f}%"
    yield (
        "resident memory of all processes",
        f"{_at_end(short):.0f} MiB, and {_at_end(long):.0f} ten times later: {growth}",
    )
    yield "most in one process", f"{max(max(sample, default=0) for sample in long.memory) / MIB:.0f} MiB"
    yield "most for each job", f"{max(map(sum, long.memory)) / setting.jobs / MIB:.0f} MiB, with the driver and servers"
