"""The types of a program's values."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod

from layoutfuzz.elements import Array, Element
from layoutfuzz.layouts import Distributed, Linear, Shape, Shared, Tiling


def describe(shape: Shape, element: Element) -> str:
    return " x ".join(map(str, (*shape, element)))


@dataclass(frozen=True)
class TensorType:
    element: Element
    shape: Shape
    layout: Distributed

    @cached_property
    def linear(self) -> Linear:
        return self.layout.linear(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __str__(self) -> str:
        return f"{describe(self.shape, self.element)} in {self.layout}"


@dataclass(frozen=True)
class ScalarType:
    element: Element


@dataclass(frozen=True)
class BufferType:
    """A shared buffer, or a view of one."""

    element: Element
    shape: Shape
    layout: Shared  # as allocated or last reinterpreted; later views leave it as it was
    offsets: Array = field(compare=False)  # of each element within the allocation, in elements and unpadded
    block: tuple[int, ...]  # for each CTA bit, the offset that it selects; 0 where CTAs hold copies
    stages: int  # how many leading dimensions lie outside the layout, 0 or 1
    views: tuple[str, ...] = ()  # the tags of the steps that led here from `layout`

    def __str__(self) -> str:
        return f"{describe(self.shape, self.element)} in {self.layout}"


@dataclass(frozen=True)
class TmemType:
    """Some tensor memory, or a view of it."""

    element: Element
    shape: Shape
    tiling: Tiling
    allocated: Shape  # of one whole stage

    @property
    def stages(self) -> int:
        return len(self.shape) - 2

    def __str__(self) -> str:
        return f"{describe(self.shape, self.element)} in {self.tiling}"


MemoryType = BufferType | TmemType
ValueType = TensorType | ScalarType | MemoryType


def shape_of(value: object) -> Shape:
    """Of a type or a step. A scalar has none."""
    return getattr(value, "shape", ())
