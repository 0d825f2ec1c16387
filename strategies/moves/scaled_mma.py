"""Scaled products, on the targets whose matrix cores have them."""

from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, Shape, TensorMemory
from layoutfuzz.layouts.amd import MFMA_LANES
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops import ScaledMma, ScaledTensorMma
from layoutfuzz.ops.dot import SCALED_RUN, UNIT_SCALE
from layoutfuzz.ops.scaled_mma import FORMATS, operand_layout, per_byte
from layoutfuzz.program.data import Span
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.operands import FACTORS, START, operand_buffer
from layoutfuzz.strategies.moves.tmem import allocate_tmem, copy_scales, load_from_tmem
from layoutfuzz.strategies.shapes import split_bits

_SCALES = Span(UNIT_SCALE - 2, UNIT_SCALE + 1)


def _span(element: Element) -> Span | None:
    """Any byte is two fp4 numbers."""
    return FACTORS if element.is_fp8 else None


def _factor_shape(index: int, side: int, depth: int, element: Element) -> Shape:
    return (side, depth // per_byte(element))[:: -1 if index else 1]


def add_scaled_from_registers(builder: Builder) -> None:
    choose = builder.choose
    warps, side = split_bits(choose, log2(builder.scope.num_warps), 2), 16
    layout: AMDMFMA | AMDWMMA
    if builder.target.lanes == MFMA_LANES:
        side = choose.one_of((16, 32))
        layout = AMDMFMA(4, (side, side, 2048 // side), choose.chance(50), warps)
    else:
        layout = AMDWMMA(3, choose.chance(50), warps, (side, side, 128))
    shape = tuple(side * choose.power_of_two(1, min(2 * count, 4)) for count in warps)
    depth, factors, scales = layout.instr_shape[2] * choose.weighted({1: 3, 2: 1}), [], []
    for index, size in enumerate(shape):
        element = choose.one_of(tuple(FORMATS))
        own_shape, own_layout = _factor_shape(index, size, depth, element), operand_layout(index, layout, element)
        factors.append(builder.load(element, own_shape, own_layout, _span(element)))
        scales.append(
            builder.load(Element.U8, (size, depth // SCALED_RUN), span=_SCALES) if choose.chance(80) else None
        )
    start = builder.load(Element.FP32, shape, layout, START)
    builder.add_checked(ScaledMma(builder.name(), factors[0], factors[1], start, *scales))


def add_scaled_tcgen05(builder: Builder) -> None:
    choose, is_fp4, overwrites = builder.choose, builder.choose.chance(40), builder.choose.chance(30)
    # The least for which a copy can fill the scales.
    shape, depth = (128, 128), 4 * SCALED_RUN
    total = allocate_tmem(builder, Element.FP32, shape, TensorMemory(shape), filled=not overwrites, span=START)
    factors, scales = [], []
    for index, size in enumerate(shape):
        element = Element.U8 if is_fp4 else choose.one_of((Element.FP8E4NV, Element.FP8E5))
        own_shape = _factor_shape(index, size, depth, element)
        factors.append(operand_buffer(builder, element, own_shape, 1 - index, _span(element)))
        scales.append(copy_scales(builder, Element.U8, (size, depth // SCALED_RUN), _SCALES))
    (left, right), commits = factors, choose.chance(50)
    builder.add(ScaledTensorMma(left, right, total, overwrites, commits, left_scale=scales[0], right_scale=scales[1]))
    load_from_tmem(builder, total)
