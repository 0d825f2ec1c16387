"""What a worker is sent, and what it keeps from one task to the next."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol, Self, TypeVar

from layoutfuzz.case import Case
from layoutfuzz.check import stopwatch
from layoutfuzz.check.checker import Checker
from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.client import Compiler
from layoutfuzz.engines.gpu import GpuSource, Launcher
from layoutfuzz.outcome import Outcome
from layoutfuzz.processes import Handler, return_free_memory

_TIDY_SECONDS = 5
_Result_co = TypeVar("_Result_co", covariant=True)
Relocate = Callable[[Setup], Setup]  # gives a set-up the addresses of another machine's servers


class Task(Protocol[_Result_co]):
    def perform(self) -> _Result_co: ...

    def moved(self, here: Relocate) -> Self:
        """The same task, for a worker on another machine."""


@dataclass(frozen=True)
class Done:
    result: Any
    spent: dict[str, float]  # seconds in each part of the work


@dataclass(frozen=True)
class CheckCase:
    setup: Setup
    case: Case

    def perform(self) -> Outcome:
        return checker_for(self.setup).check(self.case)

    def moved(self, here: Relocate) -> Self:
        return replace(self, setup=here(self.setup))


_seat = 0  # this worker's number
_tidied_at = 0.0


def start() -> Handler:
    return perform


def perform(message: tuple[int, Task[object]]) -> Done:
    global _seat, _tidied_at
    _seat, task = message
    with stopwatch.timed(stopwatch.ALL):
        result = task.perform()
        if time.monotonic() - _tidied_at > _TIDY_SECONDS:
            return_free_memory()
            _tidied_at = time.monotonic()
    return Done(result, stopwatch.take())


_compiler = cache(Compiler)


@cache
def _launcher(gpus: GpuSource) -> Launcher:
    return gpus.open(_seat)


@cache
def checker_for(setup: Setup) -> Checker:
    return Checker(setup, _compiler(setup.compiler), _launcher(setup.gpus) if setup.gpus else None)
