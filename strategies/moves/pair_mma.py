"""Products over pairs of CTAs."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Bases, NVMMAShared, Shape
from layoutfuzz.layouts.bases import split_over_ctas
from layoutfuzz.ops import Allocate, PairMma
from layoutfuzz.ops.mma import ACCUMULATORS, DEPTH_BITS, fp8_factors
from layoutfuzz.ops.pair_mma import MIN_COLUMNS, ROWS, SPLITS
from layoutfuzz.ops.tmem import TMEM_WARPS
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.operands import FACTORS, START
from layoutfuzz.strategies.moves.shared import overwrite

_ELEMENTS = {Element.FP16: 5, Element.BF16: 2, Element.FP32: 2}
_MAX_WARPS = 8
_BYTES = 32 << 10  # the most that the buffers of one product take


def has_room_for_pair(builder: Builder) -> bool:
    scope = builder.scope
    launched = TMEM_WARPS <= scope.num_warps <= _MAX_WARPS and scope.num_ctas > 1 and not scope.depth
    return builder.target.has_tmem and launched and builder.shared_left >= _BYTES


def add_pair_mma(builder: Builder) -> None:
    choose = builder.choose
    splits = [each for each, own in SPLITS.items() if 1 << len(own) == builder.scope.num_ctas]
    left_split, right_split = split = choose.one_of(splits)
    element = choose.weighted(_ELEMENTS | dict.fromkeys(fp8_factors(builder.target), 2))
    summed, least = choose.one_of(ACCUMULATORS[element]), DEPTH_BITS // element.bits
    depth = choose.power_of_two(max(16, least), 2 * least)
    pieces = [1 << sum(basis[dim] > 0 for basis in SPLITS[split]) for dim in range(2)]
    shape = rows, columns = pieces[0] * choose.one_of(ROWS), pieces[1] * choose.power_of_two(MIN_COLUMNS, 64)
    block = split_over_ctas(shape, SPLITS[split])[1]
    left = _factor(builder, element, (rows, depth), left_split, k_dim=1)
    right = _factor(builder, element, (depth, columns), right_split, k_dim=0)
    start = builder.load(summed, shape, builder.layout(shape, block), START) if choose.chance(50) else None
    builder.add_checked(PairMma(builder.name(), left, right, summed, builder.layout(shape, block), start))
    if choose.chance(30):
        overwrite(builder, right)


def _factor(builder: Builder, element: Element, shape: Shape, split: Bases, k_dim: int) -> str:
    choose, name, (part, block) = builder.choose, builder.name("s"), split_over_ctas(shape, split)
    contiguous = 1 - k_dim if element.bits == 16 and choose.chance(40) else k_dim
    swizzles = [width for width in (128, 64, 32) if width <= part[contiguous] * element.bytes]
    layout = NVMMAShared(choose.one_of(swizzles), element.bits, 2, contiguous == 0, split)
    builder.shared_left -= prod(part) * element.bytes
    builder.add(
        Allocate(name, element, shape, layout, builder.load(element, shape, builder.layout(shape, block), FACTORS))
    )
    return name
