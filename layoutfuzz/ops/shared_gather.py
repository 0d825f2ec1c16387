"""Reading and writing a shared buffer along one axis, by index."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import Distributed, Shape
from layoutfuzz.ops.gather import check_index_shape
from layoutfuzz.program.data import Shuffled, Span
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.traits import tensor_traits
from layoutfuzz.program.types import BufferType, TensorType, describe
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


def _check(buffer: BufferType, tensor: TensorType, axis: int) -> None:
    require(not buffer.stages, "buffer", "a stack of stages", "one of them must be chosen first")
    check_index_shape(tensor.shape, buffer.shape, axis)
    require(not buffer.block, "buffer", "in a cluster", "an index could reach into another CTA")


@dataclass(frozen=True)
class SharedGather(Step, tag="shared-gather"):
    operation = "view"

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

    def emit(self, kernel: KernelWriter) -> None:
        tensor = kernel.scope.tensor(self.source)
        indices = kernel.load(f"places_{self.source}", tensor.shape, tensor.layout)
        kernel.line(kernel.call(f"{self.buffer}.scatter", self.source, indices, self.axis))

    def evaluate(self, values: Values) -> None:
        buffer = values.buffers[self.buffer]
        places = np.take_along_axis(buffer.offsets, values.input(f"places_{self.source}"), self.axis)
        buffer.viewed(places).write(values[self.source])

    def needs(self, scope: Scope) -> Feature:
        return Feature.SHARED_GATHER

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)
