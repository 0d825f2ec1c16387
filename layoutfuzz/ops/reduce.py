"""Reduction along one axis, or all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.errors import require
from layoutfuzz.layouts import Slice
from layoutfuzz.layouts.bases import without
from layoutfuzz.ops.combiners import Combining
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import ScalarType, TensorType, numbers_type
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class Reduce(Combining, tag="reduce"):
    operation = "reduce"

    def infer(self, scope: Scope) -> None:
        require(self.combiner.commutes, "combiner", self.combiner, "a reduction may swap its operands")
        for result, tensor in zip(self.results, self.checked_sources(scope), strict=True):
            if self.axis is None or len(tensor.shape) == 1:
                scope.define(result, ScalarType(tensor.element))
            else:
                layout = Slice(self.axis, tensor.layout) if isinstance(tensor, TensorType) else None
                scope.define(result, numbers_type(tensor.element, without(tensor.shape, self.axis), layout))

    def emit(self, kernel: KernelWriter) -> None:
        self.emit_call(kernel, "gl.reduce")

    def evaluate(self, values: Values) -> None:
        operands, axis = self.exact_operands(values), self.axis or 0
        if self.axis is None:
            operands = tuple(operand.ravel() for operand in operands)
        for result, running in zip(self.results, self.combiner.accumulate(operands, axis), strict=True):
            values[result] = np.asarray(running.take(-1, axis))

    def needs(self, scope: Scope) -> Feature | None:
        source = scope.block(self.sources[0])
        block = source.linear.block if isinstance(source, TensorType) else ()
        crosses = any(any(basis) if self.axis is None else basis[self.axis] for basis in block)
        return Feature.CROSS_CTA_REDUCE if crosses else None

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from super().simpler(scope)
        if self.axis is None:
            yield replace(self, axis=0)
