"""What a launch passes to the kernel: flat arrays, and scalars that differ from one launch to the next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import require
from layoutfuzz.program.arrays import ALIGNMENT
from layoutfuzz.program.data import Span
from layoutfuzz.program.edits import Role
from layoutfuzz.program.language import BOTH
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
            value = self.values[0]
            yield from (replace(self, values=(each,)) for each in (0, 2, 3, abs(value), int(value / 2), value - 1))


@dataclass(frozen=True)
class Contents(Parameter):
    """An input holds numbers from a `span`, or `edges`. With neither it is an output."""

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
        return ArrayPort(
            self.result,
            Direction.IN if pattern else Direction.OUT,
            element,
            (1,),
            self,
            None,
            None,
            False,
            pattern,
            skew,
        )

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from element_traits(self.element)
        if self.edges and not self.element.is_integer:
            yield "special floats"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.span or self.edges:
            yield from (replace(self, span=span, edges=None) for span in (Span(1, 1), Span(0, 1), Span(0, 3)))
        if self.edges:
            yield replace(self, span=Span(-3, 3), edges=None)
            yield replace(self, edges=Edges.SPECIAL)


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
