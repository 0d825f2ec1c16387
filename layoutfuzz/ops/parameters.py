"""What a launch passes to the kernel: flat arrays, and scalars that differ from one launch to the next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import require
from layoutfuzz.program.arrays import ALIGNMENT
from layoutfuzz.program.data import Span
from layoutfuzz.program.edits import ANY_VALUE, Role, smaller_numbers
from layoutfuzz.program.language import BOTH, ONLY_TRITON
from layoutfuzz.program.numerics import FLOAT_DTYPES
from layoutfuzz.program.patterns import Edges
from layoutfuzz.program.ports import ArrayPort, Direction, ScalarParameter
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Result, Step
from layoutfuzz.program.traits import element_traits
from layoutfuzz.program.types import PointerType, ScalarType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter

MAX_LAUNCHES = 8
_SMALL = 5


@dataclass(frozen=True)
class Parameter(Step):
    operation = "index"
    languages = BOTH
    role = Role.INPUT

    result: Result

    def infer(self, scope: Scope) -> None:
        require(not scope.depth, "result", self.result, "a parameter of the kernel cannot be made inside a body")

    def counts(self, scope: Scope) -> bool:
        return False


@dataclass(frozen=True)
class Scalar(Parameter, tag="scalar"):
    """A 32-bit integer. The launches take its `values` in turn."""

    values: tuple[int, ...]

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        fits = 1 <= len(self.values) <= MAX_LAUNCHES and all(abs(value) < 1 << 31 for value in self.values)
        require(fits, "values", self.values, f"it takes 1 to {MAX_LAUNCHES} numbers of 32 bits")
        scope.scalars[self.result] = parameter = ScalarParameter(self.values)
        scope.define(self.result, ScalarType(Element.I32, constexpr=parameter.is_constexpr))

    def emit(self, kernel: KernelWriter) -> None:
        """It stands in the kernel's header."""

    def evaluate(self, values: Values) -> None:
        values[self.result] = np.array(values.scope.scalars[self.result].on_launch(values.launch), np.int32)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if len(set(self.values)) > 1:
            yield from (replace(self, values=(value,)) for value in sorted(set(self.values), key=abs))
        else:
            yield from (replace(self, values=(each,)) for each in smaller_numbers(self.values[0]))

    def on_launch(self, launch: int) -> Self:
        return replace(self, values=(ScalarParameter(self.values).on_launch(launch),))


@dataclass(frozen=True)
class Contents(Parameter):
    """An input holds numbers from a `span`, or `edges`. With neither it is an output."""

    keeps_zeros = True

    element: Element
    span: Span | None = None
    edges: Edges | None = None

    def port(self, skew: int = 0) -> ArrayPort:
        element = self.element
        has_numbers = element.is_integer or element is Element.BOOL or element in FLOAT_DTYPES
        require(has_numbers, "element", element, "the reference cannot compute with it")
        require(not (self.span and self.edges), "edges", self.edges, "it does not go with a span")
        if self.span:
            low, high = (-8, 8) if element.is_fp8 else element.exact_range
            fits = low <= self.span.low and self.span.high <= min(high, Element.I64.exact_range[1])
            require(fits, "span", f"{self.span.low} to {self.span.high}", f"{element} holds {low} to {high}")
        pattern = self.span or self.edges
        direction = Direction.IN if pattern else Direction.OUT
        return ArrayPort(self.result, direction, element, (1,), self, pattern=pattern, skew=skew)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from element_traits(self.element)
        if self.edges and not self.element.is_integer:
            yield "special floats"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        """Data of a few small numbers is as plain as it need be."""
        if self.edges or (self.span and max(-self.span.low, self.span.high) > _SMALL):
            yield from (replace(self, span=span, edges=None) for span in (Span(0, 3), Span(-3, 3)))
        if self.edges and not self.element.is_integer:
            yield replace(self, edges=Edges.SPECIAL)

    @cached_property
    def complexity(self) -> int:
        return super().complexity + (ANY_VALUE if self.edges else 0)


@dataclass(frozen=True)
class FlatArray(Contents, tag="array"):
    """A pointer to as many elements as the program needs. It lies `skew` elements past an aligned address."""

    skew: int = 0

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        require(0 <= self.skew < ALIGNMENT, "skew", self.skew, f"it must be 0 to {ALIGNMENT - 1}")
        scope.declare(self.port(self.skew))
        scope.define(self.result, PointerType(ScalarType(self.element)))

    def emit(self, kernel: KernelWriter) -> None:
        # Offsets may be negative, but no address may lie before the array.
        if margin := kernel.facts.margins[self.result]:
            kernel.line(f"{self.result} += {margin}")

    def evaluate(self, values: Values) -> None:
        values[self.result] = values.address(self.result)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from super().traits(scope)
        if self.skew * self.element.bytes % ALIGNMENT:
            yield "an unaligned pointer"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, skew=0)
        yield from super().simpler(scope)


@dataclass(frozen=True)
class Workspace(FlatArray, tag="workspace"):
    """An array that the program loads and stores by turns, with barriers between, as in an update in place."""

    operation = "workspace"
    languages = ONLY_TRITON
    keeps_zeros = False

    def port(self, skew: int = 0) -> ArrayPort:
        require(self.span or self.edges, "span", None, "a workspace starts with contents")
        return replace(super().port(skew), direction=Direction.IN | Direction.OUT)

    def infer(self, scope: Scope) -> None:
        require(scope.num_ctas == 1, "result", self.result, "a barrier does not order the accesses of two CTAs")
        super().infer(scope)

    def counts(self, scope: Scope) -> bool:
        return True

    def describe(self, scope: Scope) -> str:
        return f"workspace of {self.element}"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield FlatArray(self.result, self.element, self.span, self.edges, self.skew)
        yield FlatArray(self.result, self.element, skew=self.skew)
        yield from super().simpler(scope)
