import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import Histogram, Store
from layoutfuzz.program.data import Span
from tests.support.cases import blocked, case, evaluate, load, refused


def test_it_counts_each_number():
    program = case(load("x", (4,)), Histogram("h", "x", 4, blocked(1)))
    assert evaluate(program, in_x=[2, 0, 2, 2])["h"].tolist() == [1, 0, 3, 0]


def test_it_leaves_out_what_the_mask_does():
    program = case(load("x", (4,)), Histogram("h", "x", 4, blocked(1), masked=True))
    assert evaluate(program, in_x=[2, 0, 2, 2], mask_h=[1, 0, 0, 1])["h"].tolist() == [0, 0, 2, 0]


@pytest.mark.parametrize("stray", [-1, 4])
def test_a_number_with_no_bin_is_refused(stray):
    with refused("steps[1]", "from 0 to 3"):
        evaluate(case(load("x", (2,)), Histogram("h", "x", 4, blocked(1))), in_x=[0, stray])


@pytest.mark.parametrize(
    ("shape", "element", "bins", "message"),
    [
        ((2, 2), Element.I32, 4, "one dimension of integers"),
        ((4,), Element.FP32, 4, "one dimension of integers"),
        ((4,), Element.I32, 3, "power of two"),
    ],
)
def test_misuse_is_refused(shape, element, bins, message):
    with refused("steps[1]", message):
        case(load("x", shape, element), Histogram("h", "x", bins, blocked(1)))


@pytest.mark.parametrize(("bins", "masked"), [(2, False), (64, True)])
def test_it_passes_when_compiled(bench, bins, masked):
    layout = blocked(1, warps=2)
    steps = load("x", (128,), layout=layout, span=Span(0, bins - 1)), Histogram("h", "x", bins, layout, masked)
    bench.assert_passes(case(*steps, Store("h", copies=True), warps=2))
