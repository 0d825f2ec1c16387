"""Guided runs against unguided ones: the lines that they reach, and the time to each known bug."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.known_bugs import BUGS, CORE_SECONDS, SEEDS, core_seconds
from benchmarks.measuring import Measured, Setting, fuzz

_ARMS = {"unguided": (), "guided": ("--guided",)}


def _measure(setting: Setting, *options: object) -> Measured:
    """Under `coverage`, so that both arms count their lines and pay alike for it."""
    measured = fuzz(setting, *options, "--ignore-known", command="coverage")
    return replace(measured, report=measured.report["runs"][0] | {"lines": measured.report["lines_reached"]})


def _side_by_side(setting: Setting, seed: int, seconds: float) -> list[Measured]:
    """At the same time, so that whatever else the machine does slows both."""
    with ThreadPoolExecutor(len(_ARMS)) as threads:
        return list(threads.map(lambda arm: _measure(setting, "--seed", seed, "--time", seconds, *arm), _ARMS.values()))


def _compared(values: Sequence[Sequence[float]]) -> str:
    shown = (", ".join(f"{each:.0f}" if each < math.inf else "-" for each in arm) for arm in values)
    return "; ".join(f"{name} {text}" for name, text in zip(_ARMS, shown, strict=True))


def figures(setting: Setting, builds: dict[str, str], budget: int | None) -> Iterator[tuple[str, str]]:
    """One value for each seed. `budget` is the core-seconds of each run."""
    for release, usual in CORE_SECONDS.items():
        chosen = replace(setting, triton=builds.get(release, release), target="sm90", jobs=max(1, setting.jobs // 2))
        _measure(chosen, "--cases", 1, "--seed", 0)  # neither arm should start late for reading the line tables
        arms = list(zip(*(_side_by_side(chosen, seed, (budget or usual) / chosen.jobs) for seed in SEEDS), strict=True))
        yield f"cases ({release})", _compared([[run.cases for run in arm] for arm in arms])
        yield f"lines reached ({release})", _compared([[run.report["lines"] for run in arm] for arm in arms])
        for bug in (each for each in BUGS if each.release == release):
            yield (
                f"{bug.name} ({release})",
                _compared([[core_seconds(bug, run, builds) for run in arm] for arm in arms]),
            )
