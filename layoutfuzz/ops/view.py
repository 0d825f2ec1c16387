"""Views of shared buffers: each names some of a buffer's memory in another way, and moves nothing."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Padded, Shape, Shared
from layoutfuzz.layouts.base import Resize
from layoutfuzz.layouts.bases import (
    check_order,
    check_power_of_two,
    check_sizes,
    is_power_of_two,
    log2,
    unit,
    with_size,
)
from layoutfuzz.layouts.plain import plain_blocked
from layoutfuzz.ops.global_memory import Load, Store
from layoutfuzz.ops.shared import Allocate, SharedLoad, buffer_traits, buffer_type, local_block, plain_access
from layoutfuzz.program.edits import Edit, Role, spare_names
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Program, Result, Step
from layoutfuzz.program.types import BufferType, shape_of
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import RUNTIME_ZERO, KernelWriter


@dataclass(frozen=True)
class _Alias(Step):
    """Another name for memory that `buffer` has."""

    operation = "view"
    role = Role.PURE

    result: Result
    buffer: Name

    def root(self, scope: Scope) -> Step:
        """The step that made the memory."""
        maker = scope.definitions[self.buffer]
        return maker.root(scope) if isinstance(maker, _Alias) else maker

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        """Its users take the buffer's shape, or the buffer takes theirs."""
        for shapes in ({}, {self.buffer: scope.buffer(self.result).shape}):
            yield Edit(names={self.result: self.buffer}, shapes=shapes)

    def stand_ins(self, scope: Scope) -> Iterator[Edit]:
        buffer, view, (spare,) = scope.buffer(self.buffer), scope.buffer(self.result), spare_names(scope, 1)
        if not buffer.stages:
            # It may be needed only as a use of its buffer, without which the compiler drops the store that fails.
            yield Edit((SharedLoad(spare, self.buffer, plain_access(scope, buffer)), Store(spare)))
        if not view.stages and (layout := _own_layout(view)):
            # It becomes a buffer of its own with the same order in memory, and all that led to it goes.
            empty = Allocate(self.result, view.element, view.shape, layout)
            gone: dict[Step, Program] = {self.root(scope): ()}
            yield Edit((empty,), elsewhere=gone)
            for spread in plain_blocked(view.shape, scope.warp_size, scope.num_warps, local_block(view) or ()):
                filling = Load(spare, view.element, view.shape, spread), replace(empty, source=spare)
                yield Edit(filling, elsewhere=gone)


def _own_layout(view: BufferType) -> Shared | None:
    if set(view.views) <= {IndexView.tag}:
        return view.layout
    relative, block = view.offsets ^ view.offsets.flat[0], local_block(view)
    steps = (1 << bit for bit in range(log2(int(relative.max())) + 1) if 1 << bit not in view.block)
    offset = tuple(tuple(map(int, place)) for step in steps for place in np.argwhere(relative == step))
    if block is None or not offset or 1 << len(offset) + sum(map(any, block)) != relative.size:
        return None
    try:
        return view.layout.with_bases(offset, block, view.shape)
    except Invalid:
        return None


@dataclass(frozen=True)
class View(_Alias):
    @abstractmethod
    def check(self, buffer: BufferType) -> None: ...

    @abstractmethod
    def apply(self, offsets: Array) -> Array:
        """The view's offsets, from the buffer's."""

    def infer(self, scope: Scope) -> None:
        buffer = scope.buffer(self.buffer)
        self.check(buffer)
        offsets = self.apply(buffer.offsets)
        stages = 0 if isinstance(self, IndexView) else buffer.stages
        views = (*buffer.views, self.tag)
        scope.define(self.result, replace(buffer, shape=offsets.shape, offsets=offsets, stages=stages, views=views))

    def evaluate(self, values: Values) -> None:
        buffer = values.buffers[self.buffer]
        values.buffers[self.result] = buffer.viewed(self.apply(buffer.offsets))

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)


