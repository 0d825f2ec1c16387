"""Guided runs against unguided ones: the lines that they reach, and the time to each known bug."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.known_bugs import BUGS, CORE_SECONDS, SEEDS, core_seconds
from benchmarks.measuring import Measured, Setting, fuzz

LINES_CORE_SECONDS = 300
_ARMS = {"unguided": (), "guided": ("--guided",)}


def _measure(setting: Setting, *options: object) -> Measured:
    """Under `coverage`, so that both arms count their lines and pay alike for it."""
    measured = fuzz(setting, *options, command="coverage")
    return replace(measured, report=measured.report["runs"][0] | {"lines": measured.report["lines_reached"]})


def _side_by_side(setting: Setting, budget: int, *options: str) -> list[list[Measured]]:
    """Each arm's run of each seed. The arms run at the same time, so that a busy machine slows both."""
    half = replace(setting, jobs=max(1, setting.jobs // len(_ARMS)))
    _measure(half, "--cases", 1, "--seed", 0)  # neither arm should start late for reading the line tables
    arms: list[list[Measured]] = [[] for _ in _ARMS]
    with ThreadPoolExecutor(len(_ARMS)) as threads:
        for seed in SEEDS:
            common = ("--seed", seed, "--time", budget / half.jobs, *options)
            started = [threads.submit(_measure, half, *common, *own) for own in _ARMS.values()]
            for arm, run in zip(arms, started, strict=True):
                arm.append(run.result())
    return arms


def _compared(values: Sequence[Sequence[float]]) -> str:
    shown = (", ".join(f"{each:.0f}" if each < math.inf else "-" for each in arm) for arm in values)
    return "; ".join(f"{name} {text}" for name, text in zip(_ARMS, shown, strict=True))


def lines(setting: Setting, budget: int | None) -> Iterator[tuple[str, str]]:
    """With the shipped corpus, so that little of the time goes on shrinking."""
    arms = _side_by_side(setting, budget or LINES_CORE_SECONDS)
    yield "cases", _compared([[run.cases for run in arm] for arm in arms])
    yield "lines reached", _compared([[run.report["lines"] for run in arm] for arm in arms])


def figures(setting: Setting, builds: dict[str, str], budget: int | None) -> Iterator[tuple[str, str]]:
    """One value for each seed. `budget` is the core-seconds of each run."""
    yield from lines(setting, budget)
    for release, usual in CORE_SECONDS.items():
        chosen = replace(setting, triton=builds.get(release, release), target="sm90")
        arms = _side_by_side(chosen, budget or usual, "--ignore-known")
        yield f"cases ({release})", _compared([[run.cases for run in arm] for arm in arms])
        yield f"lines reached ({release})", _compared([[run.report["lines"] for run in arm] for arm in arms])
        for bug in (each for each in BUGS if each.release == release):
            yield (
                f"{bug.name} ({release})",
                _compared([[core_seconds(bug, run, builds) for run in arm] for arm in arms]),
            )
