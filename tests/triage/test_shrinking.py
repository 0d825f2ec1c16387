"""Shrinking against stand-ins for compilers, each a function from a case to its failure."""

import math
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from layoutfuzz.check.verdicts import WRONG_OUTPUT
from layoutfuzz.compiler.builds import Build
from layoutfuzz.elements import Element
from layoutfuzz.ops import Elementwise, FlatArray, If, Offset, Operator, Reduce, Scalar, Store, Write
from layoutfuzz.outcome import COMPILER, EMULATOR, Failure, Kind, Outcome, Verdict
from layoutfuzz.targets import TARGETS
from layoutfuzz.triage.blame import Blame
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.shrinking import Checkers, compared, shrink_failing, wrong_value_behind
from tests.support.cases import case, load
from tests.support.computed import op, plain

SUM = case(load("x0", (256,), Element.FP32), Reduce(("x1",), ("x0",), 0), Store("x1"))


def crash(symptom):
    return Failure(Kind.CRASH, symptom, "", (COMPILER,))


def checker(symptom_of, name="3.9.0+abc"):
    """It crashes on a reduction, with the symptom that `symptom_of` gives for the number of elements."""

    def check(program, **_):
        symptom = "reduce" in program.operations and symptom_of(program.scope.tensor("x0").size)
        return Outcome.failed(crash(symptom)) if symptom else Outcome(Verdict.PASSED)

    setup = SimpleNamespace(engines=(COMPILER,), build=Build(name, ""), target=TARGETS["sm90"])
    return SimpleNamespace(check=check, setup=setup)


@pytest.fixture(autouse=True)
def no_pass_to_blame(monkeypatch):
    monkeypatch.setattr("layoutfuzz.triage.shrinking.blame", lambda *_: Blame())


def test_a_regression_is_not_shrunk_into_the_old_bug_beside_it():
    checkers = Checkers(checker(lambda _: "a"), (checker(lambda size: size < 128 and "a", "3.9.0"),))
    shrunk, _ = shrink_failing(checkers, compared(checkers, FailingCase(SUM, crash("a"))))
    assert (shrunk.case.scope.tensor("x0").size, shrunk.passed_by, shrunk.shared_with) == (128, {"3.9.0"}, set())


def test_shrinking_keeps_its_symptom_and_notes_those_beside_it():
    shrunk, _ = shrink_failing(Checkers(checker(lambda size: "a" if size > 64 else "b")), FailingCase(SUM, crash("a")))
    assert (shrunk.failure.symptom, shrunk.other_symptoms) == ("a", ("b",))


@pytest.mark.parametrize(("kind", "others"), [(Kind.FAULT, ("b",)), (Kind.RACE, ())])
def test_a_wrong_value_stands_for_a_fault_beside_it_but_not_for_a_race(kind, others):
    wrong, other = Failure(Kind.WRONG_RESULT, "a", "", (EMULATOR,)), Failure(kind, "b", "", (EMULATOR,))

    def check(program, **_):
        if "reduce" not in program.operations:
            return Outcome(Verdict.PASSED)
        return Outcome.failed(wrong if program.scope.tensor("x0").size > 64 else other)

    own = SimpleNamespace(check=check, setup=checker(None).setup)
    assert shrink_failing(Checkers(own), FailingCase(SUM, wrong))[0].other_symptoms == others


@pytest.mark.parametrize(("hangs_from", "left"), [(32, 32), (256, 256)])
def test_a_hang_is_shrunk_in_haste_and_then_waited_out_once(hangs_from, left):
    """Below `hangs_from` elements the compiler is merely slow."""
    hang, haste, waits = Failure(Kind.HANG, "endless", "", (COMPILER,)), [], []

    @contextmanager
    def hasty():
        haste.append(True)
        yield
        haste.clear()

    def check(program, **_):
        waits.extend([program] * (not haste))
        hangs = "reduce" in program.operations and (haste or program.scope.tensor("x0").size >= hangs_from)
        return Outcome.failed(hang) if hangs else Outcome(Verdict.PASSED)

    own = SimpleNamespace(check=check, setup=checker(None).setup, compiler=SimpleNamespace(hasty=hasty))
    shrunk, _ = shrink_failing(Checkers(own), FailingCase(SUM, hang))
    assert (shrunk.case.scope.tensor("x0").size, len(waits)) == (left, 1)


