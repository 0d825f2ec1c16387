"""Shared buffers: filling them, and reading them back."""

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops import Allocate, IndexView, Inspect, SharedLoad, SharedStore
from layoutfuzz.ops.shared import local_block
from layoutfuzz.ops.view import View
from layoutfuzz.program.types import BufferType
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.distributed import draw_distributed
from layoutfuzz.strategies.moves.staging import STAGING_BYTES, stage_operand
from layoutfuzz.strategies.related import draw_partner
from layoutfuzz.strategies.shared import MAX_GROWTH, Shelf, draw_partitioned, draw_shared

SMALLEST_BUFFER = 64  # bytes that are always granted, so that a move never has to give up


def add_shared(builder: Builder) -> None:
    if builder.target.is_amd and builder.shared_left >= STAGING_BYTES and builder.choose.chance(25):
        stage_operand(builder)
        return
    existing = [root for root in roots_in_reach(builder) if not builder.scope.buffer(root).stages]
    if existing and builder.choose.chance(30):
        buffer = builder.choose.one_of(existing)
        if builder.choose.chance(60):
            store_to(builder, buffer)
    else:
        buffer = allocate(builder)
    # Otherwise it stays live and unread while other steps run.
    if builder.choose.chance(70):
        load_from(builder, buffer)


def roots_in_reach(builder: Builder) -> list[str]:
    return [name for name, root in builder.roots.items() if name == root and builder.scope.sees(name)]


def most_buffer_bits(builder: Builder, stages: int = 0) -> int:
    """The log of the most elements for one stage, of any type and with any padding, in half of what is left."""
    widest = Element.I64.bytes * MAX_GROWTH * max(stages, 1) * 2
    return log2(max(builder.shared_left // widest, SMALLEST_BUFFER // Element.I64.bytes))


def allocate(builder: Builder, stages: int = 0, like: str | None = None) -> str:
    """A new buffer, all of it written. It has the type of the buffer `like`, if that is given."""
    choose, scope, name = builder.choose, builder.scope, builder.name("s")
    if like:
        model = scope.buffer(like)
        source, layout = _fresh_tensor(builder, model), model.layout
    else:
        source = builder.tensor(lambda element: element is not Element.BOOL, most_buffer_bits(builder, stages))
        near = scope.tensor(source)
        draw = draw_partitioned if builder.target.has_partitions and choose.chance(20) else draw_shared
        layout = draw(choose, Shelf(builder.target, near.element, near.shape, near.linear.block, near.linear))
    tensor = scope.tensor(source)
    builder.shared_left -= int(layout.pad(np.array(tensor.size))) * tensor.element.bytes * max(stages, 1)
    builder.roots[name] = name
    if stages:
        builder.add(Allocate(name, tensor.element, (stages, *tensor.shape), layout))
        for index, stage in enumerate(stage_views(builder, name)):
            builder.add(
                SharedStore(stage, builder.load(tensor.element, tensor.shape, tensor.layout) if index else source)
            )
    elif choose.chance(50):
        builder.add(Allocate(name, tensor.element, tensor.shape, layout))
        builder.add(SharedStore(name, source))
    else:
        builder.add(Allocate(name, tensor.element, tensor.shape, layout, source))
    builder.unread[name] = [name]
    return name


def stage_views(builder: Builder, root: str) -> list[str]:
    buffer = builder.scope.buffer(root)
    if not buffer.stages:
        return [root]
    names = [builder.name("v") for _ in range(buffer.shape[0])]
    for index, name in enumerate(names):
        builder.add(IndexView(name, root, index))
        builder.roots[name] = root
    return names


def _fresh_tensor(builder: Builder, buffer: BufferType) -> str:
    return builder.load(buffer.element, buffer.shape, builder.layout(buffer.shape, local_block(buffer)))


def store_to(builder: Builder, view: str) -> None:
    """Stores new data, since writing what is already there can neither go visibly wrong nor race."""
    source = _fresh_tensor(builder, builder.scope.buffer(view))
    prepare_to_write(builder, view)
    builder.add(SharedStore(view, source))


def overwrite(builder: Builder, view: str) -> None:
    """After an asynchronous read, which must be over by then. Nothing else will use this memory."""
    builder.add(SharedStore(view, _fresh_tensor(builder, builder.scope.buffer(view))))
    load_from(builder, view)


def prepare_to_write(builder: Builder, view: str) -> None:
    """Reads back first whatever the write could cover before anything has checked it."""
    root = builder.roots[view]
    if not all(_apart(builder, view, earlier) for earlier in builder.unread.get(root, [])):
        read_back(builder, root)
    builder.unread.setdefault(root, []).append(view)


def _apart(builder: Builder, first: str, second: str) -> bool:
    """Offsets can be compared only between views of one thing: a reinterpreted buffer counts its own."""
    one, other = builder.scope.buffer(first), builder.scope.buffer(second)
    return _viewed(builder, first) == _viewed(builder, second) and not np.isin(one.offsets, other.offsets).any()


def _viewed(builder: Builder, name: str) -> str:
    step = builder.scope.definitions[name]
    return _viewed(builder, step.buffer) if isinstance(step, View) else name


def load_from(builder: Builder, view: str) -> None:
    buffer = builder.scope.buffer(view)
    room = builder.room(buffer.shape, local_block(buffer))
    filled_from = getattr(builder.scope.definitions[view], "source", None)
    if filled_from and builder.choose.chance(40):
        layout = draw_partner(builder.choose, room, builder.scope.tensor(filled_from).layout)
    else:
        layout = draw_distributed(builder.choose, room)
    builder.add_checked(SharedLoad(builder.name(), view, layout))
    builder.unread.pop(view, None)


def read_back(builder: Builder, root: str) -> None:
    """Through the allocation itself: a store and a load through one wrong view would cancel out."""
    for view in stage_views(builder, root):
        load_from(builder, view)
    builder.unread.pop(root, None)


def read_back_since(builder: Builder, earlier: set[str]) -> None:
    """Checks every unread buffer but the `earlier` ones, before it goes out of reach."""
    for root in [root for root in builder.unread if root not in earlier]:
        read_back(builder, root)


def inspect_buffers(builder: Builder) -> None:
    """Only some, because keeping a buffer alive to the end stops its memory from being reused."""
    for root in roots_in_reach(builder):
        buffer = builder.scope.buffer(root)
        if not buffer.stages and buffer.layout.settled and builder.choose.chance(45):
            builder.add(Inspect(root))
