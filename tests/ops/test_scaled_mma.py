import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, Blocked
from layoutfuzz.ops import ScaledMma, ScaledTensorMma, Store
from layoutfuzz.ops.scaled_mma import operand_layout, per_byte
from layoutfuzz.program.data import Span
from layoutfuzz.targets import TARGETS
from tests.support.cases import case, load, refused
from tests.support.drawing import sample_cases

MFMA = AMDMFMA(4, (16, 16, 128), True, (1, 1))
WMMA = AMDWMMA(3, True, (1, 1), (16, 16, 128))
FP4, FP8 = Element.U8, Element.FP8E4NV


def scaled(layout, bytes_span=None, scales=(125, 128), lanes=64):
    return case(
        load("a", (16, 128 // per_byte(FP4)), FP4, operand_layout(0, layout, FP4), bytes_span),
        load("b", (128, 16), FP8, operand_layout(1, layout, FP8), Span(-2, -2) if bytes_span else Span(-3, 3)),
        load("s", (16, 4), Element.U8, Blocked((1, 1), (lanes // 4, 4), (1, 1), (1, 0)), Span(*scales)),
        load("c", (16, 16), Element.FP32, layout, Span(5, 5)),
        ScaledMma("d", "a", "b", "c", left_scale="s"),
        Store("d"),
    )


def test_each_byte_is_two_factors_and_each_scale_a_power_of_two():
    # 0x93 holds 1.5 and -0.5, and 129 stands for 4.
    values = scaled(MFMA, Span(0x93, 0x93), scales=(129, 129)).rounds[0]
    assert (values.expected["out_d"] == 64 * (1.5 - 0.5) * 4 * -2 + 5).all()


def test_scales_that_could_round_are_refused():
    with refused("span"):
        assert scaled(MFMA, scales=(100, 150)).rounds


def test_a_target_without_the_instruction_is_refused():
    with refused("scaled products, which gfx942 lacks"):
        scaled(MFMA).check_target(TARGETS["gfx942"])


@pytest.mark.parametrize(("target", "layout"), [("gfx950", MFMA), ("gfx1250", WMMA)])
def test_a_product_from_registers_passes(bench, target, layout):
    bench.assert_passes(scaled(layout, lanes=TARGETS[target].lanes), target)


def test_a_product_in_tensor_memory_passes(bench):
    drawn = sample_cases(40, "sm100", operations=("mma",))
    found = [each for each in drawn if any(isinstance(step, ScaledTensorMma) for step in each.steps)]
    bench.assert_passes(min(found, key=lambda each: len(each.all_steps)), "sm100")
