"""The shrinker takes any predicate, so these need no compiler."""

from math import prod

import pytest

from layoutfuzz.check.fitting import within_features
from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMA, Blocked, Linear, Padded
from layoutfuzz.ops import Allocate, Branch, Convert, ReshapeView, SharedStore, Store
from layoutfuzz.program.features import Feature
from layoutfuzz.reduce.reducer import Reducer, cost
from layoutfuzz.targets import TARGETS
from tests.support.cases import blocked, load, unswizzled
from tests.support.cases import case as case_of
from tests.support.drawing import sample_cases


def has(tag):
    return lambda case: any(step.tag == tag for step in case.tested_steps)


def programs_with(condition, count=2):
    found = [case for case in sample_cases(300) if condition(case) and len(case.tested_steps) > 3][:count]
    assert len(found) == count
    return found


def largest(case):
    return max(prod(getattr(value, "shape", ())) for value in case.scope.types.values())


@pytest.mark.parametrize("tag", ["convert", "reduce", "scan", "histogram", "gather", "reshape"])
def test_a_long_program_shrinks_to_the_one_step_that_matters(tag):
    # The conversion of a product's operand has no output of its own.
    for program in programs_with(lambda case: has(tag)(case) and "mma" not in case.operations):
        best = Reducer(program, has(tag)).run()
        assert [step.tag for step in best.tested_steps] == [tag]
        assert (best.num_ctas, best.num_warps) == (1, 1)
        assert largest(best) <= 128


def test_a_family_or_an_element_type_that_plays_no_part_goes():
    tensor = load("x", (1, 1), Element.U32, NVMMA((2, 0), (1, 1), (16, 8)))
    (plain, _) = Reducer(case_of(tensor, Store("x")), lambda case: len(case.steps) == 2).run().steps
    assert (type(plain.layout), plain.element) == (Blocked, Element.I32)


def test_what_the_predicate_needs_stays():
    def padded_in_a_cluster(case):
        return case.num_ctas > 1 and any(isinstance(getattr(step, "layout", None), Padded) for step in case.all_steps)

    for program in programs_with(padded_in_a_cluster):
        best = Reducer(program, padded_in_a_cluster).run()
        assert padded_in_a_cluster(best)
        assert best.num_ctas == 2
        assert len(best.tested_steps) <= 2


def test_views_go_where_the_buffer_under_them_is_enough():
    def loads_from_padding(case):
        loaded = (case.scope.buffer(step.buffer) for step in case.all_steps if step.tag == "shared-load")
        return any(isinstance(buffer.layout, Padded) for buffer in loaded)

    viewing = [case for case in sample_cases(60, operations=("view",)) if loads_from_padding(case)]
    assert len(viewing) >= 8
    for program in viewing[:8]:
        assert Reducer(program, loads_from_padding).run().operations == ("shared",)


def test_a_view_that_only_keeps_its_buffer_in_use_goes():
    def stores_pairs_to_a_used_buffer(case):
        filled = (step for step in case.all_steps if isinstance(step, Allocate) and step.source)
        used = {name for step in case.all_steps for name in step.operands}
        return any(
            step.result in used and case.scope.tensor(step.source).linear.register == ((1, 0),) for step in filled
        )

    pairs = Linear(((1, 0),), ((0, 1), *[(0, 0)] * 4), (), (), (2, 2))
    filling = load("x", (2, 2), layout=pairs), Allocate("s", Element.I32, (2, 2), unswizzled(2), "x")
    viewing = ReshapeView("v", "s", (4,)), load("y", (4,)), SharedStore("v", "y")
    best = Reducer(case_of(*filling, *viewing), stores_pairs_to_a_used_buffer).run()
    assert best.operations == ("shared",)
    assert isinstance(best.steps[0].layout, Blocked)


def test_a_step_leaves_a_branch_that_is_not_taken():
    converting = Convert("y", "x", blocked(1, per_thread=2)), Store("y")
    best = Reducer(case_of(load("x", (64,)), Branch(False, converting)), has("convert")).run()
    assert best.operations == ("convert",)


@pytest.mark.parametrize("operation", ["async-copy", "tma", "pipeline"])
def test_an_asynchronous_operation_goes_where_a_plain_store_would_do(operation):
    def fills_a_buffer(case):
        return any(step.tag in ("shared-store", "async-copy", "tma-load", "pipeline") for step in case.all_steps)

    for program in sample_cases(4, operations=(operation,)):
        assert Reducer(program, fills_a_buffer).run().operations == ("shared",)


def test_every_candidate_is_a_valid_case():
    """Under a predicate that holds half the time, so that the passes meet cases of every shape."""

    def fickle(case):
        case.check_target(TARGETS["sm90"])
        assert case.rounds
        return len(case.kernel(frozenset(Feature)).body) % 2 == 0

    for program in sample_cases(300)[:12]:
        assert cost(Reducer(program, fickle).run()) <= cost(program)


def test_steps_that_a_build_lacks_are_left_out_and_counted():
    for program in (case for case in sample_cases(400, operations=("shared", "view")) if case.needs):
        trimmed, skipped = within_features(program, frozenset())
        assert set(skipped) == program.needs - trimmed.needs
        assert trimmed.rounds
        assert not trimmed.needs or trimmed is program
        assert within_features(program, frozenset(Feature)) == (program, ())
