"""Views of shared buffers: each names some of a buffer's memory in another way, and moves nothing."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import Padded, Shape, Shared
from layoutfuzz.layouts.bases import check_order, check_power_of_two, check_sizes, is_power_of_two, unit
from layoutfuzz.ops.shared import buffer_traits, buffer_type
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import BufferType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import RUNTIME_ZERO, KernelWriter


@dataclass(frozen=True)
class View(Step):
    operation = "view"

    result: Result
    buffer: Name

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

    def plainer(self) -> Iterator[Step]:
        if self.start:
            yield replace(self, start=0)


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

    def plainer(self) -> Iterator[Step]:
        if self.dynamic:
            yield replace(self, dynamic=False)
        if self.index:
            yield replace(self, index=0)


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


@dataclass(frozen=True)
class Reinterpret(Step, tag="reinterpret"):
    """The same bytes under another element type, shape and layout."""

    operation = "view"

    result: Result
    buffer: Name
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
