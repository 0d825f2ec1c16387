import ml_dtypes
import numpy as np
import pytest

from layoutfuzz.compiler.interpreter.footprint import Footprint
from layoutfuzz.compiler.numbers import numpy_type
from layoutfuzz.emulation.against.recording import Tensor
from layoutfuzz.emulation.against.tolerance import SAMPLES, Tolerance, is_close


def difference(got, expected, samples=(), element="fp32"):
    tensor = Tensor("out", element, 64, 16, (2, 2), (1, 2))
    got, expected, *samples = ({64: np.array(each, tensor.dtype).view(np.uint8)} for each in (got, expected, *samples))
    return Tolerance([tensor], expected, lambda at, _: dict(enumerate(samples)).get(at)).difference(got, expected)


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


@pytest.mark.parametrize(("element", "flushes"), [("fp32", True), ("bf16", True), ("fp16", False), ("fp64", False)])
def test_only_fp32_and_bf16_may_lose_their_subnormals(element, flushes):
    dtype = numpy_type(element)
    tiny = np.array([ml_dtypes.finfo(dtype).smallest_normal / 2], dtype).view(np.uint8)
    assert is_close([Tensor("x", element, 64, len(tiny))], {64: np.zeros_like(tiny)}, {64: tiny}) == flushes


def test_samples_are_drawn_only_for_the_elements_that_still_need_them():
    zeros, ones, sample = ({8: np.array(each, np.uint8)} for each in ([0, 0, 0], [0, 1, 1], [0, 1, 0]))
    asked = []
    tolerance = Tolerance([Tensor("out", "int8", 8, 3)], zeros, lambda _, at: asked.append(at.tolist()) or sample)
    for _ in range(2):
        assert tolerance.difference(ones, zeros).offsets.tolist() == [2]
    assert asked == [[9, 10]] + [[10]] * (SAMPLES - 1)


def test_a_result_rests_on_its_writers_and_on_the_writers_of_what_they_read():
    reads, writes = (
        [[0, 0, 9], [1, 100, 109], [3, 205, 205]],
        [[0, 100, 103], [1, 200, 209], [2, 110, 119], [3, 300, 309]],
    )
    footprint = Footprint(np.array(reads), np.array(writes))
    assert [footprint.programs_behind(np.array(at)).tolist() for at in ([309], [110, 100], [50])] == [
        [0, 1, 3],
        [0, 2],
        [],
    ]


def test_bytes_that_two_arguments_share_are_compared_as_floats():
    tensors = [Tensor("raw", "uint8", 0, 4), Tensor("x", "fp32", 0, 4)]
    got, expected = ({0: np.array([each], np.float32).view(np.uint8)} for each in (1 + 2**-23, 1))
    assert not Tolerance(tensors, expected, lambda *_: None).difference(got, expected)


def test_a_gap_between_rows_is_named_by_its_offset():
    tensor = Tensor("x", "int8", 0, 11, (2, 3), (8, 1))
    assert [tensor.element_name(at) for at in (9, 4)] == ["x[1, 1]", "the element at offset 4 from x"]
