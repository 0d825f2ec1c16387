"""Running combination along one axis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.errors import require
from layoutfuzz.layouts import Blocked
from layoutfuzz.ops.combiners import Combining
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import TensorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class Scan(Combining, tag="scan"):
    """The layout does not change."""

    operation = "scan"

    axis: int
    reverse: bool = False

    def infer(self, scope: Scope) -> None:
        for result, tensor in zip(self.results, self.checked_sources(scope), strict=True):
            if isinstance(tensor, TensorType):
                # ScanLoweringHelper::isSupported
                require(isinstance(tensor.layout, Blocked), "sources", self.sources, "their layout must be blocked")
                whole = not any(basis[self.axis] for basis in tensor.linear.block)
                require(whole, "axis", self.axis, "CTAs may not split it")
            scope.define(result, tensor)

    def emit(self, kernel: KernelWriter) -> None:
        self.emit_call(kernel, "gl.associative_scan", **({"reverse": True} if self.reverse else {}))

    def evaluate(self, values: Values) -> None:
        flipped = (self.axis,) if self.reverse else ()
        operands = tuple(np.flip(operand, flipped) for operand in self.exact_operands(values))
        for result, running in zip(self.results, self.combiner.accumulate(operands, self.axis), strict=True):
            values[result] = np.flip(running, flipped)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from super().traits(scope)
        source = scope.block(self.sources[0])
        if isinstance(source, TensorType) and any(basis[self.axis] for basis in source.linear.register):
            yield "axis across registers"
        if self.reverse:
            yield "reversal"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from super().simpler(scope)
        if self.reverse:
            yield replace(self, reverse=False)

    def describe(self, scope: Scope) -> str:
        return ("reverse " if self.reverse else "") + super().describe(scope)
