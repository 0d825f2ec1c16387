"""Tensor memory: stores, loads, views, and copies from shared memory."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Linear, NVMMAShared, Shape, Shared, SharedLinear, TensorScales, Tiling
from layoutfuzz.layouts.tensor_memory import TENSOR_COLUMNS
from layoutfuzz.ops import Allocate, TmemAllocate, TmemCells, TmemCopy, TmemIndex, TmemLoad, TmemSlice, TmemStore
from layoutfuzz.ops.tmem import TMEM_WARPS, cells_of
from layoutfuzz.program.data import Span
from layoutfuzz.program.types import TmemType
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.shared import overwrite
from layoutfuzz.strategies.tensor_memory import draw_reader, draw_tiling

_MOVE_COLUMNS = 320  # the most that one move takes, with the allocator's rounding
_MOVE_BYTES = 48 << 10  # likewise, of shared memory
_MAX_WARPS = 16


def has_room_in_tmem(builder: Builder) -> bool:
    scope = builder.scope
    launched = TMEM_WARPS <= scope.num_warps <= _MAX_WARPS and scope.num_ctas == 1 and not scope.calls
    free = scope.tensor_columns + _MOVE_COLUMNS <= TENSOR_COLUMNS and builder.shared_left >= _MOVE_BYTES
    return builder.target.has_tmem and launched and free


def reader_of(builder: Builder, memory: TmemType) -> Linear:
    return draw_reader(builder.choose, cells_of(memory), memory.shape[-2:], builder.scope.num_warps)


def _fresh_tensor(builder: Builder, memory: TmemType, span: Span | None) -> str:
    return builder.load(memory.element, memory.shape, reader_of(builder, memory), span)


def store_to_tmem(builder: Builder, name: str, span: Span | None = None) -> None:
    builder.add(TmemStore(name, _fresh_tensor(builder, builder.scope.tmem(name), span)))


def load_from_tmem(builder: Builder, name: str) -> None:
    """A store and a load through one wrong mapping would cancel out, so some read the cells."""
    must = isinstance(builder.scope.tmem(name).tiling, TensorScales)
    if must or (TmemCells.allows(builder.scope, name) and builder.choose.chance(30)):
        builder.add(TmemCells(cells := builder.name("t"), name))
        name = cells
    builder.add_checked(TmemLoad(builder.name(), name, reader_of(builder, builder.scope.tmem(name))))


def allocate_tmem(
    builder: Builder, element: Element, shape: Shape, tiling: Tiling, *, filled: bool = True, span: Span | None = None
) -> str:
    """A matrix of its own, or one stage of a stack."""
    choose, name = builder.choose, builder.name("t")
    if not isinstance(tiling, TensorScales) and choose.chance(20):
        builder.add(TmemAllocate(name, element, (2, *shape), tiling))
        builder.add(TmemIndex(stage := builder.name("t"), name, choose.below(2), choose.chance(40)))
        name = stage
    elif filled and choose.chance(50):
        source = _fresh_tensor(builder, TmemType(element, shape, tiling, shape), span)
        builder.add(TmemAllocate(name, element, shape, tiling, source))
        return name
    else:
        builder.add(TmemAllocate(name, element, shape, tiling))
    if filled:
        store_to_tmem(builder, name, span)
    return name


def add_tmem(builder: Builder) -> None:
    builder.choose.weighted({_add_accesses: 6, _add_copy: 3, _add_scales: 2})(builder)


def _add_accesses(builder: Builder) -> None:
    choose, element = builder.choose, builder.element(lambda each: each.bits in (8, 16, 32))
    rows, word = choose.weighted({128: 6, 64: 3, 256: 1}), 32 // element.bits
    shape = rows, choose.power_of_two(word, 4096 // max(rows, 128))
    tiling = draw_tiling(choose, shape, word, 2 if element.bits == 16 and choose.chance(35) else 1)
    name = allocate_tmem(builder, element, shape, tiling)
    for _ in range(choose.weighted({0: 4, 1: 4, 2: 2}) if shape[1] > word else 0):
        length = choose.power_of_two(word, shape[1] // 2)
        builder.add(TmemSlice(view := builder.name("t"), name, length * choose.below(shape[1] // length), length))
        if choose.chance(50):
            load_from_tmem(builder, view)
        else:
            load_from_tmem(builder, name)
            store_to_tmem(builder, view)
    load_from_tmem(builder, name)


def _add_copy(builder: Builder) -> None:
    choose, element = builder.choose, builder.element(lambda each: each.bits == 32)
    shape = choose.weighted({128: 5, 256: 1}), choose.power_of_two(8, 32)
    swizzle = choose.one_of([width for width in (32, 64, 128) if width <= shape[1] * element.bytes])
    tiling = draw_tiling(choose, shape, 8, 1, rows=128)
    load_from_tmem(builder, _copy(builder, element, shape, NVMMAShared(swizzle, 32), tiling))


def _add_scales(builder: Builder) -> None:
    choose = builder.choose
    shape = (rows := choose.power_of_two(64, 256)), choose.power_of_two(max(4, 512 // rows), 2048 // rows)
    load_from_tmem(builder, copy_scales(builder, builder.element(lambda each: each.bits == 8), shape))


def copy_scales(builder: Builder, element: Element, shape: Shape, span: Span | None = None) -> str:
    down, across = TensorScales().bases(shape)
    layout = SharedLinear((*across[:4], *down[:5], *builder.choose.shuffled(across[4:])))
    return _copy(builder, element, shape, layout, TensorScales(), span)


def _copy(
    builder: Builder, element: Element, shape: Shape, layout: Shared, tiling: Tiling, span: Span | None = None
) -> str:
    buffer = builder.name("s")
    builder.shared_left -= prod(shape) * element.bytes
    builder.add(Allocate(buffer, element, shape, layout, builder.load(element, shape, span=span)))
    name = allocate_tmem(builder, element, shape, tiling, filled=False)
    builder.add(TmemCopy(name, buffer))
    if builder.choose.chance(30):
        overwrite(builder, buffer)
    return name
