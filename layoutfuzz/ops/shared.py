"""Shared buffers: allocating, storing, loading, and checking where their bytes lie."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Distributed, Partitioned, Shape, Shared
from layoutfuzz.layouts.bases import MAX_ELEMENTS, check_sizes, flatten, span
from layoutfuzz.layouts.plain import plain_layout
from layoutfuzz.ops.global_memory import Load
from layoutfuzz.program.edits import Demand, spare_names
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.traits import PLACEMENT_CHECKED, element_traits, tensor_traits
from layoutfuzz.program.types import BufferType, TensorType, describe, shape_of
from layoutfuzz.program.values import Buffer, Placement, Values
from layoutfuzz.program.writer import KernelWriter

MAX_STAGES = 8


def buffer_type(scope: Scope, element: Element, shape: Shape, layout: Shared) -> BufferType:
    """A whole buffer. One more dimension than the layout has makes it a stack of stages."""
    require(element is not Element.BOOL, "element", element, "a shared buffer cannot hold it")
    stages = int(len(shape) > layout.rank)
    tile = shape[stages:]
    check_sizes("shape", tile, layout.rank)
    require(prod(tile) <= MAX_ELEMENTS, "shape", shape, f"the limit is {MAX_ELEMENTS} elements")
    require(not stages or 1 <= shape[0] <= MAX_STAGES, "shape", shape, f"it may have 1 to {MAX_STAGES} stages")
    try:
        offsets, (_, block) = layout.offsets(tile), layout.bases(tile)
    except Invalid as error:
        raise error.inside("layout") from None
    require(
        1 << len(block) == scope.num_ctas, "layout", f"for {1 << len(block)} CTAs", f"the case has {scope.num_ctas}"
    )
    selected = tuple(int(offsets[basis]) for basis in block)
    if stages:
        offsets = np.stack([offsets + stage * offsets.size for stage in range(shape[0])])
    return BufferType(element, shape, layout, offsets, selected, stages)


def buffer_traits(buffer: BufferType) -> Iterator[str]:
    yield "shared"
    yield from element_traits(buffer.element)
    yield from buffer.layout.traits()
    offset, _ = buffer.layout.bases(buffer.shape[buffer.stages :])
    if any(sum(step.bit_count() for step in basis) > 1 for basis in offset):
        yield "a swizzle"
    if buffer.stages:
        yield "stages"


def local_block(buffer: BufferType) -> tuple[tuple[int, ...], ...] | None:
    """The block bases of a tensor whose CTAs each hold just the part of `buffer` that lies in their own memory."""
    relative = buffer.offsets ^ buffer.offsets.flat[0]
    found = [np.argwhere(relative == offset) for offset in buffer.block]
    return tuple(tuple(map(int, places[0])) for places in found) if all(map(len, found)) else None


def plain_access(scope: Scope, buffer: BufferType) -> Distributed:
    """An ordinary layout in which to store or load one stage."""
    return plain_layout(buffer.shape[buffer.stages :], scope.warp_size, scope.num_warps, local_block(buffer) or ())


def plain_filling(scope: Scope, name: str, layout: Distributed | None = None) -> tuple[Load, "SharedStore"]:
    """Threads fill the buffer `name` from a new input, as if it had no stages."""
    buffer, (source,) = scope.buffer(name), spare_names(scope, 1)
    loading = Load(source, buffer.element, buffer.shape[buffer.stages :], layout or plain_access(scope, buffer))
    return loading, SharedStore(name, source)


def check_access(scope: Scope, name: str, tensor: TensorType) -> None:
    buffer = scope.buffer(name)
    require(not buffer.stages, "buffer", name, "one of its stages must be chosen first")
    alike = (buffer.shape, buffer.element) == (tensor.shape, tensor.element)
    require(
        alike,
        "buffer",
        describe(buffer.shape, buffer.element),
        f"the tensor is {describe(tensor.shape, tensor.element)}",
    )
    # Whoever reaches into another CTA's buffer owes cluster barriers, which not every release can write.
    require(tensor.linear.block == local_block(buffer), "buffer", name, "CTAs must split it as they do the tensor")


@dataclass(frozen=True)
class Allocate(Step, tag="allocate"):
    """A new buffer, filled from `source` if there is one."""

    operation = "shared"

    result: Result
    element: Element
    shape: Shape
    layout: Shared
    source: Name | None = None

    def infer(self, scope: Scope) -> None:
        scope.define(self.result, buffer_type(scope, self.element, self.shape, self.layout))
        if self.source:
            check_access(scope, self.result, scope.tensor(self.source))

    def emit(self, kernel: KernelWriter) -> None:
        filling = [self.source] if self.source else []
        kernel.assign(self.result, "gl.allocate_shared_memory", self.element, self.shape, self.layout, *filling)

    def evaluate(self, values: Values) -> None:
        values.buffers[self.result] = Buffer.allocate(values.scope.buffer(self.result).offsets, self.element.dtype)
        if self.source:
            values.buffers[self.result].write(values[self.source])

    def counts(self, scope: Scope) -> bool:
        return self.source is not None

    def needs(self, scope: Scope) -> Feature | None:
        return Feature.PARTITIONED if isinstance(self.layout, Partitioned) else None

    def traits(self, scope: Scope) -> Iterable[str]:
        return buffer_traits(scope.buffer(self.result))

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.source:
            yield self.unfilled()

    def unfilled(self) -> Self:
        return replace(self, source=None)

    def without_stages(self) -> Self:
        return replace(self, shape=self.shape[-self.layout.rank :])

    def demands(self, scope: Scope) -> dict[str, Demand]:
        return {self.source: Demand(self.shape)} if self.source else {}

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return not self.source and self.result not in used

    def describe(self, scope: Scope) -> str:
        if self.source:
            return f"store of {scope.types[self.source]} to {self.layout}"
        return f"buffer of {scope.types[self.result]}"


@dataclass(frozen=True)
class SharedStore(Step, tag="shared-store"):
    operation = "shared"

    buffer: Name
    source: Name

    def infer(self, scope: Scope) -> None:
        check_access(scope, self.buffer, scope.tensor(self.source))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.line(f"{self.buffer}.store({self.source})")

    def evaluate(self, values: Values) -> None:
        values.buffers[self.buffer].write(values[self.source])

    def describe(self, scope: Scope) -> str:
        return f"store of {scope.types[self.source]} to {scope.buffer(self.buffer).layout}"

    def demands(self, scope: Scope) -> dict[str, Demand]:
        return {self.source: Demand(shape_of(scope.lookup(self.buffer)))}


@dataclass(frozen=True)
class SharedLoad(Step, tag="shared-load"):
    operation = "shared"

    result: Result
    buffer: Name
    layout: Distributed

    def infer(self, scope: Scope) -> None:
        buffer = scope.buffer(self.buffer)
        scope.define(self.result, TensorType(buffer.element, buffer.shape, self.layout))
        check_access(scope, self.buffer, scope.tensor(self.result))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, f"{self.buffer}.load", self.layout)

    def evaluate(self, values: Values) -> None:
        values[self.result] = values.buffers[self.buffer].read()

    def traits(self, scope: Scope) -> Iterable[str]:
        return tensor_traits(scope.tensor(self.result))

    def describe(self, scope: Scope) -> str:
        return f"load of {scope.types[self.buffer]} as {self.layout}"


@dataclass(frozen=True)
class Inspect(Step, tag="inspect"):
    """Checks a whole buffer's bytes in the emulator's memory, since a wrong store and a wrong load can cancel out.

    It stands at the end of the program, which keeps the buffer alive until then.
    """

    operation = "shared"

    buffer: Name

    def infer(self, scope: Scope) -> None:
        buffer = scope.buffer(self.buffer)
        whole = isinstance(scope.definitions[self.buffer], Allocate) and not buffer.stages and not scope.depth
        require(whole, "buffer", self.buffer, "it must be a whole buffer of one stage, outside any loop or call")
        require(buffer.layout.settled, "buffer", self.buffer, "its layout must mean the same on every release")

    def emit(self, kernel: KernelWriter) -> None:
        kernel.line(f"{self.buffer}._keep_alive()")

    def evaluate(self, values: Values) -> None:
        buffer = values.scope.buffer(self.buffer)
        offset, block = (
            [flatten(basis, buffer.shape) for basis in bases] for bases in buffer.layout.bases(buffer.shape)
        )
        held = values.buffers[self.buffer].read().ravel()[span(block)[:, None] ^ span(offset)]
        values.placements.append(Placement(self, buffer.layout.pad(np.arange(held.shape[1])), held))

    def counts(self, scope: Scope) -> bool:
        return False

    def traits(self, scope: Scope) -> Iterable[str]:
        return (PLACEMENT_CHECKED,)

    def describe(self, scope: Scope) -> str:
        return f"placement of {scope.types[self.buffer]}"
