"""Matrix products, on operands that fit the target's instructions."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, NVMMA, DotOperand, MatrixParent, NVMMAShared, Shape, TensorMemory
from layoutfuzz.layouts.amd import MFMA_LANES, WMMA_SIDE
from layoutfuzz.layouts.bases import MAX_ELEMENTS, log2, replaced
from layoutfuzz.ops import Allocate, Convert, IndexView, Mma, PermuteView, SharedStore, SliceView, TensorMma
from layoutfuzz.ops.mma import ACCUMULATORS, DEPTH_BITS, WARPGROUP
from layoutfuzz.ops.tcgen05 import MIN_COLUMNS
from layoutfuzz.program.data import Span
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.shared import overwrite
from layoutfuzz.strategies.moves.tmem import allocate_tmem, has_room_in_tmem, load_from_tmem
from layoutfuzz.strategies.shapes import split_bits
from layoutfuzz.strategies.tensor_memory import draw_tiling

# Small enough for a sum of 200 products to be exact in fp16.
FACTORS, START = Span(-3, 3), Span(-99, 99)
_ELEMENTS = {Element.FP16: 5, Element.BF16: 2, Element.I8: 2, Element.FP32: 2}
_WGMMA_BYTES = 64 << 10  # the most that the buffers of one product take
_MAX_WGMMA_WARPS = 8
# By version and element type, the K of each 16 x 16 instruction. That of a 32 x 32 one is half as much.
_MFMA_DEPTHS: dict[int, dict[Element, tuple[int, ...]]] = {
    2: {Element.FP16: (16,), Element.BF16: (16,), Element.I8: (16,), Element.FP32: (4,)},
    3: {Element.FP16: (16,), Element.BF16: (16,), Element.I8: (32,), Element.FP32: (4,)},
    4: {Element.FP16: (32, 16), Element.BF16: (32, 16), Element.I8: (64, 32), Element.FP32: (4,)},
}
_MFMA_TILES: dict[Shape, int] = {(1, 1): 8, (2, 1): 1, (1, 2): 1}  # for each warp
_WMMA = {1: (16, 16), 2: (16, 8), 3: (32, 8)}  # by version, K and k_width for 16-bit elements


def add_mma(builder: Builder) -> None:
    target = builder.target
    if has_room_for_wgmma(builder) and builder.choose.chance(70):
        _add_wgmma(builder)
    elif has_room_in_tmem(builder) and builder.choose.chance(80):
        _add_tcgen05(builder)
    else:
        (_add_mma_v2 if not target.is_amd else _add_mfma if target.lanes == MFMA_LANES else _add_wmma)(builder)


def _warps(builder: Builder) -> Shape:
    return split_bits(builder.choose, log2(builder.scope.num_warps), 3 if builder.choose.chance(15) else 2)


def _add_mma_v2(builder: Builder) -> None:
    choose, warps = builder.choose, _warps(builder)
    element = choose.weighted(_ELEMENTS)
    sides = (len(warps) - 2, len(warps) - 1, None)
    split = [choose.one_of(sides) for _ in range(log2(builder.scope.num_ctas))]
    cga = tuple(
        tuple((1 << split[:bit].count(dim)) * (dim == chosen) for dim in range(len(warps)))
        for bit, chosen in enumerate(split)
    )
    layout = NVMMA((2, 0), warps, (1, 16, 8)[-len(warps) :], cga)
    k_width = 32 // element.bits * choose.weighted({1: 5, 2: 3, 4: 2})
    depth = max(16, DEPTH_BITS // element.bits, 8 * k_width * choose.chance(60))
    tile = (16 << split.count(sides[0]), 8 << split.count(sides[1]), depth)
    _add_from_registers(builder, layout, warps, element, tile, k_width, choose.one_of(ACCUMULATORS[element]))


def _add_mfma(builder: Builder) -> None:
    choose, warps, version = builder.choose, _warps(builder), builder.target.matrix_version
    element, side = choose.weighted(_ELEMENTS), choose.one_of((16, 32))
    depth, wider = choose.one_of(_MFMA_DEPTHS[version][element]) * 16 // side, choose.weighted({1: 3, 2: 1})
    tiles = choose.weighted(_MFMA_TILES)
    layout = AMDMFMA(version, (side, side, depth), choose.chance(50), warps, 32, tiles)
    tile = (side * tiles[0], side * tiles[1], depth * wider)
    _add_from_registers(
        builder, layout, warps, element, tile, depth * side // MFMA_LANES * wider, ACCUMULATORS[element][0]
    )


def _add_wmma(builder: Builder) -> None:
    choose, warps, version = builder.choose, _warps(builder), builder.target.matrix_version
    (depth, k_width), element = _WMMA[version], choose.one_of((Element.FP16, Element.BF16))
    layout = AMDWMMA(version, choose.chance(50), warps, (WMMA_SIDE, WMMA_SIDE, depth))
    _add_from_registers(builder, layout, warps, element, (WMMA_SIDE, WMMA_SIDE, depth), k_width, Element.FP32)


def _add_from_registers(
    builder: Builder, layout: MatrixParent, warps: Shape, element: Element, tile: Shape, k_width: int, summed: Element
) -> None:
    """`tile` is the least M, N and K. The product may be too small for all the warps, or take two turns of them."""
    choose = builder.choose
    *batch, down, across = (choose.power_of_two(1, min(2 * count, 4)) for count in warps)
    rows, columns, depth = tile[0] * down, tile[1] * across, tile[2] * choose.weighted({1: 3, 2: 1})
    largest = max(rows * columns, rows * depth, depth * columns)
    batch = [min(count, MAX_ELEMENTS // largest) for count in batch]
    left = _tensor(builder, element, (*batch, rows, depth), DotOperand(0, layout, k_width))
    right = _tensor(builder, element, (*batch, depth, columns), DotOperand(1, layout, k_width))
    builder.add_checked(Mma(builder.name(), left, right, builder.load(summed, (*batch, rows, columns), layout, START)))


def _tensor(builder: Builder, element: Element, shape: Shape, layout: DotOperand) -> str:
    if log2(prod(shape)) > builder.most_bits or not builder.choose.chance(25):
        return builder.load(element, shape, layout, FACTORS)
    source = builder.load(element, shape, builder.layout(shape, layout.linear(shape).block), FACTORS)
    builder.add(Convert(result := builder.name(), source, layout))
    return result


def has_room_for_wgmma(builder: Builder) -> bool:
    fits = WARPGROUP <= builder.scope.num_warps <= _MAX_WGMMA_WARPS and builder.shared_left >= _WGMMA_BYTES
    return builder.target.has_wgmma and fits and builder.scope.num_ctas == 1


def draw_factor(builder: Builder) -> tuple[Element, int]:
    """The operands' element type, and K."""
    has_int8 = builder.target.has_wgmma or builder.target.has_tmem_int8
    element = builder.choose.weighted({each: n for each, n in _ELEMENTS.items() if has_int8 or each is not Element.I8})
    own_depth = DEPTH_BITS // element.bits
    return element, builder.choose.power_of_two(max(16, own_depth), 4 * own_depth)


