"""The kinds of test that Triton's own layout suite has, at their largest, can be written as cases."""

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMA, Blocked, DotOperand, NVMMAShared, Slice
from layoutfuzz.ops import Allocate, Combiner, Convert, ExpandDims, Histogram, Reduce, Scan, SharedLoad, Store
from layoutfuzz.ops.combiners import exact_span
from layoutfuzz.program.data import Span
from layoutfuzz.targets import TARGETS
from tests.support.cases import blocked, case, load

FP16 = Element.FP16
ACCUMULATORS = [NVMMA((2, 0), (1, 4), (16, 8)), NVMMA((2, 1), (2, 2), (16, 8)), NVMMA((3, 0), (4, 1), (16, 256, 8))]
BATCHED = [NVMMA((2, 0), (2, 1, 2), (1, 16, 8)), NVMMA((3, 0), (2, 2, 1), (16, 64, 16))]
MATRICES = [
    Blocked((2, 8), (2, 16), (4, 1), (0, 1)),
    *ACCUMULATORS,
    *(DotOperand(0, parent, width) for parent in ACCUMULATORS[::2] for width in (1, 8)),
    DotOperand(1, ACCUMULATORS[0], 4),
    Slice(0, BATCHED[0]),
    *(Slice(1, DotOperand(0, parent, 2)) for parent in BATCHED),
]


def assert_valid(*steps, **options):
    program = case(*steps, warps=4, **options)
    program.check_target(TARGETS["sm90"])
    assert all(values.expected for values in program.rounds)


@pytest.mark.parametrize("shape", [(128, 128), (256, 1), (1, 256)])
@pytest.mark.parametrize("layout", MATRICES, ids=str)
def test_conversions(layout, shape):
    assert_valid(load("x", shape, FP16, layout), Convert("y", "x", ACCUMULATORS[1]), Store("y"))


@pytest.mark.parametrize("layout", ACCUMULATORS, ids=str)
def test_the_largest_conversions(layout):
    assert_valid(load("x", (256, 256), FP16, layout), Convert("y", "x", ACCUMULATORS[1]), Store("y"))


@pytest.mark.parametrize("layout", MATRICES, ids=str)
def test_slices_of_booleans(layout):
    assert_valid(load("x", (256,), Element.BOOL, Slice(0, layout)), Convert("y", "x", Slice(1, layout)), Store("y"))


@pytest.mark.parametrize(("element", "checks"), [(FP16, False), (Element.I32, True)])
@pytest.mark.parametrize("layout", MATRICES, ids=str)
def test_a_sum_expanded_and_summed_again(layout, element, checks):
    tensor = load("x", (128, 64), element, layout, exact_span(element, 128 * 64))
    steps = Reduce(("y",), ("x",), 0), ExpandDims("z", "y"), Reduce(("w",), ("z",), 1), Store("w")
    assert_valid(tensor, *steps, overflow_checks=checks)


def test_a_checked_scan():
    tensor = load("x", (64, 64), layout=MATRICES[0], span=exact_span(Element.I32, 64))
    assert_valid(tensor, Scan(("y",), ("x",), 1, Combiner.SUM), Store("y"), overflow_checks=True)


@pytest.mark.parametrize(("count", "bins"), [(4096, 2), (4, 1024)])
def test_histograms(count, bins):
    layout = blocked(1, warps=4)
    assert_valid(
        load("x", (count,), layout=layout, span=Span(0, bins - 1)), Histogram("h", "x", bins, layout), Store("h")
    )


@pytest.mark.parametrize("element", [Element.FP8E5, FP16, Element.FP32])
def test_a_tensor_core_buffer_of_16_bit_layout_holds_any_element(element):
    buffer = Allocate("s", element, (128, 128), NVMMAShared(64, 16, transposed=True), "x")
    assert_valid(load("x", (128, 128), element, MATRICES[0]), buffer, SharedLoad("y", "s", MATRICES[1]), Store("y"))
