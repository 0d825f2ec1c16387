"""Reading and writing a shared buffer along one axis, by index."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import Distributed, Shape
from layoutfuzz.ops.atomics import Update, require_words
from layoutfuzz.ops.call import Barrier
from layoutfuzz.ops.gather import check_index_shape
from layoutfuzz.ops.global_memory import declare_mask, load_mask, mask_of
from layoutfuzz.ops.shared import SharedLoad, SharedStore
from layoutfuzz.program.data import Shuffled, Span
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.traits import tensor_traits
from layoutfuzz.program.types import BufferType, TensorType, describe
from layoutfuzz.program.values import Buffer, Values
from layoutfuzz.program.writer import KernelWriter


def _check(buffer: BufferType, tensor: TensorType, axis: int) -> None:
    require(not buffer.stages, "buffer", "a stack of stages", "one of them must be chosen first")
    check_index_shape(tensor.shape, buffer.shape, axis)
    require(not buffer.block, "buffer", "in a cluster", "an index could reach into another CTA")


@dataclass(frozen=True)
class SharedGather(Step, tag="shared-gather"):
    operation = "view"
    role = Role.PURE

    result: Result
    buffer: Name
    axis: int
    shape: Shape
    layout: Distributed

    def infer(self, scope: Scope) -> None:
        buffer = scope.buffer(self.buffer)
        scope.define(self.result, TensorType(buffer.element, self.shape, self.layout))
        _check(buffer, scope.tensor(self.result), self.axis)
        scope.input(f"index_{self.result}", Element.I32, self.shape, Span(0, buffer.shape[self.axis] - 1))

    def emit(self, kernel: KernelWriter) -> None:
        indices = kernel.load(f"index_{self.result}", self.shape, self.layout)
        kernel.assign(self.result, f"{self.buffer}.gather", indices, self.axis)

    def evaluate(self, values: Values) -> None:
        indices = values.input(f"index_{self.result}")
        values[self.result] = np.take_along_axis(values.buffers[self.buffer].read(), indices, self.axis)

    def needs(self, scope: Scope) -> Feature:
        return Feature.SHARED_GATHER

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag, *tensor_traits(scope.tensor(self.result)))

    def stand_ins(self, scope: Scope) -> Iterator[Edit]:
        yield Edit((SharedLoad(self.result, self.buffer, self.layout),), shapes={})


@dataclass(frozen=True)
class SharedScatter(Step, tag="shared-scatter"):
    """No two elements go to one place, so the result is settled."""

    operation = "view"

    buffer: Name
    source: Name
    axis: int

    def infer(self, scope: Scope) -> None:
        buffer, tensor = scope.buffer(self.buffer), scope.tensor(self.source)
        _check(buffer, tensor, self.axis)
        fits = tensor.element == buffer.element and tensor.shape[self.axis] <= buffer.shape[self.axis]
        require(fits, "source", describe(tensor.shape, tensor.element), f"it must fit in {self.buffer}")
        scope.input(
            f"places_{self.source}", Element.I32, tensor.shape, Shuffled(self.axis + 1, buffer.shape[self.axis])
        )

    def indices(self, kernel: KernelWriter) -> str:
        tensor = kernel.scope.tensor(self.source)
        return kernel.load(f"places_{self.source}", tensor.shape, tensor.layout)

    def emit(self, kernel: KernelWriter) -> None:
        kernel.line(kernel.call(f"{self.buffer}.scatter", self.source, self.indices(kernel), self.axis))

    def places(self, values: Values) -> Buffer:
        buffer = values.buffers[self.buffer]
        return buffer.viewed(np.take_along_axis(buffer.offsets, values.input(f"places_{self.source}"), self.axis))

    def evaluate(self, values: Values) -> None:
        self.places(values).write(values[self.source])

    def needs(self, scope: Scope) -> Feature:
        return Feature.SHARED_GATHER

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)

    def stand_ins(self, scope: Scope) -> Iterator[Edit]:
        yield Edit((SharedStore(self.buffer, self.source),), shapes={})


@dataclass(frozen=True)
class SharedAtomic(SharedScatter, tag="shared-atomic"):
    """The `result`, if there is one, is what was there, or 0 where masked off."""

    update: Update = Update.ADD
    result: Result | None = None
    masked: bool = False
    ones: bool = False  # in place of the source's values; adding a constant 1 has a lowering of its own

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        tensor = scope.tensor(self.source)
        require_words("source", tensor.element)
        if self.masked:
            declare_mask(scope, f"for_{self.source}", tensor.shape)
        if self.result:
            scope.define(self.result, tensor)

    def emit(self, kernel: KernelWriter) -> None:
        tensor, mask = kernel.scope.tensor(self.source), [kernel.fresh("mask")] if self.masked else []
        if mask:
            kernel.line(f"{mask[0]} = {load_mask(kernel, f'for_{self.source}', tensor)}")
        source = kernel.call("gl.full", tensor.shape, 1, tensor.element, tensor.layout) if self.ones else self.source
        old = kernel.call(f"{self.buffer}.atomic_scatter_{self.update}", source, self.indices(kernel), self.axis, *mask)
        # Gluon's manual leaves the ordering of these to the author.
        Barrier().emit(kernel)
        if self.result:
            kernel.line(f"{self.result} = {kernel.call('gl.where', *mask, old, 0) if mask else old}")
        else:
            kernel.line(old)
        Barrier().emit(kernel)

    def evaluate(self, values: Values) -> None:
        places, source = self.places(values), values[self.source]
        old, mask = places.read(), mask_of(values, f"for_{self.source}") if self.masked else True
        places.write(np.where(mask, self.update.apply(old, np.ones_like(source) if self.ones else source), old))
        if self.result:
            values[self.result] = np.where(mask, old, np.zeros_like(old))

    def needs(self, scope: Scope) -> Feature:
        return Feature.SHARED_ATOMICS

    def simpler(self, scope: Scope) -> Iterator[Step]:
        for change in ({"result": None}, {"masked": False}, {"ones": False}, {"update": Update.ADD}):
            if (simpler := replace(self, **change)) != self:
                yield simpler
