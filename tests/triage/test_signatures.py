from dataclasses import replace

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import Call, Full, Reduce, Scan, Store
from layoutfuzz.outcome import Kind
from layoutfuzz.program.language import Language
from layoutfuzz.program.traits import OTHER_WIDTH
from layoutfuzz.triage.signatures import Signature
from tests.support.cases import case, load
from tests.support.computed import op, plain, storing
from tests.support.entries import MISALIGNED

REDUCTION = Reduce(("a",), ("x",), 0)


@pytest.mark.parametrize(
    ("symptom", "alike"), [("assertion `n > 0` failed in Reduce.cpp", True), ("killed by SIGSEGV in llir", False)]
)
def test_a_crash_with_further_traits_is_the_same_only_at_a_named_check(symptom, alike):
    plain, wide = (
        Signature.of(case(load("x", (32,), element), REDUCTION, Store("a")), Kind.CRASH, symptom)
        for element in (Element.I32, Element.I64)
    )
    assert (wide.matches(plain), plain.matches(wide)) == (alike, False)


@pytest.mark.parametrize(
    ("kind", "symptom", "alike"), [(Kind.FAULT, "misaligned address", True), (Kind.WRONG_RESULT, "wrong output", False)]
)
def test_a_further_operation_leads_to_the_same_fault_but_makes_another_wrong_result(kind, symptom, alike):
    alone = Signature.of(MISALIGNED, kind, symptom)
    called = Signature.of(case(Call(MISALIGNED.steps)), kind, symptom)
    assert (called.matches(alone), called.may_be(alone), alone.matches(called)) == (alike, alike, False)


@pytest.mark.parametrize(("element", "kin"), [(Element.I32, False), (Element.FP16, True)])
def test_two_assertions_are_one_bug_if_both_need_the_same_unusual_things(element, kin):
    program = case(load("x", (32,), element), REDUCTION, Store("a"))
    assert Signature.of(program, Kind.CRASH, "a").is_kin_of(Signature.of(program, Kind.CRASH, "b")) == kin


def computed(traits, *passes, kind=Kind.WRONG_RESULT):
    operations = frozenset({"index", "arithmetic"})
    return Signature(kind, "symptom", operations, operations.union(traits.split()), Language.TRITON, True).blaming(
        passes
    )


COALESCE, LOWER = "tritongpu-coalesce", "convert-triton-gpu-to-llvm"


@pytest.mark.parametrize(
    ("failure", "cause", "alike"),
    [
        (computed("// ^", COALESCE), computed("//", COALESCE), True),
        (computed("// ^", "pipeline"), computed("//", COALESCE), False),
        (computed("// ^"), computed("//", COALESCE), True),
        (computed("dot cast", "pipeline", kind=Kind.RACE), computed("dot sum sort", "pipeline", kind=Kind.RACE), True),
        (computed("dot cast", LOWER, kind=Kind.CRASH), computed("dot sum sort", LOWER, kind=Kind.CRASH), False),
        (computed("%", COALESCE), computed("//", COALESCE), False),
        (computed("alias while"), computed("alias"), True),
        (computed("floats negate"), computed("floats"), False),
        (computed("flatten nested if", "fuse"), computed("flatten nested while", "fuse"), True),
        (computed("flatten nested if"), computed("flatten nested while"), False),
    ],
)
def test_computed_failures_are_told_apart_by_their_passes_and_needs(failure, cause, alike):
    assert failure.matches(cause) == alike


def test_a_scan_within_threads_does_not_stand_for_one_over_repeated_lanes():
    deep, short = (
        Signature.of(case(load("x", (size,)), Scan(("a",), ("x",), 0), Store("a")), Kind.WRONG_RESULT, "wrong output")
        for size in (128, 4)
    )
    assert not short.has_all_of(deep)


def test_a_constant_that_is_only_compared_still_counts_with_its_type():
    def tiny(operator, result):
        steps = Full("x", Element.BF16, ()), op("y", operator, "x", 2**-24), *storing("y", 0, result)
        return Signature.of(plain(*steps), Kind.WRONG_RESULT, "wrong output")

    assert tiny("<", Element.BOOL).matches(tiny("+", Element.BF16))


@pytest.mark.parametrize(
    ("kind", "needs", "alike"),
    [(Kind.FAULT, "cluster", True), (Kind.FAULT, "", False), (Kind.WRONG_RESULT, "cluster", False)],
)
def test_the_width_of_elements_alone_does_not_split_a_named_check_that_needs_something_unusual(kind, needs, alike):
    words = computed(needs, kind=kind)
    assert words.matches(replace(words, traits=words.traits | {OTHER_WIDTH})) == alike


@pytest.mark.parametrize(("unsure", "alike"), [((), False), (("matmul",), True)])
def test_a_pass_that_could_not_be_left_out_tells_no_failures_apart(unsure, alike):
    assert computed("dot if", "matmul").matches(computed("dot if").blaming((), unsure)) == alike


@pytest.mark.parametrize(
    ("read", "needs", "passes", "alike"),
    [
        ("@%p1 ld.shared::cluster.v4.b16 %r1", "cluster mask", (), True),
        ("ld.shared.b32 %r1", "cluster mask", (), False),
        ("ld.shared::cluster.b32 %r1", "mask", (), False),
        ("ld.shared::cluster.b32 %r1", "cluster mask", ("tritongpu-pipeline",), False),
        ("fence.proxy.async", "cluster mask", (), False),
    ],
)
def test_a_race_of_the_same_two_instructions_needs_only_half_of_the_traits(read, needs, passes, alike):
    def race(read, needs, *passes):
        detail = f"`cp.async.ca.shared.global [ %r3 ]` may still be in flight at `{read}`"
        signature = Signature.of(plain(*storing("offs", 32)), Kind.RACE, "no wait", detail)
        return replace(signature, traits=frozenset(needs.split())).blaming(passes)

    known = race(read if "fence" in read else "ld.shared::cluster.b32 %r9", "cluster sum")
    assert race(read, needs, *passes).matches(known) == alike
