"""Matrix products, on operands that fit the target's instructions."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, NVMMA, DotOperand, MatrixParent, Shape, TensorMemory
from layoutfuzz.layouts.amd import MFMA_LANES, WMMA_SIDE
from layoutfuzz.layouts.bases import MAX_ELEMENTS, log2
from layoutfuzz.ops import Convert, Mma, TensorMma
from layoutfuzz.ops.mma import ACCUMULATORS, DEPTH_BITS, WARPGROUP, fp8_factors
from layoutfuzz.ops.tcgen05 import MIN_COLUMNS
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.operands import FACTORS, START, operand_buffer
from layoutfuzz.strategies.moves.pair_mma import add_pair_mma, has_room_for_pair
from layoutfuzz.strategies.moves.scaled_mma import add_scaled_from_registers, add_scaled_tcgen05
from layoutfuzz.strategies.moves.shared import overwrite
from layoutfuzz.strategies.moves.tmem import allocate_tmem, has_room_in_tmem, load_from_tmem
from layoutfuzz.strategies.shapes import split_bits
from layoutfuzz.strategies.tensor_memory import draw_tiling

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
_MFMA_FP8_DEPTHS, _MFMA_FP64_DEPTHS = (32,), (4,)
# By version and the bits of a factor, K and k_width.
_WMMA = {(1, 16): (16, 16), (2, 16): (16, 8), (3, 16): (32, 8), (2, 8): (16, 8), (3, 8): (64, 8)}
_MAX_SCALED_WARPS = 8
_SCALED_BYTES = 80 << 10


def add_mma(builder: Builder) -> None:
    target = builder.target
    if _has_room_for_scales(builder) and builder.choose.chance(25):
        (add_scaled_tcgen05 if target.has_tmem else add_scaled_from_registers)(builder)
    elif has_room_for_wgmma(builder) and builder.choose.chance(70):
        _add_wgmma(builder)
    elif has_room_in_tmem(builder) and builder.choose.chance(80):
        _add_tcgen05(builder)
    elif has_room_for_pair(builder) and builder.choose.chance(80):
        add_pair_mma(builder)
    else:
        (_add_mma_v2 if not target.is_amd else _add_mfma if target.lanes == MFMA_LANES else _add_wmma)(builder)


def _has_room_for_scales(builder: Builder) -> bool:
    target = builder.target
    if builder.scope.num_warps > _MAX_SCALED_WARPS:
        return False
    if target.is_amd:
        return target.matrix_version == (4 if target.lanes == MFMA_LANES else 3)
    return has_room_in_tmem(builder) and builder.shared_left >= _SCALED_BYTES


def _factor(builder: Builder, weights: dict[Element, int]) -> Element:
    return builder.choose.weighted(weights | dict.fromkeys(fp8_factors(builder.target), 2))


def _partner(builder: Builder, element: Element) -> Element:
    return builder.choose.one_of(fp8_factors(builder.target)) if element.is_fp8 else element


def _warps(builder: Builder) -> Shape:
    return split_bits(builder.choose, log2(builder.scope.num_warps), 3 if builder.choose.chance(15) else 2)


def _add_mma_v2(builder: Builder) -> None:
    choose, warps = builder.choose, _warps(builder)
    element = _factor(builder, _ELEMENTS | {Element.FP64: 1})
    sides = (len(warps) - 2, len(warps) - 1, None)
    split = [choose.one_of(sides) for _ in range(log2(builder.scope.num_ctas))]
    cga = tuple(
        tuple((1 << split[:bit].count(dim)) * (dim == chosen) for dim in range(len(warps)))
        for bit, chosen in enumerate(split)
    )
    if element is Element.FP64:
        rows, k_width, depth = 8, 1, choose.power_of_two(4, 16)
    else:
        rows, k_width = 16, 32 // element.bits * choose.weighted({1: 5, 2: 3, 4: 2})
        depth = max(16, DEPTH_BITS // element.bits, 8 * k_width * choose.chance(60))
    layout, live = NVMMA((2, 0), warps, (1, rows, 8)[-len(warps) :], cga), list(builder.block.tensors)
    tile = (rows << split.count(sides[0]), 8 << split.count(sides[1]), depth)
    _add_from_registers(builder, layout, warps, element, tile, k_width, choose.one_of(ACCUMULATORS[element]))
    if layout.is_for_fp64:
        # Releases differ on these operands' layouts, so no other step may come to use them.
        builder.block.tensors = [*live, builder.block.tensors[-1]]


def _add_mfma(builder: Builder) -> None:
    choose, warps, version = builder.choose, _warps(builder), builder.target.matrix_version
    element = _factor(builder, _ELEMENTS | {Element.FP64: 1})
    side = 16 if element is Element.FP64 else choose.one_of((16, 32))
    depths = _MFMA_DEPTHS[version].get(element, _MFMA_FP8_DEPTHS if element.is_fp8 else _MFMA_FP64_DEPTHS)
    depth, wider = choose.one_of(depths) * 16 // side, choose.weighted({1: 3, 2: 1})
    tiles = choose.weighted(_MFMA_TILES)
    layout = AMDMFMA(version, (side, side, depth), choose.chance(50), warps, max(32, element.bits), tiles)
    tile = (side * tiles[0], side * tiles[1], depth * wider)
    _add_from_registers(
        builder, layout, warps, element, tile, depth * side // MFMA_LANES * wider, ACCUMULATORS[element][0]
    )


def _add_wmma(builder: Builder) -> None:
    choose, warps, version = builder.choose, _warps(builder), builder.target.matrix_version
    element = _factor(builder, {Element.FP16: 4, Element.BF16: 4})
    depth, k_width = _WMMA[version, element.bits]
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
    right = _tensor(builder, _partner(builder, element), (*batch, depth, columns), DotOperand(1, layout, k_width))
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


def draw_factor(builder: Builder, *, with_fp8: bool = False) -> tuple[Element, int]:
    """The operands' element type, and K."""
    has_int8 = builder.target.has_wgmma or builder.target.has_tmem_int8
    weights = {each: weight for each, weight in _ELEMENTS.items() if has_int8 or each is not Element.I8}
    element = _factor(builder, weights) if with_fp8 else builder.choose.weighted(weights)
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
    choose, (element, depth) = builder.choose, draw_factor(builder, with_fp8=True)
    total = builder.scope.tensor(start := wgmma_accumulator(builder, element))
    rows, columns = total.shape
    if choose.chance(35):
        left = _tensor(builder, element, (rows, depth), DotOperand(0, total.layout, 32 // element.bits))
    else:
        left = operand_buffer(builder, element, (rows, depth), k_dim=1)
    right, is_async = operand_buffer(builder, _partner(builder, element), (depth, columns), k_dim=0), choose.chance(50)
    times = 2 if is_async and choose.chance(30) else 1
    builder.add_checked(Mma(builder.name(), left, right, start, is_async, times))
    if choose.chance(30):
        overwrite(builder, right)


def draw_tcgen05_accumulator(builder: Builder, element: Element) -> tuple[Element, Shape, TensorMemory]:
    choose, summed = builder.choose, builder.choose.one_of(ACCUMULATORS[element])
    shape = choose.weighted({128: 3, 64: 2}), choose.power_of_two(MIN_COLUMNS, 32)
    return summed, shape, draw_tiling(choose, shape, MIN_COLUMNS, 32 // summed.bits)


def _add_tcgen05(builder: Builder) -> None:
    choose, (element, depth) = builder.choose, draw_factor(builder, with_fp8=True)
    (summed, (rows, columns), tiling), overwrites = draw_tcgen05_accumulator(builder, element), choose.chance(30)
    total = allocate_tmem(builder, summed, (rows, columns), tiling, filled=not overwrites, span=START)
    if tiling.block[0] == 128 and choose.chance(40):
        own = TensorMemory((128, choose.power_of_two(DEPTH_BITS // element.bits, depth)))
        left = allocate_tmem(builder, element, (rows, depth), own, span=FACTORS)
    else:
        left = operand_buffer(builder, element, (rows, depth), k_dim=1)
    right = operand_buffer(builder, _partner(builder, element), (depth, columns), k_dim=0)
    builder.add(TensorMma(left, right, total, overwrites, choose.chance(50)))
    if choose.chance(30):
        overwrite(builder, right)
    load_from_tmem(builder, total)
