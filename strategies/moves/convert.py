"""Conversions."""

from layoutfuzz.ops import Convert
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.related import draw_partner


def add_convert(builder: Builder) -> None:
    source = builder.tensor()
    tensor = builder.scope.tensor(source)
    room = builder.room(tensor.shape, None if builder.choose.chance(30) else tensor.linear.block)
    builder.add_checked(Convert(builder.name(), source, draw_partner(builder.choose, room, tensor.layout)))
