from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, DotOperand
from layoutfuzz.ops import Load, Store
from layoutfuzz.reduce.reducer import Reducer
from tests.support.cases import case


def shrunk(layout, needs):
    start = case(Load("x", Element.I32, (64, 64), layout), Store("x"), warps=4)
    return Reducer(start, lambda each: needs(each.steps[0].layout)).run().steps[0].layout


def test_an_mfma_operand_loses_every_option_that_the_failure_does_not_need():
    def needs(layout):
        return isinstance(layout, DotOperand) and layout.parent.element_bits == 64

    layout = DotOperand(1, AMDMFMA(3, (64, 4, 64), True, (2, 2), 64, (2, 2)), 8)
    parent = shrunk(layout, needs).parent
    assert (parent.tiles_per_warp, parent.warps_per_cta, shrunk(layout, needs).k_width) == ((1, 1), (1, 1), 1)


def test_a_wmma_layout_keeps_the_tiles_that_the_failure_needs():
    layout = AMDWMMA(3, True, (2, 2), (16, 16, 128), (4, 2))
    found = shrunk(layout, lambda each: isinstance(each, AMDWMMA) and each.tiles_per_warp[0] > 1)
    assert (found.tiles_per_warp, found.instr_shape) == ((2, 1), (16, 16, 32))
