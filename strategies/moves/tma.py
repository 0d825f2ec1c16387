"""TMA loads and stores, and pipelines."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMAShared, Shape
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops import Allocate, IndexView, Pairing, Pipeline, TmaLoad, TmaStore
from layoutfuzz.ops.pipeline import can_specialise
from layoutfuzz.ops.tma import BLOCK_ALIGNMENT, ROW_ALIGNMENT
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.shared import load_from, most_buffer_bits, store_to
from layoutfuzz.strategies.shapes import split_bits
from layoutfuzz.strategies.shared import MAX_GROWTH, Shelf, draw_shared

_RANKS = {2: 6, 1: 1, 3: 2, 4: 1}


def _plain_element(builder: Builder) -> Element:
    return builder.element(lambda each: each.storage is each)


def _draw_block(builder: Builder, element: Element, stages: int) -> tuple[Shape, NVMMAShared]:
    choose, rank = builder.choose, builder.choose.weighted(_RANKS)
    least = log2(BLOCK_ALIGNMENT // element.bytes)
    bits = choose.between(least, max(least, min(builder.most_bits, most_buffer_bits(builder, stages) + 2)))
    row_bits = bits if rank == 1 else choose.between(log2(ROW_ALIGNMENT // element.bytes), max(bits - 3, least - 3))
    shape = (*(split_bits(choose, bits - row_bits, rank - 1) if rank > 1 else ()), 1 << row_bits)
    layouts = {NVMMAShared(width, element.bits, rank): 1 + width // 16 for width in (0, 32, 64, 128)}
    return shape, choose.weighted({each: weight for each, weight in layouts.items() if each.fits(shape)})


def _draw_window(builder: Builder, element: Element, block: Shape, before: bool) -> tuple[Shape, Shape]:
    """The tensor's extent and the block's start. Along each dimension the block lies inside it, or overhangs."""
    choose, sides = builder.choose, []
    for dim, size in enumerate(block):
        unit = ROW_ALIGNMENT // element.bytes if dim == len(block) - 1 else 1
        steps = size // unit
        start = choose.between(-steps // 2 * before, min(steps, 3)) if choose.chance(50) else 0
        end = choose.between(1, steps) if choose.chance(30) else steps + choose.below(2)
        sides.append((max(1, start + end) * unit, start * unit))
    extent, first = zip(*sides, strict=True)
    return extent, first


def add_tma(builder: Builder) -> None:
    choose, element, name = builder.choose, _plain_element(builder), builder.name("s")
    stages = choose.weighted({0: 6, 2: 2, 3: 1})
    shape, layout = _draw_block(builder, element, stages)
    builder.shared_left -= prod(shape) * element.bytes * max(stages, 1)
    builder.add(Allocate(name, element, (stages, *shape) if stages else shape, layout))
    if stages:
        builder.add(IndexView(view := builder.name("v"), name, choose.below(stages), choose.chance(40)))
        name = view
    # Only this stage is ever written, so it counts as a buffer of its own until the move ends.
    builder.roots[name], used = name, False
    for loads in choose.weighted({(True,): 4, (False,): 4, (True, False): 1, (False, True): 1}):
        number, window = len(builder.scope.ports), _draw_window(builder, element, shape, before=loads)
        if loads:
            builder.add(TmaLoad(number, name, *window, fenced=used))
            load_from(builder, name)
        else:
            store_to(builder, name)
            builder.add(TmaStore(number, name, *window))
        used = True
    if stages:
        load_from(builder, name)
        del builder.roots[name]


def add_pipeline(builder: Builder) -> None:
    choose, element, name = builder.choose, _plain_element(builder), builder.name("s")
    pairing, stages = choose.one_of(tuple(Pairing)), choose.between(1, 4)
    if pairing is Pairing.THREADS:
        shape = builder.shape(most_bits=min(9, most_buffer_bits(builder, stages)))
        layout = draw_shared(choose, Shelf(builder.target, element, shape))
    else:
        shape, layout = _draw_block(builder, element, stages)
    builder.shared_left -= prod(shape) * element.bytes * stages * (MAX_GROWTH if pairing is Pairing.THREADS else 1)
    like = builder.load(element, shape)
    workers = choose.power_of_two(1, 4) if can_specialise(builder.scope) and choose.chance(70) else 0
    builder.add(Allocate(name, element, (stages, *shape), layout))
    builder.add(Pipeline(name, like, choose.between(1, 2 * stages + 1), pairing, workers))
