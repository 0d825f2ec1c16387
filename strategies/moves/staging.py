"""A matrix on its way through shared memory to AMD's matrix cores, which independent layouts seldom line up for."""

from dataclasses import replace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Distributed, Linear, Padded, Partitioned, Shared, SharedLinear, Swizzled
from layoutfuzz.layouts.bases import identity, log2, replaced
from layoutfuzz.ops import Allocate, SharedLoad
from layoutfuzz.strategies.amd import draw_amd_matrix, draw_amd_operand, draw_matrix_shape
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.distributed import Room, draw_linear
from layoutfuzz.strategies.shapes import draw_order, split_bits
from layoutfuzz.strategies.shared import MAX_GROWTH, Shelf, draw_shared

STAGING_BYTES = 2048 * Element.FP16.bytes * MAX_GROWTH  # the most that one of these buffers takes


def stage_operand(builder: Builder) -> None:
    """A transposed read needs 8- or 16-bit elements, with the first lanes next to each other in memory."""
    choose, name = builder.choose, builder.name("s")
    element = builder.element(lambda each: each.bits in (8, 16))
    room = builder.room(draw_matrix_shape(choose, builder.most_bits))
    reader = _draw_reader(choose, room)
    draw = _draw_pieces if room.target.has_partitions and choose.chance(30) else _draw_staging
    layout = draw(choose, Shelf(room.target, element, room.shape, room.block), reader.linear(room.shape))
    source = builder.load(element, room.shape, builder.layout(room.shape, room.block))
    builder.shared_left -= int(layout.pad(np.array(builder.scope.tensor(source).size))) * element.bytes
    builder.roots[name] = name
    builder.add(Allocate(name, element, room.shape, layout, source))
    builder.add_checked(SharedLoad(builder.name(), name, reader))


def _draw_reader(choose: Chooser, room: Room) -> Distributed:
    parent = draw_amd_matrix(choose, room.target, split_bits(choose, log2(room.num_warps), 2), room.cga or ())
    layout = parent if choose.chance(20) else draw_amd_operand(choose, parent)
    return layout if room.holds(layout) and not choose.chance(15) else draw_linear(choose, room)


def _draw_pieces(choose: Chooser, shelf: Shelf, reader: Linear) -> Shared:
    dim, groups = choose.below(2), choose.power_of_two(1, 2)
    shape = replaced(shelf.shape, dim, shelf.shape[dim] // (2 * groups))
    inner = _draw_staging(choose, replace(shelf, shape=shape), reader.linear(shape))
    return Partitioned(
        2, groups, dim, Swizzled(1, 1, 1, draw_order(choose, 2)) if isinstance(inner, SharedLinear) else inner
    )


def _draw_staging(choose: Chooser, shelf: Shelf, reader: Linear) -> Shared:
    layout = draw_shared(choose, shelf)
    if isinstance(layout, Swizzled):
        return replace(layout, vec=choose.power_of_two(4, 16))
    assert isinstance(layout, Padded | SharedLinear)
    if isinstance(layout, Padded):
        # As real kernels pad, by whole vectors. Other moves draw the odd amounts.
        layout = replace(layout, intervals=((choose.power_of_two(32, 512), choose.power_of_two(16, 32)),))
    first = tuple(filter(any, reader.lane[: choose.between(2, 4)]))
    rest = [basis for basis in identity(shelf.shape, draw_order(choose, 2)) if basis not in (*first, *shelf.block)]
    return replace(layout, offset=first + (choose.shuffled(rest) if choose.chance(40) else tuple(rest)))
