"""Picking a tensor's elements along one axis, by index."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import Distributed, Shape
from layoutfuzz.layouts.bases import without
from layoutfuzz.program.data import Span
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.traits import tensor_traits
from layoutfuzz.program.types import TensorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


def check_index_shape(shape: Shape, source: Shape, axis: int) -> None:
    require(0 <= axis < len(source), "axis", axis, f"there are {len(source)} dimensions")
    alike = len(shape) == len(source) and without(shape, axis) == without(source, axis)
    require(alike, "shape", shape, f"it may differ from {list(source)} only along the axis")


@dataclass(frozen=True)
class Gather(Step, tag="gather"):
    """The indices are a random input of `shape` in `layout`, and so is the result."""

    operation = "gather"

    result: Result
    source: Name
    axis: int
    shape: Shape
    layout: Distributed
    index_element: Element = Element.I32

    @staticmethod
    def can_index(element: Element, length: int) -> bool:
        return element.is_integer and length - 1 <= element.exact_range[1]

    def infer(self, scope: Scope) -> None:
        source = scope.tensor(self.source)
        check_index_shape(self.shape, source.shape, self.axis)
        scope.define(self.result, TensorType(source.element, self.shape, self.layout))
        # GatherOpToLLVM looks only in the CTA's own memory.
        block = source.linear.block
        local = block == scope.tensor(self.result).linear.block and not any(basis[self.axis] for basis in block)
        require(local, "layout", self.layout, "CTAs must split it as they do the source, and not along the axis")
        reaches = self.can_index(self.index_element, source.shape[self.axis])
        require(reaches, "index_element", self.index_element, "it must be an integer that reaches the axis's end")
        scope.input(f"index_{self.result}", self.index_element, self.shape, Span(0, source.shape[self.axis] - 1))

    def emit(self, kernel: KernelWriter) -> None:
        indices = kernel.load(f"index_{self.result}", self.shape, self.layout)
        kernel.assign(self.result, "gl.gather", self.source, indices, self.axis)

    def evaluate(self, values: Values) -> None:
        indices = values.input(f"index_{self.result}").astype(np.intp)
        values[self.result] = np.take_along_axis(values[self.source], indices, self.axis)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from tensor_traits(scope.tensor(self.result))
        if any(basis[self.axis] for basis in scope.tensor(self.source).linear.warp):
            yield "axis across warps"
        if self.index_element.bits != 32:
            yield "indices of another width than 32 bits"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.index_element is not Element.I32:
            yield replace(self, index_element=Element.I32)

    def describe(self, scope: Scope) -> str:
        return f"{super().describe(scope)} along axis {self.axis}, to {scope.types[self.result]}"
