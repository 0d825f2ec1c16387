"""The messages that a campaign sends to its workers, and what a worker does with each."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Self
from zlib import crc32

from layoutfuzz.campaign.guide import Trace
from layoutfuzz.campaign.pairs import layout_pairs
from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.check.fitting import within_features
from layoutfuzz.check.modes import mode_of
from layoutfuzz.check.setup import Setup
from layoutfuzz.errors import Invalid, ToolError
from layoutfuzz.outcome import Outcome, Verdict
from layoutfuzz.processes import Handler
from layoutfuzz.store.report import describe
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.triage.causes import Shrunk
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
from layoutfuzz.workers.tasks import Relocate, checker_for, perform

ASSEMBLE_EVERY = 8  # the emulator needs no assembler, but its crashes are findings too
_ACCEPTED = (Verdict.PASSED, Verdict.COMPILED)


def is_assembled(index: int) -> bool:
    """By a hash, so that each shard has its share."""
    return crc32(str(index).encode()) % ASSEMBLE_EVERY == 0


def start() -> Handler:
    """Workers are forked from a server that starts here, so that they share this module's slow imports."""
    return perform


_source = cache(CaseSource)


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
        return checker_for(self.setup), checker_for(self.baseline) if self.baseline else None

    def moved(self, here: Relocate) -> Self:
        return replace(self, setup=here(self.setup), baseline=self.baseline and here(self.baseline))


@dataclass(frozen=True)
class Tried:
    index: int
    outcome: Outcome
    operations: tuple[str, ...]
    steps: int  # the layout operations in it
    skipped: tuple[str, ...]  # for each step that was left out, the feature that this Triton lacks
    pairs: tuple[tuple[str, str, str], ...]
    follow_ups: tuple[str, ...] = ()  # what became of each further case that the mode made from it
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

    def moved(self, here: Relocate) -> Self:
        return replace(self, plan=self.plan.moved(here))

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
        if outcome.failure:
            return self._triaged(tried, FailingCase(case, outcome.failure, index=index))
        if outcome.verdict is Verdict.PASSED:
            follow_ups = mode_of(case).follow_up(checker, case)
            tried = replace(tried, follow_ups=follow_ups.results)
            if follow_ups.failed:
                case, outcome = follow_ups.failed
                assert outcome.failure
                return self._triaged(replace(tried, outcome=outcome), FailingCase(case, outcome.failure))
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


@dataclass(frozen=True)
class Shrink:
    plan: Plan
    failing: FailingCase
    seconds: float = math.inf
    saved: tuple[Case, ...] = ()
    goal: Signature | None = None

    def moved(self, here: Relocate) -> Self:
        return replace(self, plan=self.plan.moved(here))

    def perform(self) -> Shrunk:
        (checker, baseline), index = self.plan.checkers, self.failing.index
        deadline = time.monotonic() + self.seconds
        start = isolate(checker, baseline, self.failing) if self.failing.presumed else self.failing
        failing, finished = shrink_failing(checker, baseline, start, deadline, self.goal)
        form = failing.signature
        if finished and not (self.goal and form.matches(self.goal)):
            failing = plainest_crash(checker, baseline, failing, deadline)
            # A saved entry, which has no index, keeps its kind.
            if index is not None and (stray := stray_access_behind(checker, baseline, failing, deadline)) != failing:
                failing, form = stray, stray.signature
        return Shrunk(failing, finished, first_match(checker, failing, self.saved), form)
