import numpy as np
import pytest
from triton.experimental.gluon import language as gl

from layoutfuzz.elements import Element, as_bits


@pytest.mark.parametrize("element", [each for each in Element if each is not Element.POINTER])
def test_width_and_kind_are_those_of_the_gluon_type(element):
    theirs = getattr(gl, element.gluon.removeprefix("gl."))
    assert element.bits == theirs.primitive_bitwidth
    assert element.is_fp8 == theirs.is_fp8()
    assert element.is_float == theirs.is_standard_floating()
    assert element.is_integer == (theirs.is_int() and not theirs.is_bool())
    assert (element.dtype.kind == "i") == theirs.is_int_signed()


@pytest.mark.parametrize("element", Element)
def test_memory_holds_it_in_a_plain_type_of_the_same_size(element):
    assert element.storage.is_integer or element.storage.is_float
    assert element.bytes == element.dtype.itemsize == element.storage.bytes


@pytest.mark.parametrize("element", [each for each in Element if each.is_float])
def test_the_exact_range_ends_where_whole_numbers_begin_to_round(element):
    low, high = element.exact_range
    held = [int(np.array(float(number)).astype(element.dtype)) == number for number in (low, high - 1, high, high + 1)]
    assert held == [True, True, True, False]


def test_bits_tell_apart_what_floats_do_not():
    zero, minus_zero, nan, same_nan = as_bits(np.array([0.0, -0.0, np.nan, np.nan], np.float16))
    assert zero != minus_zero
    assert nan == same_nan
