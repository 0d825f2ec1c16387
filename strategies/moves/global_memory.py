"""Masked loads and stores, and atomics."""

from layoutfuzz.ops import Atomic, MaskedLoad, MaskedStore, Update
from layoutfuzz.strategies.builder import Builder


def add_global(builder: Builder) -> None:
    kind = builder.choose.weighted({MaskedLoad: 3, MaskedStore: 3, Atomic: 5})
    if kind is MaskedLoad:
        shape = builder.shape()
        builder.add_checked(MaskedLoad(builder.name(), builder.element(), shape, builder.layout(shape)))
    elif kind is MaskedStore:
        builder.add(MaskedStore(builder.load(builder.element(), builder.shape())))
    else:
        source = builder.tensor(lambda element: element in Atomic.elements, min(builder.most_bits, 11))
        builder.add_checked(Atomic(builder.name(), source, builder.choose.one_of(list(Update))))
