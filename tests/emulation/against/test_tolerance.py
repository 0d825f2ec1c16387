import numpy as np
import pytest

from layoutfuzz.emulation.against.recording import Tensor
from layoutfuzz.emulation.against.tolerance import SAMPLES, Tolerance


def difference(got, expected, samples=(), element="fp32"):
    tensor = Tensor("out", element, 64, 16, (2, 2), (1, 2))
    got, expected, *samples = ({64: np.array(each, tensor.dtype).view(np.uint8)} for each in (got, expected, *samples))
    return Tolerance([tensor], expected, iter(samples)).difference(got, expected)


def test_an_integer_must_match_unless_it_varies():
    assert str(difference([1, 2, 9, 5], [1, 2, 3, 4], element="int32")) == "out[0, 1] is 9, and should be 3"
    assert difference([1, 2, 9, 5], [1, 2, 3, 4], [[1, 2, 0, 4]], "int32").offsets.tolist() == [3]


def test_a_float_gets_its_last_bit_and_four_times_its_own_spread():
    assert not difference([1 + 2**-23, -0.0, np.nan, np.inf], [1, 0, np.nan, np.inf])
    assert difference([1 + 2**-21, 0, 0, 0], [1, 0, 0, 0])
    samples = [[1, 1, 1, 1], [1.25, 0.75, 1, 1]]
    assert difference([2, 2.01, 1.01, 1], [1, 1, 1, 1], samples).offsets.tolist() == [1, 2]


@pytest.mark.parametrize(("got", "expected"), [(np.nan, 1), (1, np.nan), (np.inf, 3e38), (np.inf, -np.inf)])
def test_a_nan_or_an_infinity_is_near_nothing(got, expected):
    assert difference([got, 0, 0, 0], [expected, 0, 0, 0], [[expected, 1, 1, 1]])
    assert not difference([got, 0, 0, 0], [expected, 0, 0, 0], [[got, 0, 0, 0]])


def test_samples_are_drawn_only_as_needed():
    tensor, zero, one = Tensor("out", "int8", 0, 1), {0: np.zeros(1, np.uint8)}, {0: np.ones(1, np.uint8)}
    varying, steady = (Tolerance([tensor], zero, iter([each] * 100)) for each in (one, zero))
    assert (varying.difference(one, zero), len(varying.samples)) == (None, 1)
    assert (bool(steady.difference(one, zero)), len(steady.samples)) == (True, SAMPLES)


def test_bytes_that_two_arguments_share_are_compared_as_floats():
    tensors = [Tensor("raw", "uint8", 0, 4), Tensor("x", "fp32", 0, 4)]
    got, expected = ({0: np.array([each], np.float32).view(np.uint8)} for each in (1 + 2**-23, 1))
    assert not Tolerance(tensors, expected, iter(())).difference(got, expected)


def test_a_gap_between_rows_is_named_by_its_offset():
    tensor = Tensor("x", "int8", 0, 11, (2, 3), (8, 1))
    assert [tensor.element_name(at) for at in (9, 4)] == ["x[1, 1]", "the element at offset 4 from x"]
