from math import inf, nan

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import Cast, Casting, Fold
from tests.support.computed import compute, undefined

BF16, FP16, FP32, FP64 = Element.BF16, Element.FP16, Element.FP32, Element.FP64


@pytest.mark.parametrize(
    ("source", "to", "numbers", "right"),
    [
        (FP32, FP16, [2049, 2051, 65520, -65519], [2048, 2052, inf, -65504]),
        (FP32, FP16, [2**-25, 3 * 2**-25], [0, 2**-23]),
        (FP64, BF16, [257 + 2**-30, 257], [258, 256]),  # through fp32 the first would be a tie too
        (FP32, Element.FP8E4NV, [17, 19, 448, 2**-10], [16, 20, 448, 0]),
        (Element.FP8E5, BF16, [inf, 2**-16], [inf, 2**-16]),
        (FP32, Element.I8, [-128.9, 127.9], [-128, 127]),
        (Element.I32, Element.I8, [200, -129], [-56, 127]),
        (Element.I8, Element.U32, [-1, 1], [2**32 - 1, 1]),
        (FP32, Element.BOOL, [-0.0, nan], [0, 1]),
    ],
)
def test_a_cast_rounds_once_to_nearest_even(source, to, numbers, right):
    assert compute(Cast("x", "a", to), source, a=numbers) == right


def test_or_towards_zero():
    assert compute(Cast("x", "a", FP16, Casting.TOWARDS_ZERO), FP32, a=[-2051, 1e6]) == [-2050, 65504]


@pytest.mark.parametrize(
    ("to", "number"), [(Element.I8, 128), (Element.U8, -1), (Element.I32, nan), (Element.FP8E4NV, 449)]
)
def test_a_number_that_the_type_cannot_hold_is_refused(to, number):
    with undefined("cannot hold"):
        compute(Cast("x", "a", to), FP32, a=[number])


def test_bits_are_refused_where_hardware_may_choose_them():
    bits = Cast("x", "a", Element.I32, Casting.BITS)
    assert compute(bits, FP32, a=[-0.0, 1]) == [-(2**31), 0x3F800000]
    with undefined("NaN"):
        compute(bits, FP32, a=[nan])
    with undefined("either sign"):
        compute((Fold("s", "a", 0), Cast("x", "s", Element.I32, Casting.BITS)), FP32, a=[1, -1])
