import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked, Slice
from layoutfuzz.ops import Combiner, Scan, Store
from layoutfuzz.ops.combiners import exact_span
from tests.support.cases import blocked, case, evaluate, load, refused

LAYOUT = Blocked((2, 1), (4, 8), (2, 1), (1, 0))


@pytest.mark.parametrize(
    ("combiner", "reverse", "expected"),
    [
        (Combiner.SUM, False, [3, 4, 8, 10]),
        (Combiner.SUM, True, [10, 7, 6, 2]),
        (Combiner.MAX, False, [3, 3, 4, 4]),
        (Combiner.TWIST, False, [3, 3 - 1, 2 + 4, 6 + 2]),
        (Combiner.TWIST, True, [7 - 3, 6 + 1, 2 + 4, 2]),
    ],
)
def test_worked_examples(combiner, reverse, expected):
    program = case(load("x", (4,)), Scan(("y",), ("x",), 0, combiner, reverse))
    assert evaluate(program, in_x=[3, 1, 4, 2])["y"].tolist() == expected


def test_two_operands_run_along_the_chosen_axis():
    program = case(load("p", (2, 2)), load("x", (2, 2)), Scan(("q", "y"), ("p", "x"), 1, Combiner.AFFINE))
    values = evaluate(program, in_p=[[0, 1], [1, 0]], in_x=[[5, 7], [5, 7]])
    assert values["q"].tolist() == [[0, 1], [1, 1]]
    assert values["y"].tolist() == [[5, 7 - 5], [5, 7 + 5]]


@pytest.mark.parametrize(
    ("layout", "ctas", "axis", "message"),
    [
        (Slice(0, blocked(2)), 1, 0, "must be blocked"),
        (blocked(1, cga=((1,),)), 2, 0, "CTAs may not split it"),
        (blocked(1), 1, 1, "axis is 1"),
    ],
)
def test_misuse_is_refused(layout, ctas, axis, message):
    with refused("steps[1]", message):
        case(load("x", (64,), layout=layout), Scan(("y",), ("x",), axis), ctas=ctas)


@pytest.mark.parametrize(
    ("element", "combiner", "reverse", "checks"),
    [
        (Element.FP32, Combiner.SUM, False, False),
        (Element.I16, Combiner.TWIST, True, False),
        (Element.I32, Combiner.SUM, False, True),
    ],
)
def test_it_passes_when_compiled(bench, element, combiner, reverse, checks):
    steps = load("x", (32, 8), element, LAYOUT, exact_span(element, 32)), Scan(("y",), ("x",), 0, combiner, reverse)
    bench.assert_passes(case(*steps, Store("y"), warps=2, overflow_checks=checks))


def test_two_operands_pass_when_compiled(bench):
    loads = load("p", (32, 8), Element.I8, LAYOUT), load("x", (32, 8), Element.I64, LAYOUT)
    scan = Scan(("q", "y"), ("p", "x"), 0, Combiner.AFFINE)
    bench.assert_passes(case(*loads, scan, Store("q"), Store("y"), warps=2))
