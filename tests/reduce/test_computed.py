"""Shrinking programs that compute their indices. The reference stands in for a faulty compiler."""

import re
from math import prod
from zlib import crc32

import pytest

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.ops import (
    Arange,
    Assign,
    BlockLoad,
    Elementwise,
    ExpandDims,
    FlatArray,
    For,
    MakeDescriptor,
    Offset,
    Operator,
    Reduce,
    Write,
)
from layoutfuzz.program.language import Language
from layoutfuzz.program.patterns import Edges
from layoutfuzz.program.types import shape_of
from layoutfuzz.reduce.numbers import drop_unit_dimensions
from layoutfuzz.reduce.reducer import Reducer, cost
from layoutfuzz.serial import from_json, to_json
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import TARGETS
from tests.support.computed import op, plain, stored, storing


def drawn(operations, language=Language.TRITON):
    source = CaseSource(Recipe(TARGETS["sm90"], operations, languages=(language,)), seed=2)
    return map(source.case, range(1000))


def lines_of(case):
    return [line.strip() for line in case.kernel(frozenset()).body.splitlines() if line.strip()]


def shrunk_where(condition, operations, count=3):
    """Each long program that meets the condition, shrunk, with the number of questions that took."""
    programs = (case for case in drawn(operations) if len(case.all_steps) > 30 and condition(case))
    for _ in range(count):
        asked = []
        yield Reducer(next(programs), lambda case, asked=asked: asked.append(case) or condition(case)).run(), len(asked)


def test_one_operator_is_left_in_one_line_with_the_plainest_launch():
    def divides_a_tensor(case):
        divisions = (step for step in case.all_steps if getattr(step, "operator", None) is Operator.DIVIDE)
        return any(case.scope.types[step.result].size >= 4 for step in divisions)

    for best, questions in shrunk_where(divides_a_tensor, ("index", "arithmetic", "loop")):
        assert (best.grid, best.num_warps, best.launches, best.num_stages) == ((1,), 1, 1, None)
        assert [step.operator for step in best.tested_steps if isinstance(step, Elementwise)] == [Operator.DIVIDE]
        assert len(lines_of(best)) <= 7, lines_of(best)
        assert not re.search(r"\b(dst|src|ptrs)\d", " ".join(lines_of(best)))
        assert questions <= 90


def test_a_step_that_only_gives_each_thread_a_run_makes_way_for_a_larger_store():
    def divides_in_runs(case):
        has_runs = "reduce" in case.operations or any(prod(shape_of(each)) > 64 for each in case.scope.types.values())
        return "the operator //" in case.traits and has_runs

    start = plain(Arange("r", (8,)), op("x", "//", "r", 2), Reduce(("total",), ("x",), 0), *storing("total", 0))
    best = Reducer(start, divides_in_runs).run()
    assert "reduce" not in best.operations


def test_a_step_that_only_hands_on_a_rare_number_makes_way_for_a_load_of_its_array():
    loading = FlatArray("src", Element.I32, edges=Edges.ANY), MakeDescriptor("desc", "src", (8,), (8,))
    start = plain(*loading, BlockLoad("desc", ("0",), "x"), *storing("x", 8))
    rare = max(stored(start), key=lambda number: number.bit_count() * (abs(number) < 1 << 30))

    def stores_it(case):
        return any(rare in wanted for wanted, *_ in case.rounds[0].expected.values())

    assert "descriptor" not in Reducer(start, stores_it).run().operations


def test_a_loop_keeps_only_the_variable_that_is_needed():
    def carries(case):
        return any(isinstance(step, For) and any(isinstance(each, Assign) for each in step.body) for step in case.steps)

    for best, _ in shrunk_where(carries, ("arithmetic", "reduce", "loop")):
        assert len(best.scope.rebound) == 1
        assert len(lines_of(best)) <= 7, lines_of(best)


def test_a_dimension_of_one_goes_with_the_steps_that_added_it():
    steps = (
        *(FlatArray("dst", Element.I32), Arange("r", (4,)), ExpandDims("a", "r", 0)),
        *(ExpandDims("b", "a", 1), ExpandDims("c", "a", 2), Elementwise("d", Operator.MULTIPLY, ("c", "4"))),
        *(Elementwise("e", Operator.ADD, ("d", "b")), Offset("p", "dst", "e"), Write("p", "e")),
    )
    (flatter,) = drop_unit_dimensions(Case(steps, 1, language=Language.TRITON))
    assert lines_of(flatter())[2:] == ["r = tl.arange(0, 4)", "e = r[:, None] * 4 + r[None, :]", "tl.store(dst + e, e)"]


def shrinks_to_valid_cases(programs):
    def fickle(case):
        assert from_json(Case, to_json(case)) == case
        assert case.traits
        return crc32(case.kernel(frozenset()).body.encode()) % 3 == 0

    for program in programs:
        assert cost(Reducer(program, fickle).run()) <= cost(program)


EVERY_OPERATION = ("index", "arithmetic", "cast", "reduce", "scan", "reshape", "gather", "histogram", "sort", "atomic")
EVERY_OPERATION += ("dot", "descriptor", "loop", "call")


@pytest.mark.parametrize("count", [3, pytest.param(40, marks=[pytest.mark.slow, pytest.mark.sweep])])
@pytest.mark.parametrize(
    ("language", "operations"),
    [(Language.TRITON, EVERY_OPERATION), (Language.GLUON, ("index", "arithmetic", "cast", "reduce", "loop", "call"))],
)
def test_every_candidate_is_a_case_that_can_be_saved(language, operations, count):
    programs = (case for case in drawn(operations, language) if case.scope.arrays)
    shrinks_to_valid_cases(next(programs) for _ in range(count))
