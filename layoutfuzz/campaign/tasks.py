"""The messages that a campaign sends to its workers, and what a worker does with each."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from random import Random
from typing import Any, Protocol
from zlib import crc32

from layoutfuzz.campaign.guide import Trace
from layoutfuzz.campaign.pairs import layout_pairs
from layoutfuzz.case import Case
from layoutfuzz.check import stopwatch
from layoutfuzz.check.checker import Checker, Setup
from layoutfuzz.check.fitting import within_features
from layoutfuzz.check.sanitizing import SANITIZED, Fate, twins
from layoutfuzz.compiler.client import Compiler
from layoutfuzz.engines.gpu import GpuSource, Launcher
from layoutfuzz.errors import Invalid, ToolError
from layoutfuzz.outcome import Outcome, Verdict
from layoutfuzz.processes import Handler, return_free_memory
from layoutfuzz.store.report import describe
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.triage.shrinking import (
    FailingCase,
    fails_alike,
    first_match,
    isolate,
    plainest_crash,
    presumed_cause,
    shrink_failing,
    stray_access_behind,
)
from layoutfuzz.triage.signatures import Signature

ASSEMBLE_EVERY = 8  # the emulator needs no assembler, but its crashes are findings too
_ACCEPTED = (Verdict.PASSED, Verdict.COMPILED)
_SHORT_PROGRAM = 3  # operations; from a longer one Hypothesis would spend its budget on dropping steps
SANITIZED_TWINS = 2  # of each program
_TIDY_SECONDS = 5


def is_assembled(index: int) -> bool:
    """By a hash, so that each shard has its share."""
    return crc32(str(index).encode()) % ASSEMBLE_EVERY == 0


class Task(Protocol):
    def perform(self) -> Any: ...


@dataclass(frozen=True)
class Done:
    result: Any
    spent: dict[str, float]


_seat = 0  # this worker's number
_tidied_at = 0.0


def perform(message: tuple[int, Task]) -> Done:
    global _seat, _tidied_at
    _seat, task = message
    with stopwatch.timed(stopwatch.ALL):
        result = task.perform()
        if time.monotonic() - _tidied_at > _TIDY_SECONDS:
            return_free_memory()
            _tidied_at = time.monotonic()
    return Done(result, stopwatch.take())


def start() -> Handler:
    return perform


_compiler = cache(Compiler)
_source = cache(CaseSource)


@cache
def _launcher(gpus: GpuSource) -> Launcher:
    return gpus.open(_seat)


@cache
def _checker(setup: Setup) -> Checker:
    return Checker(setup, _compiler(setup.compiler), _launcher(setup.gpus) if setup.gpus else None)


@dataclass(frozen=True)
class Plan:
    setup: Setup
    baseline: Setup | None = None
    recipe: Recipe | None = None
    seed: int = 0

    @property
    def source(self) -> CaseSource:
        assert self.recipe
        return _source(self.recipe, self.seed)

    @property
    def checkers(self) -> tuple[Checker, Checker | None]:
        return _checker(self.setup), _checker(self.baseline) if self.baseline else None


@dataclass(frozen=True)
class Tried:
    index: int
    outcome: Outcome
    operations: tuple[str, ...]
    steps: int  # the layout operations in it
    skipped: tuple[str, ...]  # for each step that was left out, the feature that this Triton lacks
    pairs: tuple[tuple[str, str, str], ...]
    twins: tuple[str, ...] = ()  # what became of each
    failing: FailingCase | None = None
    old: bool = False  # the baseline fails it with the same kind
    newly_rejected: str | None = None  # what the case is, if the baseline passes it
    trace: Trace | None = None


@dataclass(frozen=True)
class TryCases:
    plan: Plan
    indices: range
    met: tuple[Signature, ...] = ()  # the causes that this run has met and shrunk
    seconds: float = math.inf  # after which it starts no further case

    def perform(self) -> list[Tried]:
        deadline, results = time.monotonic() + self.seconds, []
        for index in self.indices:
            results.append(self._try(index))
            if time.monotonic() > deadline:
                break
        return results

    def _try(self, index: int) -> Tried:
        return self._try_drawn(index, lambda: self.plan.source.case(index), self.plan.checkers[0])

    def _try_drawn(self, index: int, draw: Callable[[], Case], first: Checker) -> Tried:
        """`first` checks the case itself, and the plan's checkers all that follows from it."""
        checker, baseline = self.plan.checkers
        try:
            case, skipped = within_features(draw(), self.plan.setup.features)
            case.rounds  # noqa: B018
        except Invalid as error:
            raise ToolError(
                f"layoutfuzz made an invalid case, number {index} of seed {self.plan.seed}: {error}"
            ) from None
        outcome = first.check(case, assemble=is_assembled(index))
        tried = Tried(index, outcome, case.operations, len(case.tested_steps), skipped, tuple(layout_pairs(case)))
        if case.sanitizer and outcome.verdict is Verdict.PASSED:
            case, tried = _with_twins(checker, case, tried)
        if tried.outcome.failure:
            return self._triaged(tried, FailingCase(case, tried.outcome.failure, index=None if case.flaws else index))
        if baseline and outcome.verdict is Verdict.REJECTED and baseline.check(case).verdict in _ACCEPTED:
            return replace(tried, newly_rejected=describe(case))
        return tried

    def _triaged(self, tried: Tried, whole: FailingCase) -> Tried:
        checker, baseline = self.plan.checkers
        old = baseline is not None and fails_alike(baseline, whole.case, whole.failure)
        if not old and (cause := presumed_cause(whole, self.met)):
            return replace(tried, failing=replace(whole, presumed=cause))
        failing = isolate(checker, None if old else baseline, whole)
        # An old bug elsewhere in the program must not pass a new one off as old.
        if old and baseline and (failing is whole or fails_alike(baseline, failing.case, failing.failure)):
            return replace(tried, failing=failing, old=True)
        if not any(failing.signature.matches(cause) for cause in self.met):
            failing = replace(failing, ttgir=checker.ttgir(failing.case))
        return replace(tried, failing=failing)


