"""The parameters of a kernel."""

from dataclasses import dataclass
from enum import Flag, auto
from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Linear, Shape
from layoutfuzz.program.arrays import ALIGNMENT
from layoutfuzz.program.data import Data, Span
from layoutfuzz.program.patterns import Edges
from layoutfuzz.program.step import Step


class Direction(Flag):
    IN = auto()
    OUT = auto()


@dataclass(frozen=True)
class Port:
    """A pointer parameter for one tensor. Inside loops each trip has a part of its own."""

    name: str
    direction: Direction
    element: Element
    shape: Shape  # the trips, then the tensor's
    step: Step  # whose doing it is if this output is wrong
    data: Data = None
    layout: Linear | None = None  # of the tensor that is stored here
    copies: bool = False  # whether `shape` has, after the trips, a dimension for the tensor's copies

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def kind(self) -> str:
        """Its type in Triton's signatures."""
        return f"*{self.element.storage}"

    @property
    def is_aligned(self) -> bool:
        return True


@dataclass(frozen=True)
class Tiles:
    """How a tensor descriptor sees an array."""

    shape: Shape
    strides: tuple[int, ...]
    block: Shape
    pads_with_nan: bool = False


@dataclass(frozen=True)
class ArrayPort(Port):
    """A flat array, which the program indexes as it likes. Only the reference knows how long it is."""

    pattern: Span | Edges | None = None
    skew: int = 0  # the elements before the one that the kernel is pointed to
    tiles: Tiles | None = None  # if it is passed as a descriptor

    @property
    def kind(self) -> str:
        element = "u1" if self.element is Element.BOOL else self.element
        return f"tensordesc<{element}{list(self.tiles.block)}>" if self.tiles else f"*{element}"

    @property
    def is_aligned(self) -> bool:
        return not self.skew * self.element.bytes % ALIGNMENT


@dataclass(frozen=True)
class ScalarParameter:
    """The JIT makes a constant of a 1, and tells the compiler of a multiple of 16."""

    values: tuple[int, ...]

    def on_launch(self, launch: int) -> int:
        return self.values[launch % len(self.values)]

    @property
    def is_constexpr(self) -> bool:
        return set(self.values) == {1}

    @property
    def is_aligned(self) -> bool:
        return not any(value % ALIGNMENT for value in self.values)

    @property
    def opts_out(self) -> bool:
        """Whether it takes `do_not_specialize` for one binary to serve every launch."""
        return len({(value == 1, value % ALIGNMENT == 0) for value in self.values}) > 1
