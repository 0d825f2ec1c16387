from math import nan

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import (
    Cast,
    Combiner,
    Count,
    Cumulate,
    Dot,
    Flip,
    Fold,
    Folding,
    Full,
    Reduce,
    Reshape,
    ScaledDot,
    Sort,
    Take,
)
from tests.support.computed import compute, undefined

I32, FP16, FP32 = Element.I32, Element.FP16, Element.FP32


@pytest.mark.parametrize(
    ("step", "right"),
    [
        (Fold("x", "a", 0), 7),
        (Fold("x", "a", 0, Folding.ARGMAX), 0),
        (Fold("x", "a", None, Folding.XOR, keep_dims=True), [1]),
        (Cumulate("x", "a", 0, reverse=True), [7, 4, 4, 1]),
        (Cumulate("x", "a", 0, multiplies=True), [3, 0, 0, 0]),
        (Sort("x", "a"), [0, 1, 3, 3]),
        (Sort("x", "a", descending=True, top=2), [3, 3]),
        (Flip("x", "a", 0), [1, 3, 0, 3]),
        (Take("x", "a", "a", 0), [1, 3, 1, 0]),
        (Count("x", "a", (4,)), [1, 1, 0, 2]),
    ],
)
def test_the_reference(step, right):
    assert compute(step, I32, a=[3, 0, 3, 1]) == right


@pytest.mark.parametrize(
    ("step", "element", "numbers", "why"),
    [
        (Fold("x", "a", 0), FP16, [2048, -1], "could round"),
        (Fold("x", "a", 0, Folding.MAX), FP32, [nan, 1], "NaN"),
        (Reduce(("x", "y"), ("a", "a1"), 0, Combiner.ARGMAX), FP32, [-0.0, 0], "differ in sign"),
        (Take("x", "a", "a", 0), I32, [0, 2], "outside"),
        (Count("x", "a", (2,)), I32, [0, -1], "no bin"),
    ],
)
def test_what_depends_on_the_order_or_lies_outside_is_refused(step, element, numbers, why):
    with undefined(why):
        compute(step, element, a=numbers)


SQUARE = Reshape("m", "a", (2, 2))


def test_a_product_adds_to_its_accumulator():
    steps = SQUARE, Cast("c", "m", FP32), Dot("x", "m", "m", "c")
    assert compute(steps, FP16, a=[1, 2, 3, 4]) == [[8, 12], [18, 26]]


@pytest.mark.parametrize(
    ("element", "number", "half"), [(FP32, 257, False), (FP16, 33, True), (Element.FP8E4NV, 48, False)]
)
def test_a_product_that_some_unit_would_round_is_refused(element, number, half):
    with undefined("round|sure to hold"):
        compute((SQUARE, Dot("x", "m", "m", half=half)), element, a=[number] * 4)


def test_a_scaled_product_unpacks_fp4_and_takes_a_scale_byte_as_a_power_of_two():
    shapes = Reshape("l", "a", (1, 16)), Reshape("r", "b", (16, 1)), Full("s", Element.U8, (1, 1), "129")
    # Low half first: (1, -2) times (3, 0.5), sixteen times, times 4.
    product = compute((*shapes, ScaledDot("x", "l", "r", left_scale="s")), Element.U8, a=[0xC2] * 16, b=[0x15] * 16)
    assert product == [[16 * (3 - 1) * 4]]
