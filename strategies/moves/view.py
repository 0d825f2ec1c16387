"""Stores and loads through chains of views."""

from collections.abc import Callable, Iterator

from layoutfuzz.layouts import Padded, Partitioned, Shape, Swizzled
from layoutfuzz.layouts.bases import cga_for, log2, replaced, unflatten
from layoutfuzz.ops import (
    IndexView,
    PermuteView,
    Reinterpret,
    ReshapeView,
    SharedAtomic,
    SharedGather,
    SharedScatter,
    SliceView,
    Update,
)
from layoutfuzz.ops.atomics import WORDS
from layoutfuzz.ops.view import shortest_slice
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import BufferType
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.shared import (
    allocate,
    load_from,
    prepare_to_write,
    roots_in_reach,
    store_to,
)
from layoutfuzz.strategies.shapes import RANKS, draw_order, split_bits
from layoutfuzz.strategies.shared import Shelf, draw_shared

_Draw = Callable[[Builder, str, BufferType], Step]


def add_view(builder: Builder) -> None:
    """Several accesses to one buffer, each by its own route, so that the compiler must work out which overlap."""
    choose, existing = builder.choose, roots_in_reach(builder)
    if existing and choose.chance(40):
        root = choose.one_of(existing)
    else:
        root = allocate(builder, stages=choose.weighted({0: 14, 1: 1, 2: 5, 3: 1, 4: 1}))
    stores = choose.chance(50)
    for view in (_draw_tiles if choose.chance(55) else _draw_chains)(builder, root):
        buffer = builder.scope.buffer(view)
        # LocalGatherOpConversion and its kin take no partitioned buffer.
        indexable = builder.scope.num_ctas == 1 and not isinstance(buffer.layout, Partitioned)
        indexed = indexable and choose.chance(25 if buffer.element in WORDS else 12)
        # Only a store beside a load needs a barrier.
        stores ^= choose.chance(85)
        if stores:
            (_scatter_to if indexed else store_to)(builder, view)
        else:
            (_gather_from if indexed else load_from)(builder, view)


def _draw_chains(builder: Builder, root: str) -> Iterator[str]:
    for _ in range(builder.choose.weighted({1: 3, 2: 5, 3: 2})):
        yield _draw_chain(builder, root, builder.choose.weighted({1: 4, 2: 4, 3: 2, 4: 1}))


def _draw_tiles(builder: Builder, root: str) -> Iterator[str]:
    """Slices of the same bytes under two names, in turn. Their indices say nothing about whether they overlap."""
    choose, whole = builder.choose, _draw_chain(builder, root, 0)
    names = [whole, _add(builder, whole, _renamings(builder.scope.buffer(whole)) or {_draw_slice: 1})]
    for view in (choose.shuffled(names) * 2)[: choose.between(2, 4)]:
        yield _add(builder, view, {_draw_slice: 1})


def _draw_chain(builder: Builder, view: str, length: int) -> str:
    """`length` views, and then as many more as it takes to reach one stage."""
    while length > 0 or builder.scope.buffer(view).stages:
        buffer = builder.scope.buffer(view)
        # MemDescSubsliceOp::verify takes no slice of a padded buffer's stages.
        slices = 4 * (not isinstance(buffer.layout, Padded)) if buffer.stages else 9
        kinds = {_draw_slice: slices, _draw_index: 9 * buffer.stages} | _renamings(buffer)
        view, length = _add(builder, view, kinds if length > 0 else {_draw_index: 1}), length - 1
    return view


def _renamings(buffer: BufferType) -> dict[_Draw, int]:
    """The views of all of one stage, with their weights."""
    # Only slices and stages are defined for a partitioned layout.
    if isinstance(buffer.layout, Partitioned):
        return {}
    kinds: dict[_Draw, int] = {
        _draw_permute: 4 * (len(buffer.shape) > 1),
        _draw_reshape: 3 * ReshapeView.allows(buffer),
        _draw_reinterpret: 6 * Reinterpret.allows(buffer),
    }
    return {kind: weight for kind, weight in kinds.items() if weight and not buffer.stages}


def _add(builder: Builder, view: str, kinds: dict[_Draw, int]) -> str:
    step = builder.choose.weighted(kinds)(builder, view, builder.scope.buffer(view))
    builder.add(step)
    (result,) = step.defined
    builder.roots[result] = builder.roots[view]
    return result