def shortest_slice(buffer: BufferType, dim: int) -> int:
    """MemDescSubsliceOp::verify: a slice may not cut through a swizzle pattern, nor between CTAs."""
    length, rank = buffer.shape[dim], len(buffer.shape)
    if dim < buffer.stages:
        return 1
    while length > 1:
        step = int(buffer.offsets[unit(rank, dim, length // 2)] ^ buffer.offsets.flat[0])
        if not is_power_of_two(step) or any(step & selected for selected in buffer.block):
            break
        length //= 2
    return length


@dataclass(frozen=True)
class SliceView(View, tag="slice-view"):
    dim: int
    start: int
    length: int

    def check(self, buffer: BufferType) -> None:
        require(0 <= self.dim < len(buffer.shape), "dim", self.dim, f"the buffer has {len(buffer.shape)} dimensions")
        require(not buffer.stages or self.dim == 0, "dim", self.dim, "a stack is sliced only along its stages")
        size = buffer.shape[self.dim]
        check_power_of_two("length", self.length, size)
        shortest = shortest_slice(buffer, self.dim)
        require(self.length >= shortest, "length", self.length, f"the layout allows no less than {shortest}")
        aligned = self.start in range(0, size - self.length + 1, self.length)
        require(aligned, "start", self.start, f"it must be a multiple of the length, within {size}")

    def apply(self, offsets: Array) -> Array:
        return offsets.take(range(self.start, self.start + self.length), self.dim)

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, f"{self.buffer}.slice", self.start, self.length, self.dim)

    def needs(self, scope: Scope) -> Feature | None:
        return Feature.CLUSTER_SLICE if scope.num_ctas > 1 else None

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.start:
            yield replace(self, start=0)

    def refitted(self, old: Scope, new: Scope, how: Resize) -> Self:
        """It keeps its share of the buffer."""
        slicing, shape = old.definitions[self.result], shape_of(new.lookup(self.buffer))
        require(self.dim < len(shape), "dim", self.dim, f"the buffer has {len(shape)} dimensions")
        was, now = old.buffer(slicing.operands[0]).shape[self.dim], shape[self.dim]
        length = max(1, self.length * now // was)
        return replace(self, length=length, start=self.start * now // was // length * length)


@dataclass(frozen=True)
class IndexView(View, tag="index-view"):
    """One stage of a buffer. A `dynamic` index is one that the compiler cannot see."""

    index: int
    dynamic: bool = False

    def check(self, buffer: BufferType) -> None:
        require(buffer.stages, "buffer", self.buffer, "it must have stages")
        require(0 <= self.index < buffer.shape[0], "index", self.index, f"there are {buffer.shape[0]} stages")

    def apply(self, offsets: Array) -> Array:
        return np.asarray(offsets[self.index])

    def emit(self, kernel: KernelWriter) -> None:
        index = f"{RUNTIME_ZERO} + {self.index}" if self.dynamic else self.index
        kernel.assign(self.result, f"{self.buffer}.index", index)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.dynamic:
            yield replace(self, dynamic=False)
        if self.index:
            yield replace(self, index=0)

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        """The stack becomes a single stage, which stands for all."""
        stack = self.root(scope)
        if isinstance(stack, Allocate):
            views = (step for step in scope.definitions.values() if isinstance(step, View))
            stages = [view for view in views if view.root(scope) == stack and scope.buffer(view.buffer).stages]
            changed: dict[Step, Program] = {stack: (stack.without_stages(),)} | dict.fromkeys(stages, ())
            yield Edit(names={view.result: stack.result for view in stages}, elsewhere=changed)
        yield from super().bypasses(scope)


@dataclass(frozen=True)
class PermuteView(View, tag="permute-view"):
    order: tuple[int, ...]

    def check(self, buffer: BufferType) -> None:
        require(not buffer.stages, "buffer", self.buffer, "one of its stages must be chosen first")
        check_order(self.order, len(buffer.shape))

    def apply(self, offsets: Array) -> Array:
        return offsets.transpose(self.order)

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, f"{self.buffer}.permute", self.order)


@dataclass(frozen=True)
class ReshapeView(View, tag="reshape-view"):
    shape: Shape

    @staticmethod
    def allows(buffer: BufferType) -> bool:
        """MemDescReshapeOp::verify takes no slices, and Gluon no inferred layout that is without a basis."""
        several = buffer.offsets.size > 1 << sum(map(bool, buffer.block))
        return several and not buffer.stages and SliceView.tag not in buffer.views

    def check(self, buffer: BufferType) -> None:
        require(self.allows(buffer), "buffer", self.buffer, "it must be one unsliced stage of several elements")
        check_sizes("shape", self.shape, len(self.shape))
        require(prod(self.shape) == buffer.offsets.size, "shape", self.shape, f"it must hold {buffer.offsets.size}")

    def apply(self, offsets: Array) -> Array:
        return offsets.reshape(self.shape)

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, f"{self.buffer}.reshape", self.shape)

    def refitted(self, old: Scope, new: Scope, how: Resize) -> Self:
        return replace(self, shape=with_size(self.shape, prod(shape_of(new.lookup(self.buffer)))))


@dataclass(frozen=True)
class Reinterpret(_Alias, tag="reinterpret"):
    """The same bytes under another element type, shape and layout."""

    element: Element
    shape: Shape
    layout: Shared

    @staticmethod
    def allows(buffer: BufferType) -> bool:
        """MemDescReinterpretOp::verify wants memory in one piece, with no padding. We must know where each byte is."""
        return SliceView.tag not in buffer.views and not isinstance(buffer.layout, Padded) and buffer.layout.settled

    def infer(self, scope: Scope) -> None:
        old, new = scope.buffer(self.buffer), buffer_type(scope, self.element, self.shape, self.layout)
        require(
            self.allows(old) and self.allows(new),
            "buffer",
            self.buffer,
            "it must be whole, unpadded, and laid out alike by every release",
        )
        size = old.offsets.size * old.element.bytes
        require(new.offsets.size * new.element.bytes == size, "shape", self.shape, f"it must fill {size} bytes")
        old_block, new_block = ([offset * each.element.bytes for offset in each.block] for each in (old, new))
        require(old_block == new_block, "layout", self.layout, "each CTA must keep the bytes that it has")
        scope.define(self.result, new)

    def emit(self, kernel: KernelWriter) -> None:
        reinterpret = kernel.renamed("gl.shared_memory_descriptor", "reinterpret", "_reinterpret")
        kernel.assign(self.result, reinterpret, self.buffer, self.element, self.shape, self.layout)

    def evaluate(self, values: Values) -> None:
        old = values.buffers[self.buffer]
        start = int(old.offsets.min()) * old.dtype.itemsize // self.element.bytes
        offsets = values.scope.buffer(self.result).offsets + start
        values.buffers[self.result] = replace(old, offsets=offsets, dtype=self.element.dtype)

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag, *buffer_traits(scope.buffer(self.result)))

    def refitted(self, old: Scope, new: Scope, how: Resize) -> Self:
        buffer = new.lookup(self.buffer)
        size = prod(shape_of(buffer)) * buffer.element.bytes // self.element.bytes
        return _Alias.refitted(replace(self, shape=with_size(self.shape, size)), old, new, how)