def wgmma_accumulator(builder: Builder, element: Element) -> str:
    choose, groups = builder.choose, builder.scope.num_warps // WARPGROUP
    across, width = choose.power_of_two(1, groups), choose.power_of_two(8, 64)
    layout = NVMMA((3, 0), (WARPGROUP * groups // across, across), (16, width, DEPTH_BITS // element.bits))
    rows = 16 * layout.warps_per_cta[0] * choose.weighted({1: 5, 2: width < 64 and groups == 1})
    columns = width * across * choose.weighted({1: 3, 2: width < 32})
    return builder.load(choose.one_of(ACCUMULATORS[element]), (rows, columns), layout, START)


def _add_wgmma(builder: Builder) -> None:
    choose, (element, depth) = builder.choose, draw_factor(builder)
    total = builder.scope.tensor(start := wgmma_accumulator(builder, element))
    rows, columns = total.shape
    if choose.chance(35):
        left = _tensor(builder, element, (rows, depth), DotOperand(0, total.layout, 32 // element.bits))
    else:
        left = operand_buffer(builder, element, (rows, depth), k_dim=1)
    right, is_async = operand_buffer(builder, element, (depth, columns), k_dim=0), choose.chance(50)
    times = 2 if is_async and choose.chance(30) else 1
    builder.add_checked(Mma(builder.name(), left, right, start, is_async, times))
    if choose.chance(30):
        overwrite(builder, right)


def draw_tcgen05_accumulator(builder: Builder, element: Element) -> tuple[Element, Shape, TensorMemory]:
    choose, summed = builder.choose, builder.choose.one_of(ACCUMULATORS[element])
    shape = choose.weighted({128: 3, 64: 2}), choose.power_of_two(MIN_COLUMNS, 32)
    return summed, shape, draw_tiling(choose, shape, MIN_COLUMNS, 32 // summed.bits)


def _add_tcgen05(builder: Builder) -> None:
    choose, (element, depth) = builder.choose, draw_factor(builder)
    (summed, (rows, columns), tiling), overwrites = draw_tcgen05_accumulator(builder, element), choose.chance(30)
    total = allocate_tmem(builder, summed, (rows, columns), tiling, filled=not overwrites, span=START)
    if tiling.block[0] == 128 and choose.chance(40):
        own = TensorMemory((128, choose.power_of_two(DEPTH_BITS // element.bits, depth)))
        left = allocate_tmem(builder, element, (rows, depth), own, span=FACTORS)
    else:
        left = operand_buffer(builder, element, (rows, depth), k_dim=1)
    right = operand_buffer(builder, element, (depth, columns), k_dim=0)
    builder.add(TensorMma(left, right, total, overwrites, choose.chance(50)))
    if choose.chance(30):
        overwrite(builder, right)
    load_from_tmem(builder, total)


def operand_buffer(builder: Builder, element: Element, shape: Shape, k_dim: int) -> str:
    """A buffer of `shape`: as allocated, a stage, a half of one twice the size, or the transpose of one."""
    choose, name = builder.choose, builder.name("s")
    contiguous = 1 - k_dim if element.bits == 16 and shape[1 - k_dim] >= 16 and choose.chance(40) else k_dim
    permuted, staged = choose.chance(30), choose.chance(20)
    doubled = None if permuted or staged or not choose.chance(30) else choose.below(2)
    stored = shape[::-1] if permuted else shape if doubled is None else replaced(shape, doubled, 2 * shape[doubled])
    swizzles = [width for width in (128, 64, 32) if width <= shape[contiguous] * element.bytes]
    layout = NVMMAShared(choose.one_of(swizzles), element.bits, 2, (contiguous == 0) != permuted)
    source = builder.load(element, stored, builder.layout(stored), FACTORS)
    builder.shared_left -= prod(stored) * element.bytes * (1 + staged)
    if staged:
        builder.add(Allocate(name, element, (2, *stored), layout))
        builder.add(IndexView(view := builder.name("v"), name, choose.below(2), choose.chance(40)))
        builder.add(SharedStore(name := view, source))
    else:
        builder.add(Allocate(name, element, stored, layout, source))
    if permuted:
        builder.add(PermuteView(view := builder.name("v"), name, (1, 0)))
        return view
    if doubled is not None:
        builder.add(
            SliceView(view := builder.name("v"), name, doubled, shape[doubled] * choose.below(2), shape[doubled])
        )
        return view
    return name
