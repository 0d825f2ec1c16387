"""TMA loads and stores, of blocks and of rows."""

from dataclasses import replace
from math import prod
from operator import mul

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Linear, NVMMAShared, Shape
from layoutfuzz.layouts.bases import cga_for, extent, identity, log2
from layoutfuzz.ops import Allocate, IndexView, TmaGather, TmaLoad, TmaScatter, TmaStore
from layoutfuzz.ops.tma import BLOCK_ALIGNMENT, ROW_ALIGNMENT
from layoutfuzz.program.data import Span
from layoutfuzz.program.step import Step
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.shared import load_from, most_buffer_bits, store_to
from layoutfuzz.strategies.shapes import draw_block, split_bits

_MAX_ROWS = 64  # of a gather or a scatter, which takes an instruction for every 4
# Whether each transfer to or from one buffer is a load.
_TURNS: dict[tuple[bool, ...], int] = {(True,): 4, (False,): 3, (True, False): 1, (False, True): 1, (False, False): 1}
_RANKS = {2: 6, 1: 1, 3: 2, 4: 1}


def plain_element(builder: Builder) -> Element:
    return builder.element(lambda each: each.storage is each)


def draw_tma_block(builder: Builder, element: Element, stages: int) -> tuple[Shape, NVMMAShared]:
    choose, rank = builder.choose, builder.choose.weighted(_RANKS)
    least = log2(BLOCK_ALIGNMENT // element.bytes)
    bits = choose.between(least, max(least, min(builder.most_bits, most_buffer_bits(builder, stages) + 2)))
    row_bits = bits if rank == 1 else choose.between(log2(ROW_ALIGNMENT // element.bytes), max(bits - 3, least - 3))
    shape = (*(split_bits(choose, bits - row_bits, rank - 1) if rank > 1 else ()), 1 << row_bits)
    layouts = {NVMMAShared(width, element.bits, rank): 1 + width // 16 for width in (0, 32, 64, 128)}
    return shape, choose.weighted({each: weight for each, weight in layouts.items() if each.fits(shape)})


def _draw_window(builder: Builder, element: Element, block: Shape, loads: bool) -> tuple[Shape, Shape]:
    """The tensor's extent and the block's start. Along each dimension the block lies inside it, or overhangs.

    Only a load may start before the tensor, or have rows that end between two runs of 16 bytes.
    """
    choose, sides = builder.choose, []
    for dim, side in enumerate(block):
        unit = ROW_ALIGNMENT // element.bytes if dim == len(block) - 1 else 1
        steps = side // unit
        start = choose.between(-steps // 2 * loads, min(steps, 3)) if choose.chance(50) else 0
        end = choose.between(1, steps) if choose.chance(30) else steps + choose.below(2)
        sides.append((max(1, start + end) * unit, start * unit))
    size, first = zip(*sides, strict=True)
    short = choose.below(ROW_ALIGNMENT // element.bytes) if loads and choose.chance(35) else 0
    return (*size[:-1], size[-1] - short), first


def _over_ctas(builder: Builder, part: Shape, layout: NVMMAShared) -> tuple[Shape, NVMMAShared]:
    """Each CTA holds `part`, of which some have the same and others another."""
    cga = cga_for(draw_block(builder.choose, room := (4,) * len(part), builder.scope.num_ctas), room) or ()
    return tuple(map(mul, part, extent(cga, len(part)))), replace(layout, cga=cga)


def _draw_rows(builder: Builder, count: int, height: int, *, loads: bool) -> str:
    """Row numbers, some of which lie outside the tensor. Those of a scatter are distinct, on every trip of a loop."""
    choose, rest = builder.choose, list(builder.choose.shuffled(identity((count,), (0,))[2:]))
    warp = tuple(rest.pop() if rest and choose.chance(70) else (0,) for _ in range(log2(builder.scope.num_warps)))
    layout = Linear(((1,), (2,), *rest), ((0,),) * log2(builder.target.lanes), warp, (), (count,))
    span = Span(-2, height + 1) if loads else Span(0, max(height, count * builder.scope.trips))
    return builder.load(Element.I32, (count,), layout, span)


def _draw_transfer(builder: Builder, name: str, *, loads: bool, used: bool) -> Step:
    choose, buffer = builder.choose, builder.scope.buffer(name)
    size, start = _draw_window(builder, buffer.element, buffer.shape, loads)
    assert isinstance(buffer.layout, NVMMAShared)
    matrix = len(buffer.shape) == 2 and buffer.layout.swizzle_bytes and buffer.shape[0] <= _MAX_ROWS
    if builder.target.has_tmem and matrix and buffer.element.bits <= 32 and not buffer.block and choose.chance(60):
        rows = _draw_rows(builder, buffer.shape[0], size[0], loads=loads)
        where = len(builder.scope.ports), name, size, (0, *start[1:])
        return TmaGather(*where, fenced=used, rows=rows) if loads else TmaScatter(*where, rows=rows)
    block = len(builder.scope.ports), name, size, start
    # A multicast needs a cluster barrier, which ClusterBarrierOp::verify allows only in the kernel itself.
    may_multicast = 0 in buffer.block and not builder.scope.calls
    return TmaLoad(*block, used, may_multicast and choose.chance(80)) if loads else TmaStore(*block)


def add_tma(builder: Builder) -> None:
    choose, element, name = builder.choose, plain_element(builder), builder.name("s")
    stages = choose.weighted({0: 6, 2: 2, 3: 1})
    part, layout = draw_tma_block(builder, element, stages)
    builder.shared_left -= prod(part) * element.bytes * max(stages, 1)
    shape, layout = _over_ctas(builder, part, layout)
    builder.add(Allocate(name, element, (stages, *shape) if stages else shape, layout))
    if stages:
        builder.add(IndexView(view := builder.name("v"), name, choose.below(stages), choose.chance(40)))
        name = view
    # Only this stage is ever written, so it counts as a buffer of its own until the move ends.
    builder.roots[name] = name
    for turn, loads in enumerate(choose.weighted(_TURNS)):
        if not loads:
            store_to(builder, name)
        builder.add(_draw_transfer(builder, name, loads=loads, used=turn > 0))
        if loads:
            load_from(builder, name)
    if stages:
        load_from(builder, name)
        del builder.roots[name]