def _draw_slice(builder: Builder, view: str, buffer: BufferType) -> Step:
    # MemDescIndexOp::verify takes a stack that was sliced only along its stages.
    choose, dims = builder.choose, range(buffer.stages or len(buffer.shape))
    divisible = [dim for dim in dims if shortest_slice(buffer, dim) < buffer.shape[dim]]
    dim = choose.one_of(divisible or dims)
    size, shortest = buffer.shape[dim], shortest_slice(buffer, dim)
    length = max(shortest, 1 << log2(size) >> choose.weighted({1: 6, 2: 3, 3: 1, 5: 1}))
    return SliceView(builder.name("v"), view, dim, length * choose.below(size // length), length)


def _draw_index(builder: Builder, view: str, buffer: BufferType) -> Step:
    return IndexView(builder.name("v"), view, builder.choose.below(buffer.shape[0]), builder.choose.chance(40))


def _draw_permute(builder: Builder, view: str, buffer: BufferType) -> Step:
    return PermuteView(builder.name("v"), view, draw_order(builder.choose, len(buffer.shape)))


def _draw_other_shape(builder: Builder, buffer: BufferType, size: int) -> Shape:
    rank = builder.choose.weighted(RANKS) if builder.choose.chance(40) else len(buffer.shape)
    return split_bits(builder.choose, log2(size), rank)


def _draw_reshape(builder: Builder, view: str, buffer: BufferType) -> Step:
    return ReshapeView(builder.name("v"), view, _draw_other_shape(builder, buffer, buffer.offsets.size))


def _draw_reinterpret(builder: Builder, view: str, buffer: BufferType) -> Step:
    choose, element, size = builder.choose, buffer.element, buffer.offsets.size * buffer.element.bytes
    parts = 1 << sum(map(bool, buffer.block))
    # Other bits read as a float could be a NaN, so only integers change type.
    if element.is_integer and choose.chance(35):
        fits = range(max(1, size >> builder.most_bits), size // parts + 1)
        element = builder.element(lambda each: each.is_integer and (each.bytes in fits or each is buffer.element))
    # A layout that names no shape can stay, as when a kernel only regroups its rows.
    if isinstance(buffer.layout, Swizzled) and not buffer.block and choose.chance(70):
        shape = split_bits(choose, log2(size // element.bytes), buffer.layout.rank)
        return Reinterpret(builder.name("v"), view, element, shape, buffer.layout)
    flat = choose.chance(25)  # shows where the bytes really lie
    shape = (size // element.bytes,) if flat else _draw_other_shape(builder, buffer, size // element.bytes)
    # Each CTA keeps its bytes if the CTAs take the highest bits of the row-major number.
    block = tuple(unflatten(offset * buffer.element.bytes // element.bytes, shape) for offset in buffer.block)
    shelf = Shelf(builder.target, element, shape, block, padding=False)
    layout = Swizzled(1, 1, 1, (0,), cga_for(block, shape) or ()) if flat else draw_shared(choose, shelf)
    return Reinterpret(builder.name("v"), view, element, shape, layout)


def _gather_from(builder: Builder, view: str) -> None:
    shape = builder.scope.buffer(view).shape
    axis = builder.choose.below(len(shape))
    shape = replaced(shape, axis, builder.choose.power_of_two(1, 2 * shape[axis]))
    builder.add_checked(SharedGather(builder.name(), view, axis, shape, builder.layout(shape)))


def _scatter_to(builder: Builder, view: str) -> None:
    buffer = builder.scope.buffer(view)
    axis = builder.choose.below(len(buffer.shape))
    source = builder.load(
        buffer.element, replaced(buffer.shape, axis, builder.choose.power_of_two(1, buffer.shape[axis]))
    )
    prepare_to_write(builder, view)
    choose = builder.choose
    if buffer.element in WORDS and choose.chance(70):
        update, result = choose.one_of([Update.ADD, *Update]), builder.name() if choose.chance(60) else None
        ones = update is Update.ADD and choose.chance(50)
        builder.add_checked(SharedAtomic(view, source, axis, update, result, choose.chance(40), ones))
    else:
        builder.add(SharedScatter(view, source, axis))
