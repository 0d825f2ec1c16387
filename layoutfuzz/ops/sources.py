"""Values that come from nothing: ranges, constants, and a program's place in the grid."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import Distributed, Shape
from layoutfuzz.program.edits import Role
from layoutfuzz.program.language import BOTH
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Operand, Result, Step
from layoutfuzz.program.types import ScalarType, numbers_type
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class _Source(Step):
    operation = "index"
    languages = BOTH
    role = Role.PURE
    keeps_zeros = True

    result: Result

    def counts(self, scope: Scope) -> bool:
        return False


@dataclass(frozen=True)
class Arange(_Source, tag="arange"):
    takes_hints = True

    shape: Shape
    start: int = 0
    layout: Distributed | None = None

    def infer(self, scope: Scope) -> None:
        require(len(self.shape) == 1, "shape", self.shape, "it must have one dimension")
        require(0 <= self.start < 1 << 30, "start", self.start, "it must be 0 to 2**30")
        scope.define(self.result, numbers_type(Element.I32, self.shape, self.layout))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, "tl.arange", self.start, self.start + self.shape[0], *filter(None, [self.layout]))

    def evaluate(self, values: Values) -> None:
        values[self.result] = np.arange(self.start, self.start + self.shape[0], dtype=np.int32)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, start=0)

    def without_dimension(self, scope: Scope, rank: int, dim: int, heir: int) -> Step:
        return Full(self.result, Element.I32, (), str(self.start)) if rank == 1 else self


@dataclass(frozen=True)
class Full(_Source, tag="full"):
    """One number, or the value of a scalar, everywhere."""

    element: Element
    shape: Shape
    value: Operand = "0"
    layout: Distributed | None = None

    @property
    def inlines(self) -> bool:
        """A bare number is a constexpr until it is given a name."""
        return bool(self.shape) or self.element is not Element.I32

    def infer(self, scope: Scope) -> None:
        given = scope.operand(self.value, self.element)
        require(not given.shape, "value", self.value, "it must be a scalar")
        scope.define(self.result, numbers_type(self.element, self.shape, self.layout))

    def emit(self, kernel: KernelWriter) -> None:
        layout = filter(None, [self.layout])
        if not self.inlines:
            kernel.line(f"{self.result} = {self.value}")
        elif not self.shape:
            kernel.assign(self.result, "tl.cast", self.value, self.element)
        elif self.value == "0":
            kernel.assign(self.result, "tl.zeros", self.shape, self.element, *layout)
        else:
            kernel.assign(self.result, "tl.full", self.shape, self.value, self.element, *layout)

    def evaluate(self, values: Values) -> None:
        values[self.result] = np.broadcast_to(values.operand(self.value, self.element), self.shape)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from (replace(self, value=value) for value in ("0", "1"))


@dataclass(frozen=True)
class ProgramId(_Source, tag="program-id"):
    """With `count`, how many programs there are along the axis."""

    grid_axis: int = 0
    count: bool = False

    def infer(self, scope: Scope) -> None:
        require(0 <= self.grid_axis < 3, "grid_axis", self.grid_axis, "it must be 0, 1 or 2")
        scope.define(self.result, ScalarType(Element.I32))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, "tl.num_programs" if self.count else "tl.program_id", self.grid_axis)

    def evaluate(self, values: Values) -> None:
        values[self.result] = np.array((values.grid if self.count else values.program)[self.grid_axis], np.int32)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield ProgramId(self.result)
