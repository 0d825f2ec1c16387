"""Triton aborts on many malformed layouts, which must never be taken for findings."""

import pytest

from layoutfuzz.layouts import NVMMA, Blocked, DotOperand, Linear, NVMMAShared, Padded, SharedLinear, Slice, Swizzled
from tests.support.cases import blocked, refused

WGMMA = NVMMA((3, 0), (4, 1), (16, 8, 16))


@pytest.mark.parametrize(
    ("family", "arguments", "field"),
    [
        (Blocked, ((3,), (32,), (1,), (0,)), "size_per_thread"),
        (Blocked, ((1,), (32, 1), (1,), (0,)), "threads_per_warp"),
        (Blocked, ((1,), (32,), (1,), (1,)), "order"),
        (Blocked, ((1,), (32,), (1,), (0,), ((2,),)), "cga"),
        (Linear, (((1,),), ((1,),), (), (), (2,)), "shape"),
        (Linear, (((3,),), ((1,),), (), (), (4,)), "shape"),
        (Linear, ((), ((4,),), (), (), (4,)), "lane"),
        (Slice, (0, blocked(1)), "parent"),
        (Slice, (2, blocked(2)), "dim"),
        (NVMMA, ((1, 0), (1, 1), (16, 8)), "version"),
        (NVMMA, ((2, 0), (1,), (8,)), "warps_per_cta"),
        (NVMMA, ((2, 0), (1, 1), (4, 8)), "instr_shape"),
        (NVMMA, ((3, 0), (4, 1), (16, 8)), "instr_shape"),
        (DotOperand, (2, WGMMA, 2), "operand"),
        (DotOperand, (0, WGMMA, 0), "k_width"),
        (DotOperand, (0, blocked(2), 2), "k_width"),
        (DotOperand, (0, Slice(0, blocked(3)), 2), "parent"),
        (Swizzled, (3, 1, 1, (0,)), "vec"),
        (Swizzled, (1, 1, 1, ()), "order"),
        (NVMMAShared, (16, 16), "swizzle_bytes"),
        (NVMMAShared, (32, 4), "element_bits"),
        (Padded, ((), ((1,),), (), (2,)), "intervals"),
        (Padded, (((2, 1), (2, 2)), ((1,),), (), (2,)), "intervals"),
        (Padded, (((2, 3),), ((1,),), (), (2,)), "intervals[0]"),
        (Padded, (((2, 1),), ((2,),), ((1,),), (4,)), "block"),
        (Padded, (((2, 1),), ((1,), (3,)), (), (4,)), "offset"),
        (SharedLinear, ((),), "offset"),
        (SharedLinear, (((3,), (3,)),), "offset"),
    ],
)
def test_the_message_names_the_field(family, arguments, field):
    with refused(f"{field} is "):
        family(*arguments)


def test_wgmma_takes_no_second_operand_from_registers():
    with refused("operand is 1"):
        DotOperand(1, WGMMA, 2).linear((16, 16))


@pytest.mark.parametrize(
    ("transposed", "shape", "fits"),
    [
        (False, (8, 16), True),
        (False, (4, 64), False),
        (False, (64, 8), False),
        (False, (2, 4, 16), True),
        (True, (16, 8), True),
        (True, (16, 8, 4), False),
    ],
)
def test_a_swizzled_buffer_holds_a_whole_pattern(transposed, shape, fits):
    assert NVMMAShared(32, 16, len(shape), transposed).fits(shape) == fits