def _with_twins(checker: Checker, case: Case, tried: Tried) -> tuple[Case, Tried]:
    """Goes through the twins in a random order, until enough have been racy. One that fails stands for the case."""
    broken = list(twins(case))
    Random(case.seed).shuffle(broken)
    fates: list[str] = []
    for twin in broken:
        outcome = checker.check(twin, assemble=False)
        said = outcome.message if outcome.message in list(Fate) else str(outcome.verdict)
        fates.append(said + (f" ({outcome.comparison})" if outcome.comparison else ""))
        if outcome.failure:
            return twin, replace(tried, outcome=replace(outcome, comparison=None), twins=tuple(fates))
        if sum(fate.startswith(SANITIZED) for fate in fates) == SANITIZED_TWINS:
            break
    return case, replace(tried, twins=tuple(fates))


@dataclass(frozen=True)
class Shrunk:
    failing: FailingCase
    finished: bool
    same_as: int | None  # which of the saved cases has its cause
    form: Signature  # as shrunk with its first symptom


@dataclass(frozen=True)
class Shrink:
    plan: Plan
    failing: FailingCase
    seconds: float = math.inf
    saved: tuple[Case, ...] = ()
    goal: Signature | None = None

    def perform(self) -> Shrunk:
        (checker, baseline), index, hypothesis = self.plan.checkers, self.failing.index, None
        deadline = time.monotonic() + self.seconds
        if index is not None and not self.goal:
            drawn = self.plan.source.case(index)
            if len(drawn.tested_steps) <= _SHORT_PROGRAM and drawn.traits == self.failing.case.traits:
                hypothesis = partial(self.plan.source.shrink, index)
        start = isolate(checker, baseline, self.failing) if self.failing.presumed else self.failing
        failing, finished = shrink_failing(checker, baseline, start, deadline, hypothesis, self.goal)
        form = failing.signature
        if finished and not (self.goal and form.matches(self.goal)):
            failing = plainest_crash(checker, baseline, failing, deadline)
            # A saved entry, which has no index, keeps its kind.
            if index is not None and (stray := stray_access_behind(checker, baseline, failing, deadline)) != failing:
                failing, form = stray, stray.signature
        return Shrunk(failing, finished, first_match(checker, failing, self.saved), form)


@dataclass(frozen=True)
class CheckCase:
    setup: Setup
    case: Case

    def perform(self) -> Outcome:
        return _checker(self.setup).check(self.case)
