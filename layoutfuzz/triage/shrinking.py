"""What a worker does with a failure: ask other builds about it, isolate the steps that cause it, and shrink it."""

import math
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.check.modes import mode_behind
from layoutfuzz.check.verdicts import WRONG_OUTPUT
from layoutfuzz.compiler.passes import CHOOSE_LAYOUTS
from layoutfuzz.outcome import COMPILER, GPU, Failure, Kind
from layoutfuzz.reduce.edits import without
from layoutfuzz.reduce.lists import minimise
from layoutfuzz.reduce.reducer import STRUCTURE, OutOfBudget, Reducer
from layoutfuzz.reduce.steps import bypass_steps, bystanders, keep_only
from layoutfuzz.reduce.values import store_earlier, store_in_runs
from layoutfuzz.store.entry import Record
from layoutfuzz.triage.blame import Blame, blame, is_cured
from layoutfuzz.triage.failing import FailingCase, look_for
from layoutfuzz.triage.signatures import Signature

ISOLATION_COMPILES = 80
SHRINK_COMPILES = 600


@dataclass(frozen=True)
class Checkers:
    own: Checker  # of the build under test
    references: tuple[Checker, ...] = ()  # of a baseline, or of the releases that known entries were recorded on


def compared(checkers: Checkers, failing: FailingCase) -> FailingCase:
    """Whether a failure is old has an exact answer: what the reference builds do with that very case."""
    records = (
        Record.of(each.setup.build.name, each.setup.target.name, look_for(failing.failure, each, failing.case))
        for each in checkers.references
    )
    return replace(failing, elsewhere=tuple(records))


class SameFailure:
    """The shrinker's predicate: the kind and the symptom stay, and a build that passed the case still does.

    So a regression is never shrunk into an old bug that looks like it. With `no_new_traits`, neither is a rare bug
    shrunk into a common one.
    """

    def __init__(
        self, checkers: Checkers, start: FailingCase, compiles: int, deadline: float, *, no_new_traits: bool = True
    ) -> None:
        self._checker = checkers.own
        self._passing = [each for each in checkers.references if each.setup.build.name in start.passed_by]
        self._original = start.failure
        self._compiles = compiles
        self._deadline = deadline
        self._traits = start.case.traits if no_new_traits else None
        self.failures = {start.case: start.failure}  # of every case that was tried, with whatever symptom

    def __call__(self, case: Case) -> bool:
        if self._traits is not None and not case.traits <= self._traits:
            return False
        self._compiles -= 1
        if self._compiles < 0 or time.monotonic() > self._deadline:
            raise OutOfBudget
        failure = look_for(self._original, self._checker, case).failure
        if not failure or not all(look_for(self._original, each, case).verdict.is_pass for each in self._passing):
            return False
        self.failures[case] = failure
        if not failure.is_like(self._original):
            return False
        self._traits = self._traits and case.traits
        return True


def presumed_cause(failing: FailingCase, met: Sequence[Signature]) -> Signature | None:
    """An assertion names its place in the compiler, so a program with all of its cause needs no isolating."""
    if failing.failure.kind is not Kind.CRASH or len(failing.case.operations) == 1:
        return None
    return next(filter(failing.signature.may_be, met), None)


def _reducer(start: FailingCase, same: SameFailure, goals: Sequence[Signature]) -> Reducer:
    """It stops on reaching one of `goals`, so that a frequent bug costs few compiles."""

    def predicate(case: Case) -> bool:
        reached = Signature.of(reducer.best, start.failure.kind, start.failure.symptom)
        if any(_is_there(reached, goal) for goal in goals):
            raise OutOfBudget
        return same(case)

    reducer = Reducer(start.case, predicate)
    return reducer


def isolate(
    checkers: Checkers, failing: FailingCase, deadline: float = math.inf, goals: Sequence[Signature] = ()
) -> FailingCase:
    """Drops the steps that play no part, so that failures in long programs can be grouped."""
    failing = replace(failing, presumed=None) if failing.presumed else failing
    case, failure = failing.case, failing.failure
    if len(case.tested_steps) <= 1 or failure.kind is Kind.HANG:
        return failing
    same = SameFailure(checkers, failing, ISOLATION_COMPILES, deadline, no_new_traits=False)
    reducer = _reducer(failing, same, goals)
    with suppress(OutOfBudget):
        if failure.steps and not reducer.attempt(partial(keep_only, case, failure.steps)) and not case.scope.arrays:
            others = bystanders(case, failure.steps)
            minimise(others, lambda kept: reducer.attempt(partial(without, case, set(others).difference(kept))))
        if len(reducer.best.operations) > 1 or reducer.best is case:
            reducer.run(STRUCTURE[:-1])
    if reducer.best is case:
        return failing
    return compared(checkers, replace(failing, case=reducer.best, failure=same.failures[reducer.best]))


