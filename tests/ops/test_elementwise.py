from math import copysign, inf, isnan, nan

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import Elementwise, Fold, Full, Operator, Scalar
from tests.support.cases import refused
from tests.support.computed import compute, op, plain, stored, storing, undefined

I8, I32, U32, FP16, FP32 = Element.I8, Element.I32, Element.U32, Element.FP16, Element.FP32


@pytest.mark.parametrize(
    ("operator", "element", "a", "b", "right"),
    [
        ("//", I32, [7, -7, 7, -7], [2, 2, -2, -2], [3, -3, -3, 3]),
        ("%", I32, [7, -7, 7, -7], [2, 2, -2, -2], [1, -1, 1, -1]),
        ("cdiv", I32, [7, 8], [4, 4], [2, 2]),
        (">>", I32, [-8, 8], [1, 1], [-4, 4]),
        (">>", U32, [2**32 - 8, 8], [1, 1], [2**31 - 4, 4]),
        ("+", I8, [127, -128], [1, -1], [-128, 127]),
        ("<", U32, [2**31, 1], [1, 2**31], [0, 1]),
        ("umulhi", I32, [-1, 1 << 16], [2, 1 << 16], [1, 1]),
        ("minimum", FP32, [nan, -inf], [2, 1], [2, -inf]),
        ("!=", FP32, [nan, -0.0], [nan, 0.0], [1, 0]),
        ("%", FP32, [7, -7], [3, 3], [1, -1]),
        ("/", FP16, [3, inf], [2, -4], [1.5, -inf]),
    ],
)
def test_operators_mean_what_they_do_in_triton(operator, element, a, b, right):
    assert compute(op("x", operator, "a", "b"), element, a=a, b=b) == right


def test_nans_and_the_signs_of_zeros_are_kept():
    product = compute(op("x", "*", "a", "b"), FP32, a=[-3, inf], b=[0, 0])
    assert copysign(1, product[0]) == -1
    assert isnan(product[1])
    assert isnan(compute(op("x", "nan-maximum", "a", "b"), FP32, a=[nan], b=[1])[0])


@pytest.mark.parametrize(
    ("operator", "element", "a", "b", "why", "culprits"),
    [
        ("//", I32, 1, 0, "by zero", ("b",)),
        ("%", I8, -128, -1, "least integer", ("b",)),
        ("<<", I8, 1, 8, "shifts", ("b",)),
        (">>", I32, 1, -1, "shifts", ("b",)),
        ("+", FP16, 2048, 1, "rounds", ()),
        ("+", FP32, 1e30, 1, "rounds", ()),
        ("*", FP16, 65, 65, "rounds", ()),
        ("*", Element.FP64, 1 + 2**-40, 1 + 2**-40, "more digits", ()),
        ("/", FP32, 3, 3, "power of two", ("b",)),
    ],
)
def test_what_has_no_one_right_answer_is_refused(operator, element, a, b, why, culprits):
    with undefined(why) as caught:
        compute(op("x", operator, "a", "b"), element, a=[a], b=[b])
    assert caught.value.names == culprits


def test_what_is_added_to_a_sum_must_be_exact_in_any_order():
    assert compute(op("x", "+", "a", "0.5"), FP32, a=[2]) == [2.5]
    with undefined("could round"):
        compute((Fold("s", "a", 0), op("x", "+", "s", "0.5")), FP32, a=[1, 1])


def test_python_never_gets_to_compute():
    """Its `//` rounds down, and a scalar that is always 1 is a constexpr."""
    with refused("run time"):
        plain(Scalar("n", (1,)), op("x", "//", "n", -2))
    plain(Scalar("n", (1, 2)), op("x", "//", "n", -2))


@pytest.mark.parametrize(("element", "literal"), [(I8, "128"), (U32, "-1"), (I32, "0.5"), (FP16, "2049")])
def test_a_literal_must_fit_its_partner(element, literal):
    with refused(literal):
        plain(Full("a", element, (2,)), op("x", "+", "a", literal))


def mixed(operator, left, right):
    steps = Full("a", left, (), "-16" if left.exact_range[0] else "200"), Full("b", right, (), "2")
    return *steps, Elementwise("x", Operator(operator), ("a", "b"), mixed=True)


@pytest.mark.parametrize(
    ("operator", "left", "right", "common", "result"),
    [
        (">>", Element.I32, Element.U32, Element.U32, 2**30 - 4),
        ("*", Element.U8, Element.I16, Element.I16, 400),
        ("*", Element.FP16, Element.FP32, Element.FP32, -32),
    ],
)
def test_of_two_types_the_wider_wins_and_then_the_unsigned(operator, left, right, common, result):
    assert stored(plain(*mixed(operator, left, right), *storing("x", 0, common))) == [result]


@pytest.mark.parametrize(
    ("operator", "left", "right"),
    [("//", Element.I32, Element.U32), ("+", Element.FP16, Element.BF16), ("+", Element.I32, Element.BF16)],
)
def test_a_promotion_that_is_in_doubt_is_refused(operator, left, right):
    with refused("no common type"):
        plain(*mixed(operator, left, right))
