"""The messages that a campaign sends to its workers, and what a worker does with each."""

import math
import time
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self
from zlib import crc32

from layoutfuzz.campaign.guide import Trace
from layoutfuzz.campaign.pairs import layout_pairs
from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.check.fitting import within_features
from layoutfuzz.check.modes import mode_of
from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.builds import RELEASES
from layoutfuzz.errors import Invalid, Killed
from layoutfuzz.outcome import Kind, Outcome, Verdict
from layoutfuzz.processes import Handler, sendable
from layoutfuzz.store.titles import describe
from layoutfuzz.strategies.mix import operations_of
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.triage.causes import Shrunk
from layoutfuzz.triage.exhibits import Exhibits, prepare_exhibits
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.needs import forms_of, saved_matches
from layoutfuzz.triage.shrinking import (
    Checkers,
    compared,
    held_against,
    isolate,
    presumed_cause,
    shrink_failing,
    wrong_value_behind,
)
from layoutfuzz.triage.signatures import Signature
from layoutfuzz.workers.tasks import Relocate, checker_for, perform

ASSEMBLE_EVERY = 8  # the emulator needs no assembler, but its crashes are findings too
OPERATION_TRIES = 8
ISOLATION_SECONDS = 15.0  # even for a run's last cases: a whole program has the traits of many a known bug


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
    references: tuple[Setup, ...] = ()  # a baseline, or the releases that known entries were recorded on
    recipe: Recipe | None = None
    seed: int = 0

    @property
    def source(self) -> CaseSource:
        assert self.recipe
        return _source(self.recipe, self.seed)

    @property
    def checkers(self) -> Checkers:
        return Checkers(checker_for(self.setup), tuple(map(checker_for, self.references)))

    def moved(self, here: Relocate) -> Self:
        return replace(self, setup=here(self.setup), references=tuple(map(here, self.references)))


class NewlyUnchecked(NamedTuple):
    """A case that is rejected or unsupported, though a reference build passes it."""

    number: int
    case: str
    message: str
    verdict: Verdict
    passed_by: str  # the build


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
    newly_unchecked: NewlyUnchecked | None = None
    lacked: bool = False  # it went unchecked for want of something that a supported release lacks too
    unsettled: str | None = None  # why the case has no verdict, or why its failure could not be looked into
    trace: Trace | None = None


@dataclass(frozen=True)
class TryCases:
    plan: Plan
    indices: range
    met: tuple[Signature, ...] = ()  # the causes that this run has met and shrunk
    blamed: tuple[Signature, ...] = ()  # those, met or not, that leaving out a pass cures
    seconds: float = math.inf  # after which it starts no further case

    def moved(self, here: Relocate) -> Self:
        return replace(self, plan=self.plan.moved(here))

    def perform(self) -> list[Tried]:
        deadline, results = time.monotonic() + self.seconds, []
        for index in self.indices:
            results.append(self._try(index, max(deadline, time.monotonic() + ISOLATION_SECONDS)))
            if time.monotonic() > deadline:
                break
        return results

    def draw(self, index: int) -> Case:
        return self.plan.source.case(index)

    def name(self, index: int) -> str:
        return f"case {index} of seed {self.plan.seed} ({', '.join(self.draw(index).operations)})"

    def _try(self, index: int, deadline: float) -> Tried:
        return self._try_with(self.plan.checkers.own, index, deadline)

    def _try_with(self, first: Checker, index: int, deadline: float) -> Tried:
        """`first` checks the case itself, and the plan's checkers all that follows from it."""
        try:
            case, skipped = within_features(self.draw(index), self.plan.setup.features)
            case.rounds  # noqa: B018
        except Invalid as error:
            said = f"layoutfuzz made an invalid case, number {index} of seed {self.plan.seed}: {error}"
            return Tried(index, Outcome(Verdict.UNSUPPORTED, "an invalid case"), (), 0, (), (), unsettled=said)
        facts = case.operations, len(case.tested_steps), skipped, tuple(layout_pairs(case))
        try:
            tried = Tried(index, first.check(case, assemble=is_assembled(index)), *facts)
            return self._followed_up(tried, case, deadline)
        except Killed as error:
            said = f"{self.name(index)} was not checked: {error}"
            return Tried(index, Outcome(Verdict.UNSUPPORTED, str(error)), *facts, unsettled=said)

    def _followed_up(self, tried: Tried, case: Case, deadline: float) -> Tried:
        if tried.outcome.verdict.is_unchecked:
            return self._explained(tried, case)
        if tried.outcome.verdict is Verdict.PASSED:
            follow_ups = mode_of(case).follow_up(self.plan.checkers.own, case)
            case, outcome = follow_ups.failed or (case, tried.outcome)
            tried = replace(tried, outcome=outcome, follow_ups=follow_ups.results)
        if failure := tried.outcome.failure:
            return self._triaged(tried, FailingCase(case, failure), deadline)
        return tried

    def _explained(self, tried: Tried, case: Case) -> Tried:
        """Of a case that went unchecked: whether the other builds can do better."""
        setup, outcome = self.plan.setup, tried.outcome
        verdicts = {each.setup.build.name: each.check(case).verdict for each in self.plan.checkers.references}
        passing, has_features = [name for name in verdicts if verdicts[name].is_pass], case.needs <= setup.features
        if passing and has_features:
            lost = NewlyUnchecked(tried.index, describe(case), outcome.message, outcome.verdict, passing[-1])
            return replace(tried, newly_unchecked=lost)
        if outcome.verdict is Verdict.UNSUPPORTED and has_features:
            return tried
        verdicts[setup.build.name] = outcome.verdict
        return replace(tried, lacked=any(verdicts[name].is_unchecked for name in verdicts.keys() & RELEASES))

    def _triaged(self, tried: Tried, failing: FailingCase, deadline: float) -> Tried:
        checkers = self.plan.checkers
        try:
            failing = compared(checkers, failing)
            if cause := presumed_cause(failing, self.met):
                return replace(tried, failing=replace(failing, presumed=cause))
            # Even if it is old: an old bug elsewhere in the program must not pass a new one off as old.
            failing = held_against(checkers.own, isolate(checkers, failing, deadline, self.met), self.blamed)
            if not any(map(failing.signature.matches, self.met)):
                failing = replace(failing, exhibits=Exhibits(checkers.own.ttgir(failing.case)))
        except Exception as error:  # the failure stands, and the run goes on
            return replace(tried, failing=failing, unsettled=_cut_short(self.name(tried.index), error))
        return replace(tried, failing=failing)


