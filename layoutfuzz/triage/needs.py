"""What a shrunk case cannot do without.

Shrinking shows that a step cannot be dropped. That may be only because it uses shared memory, as when a barrier is
missing before it, or a stray write lands in its scratch. Then any other use of shared memory does as well, and the
step's operation is no part of the cause.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Blocked, Swizzled
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops import Allocate, Load, SharedLoad, Store
from layoutfuzz.outcome import Failure
from layoutfuzz.program.edits import spare_names
from layoutfuzz.program.step import Program
from layoutfuzz.reduce.edits import substituted, without
from layoutfuzz.triage.blame import blame
from layoutfuzz.triage.failing import FailingCase, look_for
from layoutfuzz.triage.signatures import Signature

_OF_A_ROUND_TRIP = {Allocate.operation}


def _round_trip(case: Case, lanes: int) -> Program:
    """Threads exchange a new input through a plain buffer."""
    source, buffer, result = spare_names(case.scope, 3)
    shape = (2 * lanes * case.num_warps * case.num_ctas,)
    cga = tuple((1 << bit,) for bit in range(log2(case.num_ctas)))
    singles, pairs = (Blocked((size,), (lanes,), (case.num_warps,), (0,), cga) for size in (1, 2))
    return (
        Load(source, Element.I32, shape, singles),
        Allocate(buffer, Element.I32, shape, Swizzled(1, 1, 1, (0,), cga), source),
        SharedLoad(result, buffer, pairs),
        Store(result),
    )


def _with_round_trip_for(case: Case, place: int, lanes: int) -> Case | None:
    """None if that makes the case no plainer."""
    with suppress(Invalid):
        trip = _round_trip(case, lanes)
        longer = replace(case, steps=substituted(case.steps, place, *trip, case.all_steps[place]))
        changed = without(longer, [place + len(trip)])
        before, after = (each.traits - _OF_A_ROUND_TRIP for each in (case, changed))
        is_plainer = after < before if case.all_steps[place].operation in _OF_A_ROUND_TRIP else after <= before
        if is_plainer and changed.rounds:
            return changed
    return None


def _plainest(checker: Checker, case: Case, failure: Failure) -> Case:
    if len(case.tested_steps) <= 1 or case.scope.arrays:
        return case
    for place, step in enumerate(case.all_steps):
        if step in case.tested_steps and not step.bodies:
            changed = _with_round_trip_for(case, place, checker.setup.target.lanes)
            if changed and failure.is_like(look_for(failure, checker, changed).failure):
                return _plainest(checker, changed, failure)
    return case


def forms_of(checker: Checker, failing: FailingCase) -> tuple[Signature, ...]:
    """The signature of a shrunk case, and then that of what it cannot do without, if that is less."""
    plainest = replace(failing, case=_plainest(checker, failing.case, failing.failure))
    return tuple(dict.fromkeys((failing.signature, plainest.signature)))


@lru_cache(maxsize=256)
def _forms_of_saved(checker: Checker, case: Case, signature: Signature, assemble: bool) -> tuple[Signature, ...]:
    """A saved case is run again, since one that now passes can explain nothing."""
    failure = checker.check(case, assemble=assemble, spare_gpu=not assemble).failure
    if not failure or failure.symptom not in signature.symptoms:
        return ()
    if signature.passes is not None:  # this build may have other passes than the one that it was found on
        at_fault = blame(checker, case, failure)
        signature = signature.blaming(at_fault.passes, at_fault.unsure)
    plainest = _plainest(checker, case, failure)
    traits = Signature.of(plainest, failure.kind, failure.symptom).traits
    return signature, replace(signature, traits=traits)


def saved_matches(
    checker: Checker, failing: FailingCase, forms: Sequence[Signature], saved: Sequence[tuple[Case | None, Signature]]
) -> tuple[int, ...]:
    """Which of the saved cases have the cause of `failing`. One that fails only on other targets is None."""

    def matches(own: Sequence[Signature]) -> bool:
        return any(form.matches(each) for form in forms for each in own)

    def is_worth_a_run(case: Case, signature: Signature) -> bool:
        may_lose_traits = not case.scope.arrays and min(len(case.tested_steps), len(failing.case.tested_steps)) > 1
        return may_lose_traits or matches([replace(signature, passes=each.passes) for each in forms])

    def has_the_cause(case: Case | None, signature: Signature) -> bool:
        if case is None:
            return matches([signature])
        assembled = failing.failure.assembled
        return is_worth_a_run(case, signature) and matches(_forms_of_saved(checker, case, signature, assembled))

    return tuple(index for index, each in enumerate(saved) if has_the_cause(*each))
