"""Pipelines, of every pairing that the target has."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMAShared, Shape
from layoutfuzz.ops import Allocate, Pairing, Pipeline, ProductToThreads, SharedStore, TmaToProduct, TmemAllocate
from layoutfuzz.ops.mma import DEPTH_BITS
from layoutfuzz.ops.ring import can_specialise
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves import mma
from layoutfuzz.strategies.moves.operands import FACTORS, START, operand_buffer
from layoutfuzz.strategies.moves.shared import most_buffer_bits, stage_views
from layoutfuzz.strategies.moves.tma import draw_tma_block, plain_element
from layoutfuzz.strategies.moves.tmem import allocate_tmem, has_room_in_tmem, load_from_tmem, reader_of
from layoutfuzz.strategies.shared import MAX_GROWTH, Shelf, draw_shared

_EXACT_IN_FP16 = 320  # products of a pipeline's factors in one sum


def add_pipeline(builder: Builder) -> None:
    choose, on_tcgen05 = builder.choose, has_room_in_tmem(builder)
    multiplies = on_tcgen05 or mma.has_room_for_wgmma(builder)
    stages, workers = choose.between(1, 4), 0
    if can_specialise(builder.scope) and choose.chance(70):
        workers = choose.power_of_two(1, 4)
    add = choose.weighted(
        {_add_moving: 3, _add_tma_to_product: 2 * multiplies, _add_product_to_threads: 2 * on_tcgen05}
    )
    add(builder, stages, choose.between(1, 2 * stages + 1), workers)


def _add_moving(builder: Builder, stages: int, tiles: int, workers: int) -> None:
    element, pairing, name = plain_element(builder), builder.choose.one_of(tuple(Pairing)), builder.name("s")
    if pairing is Pairing.THREADS:
        shape = builder.shape(most_bits=min(9, most_buffer_bits(builder, stages)))
        layout = draw_shared(builder.choose, Shelf(builder.target, element, shape))
    else:
        shape, layout = draw_tma_block(builder, element, stages)
    builder.shared_left -= prod(shape) * element.bytes * stages * (MAX_GROWTH if pairing is Pairing.THREADS else 1)
    like = builder.load(element, shape)
    builder.add(Allocate(name, element, (stages, *shape), layout))
    builder.add(Pipeline(name, like, pairing, tiles=tiles, workers=workers))


def _stack(builder: Builder, element: Element, shape: Shape, k_dim: int) -> str:
    """Stages of a matrix along whose K the bytes run."""
    swizzles = [width for width in (128, 64, 32) if width <= shape[1 + k_dim] * element.bytes]
    layout = NVMMAShared(builder.choose.one_of(swizzles), element.bits, 2, k_dim == 0)
    builder.shared_left -= prod(shape) * element.bytes
    builder.add(Allocate(name := builder.name("s"), element, shape, layout))
    return name


def _add_tma_to_product(builder: Builder, stages: int, tiles: int, workers: int) -> None:
    element, depth = mma.draw_factor(builder)
    depth = min(depth, 2 * DEPTH_BITS // element.bits)
    if builder.target.has_wgmma:
        rows, columns = builder.scope.tensor(total := mma.wgmma_accumulator(builder, element)).shape
    else:
        summed, (rows, columns), tiling = mma.draw_tcgen05_accumulator(builder, element)
        total = allocate_tmem(builder, summed, (rows, columns), tiling, span=START)
        tiles = min(tiles, _EXACT_IN_FP16 // depth) if summed is Element.FP16 else tiles
    right = operand_buffer(builder, element, (depth, columns), k_dim=0)
    ring = _stack(builder, element, (stages, rows, depth), k_dim=1)
    builder.add(TmaToProduct(ring, right, total, tiles=tiles, workers=workers))
    if not builder.target.has_wgmma:
        load_from_tmem(builder, total)


def _add_product_to_threads(builder: Builder, stages: int, tiles: int, workers: int) -> None:
    element, depth = mma.draw_factor(builder)
    summed, (rows, columns), tiling = mma.draw_tcgen05_accumulator(builder, element)
    left = operand_buffer(builder, element, (rows, depth), k_dim=1)
    # With a count that is not the ring's, no stage gets the same tile twice in a row.
    right = _stack(builder, element, (3 if stages % 3 else 2, depth, columns), k_dim=0)
    for stage in stage_views(builder, right):
        builder.add(SharedStore(stage, builder.load(element, (depth, columns), span=FACTORS)))
    builder.add(TmemAllocate(ring := builder.name("t"), summed, (stages, rows, columns), tiling))
    reader = reader_of(builder, builder.scope.tmem(ring))
    builder.add(ProductToThreads(ring, left, right, reader, tiles=tiles, workers=workers))
