"""Guided runs against unguided ones: the lines that they reach, and the bugs that they meet."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.measuring import Measured, Setting, fuzz

CORE_SECONDS = 180
_ARMS = {"unguided": (), "guided": ("--guided",)}
_FIGURES: dict[str, Callable[[Measured], int]] = {
    "cases": lambda run: run.cases,
    "lines reached": lambda run: run.report["lines"],
    "bugs met": lambda run: len({finding["title"] for finding in run.report["findings"]}),
}


def _measure(setting: Setting, *options: object) -> Measured:
    """Under `coverage`, so that both arms count their lines and pay alike for it."""
    measured = fuzz(setting, *options, command="coverage")
    return replace(measured, report=measured.report["runs"][0] | {"lines": measured.report["lines_reached"]})


def _side_by_side(setting: Setting, budget: int, *options: str) -> list[list[Measured]]:
    """Each arm's run of each seed. The arms run at the same time, so that a busy machine slows both."""
    half = replace(setting, jobs=max(1, setting.jobs // len(_ARMS)))
    _measure(half, "--cases", 1, "--seed", 0, *options)  # so that neither arm waits for the line tables
    arms: list[list[Measured]] = [[] for _ in _ARMS]
    with ThreadPoolExecutor(len(_ARMS)) as threads:
        for seed in setting.seeds:
            common = ("--seed", seed, "--time", budget / half.jobs, *options)
            started = [threads.submit(_measure, half, *common, *own) for own in _ARMS.values()]
            for arm, run in zip(arms, started, strict=True):
                arm.append(run.result())
    return arms


def figures(setting: Setting, budget: int | None) -> Iterator[tuple[str, str]]:
    """One value for each seed. The shipped corpus is known, so that little of the time goes on shrinking."""
    for language in ("triton", "gluon"):
        arms = _side_by_side(setting, budget or CORE_SECONDS, "--language", language)
        for name, figure in _FIGURES.items():
            shown = (", ".join(str(figure(run)) for run in arm) for arm in arms)
            yield f"{name} ({language})", "; ".join(f"{arm} {text}" for arm, text in zip(_ARMS, shown, strict=True))
