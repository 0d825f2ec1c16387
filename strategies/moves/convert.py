"""Conversions."""

from layoutfuzz.ops import Convert
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.distributed import draw_distributed
from layoutfuzz.strategies.related import draw_near_partner, draw_partner
from layoutfuzz.strategies.shapes import RANKS, split_bits

_WIDTHS = {8: 4, 16: 2, 32: 1, 64: 2, 1: 1}


def add_convert(builder: Builder) -> None:
    if builder.scope.num_ctas == 1 and builder.choose.chance(15):
        _add_repacking(builder)
        return
    source = builder.tensor()
    tensor = builder.scope.tensor(source)
    room = builder.room(tensor.shape, None if builder.choose.chance(30) else tensor.linear.block)
    builder.add_checked(Convert(builder.name(), source, draw_partner(builder.choose, room, tensor.layout)))


def _add_repacking(builder: Builder) -> None:
    """A small move among many registers. Each width is packed into words in its own way, by code of its own."""
    choose, width = builder.choose, builder.choose.weighted(_WIDTHS)
    bits = builder.most_bits - builder.register_bits + choose.between(2, 4)
    room = builder.room(split_bits(choose, bits, choose.weighted(RANKS)))
    layout = draw_distributed(choose, room)
    source = builder.load(builder.element(lambda each: each.bits == width), room.shape, layout)
    builder.add_checked(Convert(builder.name(), source, draw_near_partner(choose, layout.linear(room.shape))))
