"""AMD's buffer loads and stores."""

from layoutfuzz.ops import BufferLoad, BufferStore
from layoutfuzz.strategies.builder import Builder


def add_buffer(builder: Builder) -> None:
    masked = builder.choose.chance(50)
    if builder.choose.chance(50):
        builder.add(BufferStore(builder.load(builder.element(), builder.shape()), masked))
    else:
        shape = builder.shape()
        builder.add_checked(BufferLoad(builder.name(), builder.element(), shape, builder.layout(shape), masked=masked))
