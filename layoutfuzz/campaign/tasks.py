"""The messages that a campaign sends to its workers, and what a worker does with each."""

import math
import os
from dataclasses import dataclass, replace
from functools import cache, partial

from layoutfuzz.campaign.checker import Checker, Rig
from layoutfuzz.campaign.shrinking.edits import within_features
from layoutfuzz.campaign.signatures import Signature
from layoutfuzz.campaign.triage import (
    Specimen,
    fails_alike,
    first_match,
    isolate,
    plainest_crash,
    presumed_cause,
    shrink_specimen,
)
from layoutfuzz.case import Case
from layoutfuzz.compiler.client import Compiler
from layoutfuzz.engines.gpu import Gpu
from layoutfuzz.errors import Invalid, ToolError
from layoutfuzz.finding import Outcome, Verdict
from layoutfuzz.processes import Handler
from layoutfuzz.store.report import describe
from layoutfuzz.strategies.seeded import CaseSource

ASSEMBLE_EVERY = 8  # the emulator needs no assembler, but its crashes are findings too
_ACCEPTED = (Verdict.PASSED, Verdict.COMPILED)
_SHORT_PROGRAM = 3  # operations; from a longer one Hypothesis would spend its budget on dropping steps


def start() -> Handler:
    return lambda task: task.perform()


_compiler = cache(Compiler)
_gpu = cache(Gpu)
_source = cache(CaseSource)


@cache
def _checker(rig: Rig) -> Checker:
    gpu = _gpu(rig.gpu, rig.devices[os.getpid() % len(rig.devices)]) if rig.gpu and rig.devices else None
    return Checker(rig, _compiler(rig.compiler), gpu)


@dataclass(frozen=True)
class Plan:
    rig: Rig
    baseline: Rig | None = None
    operations: tuple[str, ...] = ()
    seed: int = 0

    @property
    def source(self) -> CaseSource:
        return _source(self.rig.target.name, self.operations, self.seed)

    @property
    def checkers(self) -> tuple[Checker, Checker | None]:
        return _checker(self.rig), _checker(self.baseline) if self.baseline else None


@dataclass(frozen=True)
class Tried:
    outcome: Outcome
    operations: tuple[str, ...]
    steps: int  # the layout operations in it
    skipped: tuple[str, ...]  # for each step that was left out, the feature that this Triton lacks
    specimen: Specimen | None = None
    old: bool = False  # the baseline fails it with the same kind
    newly_rejected: str | None = None  # what the case is, if the baseline passes it


@dataclass(frozen=True)
class TryCase:
    plan: Plan
    index: int
    met: tuple[Signature, ...] = ()  # the causes that this run has met and shrunk

    def perform(self) -> Tried:
        checker, baseline = self.plan.checkers
        try:
            case, skipped = within_features(self.plan.source.case(self.index), self.plan.rig.features)
            case.rounds  # noqa: B018
        except Invalid as error:
            which = f"number {self.index} of seed {self.plan.seed}"
            raise ToolError(f"layoutfuzz made an invalid case, {which}: {error}") from None
        outcome = checker.check(case, assemble=self.index % ASSEMBLE_EVERY == 0)
        tried = Tried(outcome, case.operations, len(case.tested_steps), skipped)
        if outcome.failure:
            return self._triaged(tried, Specimen(case, outcome.failure, index=self.index))
        if baseline and outcome.verdict is Verdict.REJECTED and baseline.check(case).verdict in _ACCEPTED:
            return replace(tried, newly_rejected=describe(case))
        return tried

    def _triaged(self, tried: Tried, whole: Specimen) -> Tried:
        checker, baseline = self.plan.checkers
        old = baseline is not None and fails_alike(baseline, whole.case, whole.failure)
        if not old and (cause := presumed_cause(whole, self.met)):
            return replace(tried, specimen=replace(whole, presumed=cause))
        specimen = isolate(checker, None if old else baseline, whole)
        # An old bug elsewhere in the program must not pass a new one off as old.
        if old and baseline and (specimen is whole or fails_alike(baseline, specimen.case, specimen.failure)):
            return replace(tried, specimen=specimen, old=True)
        if not any(specimen.signature.matches(cause) for cause in self.met):
            specimen = replace(specimen, ttgir=checker.ttgir(specimen.case))
        return replace(tried, specimen=specimen)


@dataclass(frozen=True)
class Shrunk:
    specimen: Specimen
    finished: bool
    same_as: int | None  # which of the saved cases has its cause
    form: Signature  # as shrunk with its first symptom


@dataclass(frozen=True)
class Shrink:
    plan: Plan
    specimen: Specimen
    deadline: float = math.inf
    saved: tuple[Case, ...] = ()
    goal: Signature | None = None

    def perform(self) -> Shrunk:
        (checker, baseline), index, hypothesis = self.plan.checkers, self.specimen.index, None
        if index is not None and not self.goal:
            drawn = self.plan.source.case(index)
            if len(drawn.tested_steps) <= _SHORT_PROGRAM and drawn.traits == self.specimen.case.traits:
                hypothesis = partial(self.plan.source.shrink, index)
        start = isolate(checker, baseline, self.specimen) if self.specimen.presumed else self.specimen
        specimen, finished = shrink_specimen(checker, baseline, start, self.deadline, hypothesis, self.goal)
        form = specimen.signature
        if finished and not (self.goal and form.matches(self.goal)):
            specimen = plainest_crash(checker, baseline, specimen, self.deadline)
        return Shrunk(specimen, finished, first_match(checker, specimen, self.saved), form)


@dataclass(frozen=True)
class CheckCase:
    rig: Rig
    case: Case

    def perform(self) -> Outcome:
        return _checker(self.rig).check(self.case)