def held_against(checker: Checker, failing: FailingCase, causes: Sequence[Signature]) -> FailingCase:
    """Tries just the passes of the causes that it looks like, so that a frequent one hides no bug of another pass."""
    case, failure = failing.case, failing.failure
    alike = (cause for cause in causes if cause.language is case.language and failing.signature.may_be(cause))
    suspects = sorted({name for cause in alike for name in cause.passes or ()})
    if failure.kind is Kind.CRASH or not suspects:
        return failing
    cures = (name for name in suspects if is_cured(checker.without(name), case, failure))
    return replace(failing, blame=Blame(tuple(cures)))


def shrink_failing(
    checkers: Checkers, failing: FailingCase, deadline: float = math.inf, goals: Sequence[Signature] = ()
) -> tuple[FailingCase, bool]:
    """Also says whether it finished in time. It stops early on reaching one of `goals`, the causes that are saved."""
    failure, checker = failing.failure, checkers.own
    same = SameFailure(checkers, failing, SHRINK_COMPILES, deadline)
    reducer = _reducer(failing, same, goals)
    # Waiting out every candidate that still hangs would take hours, so only the last is waited for.
    with suppress(OutOfBudget), checker.compiler.hasty() if failure.is_compiler_hang else nullcontext():
        reducer.run(mode_behind(failure.kind).passes)
    best = reducer.best
    if failure.is_compiler_hang and best is not failing.case and not _still_hangs(checker, best, failure, deadline):
        best = failing.case
    finished = time.monotonic() <= deadline
    failure = same.failures[best]
    if GPU in checker.setup.engines and not failure.assembled:
        confirmed = checker.check(best).failure
        failure = confirmed if confirmed and confirmed.is_like(failure) else failure
    others = _other_symptoms(best, same.failures)
    at_fault = blame(checker, best, failure, deadline) if finished else None
    shrunk = replace(failing, case=best, failure=failure, other_symptoms=others, blame=at_fault)
    stopped = any(_is_there(shrunk.signature, replace(goal, passes=None)) for goal in goals)
    if finished and stopped and not any(map(shrunk.signature.matches, goals)):  # another pass is at fault
        return shrink_failing(checkers, compared(checkers, shrunk), deadline)
    return (shrunk if best is failing.case else compared(checkers, shrunk)), finished


def _still_hangs(checker: Checker, case: Case, failure: Failure, deadline: float) -> bool:
    return time.monotonic() < deadline and failure.is_like(look_for(failure, checker, case).failure)


def wrong_value_behind(checkers: Checkers, shrunk: FailingCase, deadline: float) -> FailingCase | None:
    """A computed case faults if a wrong value serves as an address, a mask or a condition. That shows the bug best.

    So the value is stored. Or the access that should not happen loses its offset, and spoils an output instead.
    """
    if not shrunk.may_hide_a_wrong_value:
        return None
    wrong = replace(shrunk.failure, kind=Kind.WRONG_RESULT, symptom=WRONG_OUTPUT)
    # A stored mask is a new trait, since its elements have one bit.
    same = SameFailure(checkers, replace(shrunk, failure=wrong), ISOLATION_COMPILES, deadline, no_new_traits=False)
    reducer = Reducer(shrunk.case, same)
    with suppress(OutOfBudget):
        reducer.run([store_earlier, store_in_runs, bypass_steps])
    if reducer.best is shrunk.case:
        return None
    start = compared(checkers, replace(shrunk, case=reducer.best, failure=same.failures[reducer.best], blame=None))
    shown, finished = shrink_failing(checkers, start, deadline)
    alike = shown.signature.blames_alike(shrunk.signature) or _only_layouts_matter(shown, shrunk)
    return shown if finished and alike else None


def _only_layouts_matter(shown: FailingCase, fault: FailingCase) -> bool:
    """Other layouts cure both, so a further pass that cures the fault may just have chosen its layout."""
    both = all(each.blame and not CHOOSE_LAYOUTS.isdisjoint(each.blame.passes) for each in (shown, fault))
    return both and not shown.signature.passes


def _is_there(reached: Signature, goal: Signature) -> bool:
    """A kind of fault says less than an assertion does, so a case with one must first lose its further traits."""
    is_assertion = reached.kind is Kind.CRASH and reached.names_a_check
    return reached.has_all_of(goal) and (is_assertion or reached.needs_the_same_as(goal))


def _other_symptoms(best: Case, failures: dict[Case, Failure]) -> tuple[str, ...]:
    """Of the cases tried that have just the traits of `best`, and that fail as early or as late as it does."""
    own = failures[best]
    signature, in_compiler = Signature.of(best, own.kind, own.symptom), own.engines == (COMPILER,)
    if signature.is_computed and not in_compiler:
        return ()  # other numbers take other paths through one pass, and may well meet another of its bugs
    symptoms = {
        failure.symptom
        for case, failure in failures.items()
        if (failure.engines == (COMPILER,)) == in_compiler
        # A value that is wrong with every access in order does not come of a missing barrier.
        and {failure.kind, own.kind} != {Kind.RACE, Kind.WRONG_RESULT}
        and Signature.of(case, failure.kind, failure.symptom).needs_the_same_as(signature)
    }
    return tuple(sorted(symptoms - {own.symptom}))
