import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, NVMMA, DotOperand
from layoutfuzz.ops import Mma, Store
from layoutfuzz.ops.mma import ACCUMULATORS
from layoutfuzz.program.data import Span
from layoutfuzz.program.features import Feature
from layoutfuzz.targets import TARGETS
from tests.support.asynchronous import SMALL, wgmma
from tests.support.cases import case, load, refused

FP16, BF16, FP32, I8 = Element.FP16, Element.BF16, Element.FP32, Element.I8
AMPERE = NVMMA((2, 0), (1, 1), (16, 8))


def product(layout, element, k_width, depth=32, span=SMALL):
    left = load("a", (32, depth), element, DotOperand(0, layout, k_width), span)
    right = load("b", (depth, 32), element, DotOperand(1, layout, k_width), span)
    start = load("c", (32, 32), ACCUMULATORS[element][0], layout, SMALL)
    return case(left, right, start, Mma("d", "a", "b", "c"), Store("d"))


@pytest.mark.parametrize(
    ("target", "layout", "element", "k_width"),
    [
        ("sm80", AMPERE, FP16, 2),
        ("sm90", AMPERE, BF16, 4),
        ("sm100", AMPERE, FP32, 1),
        ("sm120", AMPERE, I8, 4),
        ("sm120", AMPERE, Element.FP8E5, 4),
        ("gfx90a", AMDMFMA(2, (32, 32, 8), False, (1, 1)), BF16, 4),
        ("gfx942", AMDMFMA(3, (16, 16, 32), True, (1, 1)), I8, 8),
        ("gfx942", AMDMFMA(3, (16, 16, 4), False, (1, 1)), FP32, 1),
        ("gfx950", AMDMFMA(4, (32, 32, 16), True, (1, 1)), FP16, 8),
        ("gfx1100", AMDWMMA(1, False, (1, 1)), FP16, 16),
        ("gfx1200", AMDWMMA(2, True, (1, 1)), BF16, 8),
        ("gfx1250", AMDWMMA(3, False, (1, 1), (16, 16, 32)), FP16, 8),
    ],
    ids=str,
)
def test_products_from_registers_pass(bench, target, layout, element, k_width):
    bench.assert_passes(product(layout, element, k_width), target)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("swizzle", [32, 64, 128])
def test_wgmma_passes_under_every_swizzle(bench, swizzle, transposed):
    bench.assert_passes(wgmma(swizzle, transposed, is_async=transposed))


def test_a_sum_that_could_round_is_refused():
    with refused("give the operands' loads a span"):
        assert product(AMPERE, FP16, 2, span=None).rounds


def test_a_target_refuses_another_generations_instruction():
    with refused("wgmma, which sm100 lacks"):
        wgmma().check_target(TARGETS["sm100"])
    with refused("version 1 of amd-wmma, which gfx1200 lacks"):
        product(AMDWMMA(1, False, (1, 1)), FP16, 16).check_target(TARGETS["gfx1200"])


def test_a_k_shorter_than_the_operands_tile_needs_a_release_that_takes_it():
    assert product(AMPERE, FP16, 8, depth=16).needs == {Feature.SHORT_OPERANDS}
    assert not product(AMPERE, FP16, 8, depth=64).needs


def test_a_product_of_fp64_passes_or_is_left_out(bench):
    doubles = product(NVMMA((2, 0), (1, 1), (8, 8)), Element.FP64, 1, depth=8)
    assert doubles.needs == {Feature.FP64_PRODUCTS}
    if doubles.needs <= bench.setup().features:
        bench.assert_passes(doubles)
    with refused("8 x 8"):
        product(AMPERE, Element.FP64, 1)


def test_fp8_factors_are_numbers_and_only_for_targets_that_multiply_them():
    minus_ones = product(AMPERE, Element.FP8E4NV, 4, span=Span(-1, -1))
    values = minus_ones.rounds[0]
    assert (values.inputs["in_a"] == 0xB8).all()
    assert (values.expected["out_d"] == values.inputs["in_c"] + 32).all()
    with refused("products of fp8e5, which sm80 lacks"):
        product(AMPERE, Element.FP8E5, 4).check_target(TARGETS["sm80"])