@pytest.mark.parametrize("guarded", [Write("dst", "n", "mask"), If("mask", (Write("dst", "n"),))])
def test_a_fault_through_a_wrong_mask_or_condition_is_shown_as_the_wrong_value(guarded):
    """The compiler gets a product wrong, and a store that should not happen then strays."""
    fault = Failure(Kind.FAULT, "out-of-bounds access", "", (EMULATOR,))

    def check(program, **_):
        steps = program.all_steps
        if not any(isinstance(step, Elementwise) and step.operator is Operator.MULTIPLY for step in steps):
            return Outcome(Verdict.PASSED)
        strays = any(step.bodies or getattr(step, "mask", None) for step in steps)
        return Outcome.failed(fault if strays else Failure(Kind.WRONG_RESULT, WRONG_OUTPUT, "", (EMULATOR,)))

    start = plain(
        FlatArray("dst", Element.I32), Scalar("n", (3,)), op("x", "*", "n", "n"), op("mask", "<", "x", 1), guarded
    )
    own = SimpleNamespace(check=check, setup=checker(None).setup)
    shown = wrong_value_behind(Checkers(own), FailingCase(start, fault), math.inf)
    assert shown.failure.kind is Kind.WRONG_RESULT


def test_a_stray_store_with_no_wrong_value_to_show_is_moved_into_its_array():
    """The compiler takes a branch that it should not, though the condition is right."""
    fault = Failure(Kind.FAULT, "out-of-bounds access", "", (EMULATOR,))

    def check(program, **_):
        if not any(step.bodies for step in program.all_steps):
            return Outcome(Verdict.PASSED)
        strays = any(isinstance(step, Offset) for step in program.all_steps)
        return Outcome.failed(fault if strays else Failure(Kind.WRONG_RESULT, WRONG_OUTPUT, "", (EMULATOR,)))

    branch = If("mask", (Offset("ptr", "dst", "n"), Write("ptr", "n")))
    start = plain(FlatArray("dst", Element.I32), Scalar("n", (3,)), op("mask", "<", "n", 1), branch)
    own = SimpleNamespace(check=check, setup=checker(None).setup)
    assert wrong_value_behind(Checkers(own), FailingCase(start, fault), math.inf).failure.kind is Kind.WRONG_RESULT


@pytest.mark.parametrize("layouts_cure_it", [True, False])
def test_a_further_pass_keeps_a_fault_apart_unless_other_layouts_cure_it_too(monkeypatch, layouts_cure_it):
    fault, layouts = Failure(Kind.FAULT, "out-of-bounds access", "", (EMULATOR,)), ("tritongpu-coalesce",)
    monkeypatch.setattr("layoutfuzz.triage.shrinking.blame", lambda *_: Blame(layouts))

    def check(program, **_):
        if "the operator //" not in program.traits:
            return Outcome(Verdict.PASSED)
        strays = any(isinstance(step, Offset) for step in program.all_steps)
        return Outcome.failed(fault if strays else Failure(Kind.WRONG_RESULT, WRONG_OUTPUT, "", (EMULATOR,)))

    steps = Scalar("n", (3,)), op("x", "//", "n", 2), Offset("ptr", "dst", "x"), Write("ptr", "n")
    start = FailingCase(
        plain(FlatArray("dst", Element.I32), *steps), fault, blame=Blame(("a", *layouts * layouts_cure_it))
    )
    own = SimpleNamespace(check=check, setup=checker(None).setup)
    assert bool(wrong_value_behind(Checkers(own), start, math.inf)) == layouts_cure_it
