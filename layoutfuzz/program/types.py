"""The types of a program's values."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import ClassVar

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Distributed, Linear, Shape, Shared, Tiling


def describe(shape: Shape, element: Element) -> str:
    return " x ".join(map(str, (*shape, element)))


@dataclass(frozen=True)
class BlockType:
    """A tensor whose layout is the compiler's to choose."""

    element: Element
    shape: Shape

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __str__(self) -> str:
        return describe(self.shape, self.element)


@dataclass(frozen=True)
class TensorType(BlockType):
    layout: Distributed

    @cached_property
    def linear(self) -> Linear:
        return self.layout.linear(self.shape)

    def __str__(self) -> str:
        return f"{describe(self.shape, self.element)} in {self.layout}"


@dataclass(frozen=True)
class ScalarType:
    element: Element
    constexpr: bool = False  # Python computes with it, by rules of its own, unless it meets a run-time value
    shape: ClassVar[Shape] = ()
    size: ClassVar[int] = 1

    def __str__(self) -> str:
        return str(self.element)


Numbers = BlockType | ScalarType


def numbers_type(element: Element, shape: Shape, layout: Distributed | None = None) -> Numbers:
    if not shape:
        return ScalarType(element)
    return TensorType(element, shape, layout) if layout else BlockType(element, shape)


def layout_of(value: Numbers) -> Distributed | None:
    return value.layout if isinstance(value, TensorType) else None


def of_element(element: Element, like: Numbers) -> Numbers:
    return numbers_type(element, like.shape, layout_of(like))


def broadcast(element: Element, operands: Iterable[Numbers]) -> Numbers:
    """Scalars go with anything. Tensors need one rank and one layout."""
    tensors = [each for each in operands if each.shape]
    columns = zip(*(each.shape for each in tensors), strict=False)
    if len({(len(each.shape), layout_of(each)) for each in tensors}) > 1 or any(len({1, *c}) > 2 for c in columns):
        raise Invalid(f"cannot broadcast {' with '.join(map(str, tensors))}")
    shape = tuple(map(max, zip(*(each.shape for each in tensors), strict=True)))
    return numbers_type(element, shape, layout_of(tensors[0]) if tensors else None)


@dataclass(frozen=True)
class PointerType:
    loaded: Numbers  # what a load through it gives

    @property
    def element(self) -> Element:
        return self.loaded.element

    def __str__(self) -> str:
        return f"pointers to {self.loaded}"


@dataclass(frozen=True)
class DescriptorType:
    block: BlockType

    @property
    def element(self) -> Element:
        return self.block.element

    def __str__(self) -> str:
        return f"a descriptor of {self.block}"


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
ValueType = Numbers | PointerType | DescriptorType | MemoryType


def shape_of(value: object) -> Shape:
    """Of a type or a step. A scalar has none."""
    return getattr(value, "shape", ())
