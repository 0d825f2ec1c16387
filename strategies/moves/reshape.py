"""Changes of a tensor's shape."""

from dataclasses import replace

from layoutfuzz.layouts import Blocked, Distributed, Slice
from layoutfuzz.layouts.bases import inserted, log2, replaced, without
from layoutfuzz.ops import Broadcast, ExpandDims, Join, Permute, Reshape, Split
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.distributed import draw_blocked, draw_distributed
from layoutfuzz.strategies.shapes import RANKS, draw_order, split_bits


def add_reshape(builder: Builder) -> None:
    kinds = {_add_reshape: 5, _add_permute: 4, _add_split: 4, _add_join: 3, _add_expand: 2, _add_broadcast: 3}
    builder.choose.weighted(kinds)(builder)


def _add_reshape(builder: Builder) -> None:
    source = builder.tensor()
    shape = split_bits(builder.choose, log2(builder.scope.tensor(source).size), builder.choose.weighted(RANKS))
    builder.add_checked(Reshape(builder.name(), source, shape))


def _add_permute(builder: Builder) -> None:
    source = builder.tensor()
    builder.add_checked(
        Permute(builder.name(), source, draw_order(builder.choose, len(builder.scope.tensor(source).shape)))
    )


def _add_join(builder: Builder) -> None:
    first = builder.tensor(most_bits=builder.most_bits - 1)
    tensor = builder.scope.tensor(first)
    builder.add_checked(Join(builder.name(), first, builder.load(tensor.element, tensor.shape, tensor.layout)))


def _add_split(builder: Builder) -> None:
    choose = builder.choose
    if not (source := builder.live(Split.allows)):
        half = builder.shape(choose.between(1, 3), builder.most_bits - 1)
        room, rank = builder.room(half), len(half)
        layout: Distributed
        if choose.chance(50):
            old = draw_blocked(choose, room)
            order = inserted(old.order, choose.below(rank + 1), rank)
            cga = tuple((*basis, 0) for basis in old.cga)
            layout = Blocked((*old.size_per_thread, 2), (*old.threads_per_warp, 1), (*old.warps_per_cta, 1), order, cga)
        else:
            wider = draw_distributed(choose, room).linear(half).mapped(lambda basis: (*basis, 0), (*half, 1))
            place = choose.below(len(wider.register) + 1)
            register = (*wider.register[:place], (0,) * rank + (1,), *wider.register[place:])
            layout = replace(wider, register=register, shape=(*half, 2))
        source = builder.load(builder.element(), (*half, 2), layout)
    builder.add_checked(Split((builder.name(), builder.name()), source))


def _add_expand(builder: Builder) -> None:
    source = builder.live(lambda tensor: isinstance(tensor.layout, Slice) and len(tensor.shape) < 4)
    if not source:
        whole = builder.shape(builder.choose.between(2, 4))
        dim = builder.choose.below(len(whole))
        source = builder.load(builder.element(), without(whole, dim), Slice(dim, builder.layout(whole)))
    builder.add_checked(ExpandDims(builder.name(), source))


def _add_broadcast(builder: Builder) -> None:
    shape = builder.shape()
    narrow = replaced(shape, builder.choose.below(len(shape)), 1)
    narrow = tuple(1 if builder.choose.chance(20) else size for size in narrow)
    source = builder.load(builder.element(), narrow, builder.layout(shape))
    builder.add_checked(Broadcast(builder.name(), source, shape))
