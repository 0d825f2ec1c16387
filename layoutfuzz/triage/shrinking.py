"""What a worker does with a failure: isolate the steps that cause it, and shrink it."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.errors import OUT_OF_BOUNDS
from layoutfuzz.outcome import EMULATOR, GPU, SANITIZER_KINDS, Failure, Kind
from layoutfuzz.reduce.layouts import use_plain_shared_layouts
from layoutfuzz.reduce.reducer import EVERYTHING, STRUCTURE, SYNCHRONISATION, OutOfBudget, Reducer
from layoutfuzz.reduce.steps import keep_only
from layoutfuzz.triage.signatures import Signature, blamed_operation

ISOLATION_COMPILES = 80
SHRINK_COMPILES = 600


@dataclass(frozen=True)
class FailingCase:
    """A case that fails."""

    case: Case
    failure: Failure
    ttgir: str = ""
    index: int | None = None  # of the generated case that it came from
    presumed: Signature | None = None  # the cause that it is counted under without having been isolated
    found_at: float = math.inf  # seconds into the run

    @cached_property
    def signature(self) -> Signature:
        return self.presumed or Signature.of(self.case, self.failure.kind, self.failure.symptom)

    @cached_property
    def op(self) -> str:
        among = self.presumed.operations if self.presumed else None
        return blamed_operation(self.case, self.failure.steps, among)

    def stamped(self, seconds: float) -> "FailingCase":
        """Unlike `replace`, this keeps what has been worked out."""
        stamped = copy(self)
        object.__setattr__(stamped, "found_at", seconds)
        return stamped

    def __getstate__(self) -> dict[str, object]:
        # Worked out before it is sent, since one process files the failures of all.
        return self.__dict__ | {"signature": self.signature, "op": self.op}


@dataclass
class SameFailure:
    """The default predicate: the kind and the symptom stay, and a baseline, if there is one, does not share them.

    Once `traits` is set, a candidate may have no others. That keeps a rare bug from being shrunk into a common one.
    """

    checker: Checker
    baseline: Checker | None
    original: Failure
    compiles: int
    deadline: float = math.inf
    traits: frozenset[str] | None = None
    failures: dict[Case, Failure] = field(default_factory=dict)
    exact: bool = True  # whether the symptom must stay

    def __call__(self, case: Case) -> bool:
        if self.traits is not None and not case.traits <= self.traits:
            return False
        self.compiles -= 1
        if self.compiles < 0 or time.monotonic() > self.deadline:
            raise OutOfBudget
        # A fault costs a GPU its process, so the emulator stands in wherever it shows the failure too.
        assembled = self.original.assembled
        failure = self.checker.check(case, assemble=assembled, spare_gpu=not assembled).failure
        if not failure or failure.kind is not self.original.kind:
            return False
        if self.exact and failure.symptom != self.original.symptom:
            return False
        if self.baseline and fails_alike(self.baseline, case, failure):
            return False
        self.failures[case] = failure
        self.traits = self.traits and case.traits
        return True


def fails_alike(baseline: Checker, case: Case, failure: Failure) -> bool:
    there = baseline.check(case, assemble=failure.assembled, spare_gpu=not failure.assembled).failure
    return there is not None and there.kind is failure.kind


def presumed_cause(failing: FailingCase, met: Sequence[Signature]) -> Signature | None:
    """A crash names its place in the compiler, so one in a program that has all of a cause needs no isolating."""
    case, failure = failing.case, failing.failure
    if failure.kind is not Kind.CRASH or len(case.operations) == 1:
        return None
    whole = Signature(failure.kind, failure.symptom, frozenset(case.operations), case.traits)
    return next((cause for cause in met if whole.has_all_of(cause) and whole.operations >= cause.operations), None)


def isolate(checker: Checker, baseline: Checker | None, failing: FailingCase) -> FailingCase:
    """Drops the steps that play no part, so that failures in long programs can be grouped."""
    failing = replace(failing, presumed=None) if failing.presumed else failing
    case, failure = failing.case, failing.failure
    if len(case.tested_steps) <= 1 or failure.kind is Kind.HANG:
        return failing
    same = SameFailure(checker, baseline, failure, ISOLATION_COMPILES)
    reducer = Reducer(case, same)
    with suppress(OutOfBudget):
        if failure.steps:
            reducer.attempt(partial(keep_only, case, failure.steps))
        if len(reducer.best.operations) > 1 or reducer.best is case:
            reducer.run(STRUCTURE[:-1])
    if reducer.best is case:
        return failing
    return replace(failing, case=reducer.best, failure=same.failures[reducer.best])


def shrink_failing(
    checker: Checker,
    baseline: Checker | None,
    failing: FailingCase,
    deadline: float = math.inf,
    goal: Signature | None = None,
) -> tuple[FailingCase, bool]:
    """Also says whether it finished in time. It stops early on reaching `goal`, a cause that is already saved."""
    failure = failing.failure
    same = SameFailure(
        checker, baseline, failure, SHRINK_COMPILES, deadline, failing.case.traits, {failing.case: failure}
    )

    def predicate(case: Case) -> bool:
        if goal and Signature.of(reducer.best, failure.kind, failure.symptom).matches(goal):
            raise OutOfBudget
        return same(case)

    reducer = Reducer(failing.case, predicate)
    with suppress(OutOfBudget):
        reducer.run(SYNCHRONISATION if failure.kind in SANITIZER_KINDS else EVERYTHING)
    best, finished = reducer.best, time.monotonic() <= deadline
    failure = same.failures[best]
    if GPU in checker.setup.engines and not failure.assembled:
        confirmed = checker.check(best).failure
        failure = confirmed if confirmed and confirmed.kind is failure.kind else failure
    return replace(failing, case=best, failure=failure, ttgir=checker.ttgir(best)), finished


def plainest_crash(checker: Checker, baseline: Checker | None, failing: FailingCase, deadline: float) -> FailingCase:
    """One mistake can trip another assertion for each family of layouts, so a shrunk crash tries the plainest."""
    case = failing.case
    if failing.failure.kind is not Kind.CRASH:
        return failing
    any_crash = SameFailure(checker, baseline, failing.failure, SHRINK_COMPILES, deadline, case.traits, exact=False)
    reducer = Reducer(case, any_crash)
    with suppress(OutOfBudget):
        reducer.run([use_plain_shared_layouts])
    if reducer.best is case:
        return failing
    plainer = replace(failing, case=reducer.best, failure=any_crash.failures[reducer.best])
    return shrink_failing(checker, baseline, plainer, deadline)[0]


def stray_access_behind(
    checker: Checker, baseline: Checker | None, failing: FailingCase, deadline: float
) -> FailingCase:
    """An access that leaves its buffer gives a wrong result if other steps' memory lies there. Alone, it faults."""
    case = failing.case
    if failing.failure.kind is not Kind.WRONG_RESULT or len(case.tested_steps) <= 1:
        return failing
    stray = Failure(Kind.FAULT, OUT_OF_BOUNDS, "", (EMULATOR,))
    strays = SameFailure(checker, baseline, stray, ISOLATION_COMPILES, deadline, case.traits)
    reducer = Reducer(case, strays)
    with suppress(OutOfBudget):
        reducer.run(STRUCTURE)
    if reducer.best is case:
        return failing
    alone = replace(failing, case=reducer.best, failure=strays.failures[reducer.best])
    return shrink_failing(checker, baseline, alone, deadline)[0]


def first_match(checker: Checker, failing: FailingCase, saved: Sequence[Case]) -> int | None:
    """Which saved case has this cause. Each is run again, since one that now passes can explain nothing."""
    kind, symptom, assembled = failing.failure.kind, failing.failure.symptom, failing.failure.assembled
    for index, case in enumerate(saved):
        if failing.signature.matches(Signature.of(case, kind, symptom)):
            failure = checker.check(case, assemble=assembled, spare_gpu=not assembled).failure
            if failure and (failure.kind, failure.symptom) == (kind, symptom):
                return index
    return None