def _cut_short(name: str, error: Exception) -> str:
    return f"{name} fails, and could not be shrunk: {sendable(error)}"


@dataclass(frozen=True)
class TryOperation:
    """Whether an operation can be checked at all, where none of a run's few cases with it could."""

    plan: Plan
    operation: str

    def moved(self, here: Relocate) -> Self:
        return replace(self, plan=self.plan.moved(here))

    def perform(self) -> list[Tried]:
        """Cases with just this operation, until one gets a verdict."""
        recipe, results = self.plan.recipe, []
        assert recipe
        having = tuple(each for each in recipe.languages if self.operation in operations_of(recipe.target, (each,)))
        plan = replace(self.plan, recipe=replace(recipe, operations=(self.operation,), languages=having))
        for index in range(OPERATION_TRIES):
            results += TryCases(plan, range(index, index + 1)).perform()
            if self.operation in results[-1].operations and not results[-1].outcome.verdict.is_unchecked:
                break
        return results


@dataclass(frozen=True)
class Shrink:
    plan: Plan
    failing: FailingCase
    seconds: float = math.inf
    saved: tuple[tuple[Case | None, Signature], ...] = ()  # the entries that might have its cause
    goals: tuple[Signature, ...] = ()
    keeps_kind: bool = False

    def moved(self, here: Relocate) -> Self:
        return replace(self, plan=self.plan.moved(here))

    def perform(self) -> Shrunk:
        checkers, failing, deadline = self.plan.checkers, self.failing, time.monotonic() + self.seconds
        try:
            if len(failing.elsewhere) < len(checkers.references):
                failing = compared(checkers, failing)
            failing = isolate(checkers, failing, deadline) if failing.presumed else failing
            failing, finished = shrink_failing(checkers, failing, deadline, self.goals)
            forms = forms_of(checkers.own, failing) if finished else (failing.signature,)
            if finished and not self.keeps_kind and (shown := wrong_value_behind(checkers, failing, deadline)):
                failing, forms = shown, (*forms, shown.signature)
            if finished and time.monotonic() > deadline and failing.failure.kind is not Kind.CRASH:
                # With passes or values left untried, a known bug would pass for one of another cause.
                failing, finished = replace(failing, blame=None), False
                forms = (failing.signature,)
            same_as = saved_matches(checkers.own, failing, forms, self.saved)
            # One that will only be counted under a saved cause is worth no further compiles.
            is_like_saved = same_as or any(map(failing.signature.matches, self.goals))
            until = 0 if is_like_saved and (failing.shared_with or not failing.elsewhere) else deadline
            failing = replace(failing, exhibits=prepare_exhibits(checkers.own, failing.case, failing.failure, until))
        except Exception as error:  # the failure stands, and the run goes on
            return Shrunk(failing, False, (failing.signature,), trouble=_cut_short(describe(failing.case), error))
        return Shrunk(failing, finished, forms, same_as)
