import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Swizzled
from layoutfuzz.ops import Allocate, AsyncCopy, AsyncWait, Atomic, Call, Convert, Reduce, Scan, Store
from layoutfuzz.outcome import Kind
from layoutfuzz.triage.signatures import Signature
from tests.support.cases import blocked, case, load

CONVERSION = (load("y", (64,)), Convert("z", "y", blocked(1, per_thread=2)), Store("z"))
ATOMIC, REDUCTION = Atomic("a", "x"), Reduce(("a",), ("x",), 0)


def race(step, *after):
    return Signature.of(case(load("x", (32,)), step, Store("a"), *after), Kind.RACE, "no barrier")


def test_a_race_between_two_operations_does_not_stand_for_one_between_others():
    assert not race(REDUCTION, *CONVERSION).matches(race(ATOMIC, *CONVERSION))


def test_a_race_across_a_call_is_one_cause_whatever_precedes_it():
    assert race(REDUCTION, Call(CONVERSION)).matches(race(ATOMIC, Call(CONVERSION)))


def test_a_race_with_an_asynchronous_access_is_one_cause_whatever_precedes_it():
    copy = (Allocate("s", Element.I32, (32,), Swizzled(1, 1, 1, (0,))), AsyncCopy("s", "x"), AsyncWait("s"))
    assert race(REDUCTION, *copy).matches(race(ATOMIC, *copy))


@pytest.mark.parametrize(
    ("symptom", "alike"), [("assertion `n > 0` failed in Reduce.cpp", True), ("SIGSEGV in llir", False)]
)
def test_a_crash_with_further_traits_is_the_same_only_at_a_named_check(symptom, alike):
    plain, wide = (
        Signature.of(case(load("x", (32,), element), REDUCTION, Store("a")), Kind.CRASH, symptom)
        for element in (Element.I32, Element.I64)
    )
    assert (wide.matches(plain), plain.matches(wide)) == (alike, False)


def test_what_amds_assembler_refuses_is_grouped_by_its_message():
    first, second = (
        Signature.of(case(load("x", (32,)), step, Store("a")), Kind.CRASH, "assembler: too few SGPRs")
        for step in (ATOMIC, REDUCTION)
    )
    assert first == second


def test_a_scan_within_threads_does_not_stand_for_one_over_repeated_lanes():
    deep, short = (
        Signature.of(case(load("x", (size,)), Scan(("a",), ("x",), 0), Store("a")), Kind.WRONG_RESULT, "wrong output")
        for size in (128, 4)
    )
    assert not short.has_all_of(deep)
